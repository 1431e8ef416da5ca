//! The units that a shard has yet to do, kept on disk so that decoding takes the same memory for any corpus.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result};
use auricle_stage::atomic::write_error;

use crate::inputs::Inputs;
use crate::item::Item;

pub struct Queue {
    /// It has no name, so it goes with the process.
    file: File,
    pub units: Vec<Queued>,
    /// How many recordings are queued, and how many more were done before.
    pub left: u64,
    pub done: u64,
}

pub struct Queued {
    pub unit: usize,
    offset: u64,
    bytes: usize,
}

impl Queue {
    /// Queues those of `units` that are not done, in a file in `dir`.
    pub fn new(
        dir: &Path,
        inputs: &Inputs,
        units: impl Iterator<Item = usize>,
        is_done: impl Fn(usize) -> bool,
    ) -> Result<Self> {
        let file = tempfile::tempfile_in(dir).map_err(|error| write_error(dir, error))?;
        let (mut queue, mut offset) = (Self { file, units: Vec::new(), left: 0, done: 0 }, 0);
        for unit in units {
            let items: Vec<Item> = inputs.items(unit).collect();
            if is_done(unit) {
                queue.done += items.len() as u64;
                continue;
            }
            let json = serde_json::to_vec(&items)?;
            queue.file.write_all(&json).map_err(|error| write_error(dir, error))?;
            queue.units.push(Queued { unit, offset, bytes: json.len() });
            queue.left += items.len() as u64;
            offset += json.len() as u64;
        }
        Ok(queue)
    }

    pub fn items(&self, queued: &Queued) -> Result<Vec<Item>> {
        let mut json = vec![0; queued.bytes];
        self.file.read_exact_at(&mut json, queued.offset).context("cannot read the queue of recordings")?;
        Ok(serde_json::from_slice(&json)?)
    }
}
