//! `train-vad detect`: a trained detector's probabilities for any audio.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use auricle_audio::MonoReader;
use auricle_lists::safe_path;
use auricle_nets::vad::{Detection, Detector};
use auricle_stage::atomic::{AtomicFile, write_error};
use auricle_stage::signals;
use auricle_trainer::apply::Recordings;
use auricle_trainer::device::DeviceArgs;

#[derive(clap::Args)]
pub struct DetectArgs {
    /// A folder of audio, one file, or a list
    #[arg(value_name = "IN")]
    source: PathBuf,
    /// The folder for <id>.csv, with the columns time_s and speech_prob
    out: PathBuf,
    /// The directory that train-vad wrote
    #[arg(long, value_name = "DIR")]
    model: PathBuf,
    /// Run the commands that a list gives in place of files
    #[arg(long)]
    allow_commands: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: &DetectArgs) -> Result<()> {
    let detector = Detector::load(&args.model, args.device.start()?)?;
    let sample_rate = detector.sample_rate().with_context(|| format!("{} refuses audio", args.model.display()))?;
    let tally = Recordings::list(&args.source, args.allow_commands)?.each("detect", sample_rate, |entry, audio| {
        write_scores(&detector, audio, &args.out.join(safe_path(&entry.id)).with_added_extension("csv"))
    })?;
    tally.finish(&args.out)
}

fn write_scores(detector: &Detector, audio: &mut MonoReader, path: &Path) -> Result<()> {
    let (mut stream, mut file) = (detector.stream()?, AtomicFile::create(path)?);
    writeln!(file, "{}", Detection::HEADER).map_err(|error| write_error(path, error))?;
    let mut write = |detections: Vec<Detection>| {
        detections.iter().try_for_each(|found| writeln!(file, "{found}")).map_err(|error| write_error(path, error))
    };
    while let Some(samples) = audio.next_block()? {
        signals::check()?;
        write(stream.push(samples)?)?;
    }
    write(stream.finish()?)?;
    file.commit()
}
