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

/// When a file last changed, if it exists.
pub fn changed(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|found| found.modified()).ok()
}

/// The time from which `folder`'s results have these settings. Whatever is older was made otherwise, so unless
/// `overwrite`, that must not hold for the `oldest` file in a result's place.
pub fn since(
    folder: &Path,
    command: &str,
    settings: Value,
    oldest: Option<&Path>,
    overwrite: bool,
) -> Result<Option<SystemTime>> {
    let (path, wanted) =
        (folder.join(format!(".infer-{command}.json")), Stamp { format_version: FORMAT_VERSION, settings });
    let found: Option<Stamp> = path.exists().then(|| versioned::read_json(&path, FORMAT_VERSION)).transpose()?;
    let same = found.as_ref() == Some(&wanted);
    if let Some(oldest) = oldest.filter(|oldest| !overwrite && (!same || changed(oldest) < changed(&path))) {
        return Err(usage(format!(
            "{} exists, and was not made with this model and these options. Choose another OUT, or pass --overwrite.",
            oldest.display()
        )));
    }
    if !same {
        atomic::write_json(&path, &wanted)?;
    }
    Ok(changed(&path))
}
