//! Dropout that threads can run side by side and still repeat. libtorch has one generator for all of a CPU's threads,
//! so which of them got which numbers would be a matter of timing.

use std::cell::Cell;

use tch::{Device, Tensor};

use crate::fused;

thread_local! {
    /// What decides this thread's next mask.
    static KEY: Cell<u64> = const { Cell::new(0) };
}

/// Decides the masks that this thread makes on `device` from here on.
pub fn seed(device: Device, seed: u64) {
    KEY.set(seed);
    if device.is_cuda() {
        tch::manual_seed((seed >> 1).cast_signed());
    }
}

/// Zeroes each value with probability `share`, and scales the others up to keep the mean.
pub fn dropout(x: &Tensor, share: f64) -> Tensor {
    if share == 0.0 || x.numel() == 0 || x.device().is_cuda() {
        return x.dropout(share, share > 0.0);
    }
    let key = KEY.replace(auricle_kernels::dropout::next_key(KEY.get()));
    x * fused::filled(&x.size(), |mask| auricle_kernels::dropout::mask(mask, key, share as f32)).to_kind(x.kind())
}

#[cfg(test)]
mod tests {
    use tch::Kind;

    use super::*;

    #[test]
    fn a_seed_decides_the_masks_on_any_thread_and_no_two_are_alike() {
        let masks = |number| {
            seed(Device::Cpu, number);
            [(); 2].map(|()| dropout(&Tensor::ones([100, 1000], (Kind::Float, Device::Cpu)), 0.25))
        };
        let ([first, second], [other, _]) = (masks(1), masks(2));
        assert_eq!(std::thread::spawn(move || masks(1)).join().unwrap(), [first.copy(), second.copy()]);
        let mean = |values: &Tensor| values.mean(Kind::Double).double_value(&[]);
        assert!((mean(&first) - 1.0).abs() < 0.01 && (mean(&first.eq(0.0).to_kind(Kind::Float)) - 0.25).abs() < 0.005);
        // Independent masks of mean one have a product of mean one.
        for unrelated in [second, other, first.roll(1, 0), first.roll(1, 1)] {
            assert!((mean(&(&first * unrelated)) - 1.0).abs() < 0.015);
        }
    }
}
