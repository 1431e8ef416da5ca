//! What the first rank writes as it trains: logs, checkpoints, the best model, and at last the manifest.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use auricle_model::{DESCRIPTION_FILE, ONNX_FILE, TRAINING_AUDIO_FILE, TrainingAudio, WEIGHTS_FILE};
use auricle_stage::{Progress, StageDir, atomic, say};
use serde_json::json;

use crate::checkpoint::{self, Records, State};
use crate::learner::Learner;
use crate::logs::{Line, Logs, METRICS_FILE, Split};
use crate::retention::{self, Checkpoints};
use crate::settings::Plan;
use crate::warm_start::WarmStart;
use crate::{Family, Inputs, Validation};

const RECIPE_FILE: &str = "recipe.toml";

pub struct RunDirectory<'a> {
    plan: &'a Plan,
    warm_start: &'a WarmStart,
    dir: StageDir,
    logs: Logs,
    records: Records,
    progress: Progress,
    /// The latest of each objective, for the progress bar.
    objectives: BTreeMap<&'static str, f64>,
    /// When this attempt began, and the training time before it.
    clock: (Instant, f64),
    saved_step: Option<u64>,
    save_time: Duration,
}

impl<'a> RunDirectory<'a> {
    /// Cuts the logs back to the `resumed` state, or starts them empty.
    pub fn new(dir: StageDir, plan: &'a Plan, warm_start: &'a WarmStart, resumed: Option<&State>) -> Result<Self> {
        let records = resumed.map(|state| state.records.clone()).unwrap_or_default();
        let saved_step = resumed.map(|state| state.counters.step);
        let step = saved_step.unwrap_or(0);
        Ok(Self {
            plan,
            warm_start,
            logs: Logs::open(dir.path(), &records.log_bytes)?,
            progress: Progress::resumed(plan.stage, step, plan.settings.steps.max(step)),
            objectives: BTreeMap::new(),
            clock: (Instant::now(), records.elapsed_s),
            saved_step,
            save_time: Duration::ZERO,
            records,
            dir,
        })
    }

    /// Writes the files that training doesn't change.
    pub fn describe(&self, family: &impl Family, inputs: &Inputs) -> Result<()> {
        let dir = self.dir.path();
        self.warm_start.keep_own_weights(dir)?;
        atomic::write(&dir.join(RECIPE_FILE), &self.plan.recipe)?;
        family.description()?.write(dir)?;
        family.files()?.iter().try_for_each(|(name, bytes)| atomic::write(&dir.join(name), bytes))?;
        // Making the record may mean reading all of a dataset.
        if !dir.join(TRAINING_AUDIO_FILE).exists() || TrainingAudio::read(dir).is_err() {
            inputs.training_audio(self.warm_start.audio.clone())?.write(dir)?;
        }
        Ok(())
    }

    /// Whether no checkpoint has been resumed or saved.
    pub fn is_fresh(&self) -> bool {
        self.saved_step.is_none()
    }

    /// Prints a line above the progress bar.
    pub fn say(&self, line: &str) {
        self.progress.say(line);
    }

    /// `values` begin with the objective.
    pub fn log_step(&mut self, learner: &Learner<impl Family>, values: &[(&'static str, f64)]) -> Result<()> {
        self.objectives.extend(values.first().copied());
        self.progress.set_message(listed(self.objectives.clone()));
        self.progress.advance(1);
        self.log(learner, Split::Train, values)
    }

    pub fn log_epoch(&mut self, learner: &Learner<impl Family>, losses: &[(String, f64)]) -> Result<()> {
        let epoch = learner.counters().step / self.plan.epoch_steps;
        let now_s = self.elapsed_s();
        let mut values: Vec<_> = losses.iter().map(|(name, mean)| (name.as_str(), *mean)).collect();
        values.push(("duration_s", now_s - std::mem::replace(&mut self.records.epoch_start_s, now_s)));
        self.progress.say(&format!("epoch {epoch}: {}", listed(values.clone())));
        values.push(("epoch", epoch as f64));
        self.log(learner, Split::Epoch, &values)
    }

    pub fn log_validation(&mut self, learner: &Learner<impl Family>, validation: &Validation, say: bool) -> Result<()> {
        let step = learner.counters().step;
        if say {
            self.progress.say(&format!("step {step}, validation: {}", listed(validation.all_values())));
        }
        self.log(learner, Split::Valid, &validation.all_values())?;
        self.logs.clips(step, &validation.clips)
    }

    /// Runs a validation with the metric, and remembers how long it took.
    pub fn time_validation(&mut self, validate: impl FnOnce() -> Result<Validation>) -> Result<Validation> {
        let started = Instant::now();
        validate().inspect(|_| self.records.validation_s = started.elapsed().as_secs_f64())
    }

    pub fn has_timed_validation(&self) -> bool {
        self.records.validation_s > 0.0
    }

    /// The time to allow for a validation and two saves: the regular one and the one on stopping.
    pub fn longest_pause(&self) -> Duration {
        Duration::from_secs_f64(self.records.validation_s) + 2 * self.save_time
    }

    /// Saves a checkpoint of the current step, unless there is one, and the model if it is that step's.
    pub fn save(&mut self, learner: &Learner<impl Family>) -> Result<()> {
        let step = learner.counters().step;
        if self.saved_step == Some(step) {
            return Ok(());
        }
        let started = Instant::now();
        let tensors = learner.tensors();
        for (name, tensor) in &tensors {
            let finite = tensor.isfinite().all().int64_value(&[]) == 1;
            ensure!(finite, "{name} is not finite at step {step}, so that step is not saved. Lower the learning rate.");
        }
        self.records.elapsed_s = self.elapsed_s();
        self.records.log_bytes = self.logs.sync()?;
        retention::mark_milestone(&mut self.records, step, self.plan.settings.intervals.keep_every_hours);
        let state = State { counters: learner.counters().clone(), records: self.records.clone() };
        let checkpoints = Checkpoints::of(self.dir.path());
        atomic::write(&checkpoints.path(step), checkpoint::encode(&state, &tensors)?)?;
        self.saved_step = Some(step);
        checkpoints.prune(&state, self.plan)?;
        if state.counters.best.is_some_and(|best| best.step == step) {
            self.write_model(learner)?;
        }
        self.save_time = started.elapsed();
        Ok(())
    }

    /// Saves, writes the best model and then the manifest, and prints the result.
    pub fn finish(mut self, learner: &Learner<impl Family>) -> Result<()> {
        self.save(learner)?;
        let path = self.dir.path().display();
        let counters = learner.counters();
        let best = (counters.best.as_ref())
            .with_context(|| format!("no validation of {path} gave a finite score, so it has no best model"))?;
        let mut outputs = self.write_model(learner)?;
        outputs.extend([RECIPE_FILE, DESCRIPTION_FILE, TRAINING_AUDIO_FILE, METRICS_FILE].map(String::from));
        outputs.extend(learner.family.files()?.into_iter().map(|(name, _)| name));
        let summary = json!({
            "steps": counters.step,
            "best_step": best.step,
            "best": best.values,
            "stopped_early": learner.out_of_patience(),
            "skipped_steps": counters.skipped_steps,
            "parameters": learner.family.weights().parameter_count(""),
            "elapsed_s": self.records.elapsed_s,
            "device": self.plan.device_name,
            "initial_weights": self.warm_start,
        });
        self.dir.finish(&outputs, &summary)?;
        drop(self.progress);
        let early = if learner.out_of_patience() { " (stopped early)" } else { "" };
        let scores = listed(best.values.clone());
        say!(
            "{path}: {} steps in {:.0} s{early}; the model is that of step {}: {scores}",
            counters.step,
            self.records.elapsed_s,
            best.step
        );
        Ok(())
    }

    /// Gives the names of the files.
    fn write_model(&self, learner: &Learner<impl Family>) -> Result<Vec<String>> {
        let mut files = vec![(WEIGHTS_FILE, learner.encode_best()?)];
        files.extend(learner.export_best()?.map(|bytes| (ONNX_FILE, bytes)));
        files.iter().try_for_each(|(name, bytes)| atomic::write(&self.dir.path().join(name), bytes))?;
        Ok(files.into_iter().map(|(name, _)| name.into()).collect())
    }

    fn log(&mut self, learner: &Learner<impl Family>, split: Split, values: &[(&str, f64)]) -> Result<()> {
        let line = Line { step: learner.counters().step, split, phase: learner.phase(), elapsed_s: self.elapsed_s() };
        self.logs.line(&line, values)
    }

    fn elapsed_s(&self) -> f64 {
        self.clock.1 + self.clock.0.elapsed().as_secs_f64()
    }
}

fn listed(values: impl IntoIterator<Item = (impl std::fmt::Display, f64)>) -> String {
    values.into_iter().map(|(name, value)| format!("{name} {value:.4}")).collect::<Vec<_>>().join(", ")
}
