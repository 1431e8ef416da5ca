//! Spectrograms as PNG pictures, for reports and TensorBoard.

use crate::stft::{Padding, Stft, StftConfig, Window};

const RANGE_DB: f32 = 75.0;
const LEVELS: usize = 64;
/// From silence to loud: a ramp whose lightness only rises.
const RAMP: [[f32; 3]; 5] = [[8., 8., 22.], [66., 22., 108.], [178., 52., 96.], [246., 138., 58.], [253., 246., 190.]];

/// A signal's levels on a grid of about the same size whatever its length.
pub struct Spectrogram {
    columns_db: Vec<[f32; Self::HEIGHT]>,
}

impl Spectrogram {
    /// Rows of the picture. At 16 kHz this makes a window of 20 ms.
    pub const HEIGHT: usize = 160;
    /// The most columns that a picture has.
    pub const MAX_WIDTH: usize = 641;

    /// Analyses a signal.
    pub fn of(samples: &[f32]) -> Self {
        let stft = Stft::new(StftConfig {
            fft_samples: 2 * Self::HEIGHT,
            window_samples: 2 * Self::HEIGHT,
            hop_samples: samples.len().div_ceil(Self::MAX_WIDTH - 1).max(1),
            window: Window::Hann,
            padding: Padding::Zeros,
        });
        let mut columns_db = Vec::new();
        stft.for_each_frame(samples, |bins| {
            columns_db.push(std::array::from_fn(|bin| 10.0 * (bins[bin].norm_sqr() + 1e-20).log10()))
        });
        Self { columns_db }
    }

    /// Columns of the picture.
    pub fn width(&self) -> usize {
        self.columns_db.len()
    }

    /// The highest level.
    pub fn peak_db(&self) -> f32 {
        self.columns_db.iter().flatten().copied().fold(f32::MIN, f32::max)
    }

    /// The picture, with `top_db` as its brightest colour. Pictures to compare take the same one.
    pub fn png(&self, top_db: f32) -> Result<Vec<u8>, png::EncodingError> {
        let level = |db: f32| ((1.0 + (db - top_db) / RANGE_DB).clamp(0.0, 1.0) * (LEVELS - 1) as f32).round() as u8;
        let pixels: Vec<u8> = (0..Self::HEIGHT)
            .rev()
            .flat_map(|bin| self.columns_db.iter().map(move |column| level(column[bin])))
            .collect();
        let palette = (0..LEVELS).flat_map(|level| {
            let place = level as f32 / LEVELS as f32 * (RAMP.len() - 1) as f32;
            let (from, to) = (RAMP[place as usize], RAMP[place as usize + 1]);
            (0..3).map(move |channel| (from[channel] + (to[channel] - from[channel]) * place.fract()) as u8)
        });
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.width() as u32, Self::HEIGHT as u32);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette(palette.collect::<Vec<u8>>());
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&pixels)?;
        writer.finish()?;
        Ok(file)
    }
}
