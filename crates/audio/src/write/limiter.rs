//! Keeping peaks within full scale without clipping them: the gain slides down ahead of a peak, and slowly back.
//! Sound that stays within full scale passes untouched.

/// The gain is set at the edges of steps of this length, and runs straight between them.
const STEP_S: f64 = 0.002;
/// By how much the gain may recover in a step: 6 dB in 140 ms.
const RECOVERY: f32 = 1.01;

pub(super) struct Limiter {
    channels: usize,
    step_samples: usize,
    /// Samples wait here until the step after theirs is whole.
    waiting: Vec<f32>,
    /// At the start of the waiting samples.
    gain: f32,
    lowest_gain: f32,
}

impl Limiter {
    pub(super) fn new(rate_hz: u32, channels: usize) -> Self {
        let step_samples = (f64::from(rate_hz) * STEP_S).ceil() as usize * channels;
        Self { channels, step_samples, waiting: Vec::new(), gain: 1.0, lowest_gain: 1.0 }
    }

    /// Takes `samples`, and leaves in their place those that are ready.
    pub(super) fn exchange(&mut self, samples: &mut Vec<f32>) {
        self.waiting.append(samples);
        let steps = (self.waiting.len() / self.step_samples).saturating_sub(1);
        self.release(steps * self.step_samples, samples);
    }

    /// Appends the rest, and says by how many decibels the gain was down at most, if it ever was.
    pub(super) fn finish(mut self, samples: &mut Vec<f32>) -> Option<f64> {
        self.release(self.waiting.len(), samples);
        (self.lowest_gain < 1.0).then(|| -20.0 * f64::from(self.lowest_gain).log10())
    }

    fn release(&mut self, count: usize, output: &mut Vec<f32>) {
        let is_within = self.waiting.iter().fold(true, |within, sample| within & (sample.abs() <= 1.0));
        if self.gain < 1.0 || !is_within {
            (0..count).step_by(self.step_samples).for_each(|start| self.lower_step(start));
        }
        output.extend(self.waiting.drain(..count));
    }

    fn lower_step(&mut self, start: usize) {
        let rest = &mut self.waiting[start..];
        let (step, later) = rest.split_at_mut(self.step_samples.min(rest.len()));
        let allowed = |samples: &[f32]| 1.0 / samples.iter().fold(1.0f32, |peak, sample| peak.max(sample.abs()));
        let own = allowed(step);
        let from = self.gain.min(own);
        let to = (from * RECOVERY).min(own).min(allowed(&later[..self.step_samples.min(later.len())]));
        let frames = (step.len() / self.channels) as f32;
        for (index, frame) in step.chunks_mut(self.channels).enumerate() {
            let gain = from + (to - from) * index as f32 / frames;
            frame.iter_mut().for_each(|sample| *sample *= gain);
        }
        self.gain = to;
        self.lowest_gain = self.lowest_gain.min(from).min(to);
    }
}
