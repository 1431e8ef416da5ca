//! Validation on fixed pairs. Beside each score is its baseline: that of the noisy features, left as they are.

use std::sync::OnceLock;

use anyhow::{Result, ensure};
use auricle_corpus::Part;
use auricle_labeller::{Classes, count_right};
use auricle_nets::mimic::{Actor, Critic};
use auricle_stage::note;
use auricle_trainer::{Validation, spread};
use tch::{Device, Kind};

use super::judge::Judge;
use crate::labels::Labels;
use crate::source::{LONGEST_FRAMES, Source};

#[derive(Default)]
pub struct ValidationSet {
    utterances: Vec<HeldOut>,
    /// With no labels, the critic's decisions on the clean speech stand in for them.
    labelled: bool,
    baseline: OnceLock<Scores>,
}

struct HeldOut {
    clean: Vec<f32>,
    noisy: Vec<f32>,
    labels: Vec<Option<u32>>,
}

#[derive(Clone, Copy)]
struct Scores {
    mse: f64,
    mimic: f64,
    accuracy: f64,
}

impl ValidationSet {
    /// At most `count` utterances, spread evenly over the validation split.
    pub fn read(source: &Source, count: usize, critic: Option<&Critic>, labels: Option<&Labels>) -> Result<Self> {
        let classes = Classes::new(critic.map_or(&[], |critic| &critic.config().labels));
        let mut utterances = Vec::new();
        for &row in spread(&source.rows(Part::Valid), count) {
            let Some([mut clean, mut noisy]) = source.pair(row)? else { continue };
            [&mut clean, &mut noisy].into_iter().for_each(|side| side.truncate(LONGEST_FRAMES * source.features.width));
            let labels = labels.map(|labels| labels.read(source, row, &classes)).transpose()?.unwrap_or_default();
            utterances.push(HeldOut { clean, noisy, labels });
        }
        ensure!(
            !utterances.is_empty(),
            "{} has no noisy speech to validate on. Run featurize without --split, and with --noise or with --clean \
             and --noisy.",
            source.name
        );
        let labelled = utterances.iter().flat_map(|each| &each.labels).any(Option::is_some);
        if let (Some(critic), false) = (critic, labelled) {
            for each in &mut utterances {
                each.labels = critic.classify(&each.clean)?.into_iter().map(Some).collect();
            }
        }
        let against =
            labels.filter(|_| labelled).map_or(String::new(), |it| format!(", with labels from {}", it.origin));
        note!("validating on {} utterances{against}", utterances.len());
        Ok(Self { utterances, labelled, baseline: OnceLock::new() })
    }

    pub fn score(&self, actor: &Actor, judge: Option<&Judge>, device: Device) -> Result<Validation> {
        let own = self.scores(actor, judge, device, |noisy| actor.map(noisy))?;
        let baseline = match self.baseline.get() {
            Some(&known) => known,
            None => self.scores(actor, judge, device, |noisy| Ok(noisy.to_vec()))?,
        };
        self.baseline.get_or_init(|| baseline);
        let mut values = vec![("mse", own.mse), ("baseline_mse", baseline.mse)];
        let Some(judge) = judge else {
            return Ok(Validation { loss: own.mse, metric_cost: Some(own.mse), values, clips: Vec::new() });
        };
        values.extend([("mimic", own.mimic), ("baseline_mimic", baseline.mimic)]);
        let loss = if judge.share.is_some() { own.mimic } else { own.mse };
        if judge.mimic.critic().is_none() {
            return Ok(Validation { loss, metric_cost: Some(own.mimic), values, clips: Vec::new() });
        }
        let names = match self.labelled {
            true => ["frame_accuracy", "baseline_frame_accuracy"],
            false => ["agreement", "baseline_agreement"],
        };
        values.extend(names.into_iter().zip([own.accuracy, baseline.accuracy]));
        Ok(Validation { loss, metric_cost: Some(-own.accuracy), values, clips: Vec::new() })
    }

    /// Means over all frames, of the features that `enhance` makes.
    fn scores(
        &self,
        actor: &Actor,
        judge: Option<&Judge>,
        device: Device,
        enhance: impl Fn(&[f32]) -> Result<Vec<f32>>,
    ) -> Result<Scores> {
        let (features, mut sums, mut frames, mut counts) = (actor.config().features, [0.0; 2], 0.0, [0; 2]);
        for HeldOut { clean, noisy, labels } in &self.utterances {
            let output = enhance(noisy)?;
            let [(enhanced, lengths), (clean, _)] = [&output, clean].map(|side| features.single(side, device));
            frames += (output.len() / features.width) as f64;
            sums[0] += features.errors(&enhanced, &clean, &lengths).sum(Kind::Double).double_value(&[]);
            if let Some(Judge { mimic, .. }) = judge {
                sums[1] += mimic.frame_losses(&enhanced, &clean, &lengths).sum(Kind::Double).double_value(&[]);
            }
            if let Some(critic) = judge.and_then(|judge| judge.mimic.critic()) {
                let [right, all] = count_right(critic.classify(&output)?, labels);
                counts = [counts[0] + right, counts[1] + all];
            }
        }
        Ok(Scores { mse: sums[0] / frames, mimic: sums[1] / frames, accuracy: counts[0] as f64 / counts[1] as f64 })
    }
}
