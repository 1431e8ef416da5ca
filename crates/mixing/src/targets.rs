//! Which rows can be trusted as clean speech, and in which band.

use anyhow::{Result, ensure};
use auricle_corpus::{Dataset, Part};
use auricle_signal::passband::Edge;
use auricle_signal::quality::Quality;

use crate::MixSettings;

/// A corpus in which nine voices of ten have nothing under this has lost its bass.
const THIN_HZ: f32 = 220.0;
/// Speech that reaches this share of the Nyquist rate is whole: the rest is a resampler's slope.
const WHOLE_SHARE: f32 = 0.85;

/// The frequencies that some speech has. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Band {
    /// The lowest.
    pub low_hz: Option<f32>,
    /// The highest.
    pub high_hz: Option<f32>,
}

impl Band {
    pub(crate) fn edges(self) -> impl Iterator<Item = Edge> {
        self.low_hz.map(Edge::nothing_below).into_iter().chain(self.high_hz.map(Edge::nothing_above))
    }
}

/// What a family takes a row's clean signal for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// The answer that a network should give.
    Answer,
    /// Evidence of where the speech is. A row with labels of its own may then be noisy.
    Labels,
}

/// The verdict on each row of one part.
pub struct Targets {
    /// Each row's band, or `None` for a row that is too noisy.
    bands: Vec<Option<Band>>,
    band: Band,
}

impl Targets {
    /// Judges the rows of `part`. It is an error if there are some, and most of them are noisy.
    pub fn judge(dataset: &Dataset, part: Part, settings: &MixSettings, purpose: Use) -> Result<Self> {
        let (table, rate) = (dataset.table(part), dataset.sample_rate());
        if settings.max_background_db >= 0.0 && !settings.match_band {
            return Ok(Self { bands: vec![Some(Band::default()); table.len()], band: Band::default() });
        }
        let labelled_rows = dataset.summary().parts.get(&part).map_or(0, |part| part.with_spans);
        let is_labelled = |row| -> Result<bool> {
            Ok(labelled_rows == table.len() || (labelled_rows > 0 && table.read(row)?.spans.is_some()))
        };
        let mut usable = Vec::with_capacity(table.len());
        for row in 0..table.len() {
            let quality = table.quality(row, rate)?;
            let is_clean = quality.background_db.min(0.0) <= settings.max_background_db;
            usable.push((is_clean || (purpose == Use::Labels && is_labelled(row)?)).then_some(quality));
        }
        let kept: Vec<Quality> = usable.iter().flatten().copied().collect();
        // In a corpus that is mostly noisy, the rest is more likely to have noise that comes and goes than to be clean.
        ensure!(
            2 * kept.len() >= table.len(),
            "{} of the {} {} utterances of {} have a background within {} dB of the speech, so they are not clean \
             speech, and a model would learn to take their noise for speech. Give featurize clean speech{}. \
             To use these anyway, set max_background_db = 0 among the mixing keys.",
            table.len() - kept.len(),
            table.len(),
            part.name(),
            dataset.dir().display(),
            -settings.max_background_db,
            if purpose == Use::Labels { ", or label these with --rttm" } else { "" },
        );

        let low_hz = percentile(&kept, 10, |quality| quality.low_hz).filter(|&hz| hz > THIN_HZ);
        let band = |high_hz: Option<f32>| match settings.match_band {
            true => Band { low_hz, high_hz: high_hz.filter(|&hz| hz < WHOLE_SHARE * rate as f32 / 2.0) },
            false => Band::default(),
        };
        Ok(Self {
            bands: usable.iter().map(|quality| quality.map(|quality| band(Some(quality.high_hz)))).collect(),
            band: band(percentile(&kept, 90, |quality| quality.high_hz)),
        })
    }

    /// The rows that may be used, in order.
    pub fn rows(&self) -> Vec<usize> {
        (0..self.bands.len()).filter(|&row| self.bands[row].is_some()).collect()
    }

    /// The band of a row's speech, or `None` if the row may not be used.
    pub fn band_of(&self, row: usize) -> Option<Band> {
        self.bands[row]
    }

    /// The band in which enough rows have speech to learn from.
    pub fn band(&self) -> Band {
        self.band
    }
}

fn percentile(qualities: &[Quality], percent: usize, value: fn(&Quality) -> f32) -> Option<f32> {
    let mut values: Vec<f32> = qualities.iter().map(value).collect();
    values.sort_by(f32::total_cmp);
    values.get(values.len() * percent / 100).copied()
}
