//! A convolution over one sequence's frames, with each channel by itself. It is centred and zero-padded, and its `taps`
//! are `[kernel, channels]` for an odd kernel.

use crate::dispatch::vectorised;

/// The taps that reach inside the sequence from `frame`, and the frames that they reach: two ranges of values.
#[inline(always)]
fn reach(frame: usize, channels: usize, taps: usize, values: usize) -> [std::ops::Range<usize>; 2] {
    let (centre, half) = (frame * channels, taps / channels / 2 * channels);
    let frames = centre.saturating_sub(half)..values.min(centre + half + channels);
    [frames.start + half - centre..frames.end + half - centre, frames]
}

vectorised! {
    /// Writes the output. With the taps in reverse order and no bias, it gives the input's gradient from the output's.
    pub fn convolve(y: &mut [f32], x: &[f32], taps: &[f32], bias: &[f32]) {
        let channels = bias.len();
        for (frame, y) in y.chunks_exact_mut(channels).enumerate() {
            y.copy_from_slice(bias);
            let [used, frames] = reach(frame, channels, taps.len(), x.len());
            for (tap, x) in taps[used].chunks_exact(channels).zip(x[frames].chunks_exact(channels)) {
                y.iter_mut().zip(tap).zip(x).for_each(|((y, tap), x)| *y = tap.mul_add(*x, *y));
            }
        }
    }
}

vectorised! {
    /// Adds to the gradients of the taps and the bias.
    pub fn add_parameter_gradients(d_taps: &mut [f32], d_bias: &mut [f32], d_y: &[f32], x: &[f32]) {
        let channels = d_bias.len();
        for (frame, d_y) in d_y.chunks_exact(channels).enumerate() {
            d_bias.iter_mut().zip(d_y).for_each(|(sum, d_y)| *sum += d_y);
            let [used, frames] = reach(frame, channels, d_taps.len(), x.len());
            for (d_tap, x) in d_taps[used].chunks_exact_mut(channels).zip(x[frames].chunks_exact(channels)) {
                d_tap.iter_mut().zip(d_y).zip(x).for_each(|((sum, d_y), x)| *sum = d_y.mul_add(*x, *sum));
            }
        }
    }
}
