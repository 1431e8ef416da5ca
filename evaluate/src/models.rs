//! `evaluate models`: trained models on a dataset's test split. Each kind of model goes to its own family.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use auricle_corpus::{Dataset, Part};
use auricle_nets::{DESCRIPTION_FILE, Denoiser, WEIGHTS_FILE};
use auricle_stage::fingerprint::{self, Fingerprint};
use auricle_stage::{Manifest, usage};

use crate::cli::ModelsArgs;
use crate::family::Family;
use crate::job::Job;
use crate::settings::Settings;
use crate::{enhancement, names};

/// A finished training run.
#[derive(Clone)]
pub struct Model {
    /// Its name as a system.
    pub name: String,
    pub dir: PathBuf,
    pub manifest: Manifest,
}

impl Model {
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
    if dataset.table(Part::Test).is_empty() {
        let data = args.data.display();
        return Err(usage(format!("{data} has no test split. Give featurize more speech, or `--split test`.")));
    }
    settings.sample_rate = dataset.sample_rate();

    let (mut models, mut denoisers) = (Vec::new(), Vec::new());
    for (name, dir) in names::of_systems(&args.model)? {
        let model = Model { name, manifest: Manifest::read(&dir)?, dir };
        match auricle_nets::family(&model.dir)?.as_str() {
            Denoiser::FAMILY => denoisers.push(model.clone()),
            other => {
                return Err(usage(format!("{} holds a {other}, which evaluate cannot score", model.dir.display())));
            }
        }
        models.push(model);
    }
    let mut families: Vec<Box<dyn Family>> = Vec::new();
    if !denoisers.is_empty() {
        families.push(Box::new(enhancement::denoisers::family(Arc::clone(&dataset), denoisers, args, &settings)?));
    }
    Ok(Job {
        settings,
        families,
        models,
        facts: facts(&dataset),
        notes: dataset.summary().warnings.clone(),
        skipped: args.skipped.clone(),
    })
}

fn facts(dataset: &Dataset) -> Vec<(String, String)> {
    let parts = dataset.summary().parts.iter().map(|(part, size)| {
        let sources = if part.is_noise() { "kinds" } else { "speakers" };
        let text = format!("{:.1} min; rows: {}; {sources}: {}", size.seconds / 60.0, size.rows, size.speakers);
        (format!("Part “{}”", part.name()), text)
    });
    let whole = format!("{} ({} Hz)", dataset.dir().display(), dataset.sample_rate());
    [("Dataset".to_owned(), whole)].into_iter().chain(parts).collect()
}
