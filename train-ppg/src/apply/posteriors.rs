//! `train-ppg posteriors`: posteriorgrams, each frame's best label, and the decoded labels.

use std::fs::OpenOptions;
use std::io::Write;

use anyhow::Result;
use auricle_audio::MonoReader;
use auricle_lists::{Entry, safe_cell};
use auricle_nets::ppg::{RECOGNIZER_DIR, Recognizer, Synthesizer};
use auricle_stage::atomic::{self, AtomicFile, write_error};
use serde_json::json;

use super::Source;
use super::pieces::each_piece;

/// Says what the columns of the posteriorgrams are.
const HEADER_FILE: &str = "posteriors.json";
const FORMAT_VERSION: u32 = 1;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// Above 1 flattens the posteriorgrams, and below 1 sharpens them; decoding doesn't depend on it
    #[arg(long, value_name = "T", default_value_t = 1.0, value_parser = positive)]
    temperature: f32,
    /// The prefixes that beam search keeps; 1 decodes greedily
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..=1024))]
    beam: u16,
}

fn positive(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|value: &f32| value.is_normal() && *value > 0.0).ok_or("expected a number above 0")
}

pub fn run(args: &Args) -> Result<()> {
    let source = &args.source;
    let (device, recordings) = source.start()?;
    let is_synthesizer = auricle_model::family(&source.model)? == Synthesizer::FAMILY;
    let dir = if is_synthesizer { source.model.join(RECOGNIZER_DIR) } else { source.model.clone() };
    let recognizer = Recognizer::load(&dir, device)?;
    let labels: Vec<_> =
        (0..recognizer.alphabet().classes()).map(|label| recognizer.alphabet().symbol(label)).collect();
    let header = json!({
        "format_version": FORMAT_VERSION,
        "frame_s": recognizer.config().frame_s(),
        "temperature": auricle_stage::settings::to_value(&args.temperature)?,
        "labels": labels,
    });
    atomic::write_json(&source.out.join(HEADER_FILE), &header)?;
    let tally = recordings
        .each("posteriors", recognizer.sample_rate(), |entry, reader| write(args, &recognizer, entry, reader))?;
    tally.finish(&source.out)
}

fn write(args: &Args, recognizer: &Recognizer, entry: &Entry, reader: &mut MonoReader) -> Result<()> {
    let [matrix_path, best_path, decoded_path] =
        ["npy", "best.csv", "decoded"].map(|end| args.source.output(entry, end));
    let (alphabet, unwritable) = (recognizer.alphabet(), |error| write_error(&matrix_path, error));
    let (mut matrix, mut best) = (AtomicFile::create(&matrix_path)?, AtomicFile::create(&best_path)?);
    let (mut frames, mut decoded) = (0, Vec::new());
    matrix.write_all(&npy_header(0, 0)).and_then(|()| matrix.flush()).map_err(unwritable)?;
    let mut rows = csv::Writer::from_writer(&mut best);
    rows.write_record(["time_s", "label", "probability"])?;
    each_piece(reader, recognizer.sample_rate(), recognizer.config().frame_samples(), |piece, last| {
        let mut emissions = recognizer.emissions(piece)?;
        if !last {
            // The frame on the cut is the next piece's first.
            emissions.log_probs.truncate(emissions.log_probs.len() - emissions.classes);
        }
        let posteriors = emissions.posteriors(args.temperature);
        matrix
            .write_all(&posteriors.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())
            .map_err(unwritable)?;
        for (label, frame) in emissions.best_labels().into_iter().zip(posteriors.chunks(emissions.classes)) {
            let time_s = format!("{:.4}", frames as f64 * emissions.frame_s);
            let row = [&*time_s, &safe_cell(alphabet.symbol(label)), &format!("{:.4}", frame[label])];
            rows.write_record(row).map_err(|error| write_error(&best_path, error.into()))?;
            frames += 1;
        }
        let labels = if args.beam == 1 { emissions.greedy() } else { emissions.beam_search(args.beam.into()) };
        decoded.extend(labels.into_iter().map(|label| alphabet.symbol(label)));
        Ok(())
    })?;
    rows.flush().map_err(|error| write_error(&best_path, error))?;
    drop(rows);
    let from_start = OpenOptions::new().write(true).open(matrix.temporary_path());
    from_start.and_then(|mut file| file.write_all(&npy_header(frames, alphabet.classes()))).map_err(unwritable)?;
    matrix.commit()?;
    best.commit()?;
    atomic::write(&decoded_path, decoded.join(" ") + "\n")
}

/// The header of NumPy's format for a matrix of `f32`. It always has 128 bytes, so it can be filled in afterwards.
fn npy_header(rows: usize, columns: usize) -> Vec<u8> {
    let fields = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({rows}, {columns}), }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{fields:<117}\n").as_bytes()].concat()
}
