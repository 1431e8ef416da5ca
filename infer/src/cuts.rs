//! A recording's segments as audio files, at its own rate and depth.

use std::path::Path;

use anyhow::Result;
use auricle_runner::{Recording, Sound};

use crate::frames::Frames;
use crate::labels::Speech;

/// Speech that was heard in one channel is cut from that channel alone.
pub fn write(recording: &Recording, speech: &[Speech], folder: &Path) -> Result<()> {
    let mut by_channel = speech.to_vec();
    by_channel.sort_by_key(|speech| speech.channel);
    for speech in by_channel.chunk_by(|a, b| a.channel == b.channel) {
        write_in_order(Frames::open(recording, speech[0].channel)?, speech, folder)?;
    }
    Ok(())
}

fn write_in_order(mut frames: Frames, speech: &[Speech], folder: &Path) -> Result<()> {
    let (rate_hz, channels) = (frames.rate_hz(), frames.channels());
    // The samples from `position` on that have been read.
    let (mut block, mut position) = (Vec::new(), 0);
    for speech in speech {
        let [start, end] =
            [speech.start_s, speech.end_s].map(|time_s| (time_s * f64::from(rate_hz)).round() as usize * channels);
        let like = frames.original().excerpt(speech.start_s);
        let mut sound = Sound::create(&folder.join(speech.name() + ".wav"), &like)?;
        while position < end {
            if block.is_empty() {
                let Some(next) = frames.next_block()? else { break };
                block = next;
            }
            let taken = block.len().min(end - position);
            sound.write(&block[start.saturating_sub(position).min(taken)..taken])?;
            block.drain(..taken);
            position += taken;
        }
        sound.finish()?;
    }
    Ok(())
}
