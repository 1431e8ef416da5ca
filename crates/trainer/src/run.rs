//! The loop.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use auricle_stage::{Stopped, signals};

use crate::batch::Loader;
use crate::keeper::Keeper;
use crate::learner::Learner;
use crate::ranks::{Vote, World};

/// Trains until the run is complete. Only the first rank has a `keeper`. A stop comes back as [`Stopped`], after a save.
pub fn run(
    learner: &mut Learner,
    loader: &mut Loader,
    world: &World,
    mut keeper: Option<&mut Keeper>,
    deadline: Option<Instant>,
) -> Result<()> {
    if let Some(keeper) = keeper.as_deref().filter(|_| deadline.is_some()) {
        keeper.rehearse(learner)?;
    }
    let mut last_step: Option<Duration> = None;
    loop {
        // Every attempt makes one step however short its limit, so that a job that requeues itself gets somewhere.
        let pause = keeper.as_ref().map_or(Duration::ZERO, |keeper| keeper.pause(learner));
        let needed = last_step.map(|step| (step + pause).mul_f64(1.5) + Duration::from_millis(500));
        let vote = Vote {
            complete: learner.state.step >= learner.settings.steps || learner.out_of_patience(),
            signalled: signals::stop_requested(),
            out_of_time: deadline.zip(needed).is_some_and(|(deadline, needed)| Instant::now() + needed >= deadline),
            piece_size: learner.piece_size,
        };
        let agreed = world.agree(vote).map_err(|error| saved_despite(error, learner, keeper.as_deref_mut()))?;
        learner.piece_size = agreed.piece_size;
        if agreed.complete {
            return Ok(());
        }
        if agreed.signalled || agreed.out_of_time {
            keeper.map_or(Ok(()), |keeper| keeper.save(learner))?;
            world.barrier();
            let (reason, step) =
                (if agreed.signalled { "a signal arrived" } else { "--max-time is near" }, learner.state.step);
            return Err(Stopped(format!("{reason}; step {step} is saved. Run the same command to go on.")).into());
        }

        let started = Instant::now();
        let stepped = loader.next_batch().and_then(|batch| Ok((started.elapsed(), learner.step(&batch, world)?)));
        let (waited, mut values) = stepped.map_err(|error| saved_despite(error, learner, keeper.as_deref_mut()))?;
        let took = *last_step.insert(started.elapsed());
        if learner.state.bad_steps_in_a_row >= learner.settings.max_bad_steps {
            bail!(
                "{} steps in a row, up to step {}, had a non-finite loss or gradient. None of them changed the weights. \
                 In the last, {}. Check those utterances, or lower the learning rate.",
                learner.state.bad_steps_in_a_row,
                learner.state.step,
                learner.blame
            );
        }
        values.extend([("step_s", took.as_secs_f64()), ("data_wait_s", waited.as_secs_f64())]);
        keeper.as_deref_mut().map_or(Ok(()), |keeper| keeper.after_step(learner, &values))?;
    }
}

/// A failed step changes nothing, so the steps before it are still worth saving.
fn saved_despite(error: anyhow::Error, learner: &mut Learner, keeper: Option<&mut Keeper>) -> anyhow::Error {
    if let Some(keeper) = keeper {
        match auricle_stage::catch_panic(|| keeper.save(learner)) {
            Ok(Ok(())) => eprintln!("step {} is saved, and the same command resumes from it", learner.state.step),
            _ => eprintln!("the current step could not be saved; the same command resumes from the last checkpoint"),
        }
    }
    error
}
