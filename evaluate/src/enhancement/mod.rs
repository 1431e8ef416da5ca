//! The family of systems that turn noisy speech into cleaner speech.

pub mod denoisers;
pub mod files;

mod delays;
mod fit;
mod measures;
mod test_set;
mod worst_cases;

use std::path::{Path, PathBuf};

use anyhow::Result;
use auricle_stage::{Identity, atomic, cache, fingerprint, usage};

use crate::cli::{AudioArgs, SharedArgs};
use crate::conditions;
use crate::family::{Family, Scorer};
use crate::recognizer::{self, Folder, Recognizer};
use crate::scores::{CLEAN, Outcome, Plan, Row, Scores};
use crate::settings::Settings;
use crate::summary::Summary;
use measures::WER;
use test_set::{Case, TestSet};

pub struct Enhancement {
    plan: Plan,
    set: TestSet,
    settings: Settings,
    /// Present where the word error rate is computed.
    recognizer: Option<Folder>,
    notes: Vec<String>,
}

impl Enhancement {
    fn new(set: TestSet, settings: &Settings, audio: &AudioArgs, shared: &SharedArgs) -> Result<Self> {
        let mut metrics = measures::choose(&settings.metrics, settings.sample_rate)?;
        let folder = audio.recognizer.clone().unwrap_or_else(|| cache::model_dir(recognizer::DEFAULT_MODEL));
        let (mut recognizer, mut notes) = (None, Vec::new());
        if let Some(wer) = metrics.iter_mut().find(|metric| metric.key == WER) {
            let demanded = !settings.metrics.is_empty() || audio.recognizer.is_some() || shared.gates.names(WER);
            let transcribed = set.transcripts.iter().any(Option::is_some);
            match (transcribed, Folder::find(&folder)) {
                (true, Ok(found)) => recognizer = Some(found),
                (true, Err(file)) if demanded => return Err(usage(no_recognizer(&folder, file))),
                (true, Err(file)) => notes.push(no_recognizer(&folder, file)),
                (false, _) if demanded => {
                    return Err(usage("the word error rate needs transcripts; give them with --text"));
                }
                (false, _) => {}
            }
            let name = audio.recognizer.as_ref().map_or(recognizer::DEFAULT_MODEL.into(), |dir| dir.to_string_lossy());
            wer.implementation = format!("{}, with the recogniser {name}", wer.implementation);
        }
        metrics.retain(|metric| metric.key != WER || recognizer.is_some());

        let conditions =
            conditions::resolve(set.conditions.clone(), &set.ids, shared.conditions.as_deref(), &settings.by)?;
        let plan = Plan {
            title: "Enhancement",
            about: String::new(),
            systems: set.systems.clone(),
            metrics,
            ids: set.ids.clone(),
            conditions,
        };
        Ok(Self { plan, set, settings: settings.clone(), recognizer, notes })
    }

    fn score(&self, utterance: usize, case: Case, recognizer: Option<&Recognizer>) -> Result<Row> {
        let rate = self.settings.sample_rate;
        let clean = fit::reference(case.clean);
        let outcomes = case.outputs.into_iter().map(|output| {
            let mut outcome = Outcome::default();
            if let Some((clean, estimate)) = fit::output(&clean, output, &self.settings, &mut outcome) {
                measures::measure(&self.plan.metrics, clean, &estimate, rate, &mut outcome);
                if let Some(recognizer) = recognizer {
                    let transcript = self.set.transcripts[utterance].as_deref();
                    measures::word_errors(recognizer, transcript, &estimate, rate, &mut outcome)?;
                }
            }
            Ok(outcome)
        });
        outcomes.collect()
    }

    /// Where an utterance's audio is kept: the reference, then each system's output.
    fn audio_paths(&self, id: &str) -> impl Iterator<Item = PathBuf> {
        let tracks = [CLEAN].into_iter().chain(self.plan.systems.iter().map(String::as_str));
        let file = auricle_lists::safe_path(id).with_added_extension("wav");
        tracks.map(move |track| Path::new("audio").join(auricle_lists::safe_path(track)).join(&file))
    }

    fn keep(&self, id: &str, case: &Case, out: &Path) -> Result<()> {
        for (path, recording) in self.audio_paths(id).zip([&case.clean].into_iter().chain(&case.outputs)) {
            let samples = recording.as_ref().map_or(&[][..], |recording| &recording.samples);
            atomic::write(&out.join(path), auricle_audio::wav_bytes(samples, self.settings.sample_rate))?;
        }
        Ok(())
    }
}

fn no_recognizer(folder: &Path, missing_file: &str) -> String {
    format!(
        "There are transcripts, but no word error rate: {} has no {missing_file}. \
         Fetch the recogniser with `make setup WER=1`, or name its folder with --recognizer.",
        folder.display()
    )
}

impl Family for Enhancement {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn identify(&self, mut identity: Identity) -> Result<Identity> {
        identity.settings["keep_audio"] = self.set.keep_audio.into();
        identity = identity.input("transcripts", fingerprint::of_bytes(&serde_json::to_vec(&self.set.transcripts)?));
        if let Some(recognizer) = &self.recognizer {
            identity = identity.input("recognizer", recognizer.fingerprint()?);
        }
        self.set.source.identify(identity)
    }

    fn scorer<'a>(&'a self, out: &'a Path) -> Result<Scorer<'a>> {
        let recognizer = self.recognizer.as_ref().map(Folder::recognizer).transpose()?;
        let mut load = self.set.source.loader()?;
        Ok(Box::new(move |utterance| {
            let case = load(utterance)?;
            if self.set.keep_audio {
                self.keep(&self.plan.ids[utterance], &case, out)?;
            }
            self.score(utterance, case, recognizer.as_ref())
        }))
    }

    fn conclude(&self, scores: &Scores, summary: &mut Summary) {
        delays::report(scores, &self.settings, summary);
        if !self.set.unpaired.is_empty() {
            let count = self.set.unpaired.len();
            summary.notes.push(format!("Outputs with no clean reference are not scored: {count}. See problems.csv."));
            summary.problems.extend_from_slice(&self.set.unpaired);
        }
        let with_digits =
            self.set.transcripts.iter().flatten().filter(|text| text.contains(|c: char| c.is_ascii_digit()));
        if let (Some(_), count @ 1..) = (&self.recognizer, with_digits.count()) {
            summary.notes.push(format!(
                "Transcripts with digits: {count}. The recogniser spells numbers out, so these count as errors."
            ));
        }
        summary.notes.extend_from_slice(&self.notes);
    }

    fn section(&self, scores: &Scores, budget_bytes: usize) -> Result<String> {
        worst_cases::render(&self.set, &self.settings, scores, budget_bytes)
    }

    fn files(&self) -> Vec<String> {
        let kept = self.plan.ids.iter().filter(|_| self.set.keep_audio).flat_map(|id| self.audio_paths(id));
        kept.map(|path| path.to_string_lossy().into_owned()).collect()
    }
}
