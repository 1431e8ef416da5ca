//! `train-ppg posteriors`: posteriorgrams, each frame's best label, and the decoded labels.

use std::path::PathBuf;

use anyhow::Result;
use auricle_lists::safe_cell;
use auricle_nets::ppg::{RECOGNIZER_DIR, Recognizer, Synthesizer};
use auricle_runner::{Array, Output, Recording, Recordings, Warnings, warnings};
use auricle_stage::atomic;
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
    let (device, mut run) = source.start("train-ppg posteriors", &(args.temperature, args.beam))?;
    let is_synthesizer = auricle_model::family(&source.model)? == Synthesizer::FAMILY;
    let dir = if is_synthesizer { source.model.join(RECOGNIZER_DIR) } else { source.model.clone() };
    let recognizer = Recognizer::load(&dir, device)?;
    run.depends_on_model(&dir)?;
    let labels: Vec<_> =
        (0..recognizer.alphabet().classes()).map(|label| recognizer.alphabet().symbol(label)).collect();
    let header = json!({
        "format_version": FORMAT_VERSION,
        "frame_s": recognizer.config().frame_s(),
        "temperature": auricle_stage::settings::to_value(&args.temperature)?,
        "labels": labels,
    });
    run.set_shared_file(HEADER_FILE, format!("{header:#}\n"));
    let names = |recording: &Recording| ["npy", "best.csv", "decoded"].map(|end| recording.result_name(end)).into();
    run.each(Recordings::list(&source.run)?, names, |recording, paths| write(args, &recognizer, recording, paths))
}

fn write(args: &Args, recognizer: &Recognizer, recording: &Recording, paths: &[PathBuf]) -> Result<Warnings> {
    let [matrix_path, best_path, decoded_path] = paths else { unreachable!("there is a path for each name") };
    let alphabet = recognizer.alphabet();
    let mut reader = recording.mono(recognizer.sample_rate())?;
    let mut matrix = Array::create(matrix_path, vec![alphabet.classes()])?;
    let mut best = Output::create(best_path)?;
    let (mut frames, mut decoded) = (0, Vec::new());
    best.write("time_s,label,probability\n")?;
    each_piece(&mut reader, recognizer.sample_rate(), recognizer.config().frame_samples(), |piece, last| {
        let mut emissions = recognizer.emissions(piece)?;
        if !last {
            // The frame on the cut is the next piece's first.
            emissions.log_probs.truncate(emissions.log_probs.len() - emissions.classes);
        }
        let posteriors = emissions.posteriors(args.temperature);
        matrix.write(&posteriors)?;
        let mut rows = csv::Writer::from_writer(Vec::new());
        for (label, frame) in emissions.best_labels().into_iter().zip(posteriors.chunks(emissions.classes)) {
            let time_s = format!("{:.4}", frames as f64 * emissions.frame_s);
            rows.write_record([&*time_s, &safe_cell(alphabet.symbol(label)), &format!("{:.4}", frame[label])])?;
            frames += 1;
        }
        best.write(rows.into_inner()?)?;
        let labels = if args.beam == 1 { emissions.greedy() } else { emissions.beam_search(args.beam.into()) };
        decoded.extend(labels.into_iter().map(|label| alphabet.symbol(label)));
        Ok(())
    })?;
    matrix.finish()?;
    best.finish()?;
    atomic::write(decoded_path, decoded.join(" ") + "\n")?;
    Ok(warnings(reader.notes()))
}
