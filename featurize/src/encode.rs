//! A shard's work: decoding units into staged files.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::panic::resume_unwind;
use std::thread::{self, ScopedJoinHandle};

use anyhow::{Context, Result};
use auricle_corpus::{AudioId, Part, Sound, SpanKind, Utterance};
use auricle_signal::quality::Quality;
use auricle_stage::atomic::{self, AtomicFile};
use auricle_stage::{Progress, signals};
use rayon::prelude::*;

use crate::item::Item;
use crate::judge::Doubt;
use crate::output::ShardFile;
use crate::pieces::Pieces;
use crate::queue::{Queue, Queued};
use crate::settings::Settings;
use crate::stamp::Stamp;
use crate::work::{Fault, Lane, Record, StagedFile, StagedRow, Work};

/// Does the queued units, a unit to a thread. While the disk takes one, its thread goes on to the next.
pub fn all(queue: &Queue, work: &Work, settings: &Settings) -> Result<()> {
    keep_freed_memory();
    let progress = Progress::resumed("recordings", queue.done, queue.done + queue.left);
    let wait = |saving: Option<ScopedJoinHandle<Result<()>>>| {
        saving.map_or(Ok(()), |thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
    };
    thread::scope(|scope| {
        let encode = |earlier, &Queued { unit, .. }: &Queued, items| {
            let (record, files) = Encoder { unit, work, settings, open: BTreeMap::new() }.run(items, &progress)?;
            wait(earlier)?;
            let save = move || {
                files.into_iter().try_for_each(AtomicFile::commit)?;
                work.write_record(unit, &record)
            };
            thread::Builder::new().spawn_scoped(scope, save).map(Some).context("cannot start a thread to save files")
        };
        let units = queue.units.iter().par_bridge();
        units
            .try_fold(|| None, |earlier, queued| encode(earlier, queued, queue.items(queued)?))
            .try_for_each(|last| wait(last?))
    })
}

/// Every row frees a few megabytes, which glibc would hand back to the system and then fault in again: a third of all
/// the time. Once it has seen a block of this size freed, it keeps up to twice as much. The block is never touched.
fn keep_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(24 << 20)));
}

struct Encoder<'a> {
    unit: usize,
    work: &'a Work,
    settings: &'a Settings,
    open: BTreeMap<Lane, OpenFile>,
}

struct OpenFile {
    file: ShardFile,
    rows: Vec<StagedRow>,
    has_dead_rows: bool,
}

impl Encoder<'_> {
    fn run(mut self, items: Vec<Item>, progress: &Progress) -> Result<(Record, Vec<AtomicFile>)> {
        atomic::remove_leftovers(&self.work.unit_dir(self.unit));
        let files: Vec<_> = items.iter().flat_map(Item::files).collect();
        let mut record = self.work.new_record(Stamp::of(&files)?);
        for item in items {
            let fault = |doubt| Fault { id: item.entry.id.clone(), path: item.entry.location.to_string(), doubt };
            let before: BTreeMap<Lane, usize> = self.open.iter().map(|(&lane, open)| (lane, open.rows.len())).collect();
            let verdict = self.write_item(&item)?;
            // A signal also ends the commands that give audio, and that is no fault of the recording.
            signals::check()?;
            match verdict {
                Ok(mended) => record.mended.extend(mended.into_iter().map(fault)),
                Err(doubt) => {
                    record.rejected.push(fault(doubt));
                    for (lane, open) in &mut self.open {
                        open.has_dead_rows |= open.rows.drain(before.get(lane).copied().unwrap_or(0)..).count() > 0;
                    }
                }
            }
            progress.advance(1);
        }
        let mut files = Vec::new();
        for (lane, OpenFile { file, rows, has_dead_rows }) in self.open {
            let (file, output) = file.close()?;
            record.files.push(StagedFile { lane, output, rows, has_dead_rows });
            files.push(file);
        }
        Ok((record, files))
    }

    /// The outer error ends the run; the inner one only rejects the recording.
    fn write_item(&mut self, item: &Item) -> Result<Result<Vec<Doubt>, Doubt>> {
        let mut pieces = match Pieces::open(item, self.settings) {
            Ok(pieces) => pieces,
            // That is no fault of the recording, and a reject would outlast its cause.
            Err(doubt) if doubt.reason == "needs-ffmpeg" => {
                anyhow::bail!("{}: {}. Then run the same command to go on.", item.entry.location, doubt.detail)
            }
            Err(doubt) => return Ok(Err(doubt)),
        };
        loop {
            match pieces.next() {
                Ok(Some((row, piece))) => self.write_row(item, row, piece)?,
                Ok(None) => return Ok(Ok(pieces.doubts)),
                Err(doubt) => return Ok(Err(doubt)),
            }
            signals::check()?;
        }
    }

    fn write_row(&mut self, item: &Item, row: Utterance, piece: u32) -> Result<()> {
        let lane = match item.likely_part {
            Part::Train | Part::Noise | Part::Room => Lane::Bulk,
            Part::Aside if piece as usize >= self.settings.aside_per_speaker => Lane::Bulk,
            Part::Spare => Lane::Spare,
            _ => Lane::Held,
        };
        let open = match self.open.entry(lane) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(slot) => {
                let file = ShardFile::create(&self.work.file(self.unit, lane, self.settings.format), self.settings)?;
                slot.insert(OpenFile { file, rows: Vec::new(), has_dead_rows: false })
            }
        };
        let kinds = [SpanKind::Rttm, SpanKind::Ctm].into_iter().filter(|&kind| row.spans_of(kind).next().is_some());
        let span_kinds = row.spans.is_some().then(|| kinds.collect());
        let (id, text) = (row.id.clone(), row.text.clone());
        let num_samples = row.samples.len() as u32;
        let (digest, audio) = (row.digest(), AudioId::of(&row.samples));
        let quality = (item.sound == Sound::Speech).then(|| Quality::of(&row.samples, self.settings.sample_rate));
        let (address, checksums) = open.file.write(row)?;
        open.rows.push(StagedRow {
            id,
            speaker: item.speaker.clone(),
            recording: item.recording.clone(),
            piece,
            num_samples,
            address,
            digest,
            text,
            span_kinds,
            quality,
            audio: Some(audio),
            checksums: Some(checksums),
        });
        Ok(())
    }
}
