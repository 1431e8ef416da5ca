//! `evaluate models`: trained models on a dataset's test split. Each kind of model goes to its own family.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use auricle_corpus::Dataset;
use auricle_nets::Denoiser;
use auricle_nets::mimic::{Actor, Critic};
use auricle_nets::ppg::{Recognizer, Synthesizer};
use auricle_nets::vad::Detector;
use auricle_stage::usage;

use crate::cli::ModelsArgs;
use crate::held_out::{HeldOut, TRAINED_ON};
use crate::job::Job;
use crate::model::Model;
use crate::scores::Listed;
use crate::settings::Settings;
use crate::trial::{Found, Trial};
use crate::{conditions, conversion, detection, enhancement, frames, names, recognition};

/// Makes the family of one or more models of its kind.
type Build = fn(&Trial, Vec<Model>) -> Result<Found>;

/// The kinds of model that each family takes, by their names in `model.json`, in the order of the report.
const KINDS: [(&[&str], Build); 6] = [
    (&[Denoiser::FAMILY], enhancement::denoisers::family),
    (&[Detector::FAMILY], detection::detectors::family),
    (&[Recognizer::FAMILY], recognition::family),
    (&[Synthesizer::FAMILY], conversion::family),
    (&[Critic::FAMILY], frames::classification::family),
    (&[Actor::FAMILY, Critic::FAMILY], frames::mapping::family),
];

pub fn job(args: &ModelsArgs) -> Result<Job> {
    let mut settings = Settings::load(&args.shared, &args.audio)?;
    let dataset = Arc::new(Dataset::open(&args.data)?);
    if dataset.table(args.part()).is_empty() {
        let (data, part) = (args.data.display(), args.part().name());
        return Err(usage(format!("{data} has no {part} split. Give featurize more speech, or `--split {part}`.")));
    }
    settings.sample_rate = dataset.sample_rate();

    let models = names::of_systems(&args.model)?.into_iter().map(|(name, dir)| Model::open(name, dir));
    let models = models.collect::<Result<Vec<_>>>()?;
    let is_of = |kinds: &[&str], model: &Model| kinds.contains(&model.family.as_str());
    if let Some(model) = models.iter().find(|model| !KINDS.iter().any(|(kinds, _)| is_of(kinds, model))) {
        return Err(usage(format!("{} holds a {}, which evaluate cannot score", model.dir.display(), model.family)));
    }

    let mut job = Job::new(settings, facts(&dataset));
    job.notes = dataset.summary().warnings.clone();
    for (kinds, build) in KINDS {
        let own: Vec<Model> = models.iter().filter(|model| is_of(kinds, model)).cloned().collect();
        if own.is_empty() {
            continue;
        }
        let trial = Trial::new(&dataset, &own, args, &job.settings)?;
        let found = build(&trial, own)?;
        if let Some(family) = found.family {
            job.notes.extend(passed_over_note(family.plan().title, &found.passed_over));
            job.passed_over.extend(found.passed_over);
            job.families.push(family);
            job.skipped.extend(found.skipped);
        } else {
            let trained_on = count_by_reason(&trial.split.passed_over).get(TRAINED_ON).copied();
            let cause = trained_on.map(|count| format!(" Rows left out because a model trained on them: {count}."));
            job.skipped.extend(found.skipped.into_iter().map(|reason| reason + cause.as_deref().unwrap_or_default()));
        }
    }
    if job.families.is_empty() {
        return Err(usage(format!("no model can be scored on {}. {}", args.data.display(), job.skipped.join(" "))));
    }
    // Each family takes the conditions that it has, so one that the whole dataset lacks is refused here.
    let test = HeldOut::whole(&dataset, args.part());
    conditions::resolve(test.mixture_conditions()?, &test.ids(), args.shared.conditions.as_deref(), &job.settings.by)?;

    // A critic belongs to two families.
    let mut listed = BTreeSet::new();
    job.passed_over.retain(|it| listed.insert([&it.system, &it.id, &it.problem.reason].map(String::clone)));
    job.skipped.extend_from_slice(&args.skipped);
    job.notes.extend(models.iter().flat_map(|model| doubts(model, &dataset)));
    if args.valid {
        job.notes.push("These are scores on the validation split, which also picks checkpoints.".into());
    }
    Ok(Job { models, ..job })
}

/// How many rows each reason took out. A row is listed once for each model that it concerns.
fn count_by_reason(passed_over: &[Listed]) -> BTreeMap<&str, usize> {
    let rows: BTreeSet<(&str, &str)> = passed_over.iter().map(|it| (&*it.problem.reason, &*it.id)).collect();
    let mut counts = BTreeMap::new();
    rows.into_iter().for_each(|(reason, _)| *counts.entry(reason).or_default() += 1);
    counts
}

fn passed_over_note(title: &str, passed_over: &[Listed]) -> Option<String> {
    let counts = count_by_reason(passed_over).into_iter().map(|(reason, count)| format!("{count} {reason}"));
    let counts = counts.collect::<Vec<_>>().join(", ");
    (!counts.is_empty())
        .then(|| format!("{title}: rows that are left out for every system: {counts}. See problems.csv."))
}

/// What a reader must know about where a model comes from.
fn doubts(model: &Model, dataset: &Dataset) -> impl Iterator<Item = String> {
    let name = &model.name;
    let unrecorded = (!model.training_audio.is_complete() && !model.was_trained_on(dataset))
        .then(|| format!("{name} has no full record of its training audio, and may have been trained on these rows."));
    let unfinished = (model.manifest.is_none() && model.log().is_some())
        .then(|| format!("{name} has a training's log but no manifest, so that training may not have finished."));
    unrecorded.into_iter().chain(unfinished)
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
