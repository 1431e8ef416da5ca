//! `evaluate models`: trained models on a dataset's test split. Each kind of model goes to its own family.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use auricle_corpus::Dataset;
use auricle_model::{DESCRIPTION_FILE, WEIGHTS_FILE};
use auricle_nets::Denoiser;
use auricle_nets::mimic::{Actor, Critic};
use auricle_nets::ppg::{Recognizer, Synthesizer};
use auricle_nets::vad::Detector;
use auricle_stage::fingerprint::{self, Fingerprint};
use auricle_stage::{Manifest, usage};

use crate::cli::ModelsArgs;
use crate::family::Family;
use crate::held_out::HeldOut;
use crate::job::Job;
use crate::settings::Settings;
use crate::{conditions, conversion, detection, enhancement, frames, names, recognition};

/// Makes the family of one or more models of its kind.
type Build = fn(&Arc<Dataset>, Vec<Model>, &ModelsArgs, &Settings) -> Result<Found>;

/// The kinds of model that each family takes, by their names in `model.json`, in the order of the report.
const KINDS: [(&[&str], Build); 6] = [
    (&[Denoiser::FAMILY], enhancement::denoisers::family),
    (&[Detector::FAMILY], detection::detectors::family),
    (&[Recognizer::FAMILY], recognition::family),
    (&[Synthesizer::FAMILY], conversion::family),
    (&[Critic::FAMILY], frames::classification::family),
    (&[Actor::FAMILY, Critic::FAMILY], frames::mapping::family),
];

/// What the dataset can score of one kind's models.
pub struct Found {
    pub family: Option<Box<dyn Family>>,
    /// The other models, each with its reason.
    pub skipped: Vec<String>,
}

impl Found {
    pub fn one(family: impl Family + 'static) -> Self {
        Self { family: Some(Box::new(family)), skipped: Vec::new() }
    }

    pub fn none(models: &[Model], reason: &str) -> Self {
        Self { family: None, skipped: models.iter().map(|model| format!("{}: {reason}", model.name)).collect() }
    }
}

/// A finished training run.
#[derive(Clone)]
pub struct Model {
    /// Its name as a system.
    pub name: String,
    pub dir: PathBuf,
    pub manifest: Manifest,
}

impl Model {
    /// The systems of a plan: a baseline, and then the models.
    pub fn after(baseline: &str, models: &[Self]) -> Vec<String> {
        [baseline.to_owned()].into_iter().chain(models.iter().map(|model| model.name.clone())).collect()
    }

    pub fn was_trained_on(&self, dataset: &Dataset) -> bool {
        self.manifest.identity.inputs.get("data").is_some_and(|data| data == dataset.fingerprint())
    }

    /// The log of its training. A model that was copied without it has no curves.
    pub fn log(&self) -> Option<PathBuf> {
        Some(self.dir.join("metrics.jsonl")).filter(|path| path.exists())
    }

    /// Of all that the scores and the report take from it.
    pub fn fingerprint(&self) -> Result<String> {
        let mut all = Fingerprint::default();
        for path in [DESCRIPTION_FILE, WEIGHTS_FILE].map(|name| self.dir.join(name)).into_iter().chain(self.log()) {
            all.add(fingerprint::of_file(&path)?);
        }
        Ok(all.finish())
    }
}

pub fn job(args: &ModelsArgs) -> Result<Job> {
    let mut settings = Settings::load(&args.shared, &args.audio)?;
    let dataset = Arc::new(Dataset::open(&args.data)?);
    if dataset.table(args.part()).is_empty() {
        let (data, part) = (args.data.display(), args.part().name());
        return Err(usage(format!("{data} has no {part} split. Give featurize more speech, or `--split {part}`.")));
    }
    settings.sample_rate = dataset.sample_rate();

    let (mut models, mut by_kind) = (Vec::new(), KINDS.map(|_| Vec::new()));
    for (name, dir) in names::of_systems(&args.model)? {
        let model = Model { name, manifest: Manifest::read(&dir)?, dir };
        let kind = auricle_model::family(&model.dir)?;
        let places: Vec<usize> = (0..KINDS.len()).filter(|&place| KINDS[place].0.contains(&&*kind)).collect();
        if places.is_empty() {
            return Err(usage(format!("{} holds a {kind}, which evaluate cannot score", model.dir.display())));
        }
        places.into_iter().for_each(|place| by_kind[place].push(model.clone()));
        models.push(model);
    }
    let (mut families, mut skipped) = (Vec::new(), Vec::new());
    for ((_, build), models) in KINDS.into_iter().zip(by_kind).filter(|(_, models)| !models.is_empty()) {
        let found = build(&dataset, models, args, &settings)?;
        families.extend(found.family);
        skipped.extend(found.skipped);
    }
    if families.is_empty() {
        return Err(usage(format!("no model can be scored on {}. {}", args.data.display(), skipped.join(" "))));
    }
    // Each family takes the conditions that it has, so one that the whole dataset lacks is refused here.
    let test = HeldOut::whole(&dataset, args.part());
    conditions::resolve(test.mixture_conditions()?, &test.ids(), args.shared.conditions.as_deref(), &settings.by)?;

    skipped.extend_from_slice(&args.skipped);
    let mut notes = dataset.summary().warnings.clone();
    notes.extend(args.valid.then(|| "These are scores on the validation split, which also picks checkpoints.".into()));
    Ok(Job { settings, families, models, facts: facts(&dataset), notes, skipped })
}

fn facts(dataset: &Dataset) -> Vec<(String, String)> {
    let parts = dataset.summary().parts.iter().map(|(part, size)| {
        let sources = if part.sound() == auricle_corpus::Sound::Speech { "speakers" } else { "kinds" };
        let text = format!("{:.1} min; rows: {}; {sources}: {}", size.seconds / 60.0, size.rows, size.speakers);
        (format!("Part “{}”", part.name()), text)
    });
    let whole = format!("{} ({} Hz)", dataset.dir().display(), dataset.sample_rate());
    [("Dataset".to_owned(), whole)].into_iter().chain(parts).collect()
}
