//! The files that are never replaced, under any name.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use auricle_stage::usage;

/// Device and inode numbers.
#[derive(Default)]
pub(crate) struct Guard(HashSet<(u64, u64)>);

impl Guard {
    pub(crate) fn add(&mut self, input: &Path) {
        self.0.extend(identity(input));
    }

    /// Refuses to write to an input.
    pub(crate) fn check(&self, target: &Path) -> Result<()> {
        if identity(target).is_some_and(|file| self.0.contains(&file)) {
            return Err(usage(format!(
                "{} is an input, and is never overwritten. Choose another OUT.",
                target.display()
            )));
        }
        Ok(())
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().filter(|found| found.is_file()).map(|found| (found.dev(), found.ino()))
}
