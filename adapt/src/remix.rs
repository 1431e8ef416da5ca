//! Pairs to judge by: the speech of the held-out recordings, mixed afresh with their noise.
//!
//! DNSMOS hardly moves where PESQ against the true clean side gains 0.3, so the recordings alone cannot show a gain.

use anyhow::Result;
use auricle_signal::mix;
use auricle_signal::random::{self, RngExt};

use crate::clips::Clips;
use crate::pauses;

/// More noise than this would only take memory.
const MOST_NOISE_S: usize = 120;

pub struct Remix {
    rate_hz: u32,
    /// The shipped denoiser's estimates, with their pieces' names.
    pub speech: Vec<(String, Vec<f32>)>,
    noise: Vec<f32>,
}

impl Remix {
    pub fn new(rate_hz: u32) -> Self {
        Self { rate_hz, speech: Vec::new(), noise: Vec::new() }
    }

    pub fn add_noise(&mut self, samples: &[f32]) {
        if self.noise.len() < MOST_NOISE_S * self.rate_hz as usize {
            pauses::append(&mut self.noise, samples, self.rate_hz);
        }
    }

    pub fn noise_s(&self) -> f32 {
        self.noise.len() as f32 / self.rate_hz as f32
    }

    /// There must be some noise.
    pub fn write(self, snr_db: [f32; 2], clean: &mut Clips, noisy: &mut Clips) -> Result<()> {
        for (name, mut speech) in self.speech {
            let rng = &mut random::named_stream(0, "remix", &name);
            let noise = mix::looped(&self.noise, rng.random_range(0..self.noise.len()), speech.len());
            noisy.keep(&name, &mix::mix_at_snr(&mut speech, &noise, random::between(rng, snr_db)))?;
            clean.keep(&name, &speech)?;
        }
        Ok(())
    }
}
