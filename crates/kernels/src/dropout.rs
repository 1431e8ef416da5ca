//! Dropout's masks. Each value is a hash of a key and its place, so the loop has no state and vectorises.

use crate::dispatch::vectorised;

/// The key that follows `key`: a step of Knuth's 64-bit linear congruential generator.
pub fn next_key(key: u64) -> u64 {
    key.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407)
}

/// MurmurHash3's finaliser, in which each bit of the input moves every bit of the output.
#[inline(always)]
fn scramble(x: u32) -> u32 {
    let x = (x ^ x >> 16).wrapping_mul(0x85eb_ca6b);
    let x = (x ^ x >> 13).wrapping_mul(0xc2b2_ae35);
    x ^ x >> 16
}

vectorised! {
    /// Writes zero with probability `share`, and else `1 / (1 − share)`.
    pub fn mask(mask: &mut [f32], key: u64, share: f32) {
        let (start, salt) = (key as u32, (key >> 32) as u32);
        let (threshold, kept) = ((f64::from(share) * f64::from(u32::MAX)) as u32, (1.0 - share).recip());
        for (place, value) in mask.iter_mut().enumerate() {
            let draw = scramble(scramble(start.wrapping_add(place as u32)) ^ salt);
            *value = if draw < threshold { 0.0 } else { kept };
        }
    }
}
