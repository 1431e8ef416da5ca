//! Cleans a live stream, and says when someone has spoken. In and out are raw 32-bit floats, mono, at 16 kHz:
//!
//! ```sh
//! arecord -t raw -f FLOAT_LE -r 16000 | cargo run --release -p auricle-engine --example live | aplay -t raw -f FLOAT_LE -r 16000
//! ```

use std::io::{self, Read, Write};

use auricle_engine::{Denoiser, Detector, SegmentRules, Segmenter};

/// 10 ms of samples.
const BLOCK_BYTES: u64 = 160 * 4;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (denoiser, detector) = (Denoiser::pretrained()?, Detector::pretrained()?);
    let (mut cleaning, mut detecting) = (denoiser.stream()?, detector.stream()?);
    let mut segmenter = Segmenter::new(SegmentRules::default());
    let (mut bytes, mut cleaned, mut detections) = (Vec::new(), Vec::new(), Vec::new());
    while io::stdin().take(BLOCK_BYTES).read_to_end(&mut bytes)? > 0 {
        let block: Vec<f32> = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        bytes.clear();
        cleaning.push(&block, &mut cleaned)?;
        play(&mut cleaned)?;
        detecting.push(&block, &mut detections)?;
        for speech in detections.drain(..).filter_map(|detection| segmenter.push(detection)) {
            eprintln!("speech from {:.2} to {:.2} s", speech.start_s, speech.end_s);
        }
    }
    cleaning.finish(&mut cleaned)?;
    Ok(play(&mut cleaned)?)
}

fn play(samples: &mut Vec<f32>) -> io::Result<()> {
    io::stdout().write_all(&samples.drain(..).flat_map(f32::to_le_bytes).collect::<Vec<_>>())?;
    io::stdout().flush()
}
