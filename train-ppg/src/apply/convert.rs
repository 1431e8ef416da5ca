//! `train-ppg convert`: anyone's speech in a synthesiser's voice.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use auricle_audio::{Location, MonoReader, has_audio_extension};
use auricle_lists::{Entry, Form};
use auricle_nets::ppg::Synthesizer;
use auricle_stage::atomic::AtomicFile;
use auricle_stage::usage;
use hound::{SampleFormat, WavSpec, WavWriter};

use super::Source;
use super::pieces::each_piece;

#[derive(clap::Args)]
#[command(mut_arg("out", |out| out.help("The folder to write to; for one file, it may be a .wav file")))]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// Iterations of Griffin-Lim
    #[arg(long, value_name = "N", default_value_t = Synthesizer::ITERATIONS)]
    iterations: usize,
}

pub fn run(Args { source, iterations }: &Args) -> Result<()> {
    let (device, recordings) = source.start()?;
    let to_file = has_audio_extension(&source.out) && !source.out.is_dir();
    let is_wav = source.out.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wav"));
    if to_file && !(is_wav && recordings.listing.form == Form::File) {
        return Err(usage(format!(
            "{} must be a folder, or a .wav file for a single input file",
            source.out.display()
        )));
    }
    let output = |entry: &Entry| if to_file { source.out.clone() } else { source.output(entry, "wav") };
    let file = |entry: Entry| if let Location::File(path) = entry.location { path.canonicalize().ok() } else { None };
    let inputs: HashSet<_> = recordings.listing.entries.iter().filter_map(file).collect();
    let mut existing = recordings.listing.entries.iter().filter_map(|entry| output(&entry).canonicalize().ok());
    if let Some(path) = existing.find(|path| inputs.contains(path)) {
        return Err(usage(format!("the output would replace the input {}; give another OUT", path.display())));
    }
    let synthesizer = Synthesizer::load(&source.model, device)?;
    let tally = recordings.each("convert", synthesizer.sample_rate(), |entry, reader| {
        convert(&synthesizer, *iterations, reader, &output(entry))
    })?;
    tally.finish(&source.out)
}

fn convert(synthesizer: &Synthesizer, iterations: usize, reader: &mut MonoReader, path: &Path) -> Result<()> {
    let (sample_rate, unwritable) = (synthesizer.sample_rate(), || format!("cannot write {}", path.display()));
    let file = AtomicFile::create(path)?;
    let spec = WavSpec { channels: 1, sample_rate, bits_per_sample: 16, sample_format: SampleFormat::Int };
    let mut wav = WavWriter::create(file.temporary_path(), spec).with_context(unwritable)?;
    each_piece(reader, sample_rate, synthesizer.recognizer().config().frame_samples(), |piece, _| {
        let converted = synthesizer.convert(piece, iterations)?;
        converted
            .iter()
            .try_for_each(|sample| wav.write_sample((sample * 32767.0).round() as i16))
            .with_context(unwritable)
    })?;
    wav.finalize().with_context(unwritable)?;
    file.commit()
}
