//! The detectors of one report.

use anyhow::{Context, Result};
use auricle_audio::resample;
use auricle_engine::ModelFile;
use auricle_lists::SpeechProbability;
use auricle_model::Description;
use auricle_nets::vad::{Detector, DetectorConfig};
use auricle_stage::{Identity, fingerprint};

use crate::model::Model;
use crate::scores::{Problem, SHIPPED};
use crate::trial::Trial;

/// Each detector's probabilities for one recording.
pub type Outputs = Vec<Result<Vec<SpeechProbability>, Problem>>;

pub struct Panel {
    shipped: Option<ModelFile>,
    pub models: Vec<Model>,
}

impl Panel {
    /// Of those models that take audio. The reasons of the others come with it.
    pub fn new(trial: &Trial, all: Vec<Model>) -> Result<(Self, Vec<String>)> {
        let (mut models, mut skipped) = (Vec::new(), Vec::new());
        for model in all {
            match Loaded::new(&model)?.refusal() {
                None => models.push(model),
                Some(refusal) => skipped.push(format!("{}: {refusal:#}", model.name)),
            }
        }
        Ok((Self { shipped: trial.shipped(ModelFile::pretrained_detector(), &models), models }, skipped))
    }

    pub fn names(&self) -> Vec<String> {
        self.shipped.iter().map(|_| SHIPPED.into()).chain(self.models.iter().map(|model| model.name.clone())).collect()
    }

    /// The job has the fingerprints of the user's models.
    pub fn identify(&self, identity: Identity) -> Identity {
        self.shipped
            .iter()
            .fold(identity, |all, file| all.input("shipped detector", fingerprint::of_bytes(&file.bytes)))
    }

    /// Loads them for one thread, to run on audio at this rate.
    pub fn load(&self, rate_hz: u32) -> Result<impl Fn(&[f32]) -> Result<Outputs>> {
        let shipped = self.shipped.iter().map(|file| Ok(Loaded::Exported(auricle_engine::Detector::new(file)?)));
        let detectors = shipped.chain(self.models.iter().map(Loaded::new)).collect::<Result<Vec<_>>>()?;
        let named: Vec<_> = detectors.into_iter().zip(self.names()).collect();
        Ok(move |samples: &[f32]| {
            let detect = |(detector, name): &(Loaded, String)| {
                detector.detect(samples, rate_hz).map(Ok).with_context(|| format!("{name} failed on it"))
            };
            named.iter().map(detect).collect()
        })
    }
}

enum Loaded {
    /// A causal detector runs as it ships: its ONNX file in the engine.
    Exported(auricle_engine::Detector),
    /// The CNN has no such file.
    Cnn(Box<Detector>),
}

impl Loaded {
    fn new(model: &Model) -> Result<Self> {
        Ok(match Description::network(&model.dir, Detector::FAMILY)? {
            DetectorConfig::Causal(_) => Self::Exported(auricle_engine::Detector::new(&ModelFile::read(&model.dir)?)?),
            DetectorConfig::Cnn(_) => Self::Cnn(Box::new(Detector::load(&model.dir, tch::Device::Cpu)?)),
        })
    }

    /// Why it takes no audio, if it doesn't.
    fn refusal(&self) -> Option<anyhow::Error> {
        match self {
            Self::Exported(_) => None,
            Self::Cnn(detector) => detector.sample_rate().err(),
        }
    }

    fn detect(&self, samples: &[f32], rate_hz: u32) -> Result<Vec<SpeechProbability>> {
        let found = match self {
            Self::Exported(detector) => detector.detect(samples, rate_hz, 1)?,
            Self::Cnn(detector) => detector.detect(&resample(samples, rate_hz, detector.sample_rate()?))?,
        };
        Ok(found.iter().map(|it| SpeechProbability { time_s: it.time_s, probability: it.speech_prob.into() }).collect())
    }
}
