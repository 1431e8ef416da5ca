//! `auricle_kernels` as differentiable operations on tensors. [`Backend`](crate::Backend) says when they apply.

mod layers;
mod losses;
mod lstm;
mod matrices;
#[cfg(test)]
mod tests;

use tch::{Device, Kind, Tensor};

pub use self::layers::depthwise;
pub(crate) use self::layers::{layer_norm, linear};
pub use self::losses::{ctc, spectral_errors};
pub(crate) use self::lstm::lstm;
pub use self::matrices::{gram, product};

const FLOATS: (Kind, Device) = (Kind::Float, Device::Cpu);

/// A contiguous tensor's values.
fn values(tensor: &Tensor) -> &[f32] {
    assert!((tensor.kind(), tensor.device()) == FLOATS && tensor.is_contiguous() && tensor.numel() > 0);
    // SAFETY: it is as many floats in a row on the host, and nothing writes to an operation's inputs while it runs.
    unsafe { std::slice::from_raw_parts(tensor.data_ptr().cast(), tensor.numel()) }
}

/// The same for a tensor that this module has just made, and so is the only one to hold.
fn values_mut(tensor: &mut Tensor) -> &mut [f32] {
    let length = values(tensor).len();
    // SAFETY: as above, and there is no other handle to it.
    unsafe { std::slice::from_raw_parts_mut(tensor.data_ptr().cast(), length) }
}

/// The values without their history, for a backward pass to keep.
fn kept(tensor: &Tensor) -> Tensor {
    tensor.data().contiguous()
}

fn width(tensor: &Tensor) -> usize {
    *tensor.size().last().expect("an operand has an axis") as usize
}

/// A new tensor of `like`'s shape but for its last axis.
fn with_width(like: &Tensor, width: i64) -> Tensor {
    Tensor::empty([&like.size()[..like.dim() - 1], &[width]].concat(), FLOATS)
}

/// A new tensor on the host, all of whose values `fill` writes.
pub(crate) fn filled(shape: &[i64], fill: impl FnOnce(&mut [f32])) -> Tensor {
    let mut tensor = Tensor::empty(shape, FLOATS);
    fill(values_mut(&mut tensor));
    tensor
}

/// Two new planes of `[rows, frames, bins]`, which `fill` writes one row of `samples` at a time. No gradient passes.
pub fn planes_of_rows(
    samples: &Tensor,
    [frames, bins]: [usize; 2],
    fill: impl Fn(&[f32], [&mut [f32]; 2]),
) -> [Tensor; 2] {
    let samples = kept(samples);
    let mut planes = [(); 2].map(|()| Tensor::empty([samples.size()[0], frames as i64, bins as i64], FLOATS));
    let [first, second] = planes.each_mut().map(|plane| values_mut(plane).chunks_exact_mut(frames * bins));
    for ((row, first), second) in values(&samples).chunks_exact(width(&samples)).zip(first).zip(second) {
        fill(row, [first, second]);
    }
    planes
}
