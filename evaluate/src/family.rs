//! What a kind of model brings to an evaluation.

use std::path::Path;

use anyhow::Result;
use auricle_stage::Identity;

use crate::scores::{Plan, Row, Scores};
use crate::summary::Summary;

/// Scores the utterance at an index of the plan. An error ends the run; a fault of one file belongs in the row.
pub type Scorer<'a> = Box<dyn FnMut(usize) -> Result<Row> + 'a>;

/// Systems that do one job, such as enhancement, and are compared on the same utterances by the same metrics.
pub trait Family: Sync {
    fn plan(&self) -> &Plan;

    /// Adds a fingerprint of everything that the scores depend on, other than the plan and the settings.
    fn identify(&self, identity: Identity) -> Result<Identity>;

    /// Called once on each worker thread, which keeps its own networks and readers. `out` is the stage's directory.
    fn scorer<'a>(&'a self, out: &'a Path) -> Result<Scorer<'a>>;

    /// Adds what the shared statistics don't cover: notes, problems outside the plan, figures of the family's own.
    fn conclude(&self, scores: &Scores, summary: &mut Summary);

    /// The family's own part of the report, as HTML of at most about `budget_bytes`.
    fn section(&self, scores: &Scores, budget_bytes: usize) -> Result<String>;

    /// A typical utterance to hear on the first screen, as HTML, where the family's systems give audio.
    fn sample(&self, _scores: &Scores) -> Result<String> {
        Ok(String::new())
    }

    /// The files that the scorer wrote, as paths within `out`.
    fn files(&self) -> Vec<String> {
        Vec::new()
    }
}
