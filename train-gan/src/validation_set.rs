//! The fixed mixtures that a denoiser is validated on.

use anyhow::{Result, ensure};
use auricle_corpus::{Dataset, Part};
use auricle_mixing::{Example, Targets, Use};
use auricle_trainer::spread;

use crate::settings::GanSettings;

/// Validation takes the start of a longer utterance, so that its time and memory are bounded.
const LONGEST_S: usize = 8;

pub struct ValidationSet {
    pub sample_rate: u32,
    pub pairs: Vec<Example>,
    pub threads: usize,
}

impl ValidationSet {
    /// Utterances that are spread evenly over the clean ones of the validation split.
    pub fn read(dataset: &Dataset, settings: &GanSettings, threads: usize) -> Result<Self> {
        let (table, sample_rate, dir) = (dataset.table(Part::Valid), dataset.sample_rate(), dataset.dir().display());
        ensure!(
            !table.is_empty(),
            "{dir} has no validation utterances. Run featurize on more audio, and without --split."
        );
        let mut pairs = Vec::new();
        let clean_rows = Targets::judge(dataset, Part::Valid, &settings.mix, Use::Answer)?.rows();
        for &row in spread(&clean_rows, settings.valid_utterances) {
            let utterance = table.read(row)?;
            let start = |samples: &[f32]| samples[..samples.len().min(LONGEST_S * sample_rate as usize)].to_vec();
            let pair = |noisy| Example {
                id: utterance.id.clone(),
                clean: start(&utterance.samples),
                noisy: start(noisy),
                rate_hz: sample_rate,
            };
            pairs.extend(utterance.noisy.as_deref().map(pair));
        }
        ensure!(
            !pairs.is_empty(),
            "{dir} has no noisy speech to validate on. Run featurize with --noise, or with --clean and --noisy."
        );
        Ok(Self { sample_rate, pairs, threads })
    }
}
