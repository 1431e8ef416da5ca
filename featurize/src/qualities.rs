//! The measurements of all rows of speech, summed up for the manifest and for the user.

use auricle_corpus::QualitySummary;
use auricle_signal::quality::Quality;

/// A band that ends under this share of the dataset's own is worth a warning.
const NARROW_SHARE: f32 = 0.6;

#[derive(Default)]
pub struct Qualities(Vec<Quality>);

impl Qualities {
    pub fn extend(&mut self, quality: Option<Quality>) {
        self.0.extend(quality);
    }

    /// `None` if no row was measured.
    pub fn summary(&self) -> Option<QualitySummary> {
        let spread = |measure: fn(&Quality) -> f32| {
            let mut values: Vec<f32> = self.0.iter().map(measure).collect();
            values.sort_unstable_by(f32::total_cmp);
            [10, 50, 90].map(|percent| values[values.len() * percent / 100])
        };
        (!self.0.is_empty()).then(|| QualitySummary {
            bandwidth_hz: spread(|quality| quality.high_hz),
            background_db: spread(|quality| quality.background_db),
            noisy_rows: self.0.iter().filter(|quality| quality.background_db > Quality::NOISY_DB).count(),
        })
    }
}

/// The summary's lines.
pub fn in_words(summary: &QualitySummary) -> [String; 2] {
    let [narrow, usual, wide] = summary.bandwidth_hz.map(|hz| hz / 1000.0);
    let [quiet, typical, loud] = summary.background_db;
    [
        format!("true bandwidth: {usual:.1} kHz, and {narrow:.1} to {wide:.1} in four rows of five"),
        format!("background: {typical:.0} dB, and {quiet:.0} to {loud:.0} in four rows of five"),
    ]
}

pub fn warnings(summary: &QualitySummary, sample_rate: u32) -> impl Iterator<Item = String> {
    let noisy = (summary.noisy_rows > 0).then(|| {
        format!(
            "{} row(s) of speech have a background over {} dB, so they are not clean. They train no denoiser or \
             mapper, and no detector unless you label them.",
            summary.noisy_rows,
            Quality::NOISY_DB
        )
    });
    let wide = summary.bandwidth_hz[2];
    let narrow = (wide < NARROW_SHARE * sample_rate as f32 / 2.0).then(|| {
        format!("The speech ends by {:.1} kHz, so a model learns nothing about the band above.", wide / 1000.0)
    });
    noisy.into_iter().chain(narrow)
}
