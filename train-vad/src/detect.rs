//! `train-vad detect`: a trained detector's probabilities for any audio.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use auricle_audio::Channel;
use auricle_lists::{Entry, Options, safe_path};
use auricle_nets::vad::{Detection, Detector};
use auricle_stage::atomic::{AtomicFile, write_error};
use auricle_stage::{Progress, signals, threads};
use auricle_trainer::device::{self, DeviceChoice};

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
    /// auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// CPU threads [default: the job's allowance]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
}

/// A recording that cannot be read is named, and fails the command once the others are done.
pub fn run(args: &DetectArgs) -> Result<()> {
    let device = device::choose(args.device, 0, 1)?.device;
    auricle_torch_ext::init(threads::count(args.threads));
    let detector = Detector::load(&args.model, device)?;
    let sample_rate = detector.sample_rate().with_context(|| format!("{} refuses audio", args.model.display()))?;
    let listing = auricle_lists::list_packed(&args.source, &Options::default())?;
    let (progress, mut written) = (Progress::new("recordings", listing.entries.len() as u64), 0);
    listing.rejected.iter().for_each(|reject| progress.say(&format!("warning: {}: {}", reject.place, reject.detail)));
    for entry in listing.entries.iter() {
        let path = args.out.join(safe_path(&entry.id)).with_added_extension("csv");
        match write_scores(&detector, sample_rate, &entry, &path) {
            Ok(()) => written += 1,
            Err(error) if error.is::<auricle_audio::Error>() => progress.say(&format!("warning: {error:#}")),
            Err(error) => return Err(error),
        }
        progress.advance(1);
    }
    drop(progress);
    let total = listing.entries.len() + listing.rejected.len();
    println!("{}: probabilities for {written} of {total} recordings", args.out.display());
    ensure!(written == total, "{} of the recordings in {} could not be read", total - written, args.source.display());
    Ok(())
}

fn write_scores(detector: &Detector, sample_rate: u32, entry: &Entry, path: &Path) -> Result<()> {
    let (mut audio, mut stream) = (entry.open(sample_rate, Channel::Average)?, detector.stream()?);
    let mut file = AtomicFile::create(path)?;
    writeln!(file, "{}", Detection::HEADER).map_err(|error| write_error(path, error))?;
    let mut write = |detections: Vec<Detection>| {
        detections.iter().try_for_each(|found| writeln!(file, "{found}")).map_err(|error| write_error(path, error))
    };
    while let Some(samples) = audio.next_block()? {
        signals::check()?;
        write(stream.push(samples)?)?;
    }
    write(stream.finish()?)?;
    audio.notes().iter().for_each(|note| eprintln!("warning: {}: {note}", entry.id));
    file.commit()
}
