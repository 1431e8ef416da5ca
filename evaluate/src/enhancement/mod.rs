//! The family of systems that turn noisy speech into cleaner speech.

pub mod denoisers;
pub mod files;

mod catalogue;
mod choice;
mod delays;
mod fit;
mod judges;
mod lost_speech;
mod measures;
mod test_set;
mod worst_cases;

use std::path::{Path, PathBuf};

use anyhow::Result;
use auricle_metrics::bootstrap::Share;
use auricle_stage::{Identity, atomic, fingerprint};

use crate::cli::{AudioArgs, SharedArgs};
use crate::conditions;
use crate::family::{Family, Scorer};
use crate::recognizer::{Folder, Recognizer};
use crate::scores::{CLEAN, Outcome, Plan, Row, Scores};
use crate::settings::Settings;
use crate::summary::Summary;
use catalogue::HIGH_SDR;
use judges::Judges;
use lost_speech::Speech;
use test_set::{Case, TestSet};

pub struct Enhancement {
    plan: Plan,
    set: TestSet,
    settings: Settings,
    judges: Judges,
}

impl Enhancement {
    fn new(set: TestSet, settings: &Settings, audio: &AudioArgs, shared: &SharedArgs) -> Result<Self> {
        let mut asked = settings.metrics.clone();
        let for_choice = choice::METRICS.into_iter().filter(|_| set.gain.is_some());
        if !asked.is_empty() {
            asked.extend(for_choice.clone().map(String::from));
        }
        let mut metrics = catalogue::choose(&asked, settings.sample_rate, set.has_references)?;
        let is_demanded =
            |key: &str| !asked.is_empty() || shared.gates.names(key) || for_choice.clone().any(|own| own == key);
        let judges = Judges::find(&mut metrics, set.transcripts.iter().any(Option::is_some), audio, is_demanded)?;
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
        Ok(Self { plan, set, settings: settings.clone(), judges })
    }

    fn score(&self, utterance: usize, case: Case, recognizer: Option<&Recognizer>) -> Result<Row> {
        let rate = self.settings.sample_rate;
        let reference = fit::reference(case.reference, self.set.has_references);
        let heard = self.judges.detector.as_ref().zip(reference.as_ref().ok());
        let speech = heard.map(|(detector, reference)| Speech::find(detector, &reference.samples, rate)).transpose()?;
        let outcomes = case.outputs.into_iter().map(|output| {
            let mut outcome = Outcome::default();
            let Some((reference, estimate)) = fit::output(&reference, output, &self.settings, &mut outcome) else {
                return Ok(outcome);
            };
            measures::measure(&self.plan.metrics, reference, &estimate, rate, &mut outcome);
            if !case.has_high_band {
                outcome.set(HIGH_SDR, Share { sum: 0.0, count: 0.0 });
            }
            if let Some((_, dnsmos)) = &self.judges.dnsmos {
                measures::ratings(dnsmos, &estimate, rate, &mut outcome);
            }
            if let Some(speech) = &speech {
                outcome.set(catalogue::SPEECH_LOST, speech.lost_in(&estimate)?);
            }
            if let Some(recognizer) = recognizer {
                let transcript = self.set.transcripts[utterance].as_deref();
                measures::word_errors(recognizer, transcript, &estimate, rate, &mut outcome)?;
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
        for (path, recording) in self.audio_paths(id).zip([&case.reference].into_iter().chain(&case.outputs)) {
            let samples = recording.as_ref().map_or(&[][..], |recording| &recording.samples);
            atomic::write(&out.join(path), auricle_audio::wav_bytes(samples, self.settings.sample_rate))?;
        }
        Ok(())
    }
}

impl Family for Enhancement {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn identify(&self, mut identity: Identity) -> Result<Identity> {
        identity.settings["keep_audio"] = self.set.keep_audio.into();
        identity = identity.input("transcripts", fingerprint::of_bytes(&serde_json::to_vec(&self.set.transcripts)?));
        identity.settings["choose"] = serde_json::to_value(&self.set.gain)?;
        self.set.source.identify(self.judges.identify(identity)?)
    }

    fn scorer<'a>(&'a self, out: &'a Path) -> Result<Scorer<'a>> {
        let recognizer = self.judges.recognizer.as_ref().map(Folder::recognizer).transpose()?;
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
            let lacking = if self.set.has_references { "clean reference" } else { "input" };
            summary.notes.push(format!("Outputs with no {lacking} are not scored: {count}. See problems.csv."));
            summary.problems.extend_from_slice(&self.set.unpaired);
        }
        let with_digits =
            self.set.transcripts.iter().flatten().filter(|text| text.contains(|c: char| c.is_ascii_digit()));
        if let (Some(_), count @ 1..) = (&self.judges.recognizer, with_digits.count()) {
            summary.notes.push(format!(
                "Transcripts with digits: {count}. The recogniser spells numbers out, so these count as errors."
            ));
        }
        summary.notes.extend_from_slice(&self.judges.notes);
        if let Some(gain) = &self.set.gain {
            summary.choice = Some(choice::of(&self.plan, &summary.overall, gain));
        }
    }

    fn section(&self, scores: &Scores, budget_bytes: usize) -> Result<String> {
        worst_cases::render(&self.set, &self.settings, scores, budget_bytes)
    }

    fn sample(&self, scores: &Scores) -> Result<String> {
        if self.settings.worst_cases == 0 {
            return Ok(String::new());
        }
        worst_cases::render_typical(&self.set, &self.settings, scores)
    }

    fn files(&self) -> Vec<String> {
        let kept = self.plan.ids.iter().filter(|_| self.set.keep_audio).flat_map(|id| self.audio_paths(id));
        kept.map(|path| path.to_string_lossy().into_owned()).collect()
    }
}
