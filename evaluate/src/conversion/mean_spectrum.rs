//! The baseline of conversion: steady noise that has an utterance's average timbre, and none of its words.

use auricle_signal::griffin_lim;
use auricle_signal::mel::MelConfig;
use auricle_signal::stft::Stft;

/// Frames with less than this share of the loudest one's power are pauses, which distortion is not measured in.
const PAUSE_POWER: f32 = 1e-4;
const ITERATIONS: usize = 8;

/// As many samples as `speech`, whose spectrum in every frame is the mean, in decibels, of those that it speaks in.
pub fn steady(speech: &[f32], rate: u32) -> Vec<f32> {
    let stft = Stft::new(MelConfig::standard(rate).stft);
    let powers: Vec<f32> = stft.forward(speech).iter().map(|bin| bin.norm_sqr()).collect();
    let frames: Vec<&[f32]> = powers.chunks(stft.config().bins()).collect();
    let power = |frame: &[f32]| frame.iter().sum::<f32>();
    let loudest = frames.iter().map(|frame| power(frame)).fold(0.0, f32::max);
    let spoken: Vec<&[f32]> = frames.iter().copied().filter(|frame| power(frame) >= PAUSE_POWER * loudest).collect();
    let mean_log = |bin: usize| spoken.iter().map(|frame| (frame[bin] + 1e-20).ln()).sum::<f32>() / spoken.len() as f32;
    let magnitudes: Vec<f32> = (0..stft.config().bins()).map(|bin| (mean_log(bin) / 2.0).exp()).collect();
    griffin_lim::reconstruct(&stft, &magnitudes.repeat(frames.len()), speech.len(), ITERATIONS)
}

#[cfg(test)]
mod tests {
    use auricle_audio::{MonoReader, Reader, Selection};
    use auricle_metrics::mel_cepstral_distortion;
    use auricle_signal::random::{between, stream};

    use super::*;

    #[test]
    fn it_is_closer_to_speech_than_white_noise_is() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../demo/speech/allison/agent-pass.ogg");
        let reader = MonoReader::new(Reader::open(path).unwrap(), 16_000, Selection::default());
        let speech = reader.unwrap().read_to_end().unwrap().samples;
        let mut rng = stream(0, "noise", 0);
        let white: Vec<f32> = speech.iter().map(|_| between(&mut rng, [-0.1, 0.1])).collect();
        let [ours_db, white_db] =
            [steady(&speech, 16_000), white].map(|noise| mel_cepstral_distortion(&speech, &noise, 16_000).unwrap());
        assert!(ours_db < white_db - 2.0, "{ours_db} and {white_db}");
    }
}
