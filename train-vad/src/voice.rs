//! The detector's loss, for either network.

use anyhow::Result;
use auricle_model::Description;
use auricle_nets::vad::{Detector, DetectorConfig};
use auricle_tensors::{Backend, Loss, Role, Shared, Weights};
use auricle_trainer::{Batch, Family, Losses, OptimizerSpec, Validation};
use tch::{Kind, Reduction, Tensor};

use crate::settings::VadSettings;
use crate::validation::ValidationSet;

pub struct Voice<'a> {
    settings: &'a VadSettings,
    weights: Weights,
    detector: Detector,
    /// The matrices and kernels, which L2 applies to.
    penalised: Vec<Shared>,
    valid: ValidationSet<'a>,
}

impl<'a> Voice<'a> {
    pub fn new(config: DetectorConfig, settings: &'a VadSettings, valid: ValidationSet<'a>, backend: Backend) -> Self {
        let mut weights = Weights::trainable(backend, settings.train.seed);
        let detector = Detector::new(config, &mut weights);
        let penalised = weights
            .with_role(Role::Parameter)
            .into_values()
            .filter(|tensor| tensor.dim() > 1)
            .map(Shared::from)
            .collect();
        Self { settings, weights, detector, penalised, valid }
    }
}

/// One value for each output.
pub fn cross_entropy(log_odds: &Tensor, labels: &Tensor) -> Tensor {
    log_odds.binary_cross_entropy_with_logits::<Tensor>(labels, None, None, Reduction::None)
}

impl Family for Voice<'_> {
    fn weights(&self) -> &Weights {
        &self.weights
    }

    fn description(&self) -> Result<Description> {
        Description::new(Detector::FAMILY, self.detector.config())
    }

    fn export(&self) -> Result<Option<Vec<u8>>> {
        self.detector.export()
    }

    fn optimizers(&self) -> Vec<OptimizerSpec> {
        vec![OptimizerSpec { name: "detector", scope: Detector::SCOPE, settings: self.settings.optimizer.clone() }]
    }

    fn losses(&self, _step: u64, batch: &Batch) -> Result<Losses> {
        let (log_odds, labels) = (self.detector.forward(&batch["inputs"], self.settings.cnn.dropout), &batch["labels"]);
        let errors = cross_entropy(&log_odds, labels);
        let right = log_odds.ge(0.0).to_kind(Kind::Float).eq_tensor(labels).to_kind(Kind::Float);
        let mut logged = vec![("accuracy", Loss::uniform(&right))];
        if self.settings.l2 == 0.0 {
            return Ok(Losses { objective: ("loss", Loss::uniform(&errors)), logged });
        }
        // Every output carries the penalty, so that their mean has it once however the batch is split.
        let squares: Tensor = self.penalised.iter().map(|weight| weight.square().sum(Kind::Float)).sum();
        logged.push(("loss", Loss::uniform(&errors)));
        Ok(Losses {
            objective: ("loss_with_l2", Loss::uniform(&(errors + squares * (self.settings.l2 / 2.0)))),
            logged,
        })
    }

    fn validate(&self, _with_metric: bool) -> Result<Validation> {
        self.valid.score(&self.detector, self.weights.device())
    }
}
