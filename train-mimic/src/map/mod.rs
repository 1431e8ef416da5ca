//! `train-mimic map`: cleaned features of any audio or features, as Kaldi's ark and scp, or as NumPy's arrays for Whisper.

mod stream;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use auricle_kaldi::{Entry, FEATURES_FILE, Matrix, Table, Writer, names_features};
use auricle_nets::mimic::Actor;
use auricle_runner::{Array, Joined, Output, Recording, Recordings, Run, RunArgs, Utterance, Warnings, warnings};
use auricle_signal::framer::Framer;
use auricle_signal::mel::MelConfig;
use auricle_signal::packer::Packer;
use auricle_stage::{atomic, signals, usage};
use auricle_trainer::device::DeviceArgs;

use self::stream::Mapper;
use crate::source::takes_no_audio;

#[derive(clap::Args)]
#[command(
    mut_arg("source", |source| source.help("Noisy features (a Kaldi data directory, an ark or an scp file), or audio (a file, a folder or a list)")),
    mut_arg("out", |out| out.help("The folder for feats.ark and feats.scp; or NAME.ark, with NAME.scp beside it. An actor for Whisper writes an .npy file for each recording"))
)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// The trained actor's directory
    #[arg(long, value_name = "DIR")]
    model: PathBuf,
    /// Write the features as they are, uncleaned: those that a recogniser for this actor is trained on
    #[arg(long)]
    bypass: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let RunArgs { source, out, .. } = &args.run;
    let device = args.device.start()?;
    let actor = Actor::load(&args.model, device)?;
    let features = actor.config().features;
    let actor = (!args.bypass).then_some(&actor);
    let mut run = Run::new("train-mimic map", &args.run, &args.bypass)?;
    run.depends_on_model(&args.model)?;
    run.set_threads(args.device.workers(device), auricle_tensors::init);

    if let Some(mel) = features.mel.filter(|_| features.are_whispers()) {
        return run.arrays(Recordings::list(&args.run)?, |recording, path| {
            let packer = Packer::new(mel);
            let array = Array::create(path, packer.item_shape())?;
            map_audio(recording, mel, Part::new(actor, Sink::Windows(packer, array)))
        });
    }

    let names_file = out.extension().is_some_and(|extension| extension == "ark" || extension == "scp");
    let script = if names_file { out.with_extension("scp") } else { out.join(FEATURES_FILE) };
    let archive = script.with_extension("ark");
    let names = [file_name(&archive)?, file_name(&script)?];
    let joined = if names_file { Joined::Named(&names) } else { Joined::InFolder(&names) };

    // A data directory may have both. Its features are Kaldi's own, which an actor trained on audio cannot read.
    if names_features(source) && (features.foreign || !source.join("wav.scp").exists()) {
        let table = Table::<Matrix>::open(std::slice::from_ref(source), |_| {})?;
        table.files().for_each(|file| run.reads(file));
        return run.together(
            &table.entries().iter().map(Stored).collect::<Vec<_>>(),
            joined,
            |Stored(entry), part| map_features(&table, entry, features.width, Part::create(actor, part)?),
            |parts, paths| join(parts, |Stored(entry)| &entry.key, features.width, &archive, paths),
        );
    }
    let mel = features.mel.with_context(|| takes_no_audio(&args.model))?;
    run.recordings_together(
        &Recordings::list(&args.run)?,
        joined,
        |recording, part| map_audio(recording, mel, Part::create(actor, part)?),
        |parts, paths| join(parts, |recording| &recording.key, features.width, &archive, paths),
    )
}

fn file_name(path: &Path) -> Result<&str> {
    let name = path.file_name().and_then(|name| name.to_str());
    name.ok_or_else(|| usage(format!("an scp file cannot name {}; choose another OUT", path.display())))
}

/// An utterance in a table of features.
struct Stored<'a>(&'a Entry);

impl Utterance for Stored<'_> {
    fn id(&self) -> &str {
        &self.0.key
    }

    fn content(&self) -> Option<String> {
        Some(self.0.fingerprint())
    }
}

fn map_features(table: &Table<Matrix>, entry: &Entry, wanted: usize, mut part: Part) -> Result<Warnings> {
    let width = entry.width;
    ensure!(entry.frames == 0 || width == wanted, "it has {width} values a frame, and the actor reads {wanted}");
    part.push(&table.read(entry)?.values)?;
    part.finish().map(|()| Warnings::new())
}

fn map_audio(recording: &Recording, mel: MelConfig, mut part: Part) -> Result<Warnings> {
    let mut reader = recording.mono(mel.sample_rate)?;
    let mut framer = Framer::new(mel);
    while let Some(block) = reader.next_block()? {
        part.push(&framer.push(block))?;
    }
    part.push(&framer.finish())?;
    part.finish().map(|()| warnings(reader.notes()))
}

/// One utterance's cleaned frames.
struct Part<'a> {
    mapper: Option<Mapper<'a>>,
    sink: Sink,
    is_empty: bool,
}

enum Sink {
    /// Little-endian floats, which `join` puts into the archive.
    Rows(Output),
    Windows(Packer, Array),
}

impl<'a> Part<'a> {
    fn create(actor: Option<&'a Actor>, path: &Path) -> Result<Self> {
        Ok(Self::new(actor, Sink::Rows(Output::create(path)?)))
    }

    fn new(actor: Option<&'a Actor>, sink: Sink) -> Self {
        Self { mapper: actor.map(Mapper::new), sink, is_empty: true }
    }

    fn push(&mut self, noisy: &[f32]) -> Result<()> {
        let cleaned = self.mapper.as_mut().map(|mapper| mapper.push(noisy)).transpose()?;
        self.write(cleaned.as_deref().unwrap_or(noisy))
    }

    fn finish(mut self) -> Result<()> {
        if let Some(mapper) = self.mapper.take() {
            self.write(&mapper.finish()?)?;
        }
        ensure!(!self.is_empty, "it is shorter than a frame");
        match self.sink {
            Sink::Rows(output) => output.finish(),
            Sink::Windows(packer, mut array) => {
                let mut last = Vec::new();
                packer.finish(&mut last);
                array.write(&last).and_then(|()| array.finish())
            }
        }
    }

    fn write(&mut self, frames: &[f32]) -> Result<()> {
        signals::check()?;
        ensure!(frames.iter().all(|value| value.is_finite()), "its features are not finite");
        self.is_empty &= frames.is_empty();
        match &mut self.sink {
            Sink::Rows(output) => output.write_floats(frames),
            Sink::Windows(packer, array) => {
                let mut windows = Vec::new();
                packer.push(frames, &mut windows);
                array.write(&windows)
            }
        }
    }
}

/// Writes the archive and the scp file to `paths`. The archive will end up at `place`.
fn join<U>(parts: &[(&U, PathBuf)], key: fn(&U) -> &str, width: usize, place: &Path, paths: &[PathBuf]) -> Result<()> {
    let mut writer = Writer::create(&paths[0], width)?;
    for (utterance, part) in parts {
        signals::check()?;
        let rows = File::open(part).with_context(|| format!("cannot read {}", part.display()))?;
        writer.append(key(utterance), &rows, rows.metadata()?.len())?;
    }
    atomic::write(&paths[1], writer.finish(place)?)
}
