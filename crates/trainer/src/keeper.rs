//! The first rank's own work: the run's directory, logs, validation, checkpoints and the final model.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use auricle_model::{DESCRIPTION_FILE, ONNX_FILE, WEIGHTS_FILE};
use auricle_stage::{Progress, StageDir, atomic};
use auricle_tensors::tensor_file;
use serde_json::json;

use crate::Select;
use crate::checkpoint::{self, Best};
use crate::learner::Learner;
use crate::logs::{self, Line, Logs, Split};
use crate::retention::{self, Checkpoints};
use crate::warm_start::WarmStart;

pub const RECIPE_FILE: &str = "recipe.toml";

pub struct Keeper {
    dir: StageDir,
    checkpoints: Checkpoints,
    logs: Logs,
    progress: Progress,
    device_name: String,
    epoch_steps: u64,
    /// When this attempt began, and the training time before it.
    clock: (Instant, f64),
    /// The latest of each loss, for the progress bar.
    latest: BTreeMap<&'static str, f64>,
    saved_step: Option<u64>,
    last_save: Duration,
}

impl Keeper {
    /// Takes up the run where `learner` stands; one that was not `resumed` may get a validation and a checkpoint.
    pub fn start(
        dir: StageDir,
        stage: &str,
        device_name: &str,
        epoch_steps: u64,
        learner: &mut Learner,
        resumed: bool,
    ) -> Result<Self> {
        let state = &learner.state;
        let mut keeper = Self {
            checkpoints: Checkpoints::open(dir.path()),
            logs: Logs::open(dir.path(), &state.log_bytes)?,
            progress: Progress::resumed(stage, state.step, learner.settings.steps.max(state.step)),
            device_name: device_name.into(),
            epoch_steps,
            clock: (Instant::now(), state.elapsed_s),
            latest: BTreeMap::new(),
            saved_step: resumed.then_some(state.step),
            last_save: Duration::ZERO,
            dir,
        };
        if !resumed && learner.settings.validates_at_start() {
            keeper.validate(learner, true)?;
            keeper.save(learner)?;
        }
        Ok(keeper)
    }

    /// Logs the step just made, then validates and saves if either is due.
    pub fn after_step(&mut self, learner: &mut Learner, values: &[(&'static str, f64)]) -> Result<()> {
        let (step, intervals) = (learner.state.step, &learner.settings.intervals);
        self.log(learner, Split::Train, values)?;
        self.latest.extend(values.first().copied());
        self.progress.set_message(listed(self.latest.iter().map(|(name, value)| (*name, *value))));
        self.progress.advance(1);

        let epoch_ends = intervals.each_epoch && step.is_multiple_of(self.epoch_steps);
        if epoch_ends {
            self.report_epoch(learner)?;
        }
        let with_metric = epoch_ends || step == learner.settings.steps || step.is_multiple_of(intervals.metric_steps);
        let new_best =
            (with_metric || step.is_multiple_of(intervals.valid_steps)) && self.validate(learner, with_metric)?;
        let new_phase = learner.family.turn(step).phase != learner.family.turn(step - 1).phase;
        if new_best || new_phase || epoch_ends || step.is_multiple_of(intervals.save_steps) {
            self.save(learner)
        } else {
            Ok(())
        }
    }

    /// Times a validation if there has been none yet, so that a [`pause`](Self::pause) allows for it. It counts for nothing.
    pub fn rehearse(&self, learner: &mut Learner) -> Result<()> {
        if learner.state.validation_s == 0.0 {
            let started = Instant::now();
            learner.validate(true)?;
            learner.state.validation_s = started.elapsed().as_secs_f64();
        }
        Ok(())
    }

    /// The time to allow for a validation and two saves: the regular one and the one on stopping.
    pub fn pause(&self, learner: &Learner) -> Duration {
        Duration::from_secs_f64(learner.state.validation_s) + 2 * self.last_save
    }

    /// Saves a checkpoint of the current step, unless there is one, and the best model so far.
    pub fn save(&mut self, learner: &mut Learner) -> Result<()> {
        if self.saved_step == Some(learner.state.step) {
            return Ok(());
        }
        let (started, tensors, step) = (Instant::now(), learner.tensors(), learner.state.step);
        for (name, tensor) in &tensors {
            let finite = tensor.isfinite().all().int64_value(&[]) == 1;
            ensure!(finite, "{name} is not finite at step {step}, so that step is not saved. Lower the learning rate.");
        }
        let (state, intervals) = (&mut learner.state, &learner.settings.intervals);
        state.elapsed_s = self.elapsed_s();
        state.log_bytes = self.logs.sync()?;
        let split = learner.piece_size < learner.settings.batch_size as usize;
        state.piece_size = split.then(|| (self.device_name.clone(), learner.piece_size));
        retention::mark_milestone(state, intervals.keep_every_hours);
        atomic::write(&self.checkpoints.path(step), checkpoint::encode(state, &tensors)?)?;
        self.saved_step = Some(step);
        self.checkpoints.prune(state, intervals)?;
        if state.best.as_ref().is_some_and(|best| best.step == step) {
            self.write_model(learner)?;
        }
        self.last_save = started.elapsed();
        Ok(())
    }

    /// Saves, writes the best model and then the manifest, and prints the result.
    pub fn finish(mut self, learner: &mut Learner, warm_start: &WarmStart) -> Result<()> {
        self.save(learner)?;
        let (state, path) = (&learner.state, self.dir.path().display());
        let Some(best) = &state.best else {
            anyhow::bail!("no validation of {path} gave a finite score, so it has no best model")
        };
        let mut outputs = self.write_model(learner)?;
        let summary = json!({
            "steps": state.step,
            "best_step": best.step,
            "best": best.values,
            "stopped_early": learner.out_of_patience(),
            "skipped_steps": state.skipped_steps,
            "parameters": learner.family.weights().parameter_count(""),
            "elapsed_s": state.elapsed_s,
            "device": self.device_name,
            "initial_weights": warm_start,
        });
        outputs.extend([RECIPE_FILE, DESCRIPTION_FILE, logs::METRICS_FILE].map(String::from));
        outputs.extend(learner.family.files()?.into_iter().map(|(name, _)| name));
        self.dir.finish(&outputs, &summary)?;
        drop(self.progress);
        let early = if learner.out_of_patience() { " (stopped early)" } else { "" };
        let values = listed(best.values.iter().map(|(name, value)| (name.as_str(), *value)));
        println!(
            "{path}: {} steps in {:.0} s{early}; the model is that of step {}: {values}",
            state.step, state.elapsed_s, best.step
        );
        Ok(())
    }

    /// Gives the names of the files.
    fn write_model(&self, learner: &Learner) -> Result<Vec<String>> {
        let mut files = vec![(WEIGHTS_FILE, tensor_file::encode_model(&learner.best)?)];
        files.extend(learner.export()?.map(|bytes| (ONNX_FILE, bytes)));
        files
            .into_iter()
            .map(|(name, bytes)| atomic::write(&self.dir.path().join(name), bytes).map(|()| name.into()))
            .collect()
    }

    fn report_epoch(&mut self, learner: &mut Learner) -> Result<()> {
        let (now_s, state) = (self.elapsed_s(), &mut learner.state);
        let (totals, epoch) = (std::mem::take(&mut state.epoch_totals), state.step / self.epoch_steps);
        let mut values: Vec<_> = totals.iter().map(|(name, [sum, count])| (name.as_str(), sum / count)).collect();
        values.push(("duration_s", now_s - std::mem::replace(&mut state.epoch_start_s, now_s)));
        self.progress.say(&format!("epoch {epoch}: {}", listed(values.iter().copied())));
        values.push(("epoch", epoch as f64));
        self.log(learner, Split::Epoch, &values)
    }

    /// Whether this is a new best.
    fn validate(&mut self, learner: &mut Learner, with_metric: bool) -> Result<bool> {
        let (started, step) = (Instant::now(), learner.state.step);
        let validation = learner.validate(with_metric)?;
        let values = [&[("loss", validation.loss)][..], &validation.values].concat();
        self.log(learner, Split::Valid, &values)?;
        self.logs.clips(step, &validation.clips)?;
        if with_metric {
            learner.state.validation_s = started.elapsed().as_secs_f64();
            self.progress.say(&format!("step {step}, validation: {}", listed(values.iter().copied())));
        }
        let cost = if learner.settings.select == Select::Loss { Some(validation.loss) } else { validation.metric_cost };
        let Some(cost) = cost else { return Ok(false) };
        if !cost.is_finite() || learner.state.best.as_ref().is_some_and(|best| best.cost <= cost) {
            learner.state.scores_since_best += 1;
            return Ok(false);
        }
        let values =
            values.into_iter().filter(|(_, value)| value.is_finite()).map(|(name, value)| (name.into(), value));
        (learner.state.best, learner.state.scores_since_best) =
            (Some(Best { step, cost, values: values.collect() }), 0);
        tensor_file::assign(&learner.best, &learner.candidate())?;
        Ok(true)
    }

    fn log(&mut self, learner: &Learner, split: Split, values: &[(&str, f64)]) -> Result<()> {
        let step = learner.state.step;
        let phase = learner.family.turn(step.saturating_sub(1)).phase;
        self.logs.line(&Line { step, split, phase, elapsed_s: self.elapsed_s() }, values)
    }

    fn elapsed_s(&self) -> f64 {
        self.clock.1 + self.clock.0.elapsed().as_secs_f64()
    }
}

fn listed<'a>(values: impl Iterator<Item = (&'a str, f64)>) -> String {
    values.map(|(name, value)| format!("{name} {value:.4}")).collect::<Vec<_>>().join(", ")
}
