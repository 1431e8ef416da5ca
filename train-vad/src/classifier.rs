//! What both networks share: each gives the log-odds of speech, and is trained and scored by cross-entropy.

use anyhow::Result;
use auricle_metrics::detection::{Confusion, roc_auc};
use auricle_nets::vad::{Detector, DetectorConfig};
use auricle_tensors::{Backend, Loss, Role, Shared, Weights};
use auricle_trainer::{Batch, Losses, OptimizerSpec, Validation, batch};
use tch::{Kind, Reduction, Tensor};

use crate::settings::VadSettings;

batch! {
    pub struct Labelled {
        inputs,
        /// 1 for speech, in the shape of the network's output.
        labels,
    }
}

pub fn label_tensor(labels: impl Iterator<Item = bool>) -> Tensor {
    Tensor::from_slice(&labels.map(f32::from).collect::<Vec<_>>())
}

pub struct Classifier<'a> {
    pub settings: &'a VadSettings,
    pub weights: Weights,
    pub detector: Detector,
    /// The matrices and kernels, which L2 applies to.
    penalised: Vec<Shared>,
}

impl<'a> Classifier<'a> {
    pub fn new(config: DetectorConfig, settings: &'a VadSettings, backend: Backend) -> Self {
        let mut weights = Weights::trainable(backend, settings.train.seed);
        let detector = Detector::new(config, &mut weights);
        let matrices = weights.with_role(Role::Parameter).into_values().filter(|tensor| tensor.dim() > 1);
        Self { settings, detector, penalised: matrices.map(Shared::from).collect(), weights }
    }

    pub fn optimizers(&self) -> Vec<OptimizerSpec> {
        vec![OptimizerSpec { name: "detector", scope: Detector::SCOPE, settings: self.settings.optimizer.clone() }]
    }

    pub fn losses(&self, batch: &Labelled, dropout: f64) -> Losses {
        let log_odds = self.detector.forward(&batch.inputs, dropout);
        let errors = cross_entropy(&log_odds, &batch.labels);
        let right = log_odds.ge(0.0).to_kind(Kind::Float).eq_tensor(&batch.labels).to_kind(Kind::Float);
        let mut logged = vec![("accuracy", Loss::uniform(&right))];
        if self.settings.l2 == 0.0 {
            return Losses { objective: ("loss", Loss::uniform(&errors)), logged };
        }
        // Every output carries the penalty, so that their mean has it once however the batch is split.
        let squares: Tensor = self.penalised.iter().map(|weight| weight.square().sum(Kind::Float)).sum();
        logged.push(("loss", Loss::uniform(&errors)));
        Losses { objective: ("loss_with_l2", Loss::uniform(&(errors + squares * (self.settings.l2 / 2.0)))), logged }
    }

    /// Cross-entropy, accuracy, ROC-AUC and F1 over all of `batches`.
    pub fn score(&self, batches: impl Iterator<Item = Result<Labelled>>) -> Result<Validation> {
        let mut loss = 0.0;
        let (mut labels, mut log_odds) = (Vec::new(), Vec::new());
        for batch in batches {
            let batch = batch?.to_device(self.weights.device());
            let output = self.detector.forward(&batch.inputs, 0.0);
            loss += cross_entropy(&output, &batch.labels).sum(Kind::Double).double_value(&[]);
            labels.extend(Vec::<f32>::try_from(batch.labels.flatten(0, -1))?.into_iter().map(|label| label == 1.0));
            log_odds.extend(Vec::<f32>::try_from(output.flatten(0, -1))?);
        }
        // A score is left out where it has no value: with one class only, or outputs that are not finite.
        let area = roc_auc(&labels, &log_odds).ok();
        let counts = Confusion::at_threshold(&labels, &log_odds, 0.0).unwrap_or_default();
        let values = [("accuracy", counts.accuracy()), ("roc_auc", area), ("f1", counts.f1())];
        Ok(Validation {
            loss: loss / labels.len() as f64,
            metric_cost: area.map(|area| -area),
            values: values.into_iter().filter_map(|(name, value)| Some((name, value?))).collect(),
            clips: Vec::new(),
        })
    }
}

/// One value for each output.
fn cross_entropy(log_odds: &Tensor, labels: &Tensor) -> Tensor {
    log_odds.binary_cross_entropy_with_logits::<Tensor>(labels, None, None, Reduction::None)
}
