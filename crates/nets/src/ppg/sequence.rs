//! Layers over padded `[batch, time, channels]` sequences.

use auricle_tensors::{Backend, Init, Scope, Shared, fused};

use tch::{Kind, Tensor};

use crate::padded;

/// The true lengths of a batch of sequences.
pub struct Lengths {
    /// `[batch]`, on the device.
    pub frames: Tensor,
    /// `[batch, time, 1]`: one in valid frames, zero in the padding.
    pub mask: Tensor,
}

impl Lengths {
    /// For sequences that are padded to `width` frames.
    pub fn new(frames: &Tensor, width: i64) -> Self {
        Self { frames: frames.shallow_clone(), mask: padded::mask(frames, width).unsqueeze(-1) }
    }

    /// `x` with zeros in its padding.
    pub fn clear(&self, x: &Tensor) -> Tensor {
        x * self.mask.to_kind(x.kind())
    }

    /// Each channel's mean over the valid frames, as `[batch, 1, channels]`.
    pub fn mean(&self, x: &Tensor) -> Tensor {
        self.clear(x).sum_dim_intlist(1, true, Kind::Float) / self.frames.clamp_min(1).view([-1, 1, 1])
    }

    /// Each channel at zero mean and unit variance over the valid frames, with zeros in the padding.
    pub fn standardise(&self, x: &Tensor, added_variance: f64) -> Tensor {
        let centred = self.clear(&(x - self.mean(x)));
        &centred * (self.mean(&centred.square()) + added_variance).rsqrt()
    }

    /// Each sequence backwards, with its padding still at the end.
    pub(super) fn reverse(&self, x: &Tensor) -> Tensor {
        let width = x.size()[1];
        let order = (self.frames.unsqueeze(1) - 1 - Tensor::arange(width, (Kind::Int64, x.device()))).remainder(width);
        x.gather(1, &order.unsqueeze(-1).expand_as(x), false)
    }
}

/// A gain and a bias for each channel, after a normalisation.
pub struct Norm {
    weight: Shared,
    bias: Shared,
    backend: Backend,
}

impl Norm {
    const EPSILON: f32 = 1e-5;

    pub fn new(mut scope: Scope, width: i64) -> Self {
        let weight = scope.parameter("weight", &[width], Init::Constant(1.0));
        Self { weight, bias: scope.parameter("bias", &[width], Init::Constant(0.0)), backend: scope.backend() }
    }

    /// Layer normalisation: each frame by itself.
    pub fn by_frame(&self, x: &Tensor) -> Tensor {
        self.backend.layer_norm(x, &self.weight, &self.bias, Self::EPSILON)
    }

    /// Instance normalisation: each channel over its utterance.
    pub fn by_utterance(&self, x: &Tensor, lengths: &Lengths) -> Tensor {
        lengths.standardise(x, Self::EPSILON.into()) * &*self.weight + &*self.bias
    }
}

/// A convolution over `[batch, time, bands, channels]`, centred on its frame and zero-padded.
pub struct Conv {
    weight: Shared,
    bias: Shared,
    backend: Backend,
    stride: [i64; 2],
    groups: i64,
}

impl Conv {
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
