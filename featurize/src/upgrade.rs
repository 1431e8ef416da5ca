//! Resuming a run that the first release left unfinished. It staged its units in `work/`, without their audio's ids.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use auricle_corpus::AudioId;
use auricle_corpus::shard::ShardReader;
use auricle_stage::{signals, versioned};

use crate::settings::Layout;
use crate::work::{self, Plan, Work};

fn old_dir(out: &Path) -> PathBuf {
    out.join("work")
}

/// The plan in `work/`. Without one, that folder is the user's.
pub fn old_plan(out: &Path) -> Option<Plan> {
    versioned::read_json(&old_dir(out).join(work::PLAN_FILE), work::VERSION).ok()
}

/// Moves what the old run staged, and nothing else, to where it is staged now. The caller holds the directory's lock.
pub fn adopt(out: &Path) -> Result<()> {
    let Some(plan) = old_plan(out) else { return Ok(()) };
    let work = Work::new(out, &plan.identity)?;
    let take_over = |new: PathBuf| -> Result<()> {
        let old = old_dir(out).join(new.file_name().unwrap_or_default());
        if old.exists() {
            let moved = fs::create_dir_all(new.with_file_name("")).and_then(|()| fs::rename(&old, &new));
            moved.with_context(|| format!("cannot move {}", old.display()))?;
        }
        Ok(())
    };
    for unit in 0..plan.units {
        signals::check()?;
        take_over(work.unit_dir(unit))?;
        add_audio_ids(&work, unit, &plan)?;
    }
    if plan.settings.layout == Layout::VadPatches {
        take_over(work.dataset_dir())?;
    }
    // The plan goes last, so that an interrupted move goes on.
    take_over(Work::plan_path(out))?;
    // It stays if the user has put something there.
    let _ = fs::remove_dir(old_dir(out));
    Ok(())
}

fn add_audio_ids(work: &Work, unit: usize, plan: &Plan) -> Result<()> {
    let Some(mut record) = work.done(unit, plan.settings.format) else { return Ok(()) };
    for file in &mut record.files {
        let reader = ShardReader::open(&work.file(unit, file.lane, plan.settings.format))?;
        for rows in file.rows.chunk_by_mut(|a, b| a.address.group == b.address.group) {
            let group = reader.read_group(rows[0].address.group)?;
            for row in rows {
                row.audio = group.get(row.address.row as usize).map(|found| AudioId::of(&found.samples));
            }
        }
    }
    work.write_record(unit, &record)
}
