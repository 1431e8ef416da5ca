//! Audio and its spectrogram, as data URLs.

use anyhow::Result;
use auricle_signal::stft::{Padding, Stft, StftConfig, Window};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

const COLUMNS: usize = 640;
/// Rows of the picture. At 16 kHz this makes a window of 20 ms.
const ROWS: usize = 160;
const RANGE_DB: f32 = 75.0;
const LEVELS: usize = 64;
/// From silence to loud: a ramp whose lightness only rises.
const RAMP: [[f32; 3]; 5] = [[8., 8., 22.], [66., 22., 108.], [178., 52., 96.], [246., 138., 58.], [253., 246., 190.]];

pub struct Clip {
    pub audio_url: String,
    pub picture_url: String,
}

/// An upper bound on what one clip adds to the page.
pub fn most_bytes(seconds: f64, rate: u32) -> usize {
    let (audio, picture, markup) = (2 * (seconds * f64::from(rate)) as usize, (COLUMNS + 2) * ROWS, 4_000);
    (audio + picture + markup) * 4 / 3
}

/// Clips of equally long signals at one gain and on one colour scale, so that their differences are real.
pub fn side_by_side(signals: &[&[f32]], rate: u32) -> Result<Vec<Clip>> {
    let peak =
        signals.iter().flat_map(|signal| signal.iter()).fold(f32::MIN_POSITIVE, |peak, sample| peak.max(sample.abs()));
    let signals: Vec<Vec<f32>> =
        signals.iter().map(|signal| signal.iter().map(|sample| 0.9 * sample / peak).collect()).collect();
    let levels_db: Vec<Vec<[f32; ROWS]>> = signals.iter().map(|signal| spectrogram_db(signal)).collect();
    let top_db = levels_db.iter().flatten().flatten().copied().fold(f32::MIN, f32::max);
    let clips = signals.iter().zip(&levels_db).map(|(signal, levels_db)| {
        Ok(Clip {
            audio_url: format!("data:audio/wav;base64,{}", STANDARD.encode(auricle_audio::wav_bytes(signal, rate))),
            picture_url: format!("data:image/png;base64,{}", STANDARD.encode(picture(levels_db, top_db)?)),
        })
    });
    clips.collect()
}

fn spectrogram_db(signal: &[f32]) -> Vec<[f32; ROWS]> {
    let stft = Stft::new(StftConfig {
        fft_samples: 2 * ROWS,
        window_samples: 2 * ROWS,
        hop_samples: signal.len().div_ceil(COLUMNS).max(1),
        window: Window::Hann,
        padding: Padding::Zeros,
    });
    let mut columns = Vec::new();
    stft.for_each_frame(signal, |bins| {
        columns.push(std::array::from_fn(|bin| 10.0 * (bins[bin].norm_sqr() + 1e-20).log10()))
    });
    columns
}

fn picture(columns: &[[f32; ROWS]], top_db: f32) -> Result<Vec<u8>> {
    let level = |db: f32| ((1.0 + (db - top_db) / RANGE_DB).max(0.0) * (LEVELS - 1) as f32).round() as u8;
    let pixels: Vec<u8> =
        (0..ROWS).rev().flat_map(|bin| columns.iter().map(move |column| level(column[bin]))).collect();
    let palette = (0..LEVELS).flat_map(|level| {
        let place = level as f32 / LEVELS as f32 * (RAMP.len() - 1) as f32;
        let (from, to) = (RAMP[place as usize], RAMP[place as usize + 1]);
        (0..3).map(move |channel| (from[channel] + (to[channel] - from[channel]) * place.fract()) as u8)
    });
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, columns.len() as u32, ROWS as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(palette.collect::<Vec<u8>>());
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(file)
}
