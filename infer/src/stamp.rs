//! What a folder of results was made with, so that a second run knows which of them are done.

use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use auricle_stage::{atomic, usage, versioned};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const FORMAT_VERSION: u32 = 1;

#[derive(PartialEq, Serialize, Deserialize)]
struct Stamp {
    format_version: u32,
    settings: Value,
}

/// The time from which `folder`'s results have these settings. `existing` is one of the outputs, if any is there already.
pub fn since(
    folder: &Path,
    command: &str,
    settings: Value,
    existing: Option<&Path>,
    overwrite: bool,
) -> Result<SystemTime> {
    let (path, wanted) =
        (folder.join(format!(".infer-{command}.json")), Stamp { format_version: FORMAT_VERSION, settings });
    let found: Option<Stamp> =
        (path.exists() && !overwrite).then(|| versioned::read_json(&path, FORMAT_VERSION)).transpose()?;
    if found.as_ref() != Some(&wanted) {
        if let Some(existing) = existing.filter(|_| !overwrite) {
            let maker = if found.is_some() { "with another model or other options" } else { "by something else" };
            return Err(usage(format!(
                "{} exists, and was made {maker}. Choose another OUT, or pass --overwrite.",
                existing.display()
            )));
        }
        atomic::write_json(&path, &wanted)?;
    }
    Ok(path.metadata()?.modified()?)
}
