//! The folder of checkpoints: which is the newest good one, and which stay.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use auricle_stage::atomic;

use crate::Intervals;
use crate::checkpoint::{self, State};

pub struct Checkpoints {
    dir: PathBuf,
}

impl Checkpoints {
    /// Those of the run in `run_dir`, which the caller has locked.
    pub fn open(run_dir: &Path) -> Self {
        let dir = run_dir.join("checkpoints");
        atomic::remove_leftovers(&dir);
        Self { dir }
    }

    pub fn path(&self, step: u64) -> PathBuf {
        self.dir.join(format!("step-{step:08}.safetensors"))
    }

    /// The newest whole checkpoint. Damaged ones on the way are reported and renamed, never deleted.
    pub fn newest(&self) -> Result<Option<(PathBuf, Vec<u8>)>> {
        for step in self.steps()?.into_iter().rev() {
            let path = self.path(step);
            let mut bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            let Err(cause) = checkpoint::verify(&mut bytes) else { return Ok(Some((path, bytes))) };
            let aside = auricle_stage::set_aside(&path)?;
            eprintln!("warning: {} is damaged: {cause}. It is now {}.", path.display(), aside.display());
        }
        Ok(None)
    }

    /// Removes those that the policy no longer keeps.
    pub fn prune(&self, state: &State, intervals: &Intervals) -> Result<()> {
        for step in expired(&self.steps()?, state, intervals.keep_last) {
            let path = self.path(step);
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
        Ok(())
    }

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

/// Makes the checkpoint about to be saved a milestone, if enough training time has passed since the last one.
pub fn mark_milestone(state: &mut State, every_hours: f64) {
    let last_s = state.milestones.last().map_or(0.0, |&(_, elapsed_s)| elapsed_s);
    if every_hours > 0.0 && state.elapsed_s - last_s >= every_hours * 3600.0 {
        state.milestones.push((state.step, state.elapsed_s));
    }
}

/// Of ascending `steps`, those that are not among the last few, a milestone or the best.
fn expired(steps: &[u64], state: &State, keep_last: usize) -> Vec<u64> {
    let kept = |step: u64| {
        state.best.as_ref().is_some_and(|best| best.step == step) || state.milestones.iter().any(|m| m.0 == step)
    };
    steps[..steps.len().saturating_sub(keep_last)].iter().copied().filter(|&step| !kept(step)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checkpoint::Best;

    #[test]
    fn the_last_the_best_and_one_every_few_hours_stay() {
        let mut state =
            State { best: Some(Best { step: 2, cost: 0.0, values: Default::default() }), ..State::default() };
        let steps: Vec<u64> = (1..=12).collect();
        for &step in &steps {
            (state.step, state.elapsed_s) = (step, step as f64 * 3600.0);
            mark_milestone(&mut state, 4.0);
        }
        assert_eq!(expired(&steps, &state, 3), [1, 3, 5, 6, 7, 9]);
    }
}
