//! Audio that a user's folders and lists name: reading it, and its fingerprint.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use auricle_audio::{Channel, Location, Note};
use auricle_lists::{Entry, Listing, Unlisted};
use auricle_stage::fingerprint::{self, Fingerprint};
use rayon::prelude::*;

use crate::scores::Problem;

/// An utterance's place in one source, or why it has none.
pub type Slot = Result<Entry, Problem>;

/// Audio that could be read, and what is doubtful about it.
#[derive(Default)]
pub struct Recording {
    pub samples: Vec<f32>,
    pub remarks: Vec<Problem>,
}

/// The ids of all that a source names, in order, and their slots.
pub fn slots(listing: &Listing) -> (Vec<String>, Vec<Slot>) {
    let mut all: BTreeMap<String, Slot> = listing.rejected.iter().map(rejected).collect();
    all.extend(listing.entries.iter().map(|entry| (entry.id.clone(), Ok(entry.clone()))));
    all.into_iter().unzip()
}

/// A source, for the report's list of inputs.
pub fn describe(path: &Path, listing: &Listing) -> String {
    format!("{} ({}; utterances: {})", path.display(), listing.form, listing.entries.len())
}

/// An id that could not be listed, and why.
pub fn rejected(unlisted: &Unlisted) -> (String, Slot) {
    (unlisted.id.clone(), Err(Problem::left_out(unlisted.reason, format!("{}: {}", unlisted.place, unlisted.detail))))
}

/// Each file's own sample rate. A command is not run for it, and a fault is listed when the file's turn comes.
pub fn rates(slots: &[Slot]) -> Vec<Option<u32>> {
    let rate = |slot: &Slot| {
        let entry =
            slot.as_ref().ok().filter(|entry| matches!(&entry.location, Location::File(path) if path.is_file()))?;
        Some(entry.reader().ok()?.rate_hz())
    };
    slots.iter().map(rate).collect()
}

pub fn read(slot: &Slot, rate: u32) -> Result<Recording, Problem> {
    let audio = slot.as_ref().map_err(Problem::clone)?.open(rate, Channel::default());
    let audio =
        audio.and_then(|reader| reader.read_to_end()).map_err(|error| Problem::left_out(error.reason(), error))?;
    // The reader has put zeros in their place, and scoring those would hide that a system blew up.
    if let Some(note) = audio.notes.iter().find(|note| matches!(note, Note::NonFinite { .. })) {
        return Err(Problem::left_out(note.reason(), "some of its samples are not finite"));
    }
    let remarks = audio.notes.iter().map(|note| Problem::remark(note.reason(), note)).collect();
    Ok(Recording { samples: audio.samples, remarks })
}

/// A fingerprint of a source. A recording with many segments is read once.
pub fn fingerprint(slots: &[Slot]) -> String {
    let paths = slots.iter().flatten().filter_map(|entry| match &entry.location {
        Location::File(path) => Some(path),
        Location::Command { .. } => None,
    });
    // A file that cannot be read is listed as a problem when its turn comes.
    let of_file = |path| (path, fingerprint::of_file(Path::new(path)).unwrap_or_default());
    let files: BTreeMap<_, String> = paths.collect::<BTreeSet<_>>().into_par_iter().map(of_file).collect();
    let mut all = Fingerprint::default();
    for slot in slots {
        match slot {
            Ok(Entry { location, start_s, duration_s, channel, .. }) => {
                all.add(match location {
                    Location::File(path) => &files[path],
                    Location::Command { line, .. } => line,
                });
                all.add(format!("{start_s} {duration_s:?} {channel:?}"))
            }
            Err(problem) => all.add(&problem.reason),
        };
    }
    all.finish()
}
