//! `train-ppg synthesizer`: learns one voice from a frozen recogniser's posteriorgrams.

mod examples;
mod family;
mod settings;
mod speaker;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use auricle_corpus::Part;
use auricle_model::{DESCRIPTION_FILE, WEIGHTS_FILE};
use auricle_nets::ppg::{Prosody, RECOGNIZER_DIR, Recognizer, Synthesizer};
use auricle_phones::Speller;
use auricle_stage::fingerprint::Fingerprint;
use auricle_stage::{note, signals, usage};
use auricle_tensors::Weights;
use auricle_trainer::{Inputs, Session, TrainArgs, spread};

use self::examples::{Preparer, Utterances};
use self::family::Synthesis;
use self::settings::SynthesizerSettings;
use self::speaker::TargetSpeaker;
use crate::frames;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    train: TrainArgs,
    /// The directory of a trained recogniser, which stays as it is
    #[arg(long, value_name = "DIR", required_unless_present_any = ["check_device", "keys"])]
    recognizer: Option<PathBuf>,
    /// Whose voice to learn [default: the transcribed speaker with the most speech]
    #[arg(long, value_name = "NAME")]
    speaker: Option<String>,
}

pub fn train(args: &Args) -> Result<()> {
    auricle_trainer::train(&args.train, &SynthesizerSettings::default(), |session, settings| {
        run(args, session, settings)
    })
}

fn run(args: &Args, session: &Session, mut settings: SynthesizerSettings) -> Result<()> {
    let dir = args.recognizer.as_ref().ok_or_else(|| usage("give --recognizer"))?;
    let out = args.train.out.as_ref().and_then(|out| out.canonicalize().ok());
    if out.is_some() && out == dir.canonicalize().ok() {
        return Err(usage("--out is the recogniser's directory; give the synthesiser one of its own"));
    }
    let dataset = session.dataset()?;
    let recognizer = Recognizer::load(dir, session.backend(&settings.train))?;
    let (table, features) = (dataset.table(Part::Train), recognizer.config().features);
    let (rate, theirs) = (dataset.sample_rate(), recognizer.sample_rate());
    ensure!(
        rate == theirs,
        "{} is at {rate} Hz, and the recogniser in {} at {theirs} Hz. Run featurize with sample_rate = {theirs}.",
        dataset.dir().display(),
        dir.display()
    );
    let (speller, recognizer_files) = (recognizer.speller(dir)?, copies(dir)?);
    let fingerprint = fingerprint(&recognizer_files, &speller);

    let target = TargetSpeaker::choose(&dataset, args.speaker.as_deref().or(settings.speaker.as_deref()))?;
    settings.speaker = Some(target.name.clone());
    let pitch_hz =
        settings.input.prosody.then(|| target.median_pitch_hz(table, &Prosody::new(features))).transpose()?;
    let mut weights = Weights::trainable(session.backend(&settings.train), settings.train.seed);
    let config = settings.describe(&target.name, pitch_hz, &features.mel);
    let synthesizer = Synthesizer::new(config, recognizer, &mut weights);
    let preparer = Preparer::new(&synthesizer, speller);
    let valid = spread(&target.valid.1, settings.valid_utterances).map(|&row| dataset.table(target.valid.0).read(row));
    let valid = valid.collect::<Result<Vec<_>>>()?;

    let (mut transcribed, utterances) = (0, target.train.len());
    for &row in &target.train {
        signals::check()?;
        transcribed += usize::from(!preparer.tokens(&*table.read(row)?).is_empty());
    }
    note!(
        "learning the voice of {} from {utterances} utterances ({:.1} minutes); {transcribed} have a transcript for \
         the loop loss\nvalidating on {} more of the speaker's utterances",
        target.name,
        target.minutes,
        valid.len()
    );
    if transcribed == 0 {
        settings.loop_weight = 0.0;
    }

    let mut inputs = Inputs::of(&dataset);
    inputs.add_model("recognizer", fingerprint, dir);
    let piece_size = frames::piece_size(table, target.train.iter().copied(), &features.mel);
    let family = Synthesis {
        settings: &settings,
        synthesizer,
        weights,
        preparer: &preparer,
        recognizer_files,
        valid,
        piece_size,
    };
    session.train(&settings, &inputs, &family, &Utterances::new(table, &target.train, &preparer, &settings))
}

/// What the synthesiser's directory keeps of the recogniser in `dir`.
fn copies(dir: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    let copy = |name| {
        let path = dir.join(name);
        let bytes = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok((format!("{RECOGNIZER_DIR}/{name}"), bytes))
    };
    [DESCRIPTION_FILE, WEIGHTS_FILE].into_iter().map(copy).collect()
}

fn fingerprint(files: &[(String, Vec<u8>)], speller: &Speller) -> String {
    let mut all = Fingerprint::default();
    for (_, bytes) in files {
        all.add(bytes);
    }
    if let Speller::Phones(lexicon) = speller {
        all.add(lexicon.to_text());
    }
    all.finish()
}
