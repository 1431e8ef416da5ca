//! Sequences of different lengths in one tensor.

use tch::{Kind, Tensor};

/// Waveforms, padded on the right. Whatever lies in the padding has no effect on any network or loss.
pub struct Waves {
    /// `[batch, samples]`, zero past each length.
    samples: Tensor,
    /// `[batch]`, as integers on the same device, so that using them never waits for it.
    lengths: Tensor,
}

impl Waves {
    /// Takes `samples` up to their `lengths`.
    pub fn new(samples: &Tensor, lengths: &Tensor) -> Self {
        Self { samples: samples * mask(lengths, samples.size()[1]), lengths: lengths.shallow_clone() }
    }

    /// A batch of one.
    pub fn single(samples: &[f32], device: tch::Device) -> Self {
        let lengths = Tensor::from_slice(&[samples.len() as i64]).to_device(device);
        Self { samples: Tensor::from_slice(samples).unsqueeze(0).to_device(device), lengths }
    }

    /// The samples, `[batch, samples]`.
    pub fn samples(&self) -> &Tensor {
        &self.samples
    }

    /// The true lengths, `[batch]`.
    pub fn lengths(&self) -> &Tensor {
        &self.lengths
    }

    /// The padded length.
    pub fn width(&self) -> i64 {
        self.samples.size()[1]
    }
}

/// `[batch, width]`: one before each length, zero from there on.
pub fn mask(lengths: &Tensor, width: i64) -> Tensor {
    Tensor::arange(width, (Kind::Int64, lengths.device())).lt_tensor(&lengths.unsqueeze(1)).to_kind(Kind::Float)
}

/// The mean over each sequence's valid steps, along the last axis of `[batch, ..., time]`.
pub fn mean(values: &Tensor, lengths: &Tensor) -> Tensor {
    let size = values.size();
    let mut weights = mask(lengths, size[size.len() - 1]) / lengths.clamp_min(1).unsqueeze(1);
    while weights.dim() < size.len() {
        weights = weights.unsqueeze(1);
    }
    (values * weights).sum_dim_intlist(-1, false, Kind::Float)
}

/// Each of `lengths` divided by `divisor`, rounded up.
pub fn div_ceil(lengths: &Tensor, divisor: i64) -> Tensor {
    (lengths + (divisor - 1)).floor_divide_scalar(divisor)
}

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
        Self { frames: frames.shallow_clone(), mask: mask(frames, width).unsqueeze(-1) }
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
    pub fn reverse(&self, x: &Tensor) -> Tensor {
        let width = x.size()[1];
        let order = (self.frames.unsqueeze(1) - 1 - Tensor::arange(width, (Kind::Int64, x.device()))).remainder(width);
        x.gather(1, &order.unsqueeze(-1).expand_as(x), false)
    }
}
