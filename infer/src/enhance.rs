//! `infer enhance`.

use std::path::Path;

use anyhow::Result;
use auricle_engine::{Denoiser, ModelFile};
use auricle_stage::usage;
use serde::Serialize;

use crate::batch::{Batch, BatchArgs};
use crate::input::{Frames, is_pipe};
use crate::output::is_special;
use crate::wav::Wav;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    batch: BatchArgs,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args, Serialize)]
struct Options {
    /// Lower the background by at most this many decibels, so that some of it stays [default: no limit]
    #[arg(long, value_name = "DB", value_parser = crate::within(0.0..=200.0))]
    attenuation_limit: Option<f64>,
    /// Write 32-bit floats, not 16-bit integers
    #[arg(long)]
    float: bool,
}

pub fn run(Args { batch: args, options }: &Args) -> Result<()> {
    let (model, batch, out) = (args.model(ModelFile::pretrained_denoiser)?, Batch::list(args)?, &args.out);
    if !(batch.into_folder
        || is_pipe(out)
        || is_special(out)
        || out.extension().is_some_and(|given| given.eq_ignore_ascii_case("wav")))
    {
        return Err(usage(format!("the output is WAV, so {} must end in .wav, or in / for a folder", out.display())));
    }
    let denoiser = Denoiser::new(&model)?;
    batch.run(("enhance", &model, options), &["wav"], |input, warn| {
        let mut frames = input.frames()?;
        enhance(&denoiser, &mut frames, &batch.target(input, "wav"), options)?;
        frames.reader.notes().iter().for_each(|note| warn(&format!("{}: {note}", frames.reader.name())));
        Ok(())
    })
}

fn enhance(denoiser: &Denoiser, frames: &mut Frames, target: &Path, options: &Options) -> Result<()> {
    let (rate_hz, channels) = (frames.reader.rate_hz(), frames.channels());
    let mut stream = denoiser.stream_at(rate_hz, channels)?;
    stream.set_attenuation_limit(options.attenuation_limit)?;
    let mut wav = Wav::create(target, rate_hz, channels, options.float)?;
    let mut cleaned = Vec::new();
    while let Some(block) = frames.next_block()? {
        stream.push(&block, &mut cleaned)?;
        wav.write(&cleaned)?;
        cleaned.clear();
    }
    stream.finish(&mut cleaned)?;
    wav.write(&cleaned)?;
    wav.commit()
}
