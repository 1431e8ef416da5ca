//! `infer enhance`.

use std::path::Path;

use anyhow::Result;
use auricle_audio::{Depth, WRITTEN_EXTENSIONS, can_write, kept_extension};
use auricle_engine::{Denoiser, ModelFile};
use auricle_runner::{Recording, Recordings, Sound, Warnings, is_stream};
use auricle_stage::usage;
use serde::Serialize;

use crate::args::SharedArgs;
use crate::frames::Frames;

#[derive(clap::Args)]
#[command(mut_arg("out", |out| out.help(
    "A folder, which gets the input's tree. For one recording also a file, whose extension picks the format, or - for standard output"
)))]
pub struct Args {
    #[command(flatten)]
    shared: SharedArgs,
    /// In a folder, give each result its input's format in place of WAV. A video stays a video
    #[arg(long)]
    keep_format: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args, Serialize)]
struct Options {
    /// Lower the background by at most this many decibels, so that some of it stays [default: no limit]
    #[arg(long, value_name = "DB", value_parser = crate::within(0.0..=200.0))]
    attenuation_limit: Option<f64>,
    /// Write WAV in 32-bit floats [default: the input's bit depth]
    #[arg(long)]
    float: bool,
}

pub fn run(Args { shared, keep_format, options }: &Args) -> Result<()> {
    let recordings = Recordings::list(&shared.run)?;
    let model = shared.model(ModelFile::pretrained_denoiser)?;
    let denoiser = Denoiser::new(&model)?;
    let run = shared.start("infer enhance", &model, options)?;
    let out = &shared.run.out;
    match recordings.single() {
        Some(recording) if shared.run.out_is_file() => {
            if !is_stream(out) && !can_write(out) {
                let known = WRITTEN_EXTENSIONS.join(", .");
                return Err(usage(format!("{} must end in one of .{known}, or in / for a folder", out.display())));
            }
            run.one(recording, |path| enhance(&denoiser, recording, path, options))
        }
        None if shared.run.out_is_file() && can_write(out) => Err(usage(format!(
            "{} is a folder or a list, so OUT must be a folder, and not {}",
            shared.run.source.display(),
            out.display()
        ))),
        _ => {
            let names = |recording: &Recording| {
                vec![recording.result_name(recording.file().filter(|_| *keep_format).map_or("wav", kept_extension))]
            };
            run.each(recordings, names, |recording, paths| enhance(&denoiser, recording, &paths[0], options))
        }
    }
}

fn enhance(denoiser: &Denoiser, recording: &Recording, path: &Path, options: &Options) -> Result<Warnings> {
    let mut frames = Frames::open(recording, None)?;
    let mut stream = denoiser.stream_at(frames.rate_hz(), frames.channels())?;
    stream.set_attenuation_limit(options.attenuation_limit)?;
    let mut like = frames.original();
    if options.float {
        like.depth = Depth::Float32;
    }
    let mut sound = Sound::create(path, &like)?;
    let mut cleaned = Vec::new();
    while let Some(block) = frames.next_block()? {
        stream.push(&block, &mut cleaned)?;
        sound.write(&cleaned)?;
        cleaned.clear();
    }
    stream.finish(&mut cleaned)?;
    sound.write(&cleaned)?;
    Ok([frames.warnings(), sound.finish()?].concat())
}
