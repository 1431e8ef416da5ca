//! `train-ppg convert`: anyone's speech in a synthesiser's voice.

use std::path::Path;

use anyhow::Result;
use auricle_audio::{Depth, Original, can_write, has_audio_extension};
use auricle_nets::ppg::{RECOGNIZER_DIR, Synthesizer};
use auricle_runner::{Recording, Recordings, Sound, Warnings, warnings};
use auricle_stage::usage;

use super::Source;
use super::pieces::each_piece;

#[derive(clap::Args)]
#[command(mut_arg("out", |out| out.help("The folder to write to; for one file, it may be an audio file")))]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// Iterations of Griffin-Lim
    #[arg(long, value_name = "N", default_value_t = Synthesizer::ITERATIONS)]
    iterations: usize,
}

pub fn run(Args { source, iterations }: &Args) -> Result<()> {
    let (device, mut run) = source.start("train-ppg convert", iterations)?;
    let (recordings, out) = (Recordings::list(&source.run)?, &source.run.out);
    let to_file = has_audio_extension(out) && source.run.out_is_file();
    if to_file && !(can_write(out) && recordings.single().is_some()) {
        return Err(usage(format!("{} must be a folder, or for a single input a file such as a .wav", out.display())));
    }
    let synthesizer = Synthesizer::load(&source.model, device)?;
    run.depends_on_model(&source.model)?;
    run.depends_on_model(&source.model.join(RECOGNIZER_DIR))?;
    let work = |recording: &Recording, path: &Path| convert(&synthesizer, *iterations, recording, path);
    if let Some(recording) = recordings.single().filter(|_| to_file) {
        return run.one(recording, |path| work(recording, path));
    }
    run.each(recordings, |recording| vec![recording.result_name("wav")], |recording, paths| work(recording, &paths[0]))
}

fn convert(synthesizer: &Synthesizer, iterations: usize, recording: &Recording, path: &Path) -> Result<Warnings> {
    let rate_hz = synthesizer.sample_rate();
    let mut reader = recording.mono(rate_hz)?;
    let mut sound = Sound::create(path, &Original::new(rate_hz, 1, Depth::Int16))?;
    each_piece(&mut reader, rate_hz, synthesizer.recognizer().config().frame_samples(), |piece, _| {
        sound.write(&synthesizer.convert(piece, iterations)?)
    })?;
    Ok([warnings(reader.notes()), sound.finish()?].concat())
}
