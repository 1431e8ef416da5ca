//! The folder of checkpoints: which is the newest good one, and which stay.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use auricle_model::Checksum;
use auricle_stage::{atomic, note};

use crate::checkpoint::{self, Checkpoint, Records, State};
use crate::settings::Plan;

pub struct Checkpoints {
    dir: PathBuf,
}

impl Checkpoints {
    /// Those of the run in `run_dir`, which the caller has locked.
    pub fn of(run_dir: &Path) -> Self {
        Self { dir: run_dir.join("checkpoints") }
    }

    pub fn path(&self, step: u64) -> PathBuf {
        self.dir.join(format!("step-{step:08}.safetensors"))
    }

    /// The newest whole checkpoint. Damaged ones on the way are reported and renamed, never deleted.
    pub fn newest(&self) -> Result<Option<Checkpoint>> {
        atomic::remove_leftovers(&self.dir);
        for step in self.steps()?.into_iter().rev() {
            let path = self.path(step);
            let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            if Checksum::TENSORS.verify(&bytes).is_ok() {
                return checkpoint::decode(&bytes, &path).map(Some);
            }
            let aside = auricle_stage::set_aside(&path)?;
            note!("warning: {} is damaged: it fails its checksum. It is now {}.", path.display(), aside.display());
        }
        Ok(None)
    }

    /// Keeps the last few, the milestones, the best, and the one from which a longer run would go on.
    pub fn prune(&self, state: &State, plan: &Plan) -> Result<()> {
        let newest = self.steps()?.into_iter().rev().take(plan.settings.intervals.keep_last);
        let milestones = state.records.milestones.iter().map(|&(step, _)| step);
        let best = state.counters.best.as_ref().map(|best| best.step);
        let kept: Vec<_> = newest.chain(milestones).chain(best).chain(plan.plateau_end).collect();
        self.retain(|step| kept.contains(&step))
    }

    pub fn retain(&self, keep: impl Fn(u64) -> bool) -> Result<()> {
        for path in self.steps()?.into_iter().filter(|&step| !keep(step)).map(|step| self.path(step)) {
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
        Ok(())
    }

    /// In ascending order.
    fn steps(&self) -> Result<Vec<u64>> {
        if !self.dir.exists() {
            return Ok(Vec::new());
        }
        let entries = fs::read_dir(&self.dir).with_context(|| format!("cannot list {}", self.dir.display()))?;
        let step = |name: &str| name.strip_prefix("step-")?.strip_suffix(".safetensors")?.parse().ok();
        let mut steps: Vec<u64> = entries.flatten().filter_map(|entry| step(entry.file_name().to_str()?)).collect();
        steps.sort_unstable();
        Ok(steps)
    }
}

/// Makes the checkpoint of `step` a milestone, if enough training time has passed since the last one.
pub fn mark_milestone(records: &mut Records, step: u64, every_hours: f64) {
    let last_s = records.milestones.last().map_or(0.0, |&(_, elapsed_s)| elapsed_s);
    if every_hours > 0.0 && records.elapsed_s - last_s >= every_hours * 3600.0 {
        records.milestones.push((step, records.elapsed_s));
    }
}
