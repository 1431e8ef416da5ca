//! One channel of the plug-in, without the host's pointers.

use std::panic::{AssertUnwindSafe, catch_unwind};

use auricle_engine::{Denoiser, DenoiserStream, Error, ModelFile};

/// LADSPA has no settings that are text, so this variable names a user's own model.
const MODEL_VARIABLE: &str = "AURICLE_DENOISER";
/// The top of the control's range, which stands for no limit.
pub const NO_LIMIT_DB: f32 = 100.0;

pub struct Filter {
    denoiser: Denoiser,
    rate_hz: u32,
    stream: DenoiserStream,
    has_failed: bool,
}

impl Filter {
    pub fn new(rate_hz: u32) -> Result<Self, Error> {
        let denoiser = match std::env::var_os(MODEL_VARIABLE).filter(|path| !path.is_empty()) {
            Some(path) => Denoiser::new(&ModelFile::read(path)?)?,
            None => Denoiser::pretrained()?,
        };
        Ok(Self { stream: denoiser.stream_at(rate_hz, 1)?, denoiser, rate_hz, has_failed: false })
    }

    /// Forgets all that it has heard.
    pub fn reset(&mut self) {
        if let Ok(stream) = self.denoiser.stream_at(self.rate_hz, 1) {
            self.stream = stream;
            self.has_failed = false;
        }
    }

    pub fn latency_samples(&self) -> usize {
        self.stream.delay_samples()
    }

    /// Cleans a block in place. A host cannot be told of a failure, so from then on the audio passes untouched: a call
    /// with noise is better than a dead microphone.
    pub fn process(&mut self, samples: &mut [f32], limit_db: f32) {
        if self.has_failed {
            return;
        }
        // A host may give a control any value.
        let limit_db = (limit_db < NO_LIMIT_DB).then(|| f64::from(limit_db.max(0.0)));
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            self.stream.set_attenuation_limit(limit_db)?;
            self.stream.process(samples)
        }));
        self.has_failed = !matches!(outcome, Ok(Ok(())));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tone() -> Vec<f32> {
        (0..1500).map(|n| 0.1 * (0.3 * n as f32).sin()).collect()
    }

    #[test]
    fn no_value_of_the_control_fails_or_allocates() {
        let (mut filter, mut samples) = (Filter::new(16_000).unwrap(), tone());
        let limits_db = [f32::NAN, -3.0, 0.0, 12.0, NO_LIMIT_DB, f32::INFINITY];
        let allocations = allocation_counter::measure(|| {
            samples.chunks_mut(250).zip(limits_db).for_each(|(block, limit_db)| filter.process(block, limit_db));
        });
        assert!(allocations.count_total == 0 && !filter.has_failed);
    }

    #[test]
    fn a_reset_forgets_the_audio_before_it() {
        let mut filter = Filter::new(16_000).unwrap();
        let [first, second] = [tone(), tone()].map(|mut samples| {
            filter.reset();
            filter.process(&mut samples, NO_LIMIT_DB);
            samples
        });
        assert!(first == second && first != tone());
    }
}
