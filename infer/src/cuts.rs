//! A recording's segments as audio files, at its own rate and with its channels.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use auricle_engine::Segment;
use auricle_stage::atomic::write_error;

use crate::input::Frames;
use crate::labels::span_name;
use crate::output::Unwritten;
use crate::wav::Wav;

/// The folder appears whole, in place of an earlier one.
pub fn write(mut frames: Frames, segments: &[Segment], folder: &Path) -> Result<()> {
    let unwritten = |error| write_error(folder, error).context(Unwritten);
    let parent = folder.parent().context("cuts go into a folder")?;
    let scratch = fs::create_dir_all(parent).and_then(|()| tempfile::tempdir_in(parent)).map_err(unwritten)?;
    let new = scratch.path().join("new");
    fs::create_dir(&new).map_err(unwritten)?;

    let (rate_hz, channels) = (frames.reader.rate_hz(), frames.channels());
    // The samples from `position` on that have been read.
    let (mut block, mut position) = (Vec::new(), 0);
    for &Segment { start_s, end_s } in segments {
        let [start, end] = [start_s, end_s].map(|time_s| (time_s * f64::from(rate_hz)).round() as usize * channels);
        let mut wav =
            Wav::create(&new.join(span_name(start_s, end_s)).with_extension("wav"), rate_hz, channels, false)?;
        while position < end {
            if block.is_empty() {
                let Some(next) = frames.next_block()? else { break };
                block = next;
            }
            let taken = block.len().min(end - position);
            wav.write(&block[start.saturating_sub(position).min(taken)..taken])?;
            block.drain(..taken);
            position += taken;
        }
        wav.commit()?;
    }
    if folder.exists() {
        fs::rename(folder, scratch.path().join("old")).map_err(unwritten)?;
    }
    fs::rename(new, folder).map_err(unwritten)
}
