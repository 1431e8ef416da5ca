//! Opening a run's directory: is there anything left to do, and from which checkpoint?

use std::path::Path;

use anyhow::{Context, Result, ensure};
use auricle_model::WEIGHTS_FILE;
use auricle_stage::{Manifest, StageDir, atomic, note, set_aside, usage};

use crate::checkpoint::{Checkpoint, Counters};
use crate::retention::Checkpoints;
use crate::schedule::plateau_end;
use crate::settings::Plan;

pub enum Opened {
    Done,
    Fresh(StageDir),
    Resumed(StageDir, Box<Checkpoint>),
}

pub fn open(dir: StageDir, plan: &Plan) -> Result<Opened> {
    let manifest = dir.completed()?;
    if let Some(Manifest { summary, .. }) = &manifest
        && (summary["steps"].as_u64() >= Some(plan.settings.steps) || summary["stopped_early"] == true)
    {
        dir.say_up_to_date();
        return Ok(Opened::Done);
    }

    let out = dir.path().display();
    let checkpoints = Checkpoints::of(dir.path());
    let Some(newest) = checkpoints.newest()? else {
        ensure!(
            manifest.is_none(),
            "{out} has no checkpoint left to continue from. Start a new run with --init-from {out}."
        );
        let model = dir.path().join(WEIGHTS_FILE);
        if model.exists() {
            let aside = set_aside(&model)?.display().to_string();
            note!("warning: no good checkpoint is left, so training starts again. The best model so far is {aside}.");
        }
        return Ok(Opened::Fresh(dir));
    };

    let fork = fork(&newest.state.counters, plan, dir.path())?;
    if let Some(manifest) = &manifest {
        if fork.is_some() {
            keep_finished_model(dir.path(), manifest)?;
        }
        dir.withdraw()?;
    }
    let Some(fork) = fork else { return Ok(Opened::Resumed(dir, newest.into())) };
    note!("the learning rate began to fall after step {fork}, so the steps since then are made again");
    checkpoints.retain(|step| step <= fork)?;
    Ok(match checkpoints.newest()? {
        Some(checkpoint) => Opened::Resumed(dir, checkpoint.into()),
        None => Opened::Fresh(dir),
    })
}

/// The last step that the `stored` run shares with the planned one, if it has gone past that at other learning rates.
fn fork(stored: &Counters, plan: &Plan, out: &Path) -> Result<Option<u64>> {
    let Counters { step, schedule_steps, .. } = *stored;
    let steps = plan.settings.steps;
    let fork = plateau_end(steps.min(schedule_steps));
    if plan.plateau_end.is_none() || steps == schedule_steps || step <= fork {
        return Ok(None);
    }
    if steps < schedule_steps {
        return Err(usage(format!(
            "{} is at step {step} of {schedule_steps}, too far to become a run of {steps} steps. \
             Pass --steps {schedule_steps}, or give --out another directory.",
            out.display()
        )));
    }
    Ok(Some(fork))
}

/// Going back to the plateau would replace the finished model by worse ones, until the longer run ends.
fn keep_finished_model(dir: &Path, manifest: &Manifest) -> Result<()> {
    let kept = dir.join(format!("after-{}-steps", manifest.summary["steps"]));
    for name in manifest.outputs.keys().map(String::as_str).chain([Manifest::FILE]) {
        let path = dir.join(name);
        let bytes = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        atomic::write(&kept.join(name), bytes)?;
    }
    note!("the model so far is kept in {}", kept.display());
    Ok(())
}
