//! Where a model's tensors lie, and whose code does its arithmetic.

use std::fmt;

use tch::{Device, Kind, Tensor};

use crate::{Autocast, ffi, fused};

/// A program chooses one, and gives it to the [`Weights`](crate::Weights) from which each layer takes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// Auricle's vector kernels on the CPU, in single precision, with libtorch for what they don't cover.
    Kernels,
    /// libtorch's own operations, which GPUs and bf16 need.
    Libtorch(Device),
}

/// The fastest for single precision on that device.
impl From<Device> for Backend {
    fn from(device: Device) -> Self {
        if device == Device::Cpu && auricle_kernels::available() { Self::Kernels } else { Self::Libtorch(device) }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if *self == Self::Kernels { "Auricle's vector kernels" } else { "libtorch" })
    }
}

impl Backend {
    /// Where its tensors lie.
    pub fn device(self) -> Device {
        match self {
            Self::Kernels => Device::Cpu,
            Self::Libtorch(device) => device,
        }
    }

    /// Whether the operations of [`fused`] should take `x`. If not, the caller uses their twins in libtorch.
    pub fn has_kernel_for(self, x: &Tensor) -> bool {
        self == Self::Kernels && x.kind() == Kind::Float && x.numel() > 0
    }

    /// As `Tensor::linear`.
    pub fn linear(self, x: &Tensor, weight: &Tensor, bias: Option<&Tensor>) -> Tensor {
        if self.has_kernel_for(x) { fused::linear(x, weight, bias) } else { x.linear(weight, bias) }
    }

    /// As `Tensor::layer_norm` over the last axis.
    pub fn layer_norm(self, x: &Tensor, weight: &Tensor, bias: &Tensor, epsilon: f32) -> Tensor {
        if self.has_kernel_for(x) {
            return fused::layer_norm(x, weight, bias, epsilon);
        }
        x.layer_norm(weight.size(), Some(weight), Some(bias), epsilon.into(), false)
    }

    /// As `Tensor::lstm` for one layer on `[steps, rows, inputs]`: the outputs, and the last hidden values and cells.
    /// No gradient passes through either state.
    pub fn lstm(self, x: &Tensor, state: &[Tensor; 2], parameters: [&Tensor; 4]) -> (Tensor, [Tensor; 2]) {
        if self.has_kernel_for(x) {
            return fused::lstm(x, state, parameters);
        }
        let state = state.each_ref().map(|each| each.to_kind(Kind::Float));
        let (y, hidden, cells) = recurrence(x, parameters, |x, training| {
            x.lstm(&state.each_ref(), &parameters, true, 1, 0.0, training, false, false)
        });
        (y, [hidden.detach(), cells.detach()])
    }

    /// As `Tensor::gru` for one layer on `[batch, steps, inputs]`, from a state of zeros.
    pub fn gru(self, x: &Tensor, parameters: [&Tensor; 4]) -> Tensor {
        let rest = Tensor::zeros([1, x.size()[0], parameters[1].size()[1]], (Kind::Float, self.device()));
        recurrence(x, parameters, |x, training| x.gru(&rest, &parameters, true, 1, 0.0, training, false, true).0)
    }

    /// A host tensor on its device. From pinned memory the copy doesn't hold up the host.
    pub fn send(self, tensor: &Tensor) -> Tensor {
        tensor.to_device_(self.device(), tensor.kind(), true, false)
    }
}

/// Calls one of libtorch's RNNs with `x` and its "training" flag, which makes cuDNN keep what a backward pass needs.
///
/// It runs in single precision. Autocast would give cuDNN fp16 even when asked for bf16, and there the gradient of a
/// summed loss overflows.
fn recurrence<T>(x: &Tensor, parameters: [&Tensor; 4], run: impl FnOnce(&Tensor, bool) -> T) -> T {
    let _single = Autocast::bf16(x.device(), false);
    ffi::auricle_drop_rnn_warning();
    run(&x.to_kind(Kind::Float), x.requires_grad() || parameters.into_iter().any(Tensor::requires_grad))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recurrence_is_single_under_autocast_and_trains_behind_frozen_layers() {
        let _bf16 = Autocast::bf16(Device::Cpu, true);
        let frozen = Tensor::ones([2, 2], (Kind::Float, Device::Cpu));
        let trained = frozen.copy().set_requires_grad(true);
        let x = frozen.matmul(&frozen);
        assert_eq!(x.kind(), Kind::BFloat16);
        let seen = |last| recurrence(&x, [&frozen, &frozen, &frozen, last], |x, flag| (x.matmul(x).kind(), flag));
        assert_eq!([seen(&frozen), seen(&trained)], [(Kind::Float, false), (Kind::Float, true)]);
    }
}
