//! What `evaluate models` hands a family with its models, and what the family hands back.

use std::sync::Arc;

use anyhow::Result;
use auricle_corpus::{Dataset, Part};
use auricle_engine::ModelFile;

use crate::cli::ModelsArgs;
use crate::conditions::{self, Condition};
use crate::family::Family;
use crate::held_out::HeldOut;
use crate::model::Model;
use crate::scores::{Listed, SHIPPED};
use crate::settings::Settings;

/// The rows that one family's models may be scored on, which are those that none of them trained on.
pub struct Trial<'a> {
    pub dataset: &'a Dataset,
    /// From the split that was asked for.
    pub split: HeldOut,
    /// From those that training speakers kept aside, for a family that cannot use the split.
    pub aside: HeldOut,
    pub args: &'a ModelsArgs,
    pub settings: &'a Settings,
}

impl<'a> Trial<'a> {
    pub fn new(
        dataset: &'a Arc<Dataset>,
        models: &[Model],
        args: &'a ModelsArgs,
        settings: &'a Settings,
    ) -> Result<Self> {
        let split = HeldOut::whole(dataset, args.part()).new_to(models)?;
        let mut aside = HeldOut::whole(dataset, Part::Aside).new_to(models)?;
        // What the split lost may be the very reason that a family turns to these rows.
        aside.passed_over.extend_from_slice(&split.passed_over);
        Ok(Self { dataset, split, aside, args, settings })
    }

    /// The `built_in` model to score beside `models`, unless it is unwanted or already among them. A fine-tuning that
    /// kept its first weights still has to be judged against it.
    pub fn shipped(&self, built_in: ModelFile, models: &[Model]) -> Option<ModelFile> {
        let is_it = |model: &Model| {
            let is_copy = || ModelFile::read(&model.dir).is_ok_and(|file| file.bytes == built_in.bytes);
            model.name == SHIPPED || (model.manifest.is_none() && is_copy())
        };
        (self.settings.shipped && !models.iter().any(is_it)).then_some(built_in)
    }

    /// The conditions to give these rows' scores by, of those that are `known` and the user's own.
    pub fn conditions(&self, rows: &HeldOut, known: Vec<Condition>) -> Result<Vec<Condition>> {
        conditions::available(known, &rows.ids(), self.args.shared.conditions.as_deref(), &self.settings.by)
    }
}

/// What the dataset can score of one kind's models.
#[derive(Default)]
pub struct Found {
    pub family: Option<Box<dyn Family>>,
    /// The rows that the family would have scored, but for a fault.
    pub passed_over: Vec<Listed>,
    /// The other models, each with its reason.
    pub skipped: Vec<String>,
}

impl Found {
    /// The reason where a family needs the split, and the models have trained on all of it.
    pub const NO_ROWS: &str = "no row of the split is left to score. Give a dataset of other audio.";

    pub fn one(family: impl Family + 'static, passed_over: Vec<Listed>) -> Self {
        Self { family: Some(Box::new(family)), passed_over, skipped: Vec::new() }
    }

    pub fn none(models: &[Model], reason: &str) -> Self {
        Self { skipped: models.iter().map(|model| format!("{}: {reason}", model.name)).collect(), ..Self::default() }
    }

    /// With these models skipped as well.
    pub fn without(self, skipped: Vec<String>) -> Self {
        Self { skipped: [skipped, self.skipped].concat(), ..self }
    }
}
