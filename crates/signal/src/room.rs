//! Simulated rooms: a direct path, sparse early reflections, and a diffuse tail that dies sooner at high frequencies.

use std::cell::RefCell;

use realfft::RealFftPlanner;

use crate::mix;
use crate::random::{self, RngExt, Stream};

/// Reflections within this time fuse with the direct sound.
const EARLY_S: f32 = 0.05;

/// An impulse response whose direct path is the first sample, so that it delays nothing.
pub struct Room {
    response: Vec<f32>,
    early_samples: usize,
}

impl Room {
    /// A room that decays by 60 dB in `rt60_s`, with the direct sound `direct_db` above the rest.
    pub fn simulate(rng: &mut Stream, sample_rate: u32, rt60_s: f32, direct_db: f32) -> Self {
        let rate = sample_rate as f32;
        // The tail is cut 45 dB down, under any noise that it is mixed with.
        let mut response = crate::noise::white(rng, ((0.75 * rt60_s * rate) as usize).max(2));
        let gap = (random::between(rng, [0.001, 0.008]) * rate) as usize;
        let early_samples = ((EARLY_S * rate) as usize).min(response.len());
        for (n, sample) in response[..early_samples].iter_mut().enumerate() {
            // Echo density grows with the square of time, at constant energy.
            let density = (n as f32 / early_samples as f32).powi(2).max(0.02);
            *sample *= if n >= gap && rng.random::<f32>() < density { density.sqrt().recip() } else { 0.0 };
        }
        let decay = mix::db_to_gain(-60.0 / (rt60_s * rate));
        let damping = random::between(rng, [0.3, 0.9]) / response.len() as f32;
        let (mut level, mut smoothed) = (1.0, 0.0);
        for (n, sample) in response.iter_mut().enumerate() {
            smoothed = *sample + damping * n as f32 * (smoothed - *sample);
            *sample = smoothed * level;
            level *= decay;
        }
        let energy = mix::power(&response) * response.len() as f32;
        mix::scale(&mut response, mix::gain_for(energy, 1.0, -direct_db));
        response[0] = 1.0;
        Self { response, early_samples }
    }

    /// `samples` as heard in the room, at the same length.
    pub fn apply(&self, samples: &[f32]) -> Vec<f32> {
        convolve(samples, &self.response)
    }

    /// `samples` with the early reflections alone.
    pub fn apply_early(&self, samples: &[f32]) -> Vec<f32> {
        convolve(samples, &self.response[..self.early_samples])
    }
}

/// The first `samples.len()` samples of the convolution, by overlap-add.
fn convolve(samples: &[f32], response: &[f32]) -> Vec<f32> {
    thread_local!(static PLANNER: RefCell<RealFftPlanner<f32>> = RefCell::new(RealFftPlanner::new()));
    let size = (2 * response.len()).next_power_of_two().max(4096);
    let (forward, inverse) =
        PLANNER.with_borrow_mut(|planner| (planner.plan_fft_forward(size), planner.plan_fft_inverse(size)));
    let transform = |block: &[f32]| {
        let (mut padded, mut bins) = (forward.make_input_vec(), forward.make_output_vec());
        padded[..block.len()].copy_from_slice(block);
        forward.process(&mut padded, &mut bins).expect("the plan made the buffers");
        bins
    };
    let (filter, stride) = (transform(response), size - response.len() + 1);
    let (mut output, mut filtered) = (vec![0.0; samples.len()], inverse.make_output_vec());
    for (index, block) in samples.chunks(stride).enumerate() {
        let mut bins = transform(block);
        bins.iter_mut().zip(&filter).for_each(|(bin, gain)| *bin *= gain);
        // The only complaint possible is an imaginary part in the edge bins, from non-finite input; it transforms anyway.
        let _ = inverse.process(&mut bins, &mut filtered);
        mix::add(&mut output[index * stride..], &filtered, 1.0 / size as f32);
    }
    output
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn convolution_equals_the_sum_across_blocks() {
        let mut rng = random::stream(1, "test", 0);
        let (samples, response) = (crate::noise::white(&mut rng, 9000), crate::noise::white(&mut rng, 40));
        for (n, value) in convolve(&samples, &response).into_iter().enumerate() {
            let expected: f32 = response.iter().zip(samples[..=n].iter().rev()).map(|(h, x)| h * x).sum();
            assert!((value - expected).abs() < 1e-4, "at {n}");
        }
    }

    #[test]
    fn a_room_has_its_direct_ratio_and_decay() {
        let room = Room::simulate(&mut random::stream(1, "test", 0), 16_000, 0.6, 6.0);
        let tail = &room.response[1..];
        assert!((10.0 * (mix::power(tail) * tail.len() as f32).log10() + 6.0).abs() < 0.01);
        // 0.2 s is a third of the decay time: 20 dB, and a little more from the damping of high frequencies.
        let fall_db = 10.0 * (mix::power(&tail[800..1600]) / mix::power(&tail[4000..4800])).log10();
        assert!((20.0..25.0).contains(&fall_db), "{fall_db}");
    }
}
