//! A shard's work: decoding units into staged files.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::Result;
use auricle_corpus::{SpanKind, Utterance};
use auricle_stage::{Progress, atomic, signals};
use rayon::prelude::*;

use crate::array::Shard;
use crate::inputs::{Inputs, Item};
use crate::judge::Doubt;
use crate::output::ShardFile;
use crate::pieces::Pieces;
use crate::settings::Settings;
use crate::stamp::Stamp;
use crate::work::{Fault, Lane, StagedFile, StagedRow, Work};

/// Does the shard's units that are not done yet, a unit to a thread. Gives how many those were.
pub fn shard(inputs: &Inputs, shard: Shard, work: &Work, settings: &Settings) -> Result<usize> {
    let own: Vec<usize> = (0..inputs.units()).filter(|&unit| shard.owns(unit)).collect();
    let left: Vec<usize> = own.iter().copied().filter(|&unit| work.done(unit, settings.format).is_none()).collect();
    let size = |units: &[usize]| units.iter().map(|&unit| inputs.unit_len(unit) as u64).sum::<u64>();
    let progress = Progress::resumed("recordings", size(&own) - size(&left), size(&own));
    left.iter()
        .par_bridge()
        .try_for_each(|&unit| Encoder { unit, work, settings, open: BTreeMap::new() }.run(inputs, &progress))?;
    Ok(left.len())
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
    fn run(mut self, inputs: &Inputs, progress: &Progress) -> Result<()> {
        atomic::remove_leftovers(&self.work.unit_dir(self.unit));
        let mut record = self.work.new_record(Stamp::of(&inputs.files(self.unit))?);
        for item in inputs.items(self.unit) {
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
        for (lane, OpenFile { file, rows, has_dead_rows }) in self.open {
            record.files.push(StagedFile { lane, output: file.commit()?, rows, has_dead_rows });
        }
        self.work.write_record(self.unit, &record)
    }

    /// The outer error ends the run; the inner one only rejects the recording.
    fn write_item(&mut self, item: &Item) -> Result<Result<Vec<Doubt>, Doubt>> {
        let mut pieces = match Pieces::open(item, self.settings) {
            Ok(pieces) => pieces,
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
        let lane = if piece < item.held_pieces { Lane::Held } else { Lane::Bulk };
        let open = match self.open.entry(lane) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(slot) => {
                let file = ShardFile::create(&self.work.file(self.unit, lane, self.settings.format), self.settings)?;
                slot.insert(OpenFile { file, rows: Vec::new(), has_dead_rows: false })
            }
        };
        let kinds = [SpanKind::Rttm, SpanKind::Ctm].into_iter().filter(|&kind| row.spans_of(kind).next().is_some());
        open.rows.push(StagedRow {
            id: row.id.clone(),
            speaker: row.speaker.clone(),
            recording: item.recording.clone(),
            piece,
            num_samples: row.samples.len() as u32,
            digest: row.digest(),
            has_text: row.text.is_some(),
            span_kinds: row.spans.is_some().then(|| kinds.collect()),
            address: open.file.write(row)?,
        });
        Ok(())
    }
}
