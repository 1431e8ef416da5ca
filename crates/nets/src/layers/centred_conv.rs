//! A convolution over `[batch, time, bands, channels]`, centred on its frame and zero-padded.

use auricle_tensors::{Backend, Init, Scope, Shared, fused};
use tch::Tensor;

use crate::padded::Lengths;

/// The layer, with PyTorch's names and initial values.
pub struct CentredConv {
    weight: Shared,
    bias: Shared,
    backend: Backend,
    stride: [i64; 2],
    groups: i64,
}

impl CentredConv {
    /// `kernel` and `stride` are in time and in bands.
    pub fn new(mut scope: Scope, [inputs, outputs]: [i64; 2], kernel: [i64; 2], stride: [i64; 2]) -> Self {
        let init = Init::by_fan_in(inputs * kernel[0] * kernel[1]);
        let weight = scope.parameter("weight", &[outputs, inputs, kernel[0], kernel[1]], init);
        Self { weight, bias: scope.parameter("bias", &[outputs], init), backend: scope.backend(), stride, groups: 1 }
    }

    /// Over time alone.
    pub fn in_time(scope: Scope, channels: [i64; 2], kernel: i64) -> Self {
        Self::new(scope, channels, [kernel, 1], [1, 1])
    }

    /// Over time alone, with each channel by itself.
    pub fn depthwise(scope: Scope, channels: i64, kernel: i64) -> Self {
        Self { groups: channels, ..Self::in_time(scope, [1, channels], kernel) }
    }

    /// The padding of `x` must be zero. Channels stay last in memory, and time is the height: oneDNN's fast case.
    pub fn planes(&self, x: &Tensor) -> Tensor {
        let size = self.weight.size();
        let padding = [size[2] / 2, size[3] / 2];
        let planes = x.permute([0, 3, 1, 2]);
        planes.conv2d(&self.weight, Some(&self.bias), self.stride, padding, [1, 1], self.groups).permute([0, 2, 3, 1])
    }

    /// Maps a sequence to one of the same length.
    pub fn sequence(&self, x: &Tensor, lengths: &Lengths) -> Tensor {
        let x = lengths.clear(x);
        if self.groups > 1 && self.weight.size()[2] % 2 == 1 && self.backend.has_kernel_for(&x) {
            return fused::depthwise(&x, &self.weight, &self.bias);
        }
        let y = self.planes(&x.unsqueeze(2)).squeeze_dim(2);
        // An even kernel gives one frame more.
        if y.size()[1] == x.size()[1] { y } else { y.narrow(1, 0, x.size()[1]) }
    }
}
