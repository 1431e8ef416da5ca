//! Single transforms of any size, and convolution by them. Each thread keeps its plans.

use std::cell::RefCell;

use realfft::RealFftPlanner;

use crate::{Complex32, mix};

thread_local!(static PLANNER: RefCell<RealFftPlanner<f32>> = RefCell::new(RealFftPlanner::new()));

/// The bins of `samples`, padded with zeros to `size`.
pub fn forward(samples: &[f32], size: usize) -> Vec<Complex32> {
    let plan = PLANNER.with_borrow_mut(|planner| planner.plan_fft_forward(size));
    let (mut padded, mut bins) = (plan.make_input_vec(), plan.make_output_vec());
    padded[..samples.len()].copy_from_slice(samples);
    plan.process(&mut padded, &mut bins).expect("the plan made the buffers");
    bins
}

/// The signal of even length that has these bins, times that length.
pub fn inverse(mut bins: Vec<Complex32>) -> Vec<f32> {
    let plan = PLANNER.with_borrow_mut(|planner| planner.plan_fft_inverse(2 * (bins.len() - 1)));
    let mut samples = plan.make_output_vec();
    // The only complaint possible is an imaginary part in the edge bins, which it then leaves out.
    let _ = plan.process(&mut bins, &mut samples);
    samples
}

/// `samples.len()` samples of the convolution, from sample `skip` on, by overlap-add.
pub fn convolve(samples: &[f32], response: &[f32], skip: usize) -> Vec<f32> {
    let size = (2 * response.len()).next_power_of_two().max(4096);
    let (filter, stride) = (forward(response, size), size - response.len() + 1);
    let mut output = vec![0.0; skip + samples.len()];
    for (index, block) in samples.chunks(stride).enumerate() {
        let mut bins = forward(block, size);
        bins.iter_mut().zip(&filter).for_each(|(bin, gain)| *bin *= gain);
        mix::add(&mut output[index * stride..], &inverse(bins), 1.0 / size as f32);
    }
    output.drain(..skip);
    output
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{noise, random};

    #[test]
    fn convolution_equals_the_sum_across_blocks() {
        let mut rng = random::stream(1, "test", 0);
        let (samples, response) = (noise::white(&mut rng, 9000), noise::white(&mut rng, 40));
        for (n, value) in convolve(&samples, &response, 0).into_iter().enumerate() {
            let expected: f32 = response.iter().zip(samples[..=n].iter().rev()).map(|(h, x)| h * x).sum();
            assert!((value - expected).abs() < 1e-4, "at {n}");
        }
    }
}
