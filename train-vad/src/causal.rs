//! The default family: a small causal network that labels each frame of a scene.

use std::ops::Range;

use anyhow::Result;
use auricle_mixing::{Scene, Scenes};
use auricle_model::Description;
use auricle_nets::vad::{CausalFrontEnd, Detector, DetectorConfig};
use auricle_tensors::Weights;
use auricle_trainer::{Examples, Family, Inputs, Losses, OptimizerSpec, Session, Validation};
use tch::Tensor;

use crate::classifier::{Classifier, Labelled, label_tensor};
use crate::scenes::SceneSource;
use crate::settings::VadSettings;

pub fn train(session: &Session, settings: &VadSettings) -> Result<()> {
    let source = &SceneSource::open(session, settings)?;
    let config = settings.causal.describe(source.dataset.sample_rate());
    let front_end = &CausalFrontEnd::new(&config);
    let examples = Frames { scenes: source.training(settings, config.mel.stft.window_samples)?, front_end };
    let classifier = Classifier::new(DetectorConfig::Causal(config), settings, session.backend(&settings.train));
    session.train(settings, &Inputs::of(&source.dataset), &Causal { classifier, source, front_end }, &examples)
}

/// A new scene for each position.
struct Frames<'a> {
    scenes: Scenes<'a>,
    front_end: &'a CausalFrontEnd,
}

impl Examples for Frames<'_> {
    type Batch = Labelled;

    fn batch(&self, positions: Range<u64>) -> Result<Labelled> {
        let scenes = positions.map(|position| self.scenes.scene(position)).collect::<Result<Vec<_>>>()?;
        Ok(batch_of(&scenes, self.front_end))
    }

    fn epoch_len(&self) -> u64 {
        self.scenes.epoch_len()
    }

    fn are_costly(&self) -> bool {
        true
    }
}

/// The scenes must be equally long.
fn batch_of(scenes: &[Scene], front_end: &CausalFrontEnd) -> Labelled {
    let inputs = Tensor::stack(&scenes.iter().map(|scene| front_end.features(&scene.samples)).collect::<Vec<_>>(), 0);
    let frames = inputs.size()[1];
    let hop_samples = front_end.config().mel.stft.hop_samples;
    let labels = scenes
        .iter()
        .flat_map(|scene| (0..frames as usize).map(move |frame| scene.activity.is_speech(frame * hop_samples)));
    Labelled {
        ids: scenes.iter().map(|scene| scene.id.clone()).collect(),
        inputs: inputs.into(),
        labels: label_tensor(labels).view([-1, frames]).into(),
    }
}

struct Causal<'a> {
    classifier: Classifier<'a>,
    source: &'a SceneSource,
    front_end: &'a CausalFrontEnd,
}

impl Family for Causal<'_> {
    type Batch = Labelled;

    fn weights(&self) -> &Weights {
        &self.classifier.weights
    }

    fn description(&self) -> Result<Description> {
        Description::new(Detector::FAMILY, self.classifier.detector.config())
    }

    fn export(&self) -> Result<Option<Vec<u8>>> {
        self.classifier.detector.export()
    }

    fn optimizers(&self) -> Vec<OptimizerSpec> {
        self.classifier.optimizers()
    }

    fn losses(&self, _step: u64, batch: &Labelled) -> Result<Losses> {
        Ok(self.classifier.losses(batch, 0.0))
    }

    fn validate(&self, _with_metric: bool) -> Result<Validation> {
        self.classifier.score(self.source.held_out().map(|scene| Ok(batch_of(&[scene?], self.front_end))))
    }
}
