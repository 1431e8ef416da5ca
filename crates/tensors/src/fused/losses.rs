//! The losses.

use auricle_kernels as kernels;
use auricle_kernels::spectral::Spectra;
use tch::Tensor;

use super::{kept, values, values_mut, width, with_width};
use crate::node;

/// `[..., 3]` from planes of `[..., bins]`: each frame's summed squared errors of the values with their magnitudes
/// raised to `compression`, of those magnitudes, and of the plain values. The target gets no gradient.
pub fn spectral_errors(estimate: [&Tensor; 2], target: [&Tensor; 2], compression: f32, power_floor: f32) -> Tensor {
    fn spectra(planes: &[Tensor; 4], compression: f32, power_floor: f32) -> Spectra<'_> {
        let [re, im, target_re, target_im] = planes.each_ref().map(values);
        Spectra {
            estimate: [re, im],
            target: [target_re, target_im],
            bins: width(&planes[0]),
            compression,
            power_floor,
        }
    }
    let planes = [estimate[0], estimate[1], target[0], target[1]].map(kept);
    assert!(planes.iter().all(|plane| plane.size() == planes[0].size()), "the spectra differ in shape");
    let mut sums = with_width(&planes[0], 3);
    kernels::spectral::forward(values_mut(&mut sums).as_chunks_mut().0, spectra(&planes, compression, power_floor));
    node::attach(sums, &estimate, move |d_sums, pass| {
        let mut gradients = [planes[0].empty_like(), planes[1].empty_like()];
        let [d_re, d_im] = gradients.each_mut().map(values_mut);
        kernels::spectral::backward(
            d_re,
            d_im,
            values(d_sums).as_chunks().0,
            spectra(&planes, compression, power_floor),
        );
        gradients.iter().enumerate().for_each(|(input, gradient)| pass.give(input, gradient));
    })
}

/// Each utterance's CTC loss, from `[batch, time, classes]` log-probabilities and `[batch, longest]` labels.
pub fn ctc(scores: &Tensor, frames: &Tensor, labels: &Tensor, label_counts: &Tensor, blank: usize) -> Tensor {
    let numbers = |tensor: &Tensor| -> Vec<usize> {
        let all = Vec::<i64>::try_from(tensor.contiguous()).expect("labels and lengths are integers");
        all.into_iter().map(|number| number as usize).collect()
    };
    let (all, classes) = (kept(scores), width(scores));
    let d_scores = all.zeros_like();
    let loss = |(row, (frames, count)): (i64, (usize, usize))| {
        let labels = numbers(&labels.get(row)).into_iter().take(count);
        let states: Vec<_> = labels.flat_map(|label| [blank, label]).chain([blank]).collect();
        let (scores, mut d_scores) = (all.get(row), d_scores.get(row));
        kernels::ctc::loss(values_mut(&mut d_scores), &values(&scores)[..frames * classes], classes, &states)
    };
    let losses: Vec<f32> = (0..).zip(numbers(frames).into_iter().zip(numbers(label_counts))).map(loss).collect();
    node::attach(Tensor::from_slice(&losses), &[scores], move |d_losses, pass| {
        pass.give(0, &(&d_scores * d_losses.view([-1, 1, 1])));
    })
}
