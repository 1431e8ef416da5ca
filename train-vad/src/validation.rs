//! Validation on fixed scenes or on patch files: cross-entropy, accuracy, ROC-AUC and F1.

use anyhow::{Result, ensure};
use auricle_corpus::activity::PatchSet;
use auricle_corpus::{Dataset, Part};
use auricle_metrics::detection::{Confusion, roc_auc};
use auricle_mixing::{Scene, Targets, Use};
use auricle_nets::vad::{Detector, DetectorConfig};
use auricle_signal::patch::Patch;
use auricle_trainer::{Batch, Validation, spread};
use tch::{Device, Kind};

use crate::batches::{self, FrontEnd};
use crate::settings::VadSettings;
use crate::source::Source;
use crate::voice::cross_entropy;

pub struct ValidationSet<'a> {
    examples: Held<'a>,
    batch_patches: usize,
}

enum Held<'a> {
    /// The scenes of these rows, which are spread evenly over the validation split.
    Scenes {
        dataset: &'a Dataset,
        rows: Vec<usize>,
        front_end: Box<FrontEnd>,
    },
    Patches(&'a PatchSet),
}

impl<'a> ValidationSet<'a> {
    pub fn new(source: &'a Source, config: &DetectorConfig, settings: &VadSettings) -> Result<Self> {
        let examples = match source {
            Source::Dataset(dataset) => {
                let usable = Targets::judge(dataset, Part::Valid, &settings.scenes.mix, Use::Labels)?.rows();
                let rows: Vec<usize> = spread(&usable, settings.valid_utterances).copied().collect();
                ensure!(
                    !rows.is_empty(),
                    "{} has no validation split. Run featurize on more audio, without --split.",
                    dataset.dir().display()
                );
                Held::Scenes { dataset, rows, front_end: Box::new(FrontEnd::new(config)) }
            }
            Source::Patches { valid, .. } => Held::Patches(valid),
        };
        Ok(Self { examples, batch_patches: settings.valid_batch_size })
    }

    pub fn score(&self, detector: &Detector, device: Device) -> Result<Validation> {
        let (mut loss, mut labels, mut log_odds) = (0.0, Vec::new(), Vec::new());
        self.for_each_batch(&mut |batch| {
            let batch = batch.to_device(device);
            let output = detector.forward(&batch["inputs"], 0.0);
            loss += cross_entropy(&output, &batch["labels"]).sum(Kind::Double).double_value(&[]);
            labels.extend(Vec::<f32>::try_from(batch["labels"].flatten(0, -1))?.into_iter().map(|label| label == 1.0));
            log_odds.extend(Vec::<f32>::try_from(output.flatten(0, -1))?);
            Ok(())
        })?;
        // A score is left out where it has no value: with one class only, or outputs that are not finite.
        let (area, counts) = (roc_auc(&labels, &log_odds).ok(), Confusion::at_threshold(&labels, &log_odds, 0.0).ok());
        let counts = counts.unwrap_or_default();
        let values = [("accuracy", counts.accuracy()), ("roc_auc", area), ("f1", counts.f1())];
        Ok(Validation {
            loss: loss / labels.len() as f64,
            metric_cost: area.map(|area| -area),
            values: values.into_iter().filter_map(|(name, value)| Some((name, value?))).collect(),
            clips: Vec::new(),
        })
    }

    fn for_each_batch(&self, visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let (dataset, rows, front_end) = match &self.examples {
            Held::Scenes { dataset, rows, front_end } => (dataset, rows, front_end),
            Held::Patches(set) => return self.in_batches(set.patches(), visit),
        };
        let table = dataset.table(Part::Valid);
        for &row in rows {
            let scene = Scene::held_out(&*table.read(row)?, dataset.sample_rate());
            match &**front_end {
                FrontEnd::Frames(front_end) => visit(batches::of_frames(&[scene], front_end))?,
                FrontEnd::Patches(front_end) => {
                    let starts = scene.patch_starts(front_end).step_by(front_end.config().span_samples());
                    self.in_batches(starts.map(|start| Ok(scene.patch(front_end, start))), visit)?;
                }
            }
        }
        Ok(())
    }

    fn in_batches(
        &self,
        mut patches: impl Iterator<Item = Result<Patch>>,
        visit: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        loop {
            let batch: Vec<_> = patches.by_ref().take(self.batch_patches).collect::<Result<_>>()?;
            if batch.is_empty() {
                return Ok(());
            }
            visit(batches::of_patches(vec![String::new(); batch.len()], &batch))?;
        }
    }
}
