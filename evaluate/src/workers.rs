//! Scores a family's utterances on all threads, and saves progress so that a stopped run goes on where it was.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use auricle_stage::{Progress, Stopped, atomic, catch_panic, signals, versioned};
use serde::{Deserialize, Serialize};

use crate::family::Family;
use crate::scores::{Row, Scores};

const FOLDER: &str = "unfinished";
const FORMAT_VERSION: u32 = 1;
const SAVE_INTERVAL: Duration = Duration::from_secs(30);

/// The rows finished between two saves, each with its place in the plan.
#[derive(Serialize, Deserialize)]
struct Part {
    format_version: u32,
    rows: Vec<(usize, Row)>,
}

/// The rows so far, and which of them are on disk.
struct Journal {
    stem: PathBuf,
    parts: usize,
    rows: Vec<Option<Row>>,
    unsaved: Vec<(usize, Row)>,
    saved_at: Instant,
}

impl Journal {
    fn open(stem: PathBuf, utterances: usize) -> Result<Self> {
        let mut journal =
            Self { stem, parts: 0, rows: vec![None; utterances], unsaved: Vec::new(), saved_at: Instant::now() };
        while journal.next_part().exists() {
            let path = journal.next_part();
            for (utterance, row) in versioned::read_json::<Part>(&path, FORMAT_VERSION)?.rows {
                let slot = journal.rows.get_mut(utterance);
                *slot.with_context(|| format!("{} is damaged; remove it to score again", path.display()))? = Some(row);
            }
            journal.parts += 1;
        }
        Ok(journal)
    }

    fn next_part(&self) -> PathBuf {
        self.stem.with_extension(format!("{}.json", self.parts))
    }

    fn add(&mut self, utterance: usize, row: Row) -> Result<()> {
        self.rows[utterance] = Some(row.clone());
        self.unsaved.push((utterance, row));
        if self.saved_at.elapsed() >= SAVE_INTERVAL { self.save() } else { Ok(()) }
    }

    fn save(&mut self) -> Result<()> {
        if !self.unsaved.is_empty() {
            let part = Part { format_version: FORMAT_VERSION, rows: std::mem::take(&mut self.unsaved) };
            atomic::write(&self.next_part(), serde_json::to_vec(&part)?)?;
            self.parts += 1;
        }
        self.saved_at = Instant::now();
        Ok(())
    }
}

/// Scores what is not yet saved under `out`.
pub fn score<'a>(family: &'a dyn Family, out: &Path, threads: usize) -> Result<Scores<'a>> {
    let plan = family.plan();
    let total = plan.ids.len();
    let mut journal = Journal::open(out.join(FOLDER).join(plan.title.to_lowercase()), total)?;
    let waiting: Vec<usize> = (0..total).filter(|&utterance| journal.rows[utterance].is_none()).collect();
    let progress = Progress::resumed("scoring", (total - waiting.len()) as u64, total as u64);
    if waiting.len() < total {
        progress.say(&format!("going on from {} of {total} utterances", total - waiting.len()));
    }

    let next = AtomicUsize::new(0);
    let work = |finished: &mpsc::Sender<Result<(usize, Row)>>| -> Result<()> {
        // Utterances run side by side, each on one thread, so scores don't depend on how many threads there are.
        auricle_tensors::init(1);
        let mut scorer = family.scorer(out)?;
        while let Some(&utterance) = waiting.get(next.fetch_add(1, Ordering::Relaxed)) {
            let row = scorer(utterance).with_context(|| format!("cannot score {}", plan.ids[utterance]))?;
            // The receiver is gone once another worker has failed.
            if finished.send(Ok((utterance, row))).is_err() || signals::stop_requested() {
                break;
            }
        }
        Ok(())
    };
    let outcome = std::thread::scope(|scope| {
        let (finished, results) = mpsc::channel();
        for finished in vec![finished; threads.min(waiting.len())] {
            scope.spawn(move || {
                if let Err(error) = catch_panic(|| work(&finished)).map_err(anyhow::Error::from).flatten() {
                    let _ = finished.send(Err(error));
                }
            });
        }
        results.into_iter().try_for_each(|result| {
            let (utterance, row) = result?;
            progress.advance(1);
            journal.add(utterance, row)
        })
    });
    let saved = journal.save();
    outcome.and(saved)?;

    let rows: Vec<Row> = journal.rows.into_iter().flatten().collect();
    if rows.len() < total {
        return Err(Stopped(format!(
            "{} of {total} utterances are scored. Run the same command to go on.",
            rows.len()
        ))
        .into());
    }
    Ok(Scores::new(plan, rows))
}

/// Removes the saved progress of a finished run.
pub fn forget(out: &Path) {
    // What stays costs only space.
    let _ = std::fs::remove_dir_all(out.join(FOLDER));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scores::{Outcome, Problem};

    #[test]
    fn progress_in_format_1_is_read_and_a_newer_format_is_refused() {
        let stem = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/unfinished-v1");
        let mut outcome = Outcome::default();
        outcome.set("stoi", 0.75);
        outcome.problems.push(Problem::remark("padded", "it is short"));
        assert_eq!(Journal::open(stem, 2).unwrap().rows, [None, Some(vec![outcome])]);

        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("family.0.json"), r#"{"format_version": 2}"#).unwrap();
        assert!(Journal::open(dir.path().join("family"), 2).err().unwrap().to_string().contains("format version 2"));
    }
}
