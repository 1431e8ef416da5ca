//! The telephone network's two eight-bit codings, of ITU-T G.711. Each function gives a sample as it comes back.

/// µ-law, of North America and Japan.
pub fn mu_law(sample: f32) -> f32 {
    /// With it added, the segments start at powers of two.
    const BIAS: f32 = 33.0;
    const FULL_SCALE: f32 = 8192.0;
    let biased = (sample.abs() * FULL_SCALE + BIAS).min(FULL_SCALE - 1.0);
    ((middle_of_step(biased) - BIAS) / FULL_SCALE).copysign(sample)
}

/// A-law, of most other countries. It has no code for zero.
pub fn a_law(sample: f32) -> f32 {
    const FULL_SCALE: f32 = 4096.0;
    let level = (sample.abs() * FULL_SCALE).min(FULL_SCALE - 1.0);
    // The lowest segment has the steps of the next.
    let coded = if level < 32.0 { middle_of_step(level + 32.0) - 32.0 } else { middle_of_step(level) };
    (coded / FULL_SCALE).copysign(sample)
}

/// Each doubling of the level has sixteen equal steps, as a float with a mantissa of four bits has.
fn middle_of_step(level: f32) -> f32 {
    const DROPPED_BITS: u32 = f32::MANTISSA_DIGITS - 1 - 4;
    f32::from_bits((level.to_bits() >> DROPPED_BITS << DROPPED_BITS) | (1 << (DROPPED_BITS - 1)))
}
