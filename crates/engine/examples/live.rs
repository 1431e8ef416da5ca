//! Cleans a live stream, and says when someone starts and stops speaking. In and out are raw 32-bit floats, mono, at 16 kHz:
//!
//! ```sh
//! arecord -t raw -f FLOAT_LE -r 16000 | cargo run --release -p auricle-engine --example live | aplay -t raw -f FLOAT_LE -r 16000
//! ```

#![allow(clippy::print_stderr)]

use std::io::{self, Read, Write};

use auricle_engine::{Channels, Denoiser, Detector, Event, SegmentRules, Track};

const RATE_HZ: u32 = 16_000;
/// 10 ms of samples.
const BLOCK_BYTES: u64 = RATE_HZ as u64 / 100 * 4;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut cleaning = Denoiser::pretrained()?.stream_at(RATE_HZ, 1)?;
    let mut listener = Detector::pretrained()?.listen(RATE_HZ, 1, Channels::Any, SegmentRules::default())?;
    let (mut bytes, mut cleaned) = (Vec::new(), Vec::new());
    while io::stdin().take(BLOCK_BYTES).read_to_end(&mut bytes)? > 0 {
        let block: Vec<f32> = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        bytes.clear();
        cleaning.push(&block, &mut cleaned)?;
        play(&mut cleaned)?;
        announce(&listener.push(&block)?[0]);
    }
    announce(&listener.finish()?[0]);
    cleaning.finish(&mut cleaned)?;
    Ok(play(&mut cleaned)?)
}

fn announce(track: &Track) {
    for event in &track.events {
        match event {
            Event::Start(time_s) => eprintln!("speech from {time_s:.2} s"),
            Event::End(time_s) => eprintln!("until {time_s:.2} s"),
        }
    }
}

fn play(samples: &mut Vec<f32>) -> io::Result<()> {
    io::stdout().write_all(&samples.drain(..).flat_map(f32::to_le_bytes).collect::<Vec<_>>())?;
    io::stdout().flush()
}
