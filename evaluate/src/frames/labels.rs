//! Frames' labels: the true ones, a critic's, and how well they agree.

use anyhow::{Context, Result, bail};
use auricle_corpus::Dataset;
use auricle_labeller::{Aligner, Classes, Labeller};
use auricle_metrics::bootstrap::Share;
use auricle_nets::mimic::{Critic, FrameFeatures};
use auricle_signal::mel::MelConfig;
use auricle_stage::Identity;
use tch::Device;

use crate::held_out::HeldOut;
use crate::metric::{Metric, Unit};
use crate::model::Model;

pub const FRAME_ACCURACY: &str = "frame_accuracy";

/// The front end of a model that can hear the dataset, or why it cannot.
pub fn front_end(features: &FrameFeatures, dataset: &Dataset) -> Result<MelConfig> {
    let mel = features.mel.context("it was trained on another program's features, and takes no audio")?;
    if mel.sample_rate != dataset.sample_rate() {
        bail!("it works at {} Hz, and the dataset is at {} Hz", mel.sample_rate, dataset.sample_rate());
    }
    Ok(mel)
}

/// Where the true labels come from: the dataset's CTM, or the aligner that a critic keeps.
pub struct Truth {
    critic: Model,
    pub by_ctm: bool,
}

impl Truth {
    /// That for some rows, with those of them that it covers. `None` if the critic has nothing to be scored against.
    pub fn find(all: &HeldOut, model: &Model) -> Result<Option<(Self, HeldOut)>> {
        let critic = Critic::load(&model.dir, Device::Cpu)?;
        let classes = Classes::new(&critic.config().labels);
        let Some(labeller) = Labeller::for_critic(&model.dir, &classes, all.utterances(), Device::Cpu)? else {
            return Ok(None);
        };
        let by_ctm = matches!(labeller, Labeller::Ctm);
        let all =
            if by_ctm { all.clone() } else { all.clone().with_fitting_transcripts(std::slice::from_ref(model))? };
        let covered = all.utterances().map(|row| Ok(labeller.covers(&*row?))).collect::<Result<Vec<_>>>()?;
        let rows = all.only((0..covered.len()).filter(|&row| covered[row]));
        Ok(Some((Self { critic: model.clone(), by_ctm }, rows)))
    }

    pub fn load(&self) -> Result<Labeller> {
        if self.by_ctm {
            return Ok(Labeller::Ctm);
        }
        let aligner = Aligner::of_critic(&self.critic.dir, Device::Cpu)?;
        Ok(Labeller::Aligner(Box::new(aligner.with_context(|| format!("{} has lost its aligner", self.critic.name))?)))
    }

    pub fn identify(&self, identity: Identity) -> Identity {
        match self.critic.input("labels") {
            Some(aligner) if !self.by_ctm => identity.input("aligner", aligner),
            _ => identity,
        }
    }

    pub fn sentence(&self) -> String {
        match self.by_ctm {
            true => "The true labels are those of the dataset's CTM.".to_owned(),
            false => {
                format!("The truth is model-labelled, by the aligner of {} on the clean speech.", self.critic.name)
            }
        }
    }
}

/// A label for each frame; the truth has none within an unknown word.
pub type Labels<'a> = Vec<Option<&'a str>>;

/// What a critic calls each frame of `features`.
pub fn decide<'a>(critic: &'a Critic, features: &[f32]) -> Result<Labels<'a>> {
    Ok(critic.classify(features)?.into_iter().map(|class| Some(&*critic.config().labels[class as usize])).collect())
}

/// The labelled frames that are decided rightly, among all of them.
pub fn accuracy(decided: &[Option<&str>], truth: &[Option<&str>]) -> Share {
    let right = decided.iter().zip(truth).filter(|(decided, truth)| truth.is_some() && decided == truth);
    Share { sum: right.count() as f64, count: truth.iter().flatten().count() as f64 }
}

pub fn accuracy_metric(key: &'static str, label: &'static str) -> Metric {
    let variant = "frames whose likeliest class is their label, over all labelled frames, silence included";
    Metric::own(key, label, Unit::Fraction, Some(true), variant)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_without_a_label_count_for_nothing() {
        let share = accuracy(&[Some("a"), Some("a"), None, None], &[Some("a"), Some("b"), None, Some("a")]);
        assert_eq!((share.sum, share.count), (1.0, 3.0));
    }
}
