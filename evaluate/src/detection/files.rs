//! `evaluate vad`: probabilities from files that any system wrote, against an RTTM file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use auricle_lists::{Labels, Options, Span, SpeechProbability, read_probabilities, read_rttm, safe_path};
use auricle_stage::fingerprint::{self, Fingerprint};
use auricle_stage::{Identity, usage};
use walkdir::WalkDir;

use super::Detection;
use super::test_set::{Case, Loader, Source, TestSet};
use super::truth::{Truth, strays};
use crate::audio_files::{self, Slot};
use crate::cli::{AudioArgs, VadArgs};
use crate::conditions::{self, Condition, SPEAKER};
use crate::job::Job;
use crate::names;
use crate::scores::Problem;
use crate::settings::Settings;

/// Scores may miss this much at either end of a recording, or two of their own steps if that is more.
const SLACK_S: f64 = 0.5;
/// A later time is a mistake, and would fill the memory with frames.
const LATEST_S: f64 = 48.0 * 3600.0;

struct Files {
    rate: u32,
    audio: Option<Vec<Slot>>,
    truth: Truth,
    /// Each system's name, and its file for each recording.
    systems: Vec<(String, Vec<Option<PathBuf>>)>,
}

pub fn job(args: &VadArgs) -> Result<Job> {
    let mut settings = Settings::load(&args.shared, &AudioArgs::default())?;
    if settings.sample_rate == 0 {
        settings.sample_rate = 16_000;
    }
    let rttm = read_rttm(&args.rttm)?;
    let origin = if args.model_labelled { "model-labelled; " } else { "" };
    let mut facts = vec![("Truth".to_owned(), format!("{} ({origin}recordings: {})", args.rttm.display(), rttm.len()))];
    let mut folders = Vec::new();
    for (name, path) in names::of_systems(&args.scores)? {
        let files = score_files(&path)?;
        facts.push((format!("System “{name}”"), format!("{} (files: {})", path.display(), files.len())));
        folders.push((name, path, files));
    }

    let mut notes = Vec::new();
    let (ids, audio): (Vec<String>, Option<Vec<Slot>>) = if let Some(path) = &args.audio {
        let options = Options { allow_commands: args.allow_commands, ..Options::default() };
        let listing = auricle_lists::list(path, &options)?;
        facts.push(("Audio".to_owned(), audio_files::describe(path, &listing)));
        let (ids, slots) = audio_files::slots(&listing);
        (ids, Some(slots))
    } else {
        notes.push("Without --audio, each recording is taken to end with its last score or turn.".to_owned());
        (named_anywhere(folders.iter().map(|(_, _, files)| files), &rttm), None)
    };
    let entry = |utterance: usize| audio.as_ref().and_then(|slots| slots[utterance].as_ref().ok());

    let truth = Truth::new(&rttm, &ids, audio.as_deref());
    let mut unpaired = truth.unpaired.clone();

    let mut systems = Vec::new();
    for (name, path, files) in &folders {
        let stems: Vec<String> = ids.iter().map(|id| stem_among(files, id)).collect();
        let matcher = files.matcher(&stems);
        let paths: Vec<Option<PathBuf>> = stems.iter().map(|stem| matcher.get(stem).cloned()).collect();
        if !paths.iter().zip(&truth.turns_s).any(|(path, turns)| path.is_some() && turns.is_some()) {
            return Err(no_pair(path, files, &args.rttm, &rttm));
        }
        unpaired.extend(strays(name, &matcher, "no-audio", "--audio does not have it"));
        systems.push((name.clone(), paths));
    }
    notes.extend(truth.notes(unpaired.len()));

    let speakers = Condition::new(SPEAKER, (0..ids.len()).map(|utterance| entry(utterance)?.speaker.as_ref()));
    let conditions = conditions::resolve(vec![speakers], &ids, args.shared.conditions.as_deref(), &settings.by)?;
    let names = systems.iter().map(|(name, _)| name.clone()).collect();
    let set = TestSet {
        has_audio: audio.is_some(),
        model_labelled: if args.model_labelled { ids.len() } else { 0 },
        unpaired,
        notes,
        source: Box::new(Files { rate: settings.sample_rate, audio, truth, systems }),
    };
    let family = Detection::new(set, names, ids, conditions, &settings);
    Ok(Job::of_files(settings, family, facts))
}

/// The CSV files below `root`, by their relative paths without the extension. `root` may be one file.
fn score_files(root: &Path) -> Result<Labels<PathBuf>> {
    let visible = |it: &walkdir::DirEntry| it.depth() == 0 || !it.file_name().as_encoded_bytes().starts_with(b".");
    let mut files = BTreeMap::new();
    for found in WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(visible) {
        let path = match found {
            Ok(found) if found.file_type().is_dir() => continue,
            Ok(found) => found.into_path(),
            // What cannot be reached is listed as a problem when its recording's turn comes.
            Err(error) if error.depth() > 0 => error.path().unwrap_or(root).to_owned(),
            Err(error) => return Err(error).with_context(|| format!("cannot read {}", root.display())),
        };
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv")) {
            let within = if path == root { path.file_name().map(Path::new) } else { path.strip_prefix(root).ok() };
            files.insert(within.unwrap_or(&path).with_extension("").to_string_lossy().into_owned(), path);
        }
    }
    if files.is_empty() {
        return Err(usage(format!("{} has no <id>.csv files with time_s and speech_prob", root.display())));
    }
    Ok(files.into_iter().collect())
}

/// Every recording that a system or the truth names, once.
fn named_anywhere<'a>(folders: impl Iterator<Item = &'a Labels<PathBuf>>, rttm: &Labels<Vec<Span>>) -> Vec<String> {
    let mut ids: Vec<String> = Vec::new();
    for files in folders {
        let more: Vec<String> = files.matcher(&ids).unused().map(str::to_owned).collect();
        ids.extend(more);
    }
    let more: Vec<String> = rttm.matcher(&ids).unused().map(str::to_owned).collect();
    ids.extend(more);
    ids.sort();
    ids
}

/// The name to look for: the id, unless there is a file under the safe form in which Auricle's programs write it.
fn stem_among(files: &Labels<PathBuf>, id: &str) -> String {
    let safe = safe_path(id).to_string_lossy().into_owned();
    if safe != id && files.iter().any(|(name, _)| name == safe) { safe } else { id.to_owned() }
}

fn no_pair(folder: &Path, files: &Labels<PathBuf>, rttm_path: &Path, rttm: &Labels<Vec<Span>>) -> anyhow::Error {
    let [file, labelled] = [files.iter().next().map(|it| it.0), rttm.iter().next().map(|it| it.0)]
        .map(|name| name.map_or("none".to_owned(), |name| format!("`{name}`")));
    usage(format!(
        "no recording has both a file in {} and turns in {} (and audio, with --audio). They pair by name: the first \
         file is {file}, and the first recording with turns is {labelled}.",
        folder.display(),
        rttm_path.display()
    ))
}

/// The times that a file's rows span, and the mean step between them.
fn extent_s(rows: &[SpeechProbability]) -> (Range<f64>, f64) {
    let (first_s, last_s) = (rows[0].time_s, rows[rows.len() - 1].time_s);
    (first_s..last_s, (last_s - first_s) / (rows.len() - 1).max(1) as f64)
}

fn read_scores(path: Option<&PathBuf>) -> Result<Vec<SpeechProbability>, Problem> {
    let path = path.ok_or_else(|| Problem::left_out("missing", "there is no score file"))?;
    let rows = read_probabilities(path).map_err(|error| Problem::left_out("bad-scores", error))?;
    match extent_s(&rows).0.end {
        ..=LATEST_S => Ok(rows),
        last_s => Err(Problem::left_out("wrong-length", format!("its times reach {last_s}; they must be seconds"))),
    }
}

/// Refuses scores that were cut off, or are of another recording: holding their last value would hide that.
fn covering(rows: Vec<SpeechProbability>, duration_s: f64) -> Result<Vec<SpeechProbability>, Problem> {
    let (Range { start, end }, step_s) = extent_s(&rows);
    let slack_s = SLACK_S.max(2.0 * step_s.min(duration_s / 4.0));
    if start <= slack_s && (end - duration_s).abs() <= slack_s {
        return Ok(rows);
    }
    let detail = format!("its scores run from {start:.2} to {end:.2} s, and the recording has {duration_s:.2} s");
    Err(Problem::left_out("wrong-length", detail))
}

impl Files {
    fn case(&self, utterance: usize) -> Result<Case, Problem> {
        let outputs: Vec<_> = self.systems.iter().map(|(_, paths)| read_scores(paths[utterance].as_ref())).collect();
        let recording = self.audio.as_ref().map(|slots| audio_files::read(&slots[utterance], self.rate)).transpose()?;
        let (samples, mut remarks) = recording.map_or((None, Vec::new()), |it| (Some(it.samples), it.remarks));
        let turns_s = self.truth.of(utterance, &mut remarks);
        let duration_s = match &samples {
            Some(samples) => samples.len() as f64 / f64::from(self.rate),
            None => {
                // Times at frames' centres stop as far short of the end as they start after zero.
                let ends_s = outputs.iter().flatten().map(|rows| extent_s(rows));
                let ends_s = ends_s.map(|(times_s, step_s)| times_s.end + times_s.start.clamp(0.0, step_s / 2.0));
                ends_s.chain(turns_s.iter().map(|turn| turn.end)).fold(0.0, f64::max).min(LATEST_S)
            }
        };
        let outputs = outputs.into_iter().map(|rows| covering(rows?, duration_s)).collect();
        Ok(Case { duration_s, turns_s, samples, outputs, remarks })
    }
}

impl Source for Files {
    fn identify(&self, mut identity: Identity) -> Result<Identity> {
        identity = identity.input("truth", self.truth.fingerprint()?);
        if let Some(slots) = &self.audio {
            identity = identity.input("audio", audio_files::fingerprint(slots));
        }
        for (name, paths) in &self.systems {
            let mut all = Fingerprint::default();
            for path in paths {
                // A file that cannot be read is listed as a problem when its turn comes.
                all.add(path.as_ref().and_then(|path| fingerprint::of_file(path).ok()).unwrap_or_default());
            }
            identity = identity.input(&format!("scores of {name}"), all.finish());
        }
        Ok(identity)
    }

    fn loader(&self) -> Result<Loader<'_>> {
        Ok(Box::new(|utterance| Ok(self.case(utterance))))
    }
}
