//! The reference family: a CNN that labels one spectrogram patch, cut from a scene or read from a file.

pub mod files;
pub mod scenes;

use anyhow::Result;
use auricle_model::Description;
use auricle_nets::vad::{CnnConfig, Detector, DetectorConfig, patch_tensor};
use auricle_signal::patch::{Patch, PatchConfig};
use auricle_stage::{note, usage};
use auricle_tensors::Weights;
use auricle_trainer::{Examples, Family, Inputs, Losses, OptimizerSpec, Session, Validation};

use crate::classifier::{Classifier, Labelled, label_tensor};
use crate::settings::VadSettings;

/// Patches to train on, and others to validate on.
trait Patches: Examples<Batch = Labelled> {
    /// How they were made from audio, if Auricle made them.
    fn front_end(&self) -> Option<PatchConfig>;

    fn held_out(&self) -> impl Iterator<Item = Result<Patch>>;
}

fn train(session: &Session, settings: &VadSettings, inputs: &Inputs, patches: &impl Patches) -> Result<()> {
    let config = DetectorConfig::Cnn(describe(settings, patches.front_end())?);
    let classifier = Classifier::new(config, settings, session.backend(&settings.train));
    session.train(settings, inputs, &Cnn { classifier, patches }, patches)
}

/// The network that `settings` ask for, on data with its `own` front end.
fn describe(settings: &VadSettings, own: Option<PatchConfig>) -> Result<CnnConfig> {
    let stated = settings.front_end.sample_rate.map(|rate| settings.front_end.describe(rate));
    if let Some(own) = own.filter(|own| stated.unwrap_or(settings.front_end.describe(own.sample_rate)) != *own) {
        let PatchConfig { sample_rate, window_samples, hop_samples, .. } = own;
        return Err(usage(format!(
            "vad.front_end does not describe the data, which has windows of {window_samples} samples every \
             {hop_samples}, at {sample_rate} Hz. Leave those keys out."
        )));
    }
    let front_end = own.or(stated);
    if front_end.is_none() {
        note!("another program made these patches, so the model will refuse audio unless vad.front_end is stated");
    }
    let cnn = &settings.cnn;
    Ok(CnnConfig { channels: cnn.channels, initializer: cnn.initializer, foreign_features: own.is_none(), front_end })
}

fn batch_of(ids: Vec<String>, patches: &[Patch]) -> Labelled {
    let labels = label_tensor(patches.iter().map(|patch| patch.is_speech));
    Labelled { ids, inputs: patch_tensor(patches).into(), labels: labels.into() }
}

struct Cnn<'a, P> {
    classifier: Classifier<'a>,
    patches: &'a P,
}

impl<P: Patches> Family for Cnn<'_, P> {
    type Batch = Labelled;

    fn weights(&self) -> &Weights {
        &self.classifier.weights
    }

    fn description(&self) -> Result<Description> {
        Description::new(Detector::FAMILY, self.classifier.detector.config())
    }

    fn optimizers(&self) -> Vec<OptimizerSpec> {
        self.classifier.optimizers()
    }

    fn losses(&self, _step: u64, batch: &Labelled) -> Result<Losses> {
        Ok(self.classifier.losses(batch, self.classifier.settings.cnn.dropout))
    }

    fn validate(&self, _with_metric: bool) -> Result<Validation> {
        let mut patches = self.patches.held_out();
        let mut next_batch = || {
            let some: Vec<_> =
                patches.by_ref().take(self.classifier.settings.valid_batch_size).collect::<Result<_>>()?;
            Ok((!some.is_empty()).then(|| batch_of(vec![String::new(); some.len()], &some)))
        };
        self.classifier.score(std::iter::from_fn(|| next_batch().transpose()))
    }
}
