//! The loop: batch, step, validate, save.

use std::time::{Duration, Instant};

use anyhow::Result;
use auricle_stage::{Stopped, catch_panic, note, signals};

use crate::Family;
use crate::directory::RunDirectory;
use crate::learner::Learner;
use crate::loader::Loader;
use crate::ranks::{Vote, World};
use crate::settings::Plan;
use crate::waiting::Waiting;

pub struct Run<'a, F: Family> {
    pub plan: &'a Plan,
    pub world: &'a World,
    pub loader: Loader<F::Batch>,
    pub learner: Learner<'a, F>,
    /// Only the first rank has it, and so only that one validates and writes.
    pub directory: Option<RunDirectory<'a>>,
    pub deadline: Option<Instant>,
}

impl<F: Family> Run<'_, F> {
    /// Trains to the last step and delivers the best model. A stop comes back as [`Stopped`], after a save.
    pub fn run(mut self) -> Result<()> {
        self.before_first_step()?;
        let mut step_time = None;
        let mut waiting = Waiting::new(self.loader.threads());
        loop {
            let agreed = self.world.agree(self.vote(step_time)).inspect_err(|_| self.save_after_failure())?;
            self.learner.set_piece_size(agreed.piece_size);
            if agreed.complete {
                return self.finish();
            } else if agreed.signalled {
                return self.stop("a signal arrived");
            } else if agreed.out_of_time {
                return self.stop("--max-time is near");
            }

            let started = Instant::now();
            let batch = self.loader.next_batch().inspect_err(|_| self.save_after_failure())?;
            let data_wait_s = started.elapsed().as_secs_f64();

            let mut values = self.learner.step(&batch, self.world).inspect_err(|_| self.save_after_failure())?;
            self.learner.check_bad_steps()?;
            let step_s = step_time.insert(started.elapsed()).as_secs_f64();
            values.extend([("step_s", step_s), ("data_wait_s", data_wait_s)]);

            let Some(directory) = &mut self.directory else { continue };
            if let Some(advice) = waiting.add(data_wait_s, step_s) {
                directory.say(&advice);
            }
            let learner = &mut self.learner;
            let due = self.plan.due(learner.counters().step);
            directory.log_step(learner, &values)?;
            if due.epoch_report {
                let losses = learner.take_epoch_losses();
                directory.log_epoch(learner, &losses)?;
            }
            let is_new_best = due.validation && validate(learner, directory, due.metric)?;
            if due.save || is_new_best || learner.phase_ends() {
                directory.save(learner)?;
            }
        }
    }

    fn before_first_step(&mut self) -> Result<()> {
        let Some(directory) = &mut self.directory else { return Ok(()) };
        if directory.is_fresh() && self.plan.settings.validates_at_start() {
            validate(&mut self.learner, directory, true)?;
            directory.save(&self.learner)?;
        }
        // A deadline must allow for a validation. This one only shows how long that takes.
        if self.deadline.is_some() && !directory.has_timed_validation() {
            directory.time_validation(|| self.learner.validate(true))?;
        }
        Ok(())
    }

    /// With no `step_time` yet there is always time, so that a job that requeues itself gets somewhere.
    fn vote(&self, step_time: Option<Duration>) -> Vote {
        let pause = self.directory.as_ref().map_or(Duration::ZERO, RunDirectory::longest_pause);
        let needed = step_time.map(|step_time| (step_time + pause).mul_f64(1.5) + Duration::from_millis(500));
        Vote {
            complete: self.learner.counters().step >= self.plan.settings.steps || self.learner.out_of_patience(),
            signalled: signals::stop_requested(),
            out_of_time: self
                .deadline
                .zip(needed)
                .is_some_and(|(deadline, needed)| Instant::now() + needed >= deadline),
            piece_size: self.learner.piece_size(),
        }
    }

    fn finish(self) -> Result<()> {
        if let Some(directory) = self.directory {
            directory.finish(&self.learner)?;
        }
        self.world.part();
        Ok(())
    }

    fn stop(mut self, reason: &str) -> Result<()> {
        if let Some(directory) = &mut self.directory {
            directory.save(&self.learner)?;
        }
        self.world.part();
        let step = self.learner.counters().step;
        Err(Stopped(format!("{reason}; step {step} is saved. Run the same command to go on.")).into())
    }

    /// A failed step changes nothing, so the steps before it are still worth saving.
    fn save_after_failure(&mut self) {
        let Some(directory) = &mut self.directory else { return };
        match catch_panic(|| directory.save(&self.learner)) {
            Ok(Ok(())) => {
                note!("step {} is saved, and the same command resumes from it", self.learner.counters().step)
            }
            _ => note!("the current step could not be saved; the same command resumes from the last checkpoint"),
        }
    }
}

/// Scores the weights and logs that. True if they are the best so far.
fn validate(learner: &mut Learner<impl Family>, directory: &mut RunDirectory, with_metric: bool) -> Result<bool> {
    let validation =
        if with_metric { directory.time_validation(|| learner.validate(true)) } else { learner.validate(false) }?;
    directory.log_validation(learner, &validation, with_metric)?;
    learner.keep_if_best(&validation)
}
