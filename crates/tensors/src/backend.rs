//! Where a model's tensors lie, and whose code does its arithmetic.

use std::fmt;

use tch::{Device, Kind, Tensor};

use crate::fused;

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
        // With no dropout, "training" only makes cuDNN keep what a backward pass needs.
        let training = x.requires_grad() || parameters.into_iter().any(Tensor::requires_grad);
        let (y, hidden, cells) = x.lstm(&state.each_ref(), &parameters, true, 1, 0.0, training, false, false);
        (y, [hidden.detach(), cells.detach()])
    }
}
