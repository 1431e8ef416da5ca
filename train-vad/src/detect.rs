//! `train-vad detect`: a trained detector's probabilities for any audio.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use auricle_nets::vad::{Detection, Detector};
use auricle_runner::{Output, Recording, Recordings, Run, RunArgs, Warnings, warnings};
use auricle_stage::signals;
use auricle_trainer::device::DeviceArgs;

#[derive(clap::Args)]
#[command(mut_arg("out", |out| out.help("The folder for <id>.csv, with the columns time_s and speech_prob")))]
pub struct DetectArgs {
    #[command(flatten)]
    run: RunArgs,
    /// The directory that train-vad wrote
    #[arg(long, value_name = "DIR")]
    model: PathBuf,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: &DetectArgs) -> Result<()> {
    let device = args.device.start()?;
    let detector = Detector::load(&args.model, device)?;
    let rate_hz = detector.sample_rate().with_context(|| format!("{} refuses audio", args.model.display()))?;
    let mut run = Run::new("train-vad detect", &args.run, &())?;
    run.depends_on_model(&args.model)?;
    run.set_threads(args.device.workers(device), auricle_tensors::init);
    run.each(
        Recordings::list(&args.run)?,
        |recording| vec![recording.result_name("csv")],
        |recording, paths| write_scores(&detector, rate_hz, recording, &paths[0]),
    )
}

fn write_scores(detector: &Detector, rate_hz: u32, recording: &Recording, path: &Path) -> Result<Warnings> {
    let lines = |detections: Vec<Detection>| detections.iter().map(|found| format!("{found}\n")).collect::<String>();
    let mut audio = recording.mono(rate_hz)?;
    let mut stream = detector.stream()?;
    let mut file = Output::create(path)?;
    file.write(format!("{}\n", Detection::HEADER))?;
    while let Some(samples) = audio.next_block()? {
        signals::check()?;
        file.write(lines(stream.push(samples)?))?;
    }
    file.write(lines(stream.finish()?))?;
    file.finish()?;
    Ok(warnings(audio.notes()))
}
