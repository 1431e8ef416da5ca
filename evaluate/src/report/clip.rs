//! Audio and its spectrogram, as data URLs.

use anyhow::Result;
use auricle_signal::mix;
use auricle_signal::picture::Spectrogram;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

pub struct Clip {
    pub audio_url: String,
    pub picture_url: String,
}

/// An upper bound on what one clip adds to the page.
pub fn most_bytes(seconds: f64, rate: u32) -> usize {
    let (audio, markup) = (2 * (seconds * f64::from(rate)) as usize, 4_000);
    let picture = (Spectrogram::MAX_WIDTH + 1) * Spectrogram::HEIGHT;
    (audio + picture + markup) * 4 / 3
}

/// Clips of equally long signals at one gain and on one colour scale, so that their differences are real.
pub fn side_by_side(signals: &[&[f32]], rate: u32) -> Result<Vec<Clip>> {
    let peak = signals.iter().map(|signal| mix::peak(signal)).fold(f32::MIN_POSITIVE, f32::max);
    let signals: Vec<Vec<f32>> =
        signals.iter().map(|signal| signal.iter().map(|sample| 0.9 * sample / peak).collect()).collect();
    let spectrograms: Vec<Spectrogram> = signals.iter().map(|signal| Spectrogram::of(signal)).collect();
    let top_db = spectrograms.iter().map(Spectrogram::peak_db).fold(f32::MIN, f32::max);
    let clips = signals.iter().zip(&spectrograms).map(|(signal, spectrogram)| {
        Ok(Clip {
            audio_url: format!("data:audio/wav;base64,{}", STANDARD.encode(auricle_audio::wav_bytes(signal, rate))),
            picture_url: format!("data:image/png;base64,{}", STANDARD.encode(spectrogram.png(top_db)?)),
        })
    });
    clips.collect()
}
