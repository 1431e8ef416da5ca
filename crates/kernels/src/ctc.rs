//! The CTC loss of one utterance, and its gradient. `scores` are `[frames, classes]` log-probabilities, and `states`
//! are the classes of the transcript with the blank before, between and after its labels.

use crate::dispatch::vectorised;
use crate::math::{exp, ln};

/// The logarithm of zero. Infinity would make NaN of a difference.
const NEVER: f32 = -1e30;

/// The negative log-likelihood, which is infinite if the frames are too few. It adds its gradient to `d_scores`.
pub fn loss(d_scores: &mut [f32], scores: &[f32], classes: usize, states: &[usize]) -> f32 {
    let frames = scores.chunks_exact(classes);
    let mut emitted = Vec::with_capacity(frames.len() * states.len());
    frames.for_each(|scores| emitted.extend(states.iter().map(|&class| scores[class])));
    // The ways from a state to the end are the ways to it when time and the transcript both run backwards.
    let mut onward = arrivals(emitted.iter().rev().copied().collect(), &Vec::from_iter(states.iter().rev().copied()));
    onward.reverse();
    let mut through = arrivals(emitted.clone(), states);

    let ends = || through.iter().rev().take(states.len().min(2)).copied();
    let likeliest = ends().fold(NEVER, f32::max);
    let loss = -likeliest - ends().map(|end| (end - likeliest).exp()).sum::<f32>().ln();
    if loss > -NEVER / 2.0 {
        return if through.is_empty() && states.len() == 1 { 0.0 } else { f32::INFINITY };
    }
    to_shares(&mut through, &onward, &emitted, loss);
    for (d_scores, shares) in d_scores.chunks_exact_mut(classes).zip(through.chunks_exact(states.len())) {
        states.iter().zip(shares).for_each(|(&class, share)| d_scores[class] -= share);
    }
    loss
}

/// From each frame's score in each state, the log-probability of all ways that are there by then.
fn arrivals(mut table: Vec<f32>, states: &[usize]) -> Vec<f32> {
    let may_skip = |at: usize| at >= 2 && states[at] != states[at - 2];
    let skips: Vec<f32> = (0..states.len()).map(|at| if may_skip(at) { 0.0 } else { NEVER }).collect();
    accumulate(&mut table, &skips);
    table
}

vectorised! {
    fn accumulate(table: &mut [f32], skips: &[f32]) {
        let count = skips.len();
        // Two states that are never reached come first. Before any frame, every way is in the first blank.
        let mut before = vec![NEVER; 2 + count];
        before[2] = 0.0;
        for now in table.chunks_exact_mut(count) {
            let (stay, step, skip) = (&before[2..][..count], &before[1..][..count], &before[..count]);
            for at in 0..count {
                let (stay, step, skip) = (stay[at], step[at], skip[at] + skips[at]);
                let top = stay.max(step).max(skip);
                let sum = exp(stay - top) + exp(step - top) + exp(skip - top);
                // `ln` would make a number of NaN.
                now[at] += top + sum.mul_add(0.0, ln(sum));
            }
            before[2..].copy_from_slice(now);
        }
    }
}

vectorised! {
    /// Makes `through` the share of the likelihood that passes each state in each frame.
    fn to_shares(through: &mut [f32], onward: &[f32], emitted: &[f32], loss: f32) {
        for ((through, onward), emitted) in through.iter_mut().zip(onward).zip(emitted) {
            *through = exp(*through + onward - emitted + loss);
        }
    }
}
