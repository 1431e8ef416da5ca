//! `train-mimic map`: cleaned features of any audio or features, as Kaldi's ark and scp.

mod stream;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use auricle_audio::Channel;
use auricle_kaldi::{FEATURES_FILE, Matrix, Table, Writer, names_features};
use auricle_lists::Entry;
use auricle_nets::mimic::Actor;
use auricle_signal::mel::MelConfig;
use auricle_stage::{signals, usage};
use auricle_trainer::apply::{Recordings, Tally};
use auricle_trainer::device::DeviceArgs;

use self::stream::{Framer, Mapper};
use crate::labels::key;
use crate::source::takes_no_audio;

#[derive(clap::Args)]
pub struct Args {
    /// Noisy features (a Kaldi data directory, an ark or an scp file), or audio (a file, a folder or a list)
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The folder for feats.ark and feats.scp; or NAME.ark, with NAME.scp beside it
    #[arg(value_name = "OUT")]
    out: PathBuf,
    /// The trained actor's directory
    #[arg(long, value_name = "DIR")]
    model: PathBuf,
    /// Write the features as they are, uncleaned: those that a recogniser for this actor is trained on
    #[arg(long)]
    bypass: bool,
    /// Run the commands that a list of audio gives in place of files
    #[arg(long)]
    allow_commands: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

/// Takes an utterance's noisy frames, a block at a time.
type Sink<'a> = &'a mut dyn FnMut(&[f32]) -> Result<()>;

/// The archive, as it grows.
struct Output<'a> {
    actor: Option<&'a Actor>,
    writer: Writer,
    tally: Tally<'a>,
}

pub fn run(args: &Args) -> Result<()> {
    let device = args.device.start()?;
    let (actor, input) = (Actor::load(&args.model, device)?, &args.input);
    let features = actor.config().features;
    let names_file = args.out.extension().is_some_and(|extension| extension == "ark" || extension == "scp");
    let script = if names_file { args.out.with_extension("scp") } else { args.out.join(FEATURES_FILE) };
    let archive = script.with_extension("ark");
    let start = |tally| {
        let writer = Writer::create(&archive, features.width)?;
        anyhow::Ok(Output { actor: (!args.bypass).then_some(&actor), writer, tally })
    };
    let overwrites = || usage(format!("{} would overwrite the input; give another OUT", args.out.display()));
    if is_same(input, &script) || is_same(&input.join(FEATURES_FILE), &script) {
        return Err(overwrites());
    }

    // A data directory may have both. Its features are Kaldi's own, which an actor trained on audio cannot read.
    let Output { writer, tally, .. } = if names_features(input) && (features.foreign || !input.join("wav.scp").exists())
    {
        let table = Table::<Matrix>::open(std::slice::from_ref(input), |_| {})?;
        if table.reads(&archive) {
            return Err(overwrites());
        }
        let mut output = start(Tally::new("map", input, table.entries().len()))?;
        for entry in table.entries() {
            output.add(&entry.key, |sink| {
                let (width, wanted) = (entry.width, features.width);
                ensure!(
                    entry.frames == 0 || width == wanted,
                    "it has {width} values a frame, and the actor reads {wanted}"
                );
                sink(&table.read(entry)?.values).map(|()| Vec::new())
            })?;
        }
        output
    } else {
        let mel = features.mel.with_context(|| takes_no_audio(&args.model))?;
        let recordings = Recordings::list(input, args.allow_commands)?;
        let mut output = start(recordings.tally("map"))?;
        recordings
            .listing
            .entries
            .iter()
            .try_for_each(|entry| output.add(&entry.id, |sink| hear(&entry, mel, sink)))?;
        output
    };

    if tally.any_succeeded() {
        writer.commit(&script)?;
    }
    tally.finish(&script)
}

fn is_same(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

/// Gives `sink` a recording's features, and returns what is odd about the file.
fn hear(entry: &Entry, mel: MelConfig, sink: Sink) -> Result<Vec<String>> {
    let (mut reader, mut framer) = (entry.open(mel.sample_rate, Channel::default())?, Framer::new(mel));
    while let Some(block) = reader.next_block()? {
        sink(&framer.push(block))?;
    }
    sink(&framer.finish())?;
    Ok(reader.notes().iter().map(ToString::to_string).collect())
}

impl Output<'_> {
    /// Cleans and writes what `read` gives its sink. One bad utterance doesn't stop the others; a failed write does.
    fn add(&mut self, id: &str, read: impl FnOnce(Sink) -> Result<Vec<String>>) -> Result<()> {
        let (key, mut mapper, mut values, mut written) = (key(id), self.actor.map(Mapper::new), 0, Ok(()));
        let mut write = |frames: &[f32]| {
            ensure!(frames.iter().all(|value| value.is_finite()), "its features are not finite");
            values += frames.len();
            if written.is_ok() {
                written = self.writer.push(frames);
            }
            Ok(signals::check()?)
        };
        let notes = read(&mut |noisy| match &mut mapper {
            Some(mapper) => write(&mapper.push(noisy)?),
            None => write(noisy),
        });
        let notes = notes.and_then(|notes| {
            mapper.map_or(Ok(()), |mapper| write(&mapper.finish()?))?;
            Ok(notes)
        });
        written?;
        let outcome = notes.and_then(|notes| {
            ensure!(values > 0, "it is shorter than a frame");
            ensure!(!self.writer.has(&key), "another utterance has the key {key}");
            Ok(notes)
        });
        if self.tally.record(id, outcome)? { self.writer.finish(&key) } else { self.writer.discard() }
    }
}
