//! Log-mel features of a stream, in bounded memory.

use crate::mel::{LogMel, MelConfig};

/// Turns blocks of samples into the frames that the whole recording would give.
pub struct Framer {
    log_mel: LogMel,
    /// The latest samples, and the number of the first.
    held: Vec<f32>,
    held_from: usize,
    given_frames: usize,
}

impl Framer {
    /// Starts on a recording at the rate of `mel`.
    pub fn new(mel: MelConfig) -> Self {
        Self { log_mel: LogMel::new(mel), held: Vec::new(), held_from: 0, given_frames: 0 }
    }

    /// The frames that these samples complete, as `frames × bands`.
    pub fn push(&mut self, samples: &[f32]) -> Vec<f32> {
        self.held.extend_from_slice(samples);
        let mel = *self.log_mel.config();
        let [window, hop] = [mel.stft.window_samples, mel.stft.hop_samples];
        // A whole window is also enough for the first frames to mirror.
        let Some(spare) = (self.held_from + self.held.len()).checked_sub(window) else { return Vec::new() };
        let features = self.frames_up_to((spare + mel.lead_samples()) / hop + 1);
        // The last frames may mirror a window from before their own start.
        let needed_from = (self.given_frames * hop).saturating_sub(mel.lead_samples() + window);
        self.held.drain(..needed_from - self.held_from);
        self.held_from = needed_from;
        features
    }

    /// The last frames.
    pub fn finish(mut self) -> Vec<f32> {
        self.frames_up_to(self.log_mel.config().frames(self.held_from + self.held.len()))
    }

    fn frames_up_to(&mut self, end: usize) -> Vec<f32> {
        let frames = std::mem::replace(&mut self.given_frames, end)..end;
        self.log_mel.of_whole_windows(&self.log_mel.config().stretch(&self.held, self.held_from, frames))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mel::Convention;
    use crate::stft::{Padding, StftConfig};
    use crate::{noise, random};

    #[test]
    fn frames_do_not_depend_on_the_blocks() {
        let mut all = vec![MelConfig::whisper(80)];
        for convention in [Convention::Plain, Convention::Kaldi { full_scale: 32_768.0 }] {
            for (padding, rate) in [(Padding::None, 16_000), (Padding::Zeros, 22_050), (Padding::Reflect, 8000)] {
                let standard = MelConfig::standard(rate);
                all.push(MelConfig { convention, stft: StftConfig { padding, ..standard.stft }, ..standard });
            }
        }
        for mel in all {
            for (length, block) in [(0, 1), (90, 7), (401, 1), (3333, 333), (4000, 5000)] {
                let samples = noise::white(&mut random::stream(1, "test", 0), length);
                let mut framer = Framer::new(mel);
                let pieces: Vec<f32> = samples.chunks(block).flat_map(|block| framer.push(block)).collect();
                let whole = LogMel::new(mel).compute(&samples);
                assert_eq!(whole.len(), mel.frames(length) * mel.bands);
                assert_eq!([pieces, framer.finish()].concat(), whole, "{length} samples for {mel:?}");
            }
        }
    }
}
