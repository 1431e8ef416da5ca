//! `train-ppg recognizer`: CTC training.

pub mod augment;
mod examples;
pub mod settings;
pub mod transcripts;
mod validation;

use anyhow::{Result, ensure};
use auricle_corpus::Part;
use auricle_model::Description;
use auricle_nets::padded::Lengths;
use auricle_nets::ppg::{LEXICON_FILE, Recognizer, ctc_loss};
use auricle_phones::Speller;
use auricle_stage::{fingerprint, note};
use auricle_tensors::{Loss, Weights};
use auricle_trainer::{Family, Inputs, Losses, OptimizerSpec, Session, TrainArgs, Validation};
use tch::Kind;

use self::examples::{Speech, Utterances};
use self::settings::RecognizerSettings;
use self::transcripts::Transcripts;
use self::validation::ValidationSet;
use crate::frames;

pub fn train(args: &TrainArgs) -> Result<()> {
    auricle_trainer::train(args, &RecognizerSettings::default(), run)
}

fn run(session: &Session, settings: RecognizerSettings) -> Result<()> {
    let dataset = session.dataset()?;
    let (table, dir) = (dataset.table(Part::Train), dataset.dir().display());
    let (speller, texts) = side_by_side(|| settings.text.speller(), || transcripts::texts(table));
    let (speller, texts) = (speller?, texts?);
    ensure!(texts.iter().any(Option::is_some), "{dir} has no transcripts to train on. Run featurize with --text.");
    let config = settings.describe(dataset.sample_rate(), transcripts::alphabet(&speller, &texts));
    let mut weights = Weights::trainable(session.backend(&settings.train), settings.train.seed);
    let (found, (recognizer, lexicon)) = side_by_side(
        || Transcripts::new(table, &texts, &speller, settings.text.unknown_words, &config),
        || {
            let lexicon = if let Speller::Phones(lexicon) = &speller { Some(lexicon.to_text()) } else { None };
            (Recognizer::new(config.clone(), &mut weights), lexicon)
        },
    );
    drop(texts);
    note!("{}\ntraining on {found}", found.coverage);
    ensure!(
        !found.rows.is_empty(),
        "{dir} has no utterance left to train on. For another language, pass --set text.lexicon=FILE or \
         --set text.units=characters; for fast speech, lower front.stride."
    );

    let valid = ValidationSet::read(&dataset, &speller, &config, settings.valid_utterances, &found.rows)?;
    let piece_size = frames::piece_size(table, found.rows.iter().map(|each| each.row), &config.features.mel);
    let utterances = Utterances::new(table, found.rows, &config, &settings);
    drop(speller);
    let mut inputs = Inputs::of(&dataset);
    if let Some(lexicon) = &lexicon {
        inputs.add("lexicon", fingerprint::of_bytes(lexicon.as_bytes()));
    }
    let family = Ctc { settings: &settings, recognizer, weights, lexicon, valid, piece_size };
    session.train(&settings, &inputs, &family, &utterances)
}

/// Runs `other` on a thread of its own, to shorten the launch. `own` stays on this one, which libtorch is set up for.
fn side_by_side<A: Send, B>(other: impl FnOnce() -> A + Send, own: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let (other, own) = (scope.spawn(other), own());
        (other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), own)
    })
}

struct Ctc<'a> {
    settings: &'a RecognizerSettings,
    recognizer: Recognizer,
    weights: Weights,
    lexicon: Option<String>,
    valid: ValidationSet,
    piece_size: usize,
}

impl Family for Ctc<'_> {
    type Batch = Speech;

    fn weights(&self) -> &Weights {
        &self.weights
    }

    fn description(&self) -> Result<Description> {
        Description::new(Recognizer::FAMILY, self.recognizer.config())
    }

    fn files(&self) -> Result<Vec<(String, Vec<u8>)>> {
        Ok(self.lexicon.iter().map(|text| (LEXICON_FILE.into(), text.clone().into_bytes())).collect())
    }

    fn optimizers(&self) -> Vec<OptimizerSpec> {
        vec![OptimizerSpec { name: "ctc", scope: Recognizer::FAMILY, settings: self.settings.optimizer.clone() }]
    }

    fn losses(&self, _step: u64, batch: &Speech) -> Result<Losses> {
        let Speech { features, label_counts: counts, .. } = batch;
        let backend = self.weights.backend();
        let lengths = Lengths::new(&backend.send(&batch.frames), features.size()[1]);
        let masked = self.recognizer.normalise(features, &lengths) * &*batch.kept_bands * &*batch.kept_frames;
        let (logits, _) = self.recognizer.classify(&masked, &lengths, self.settings.dropout);
        let steps = self.recognizer.steps(&batch.frames);
        let sum = ctc_loss(backend, &logits, &steps, &batch.labels, counts).sum(Kind::Float);
        let config = self.recognizer.config();
        let durations = lengths.frames.to_kind(Kind::Float) * (config.frame_s() / f64::from(config.stride));
        let logged = vec![("example_s", Loss::uniform(&durations))];
        Ok(Losses { objective: ("loss", Loss { sum, count: backend.send(counts).sum(Kind::Float) }), logged })
    }

    fn cpu_piece_size(&self) -> Option<usize> {
        Some(self.piece_size)
    }

    fn validate(&self, with_metric: bool) -> Result<Validation> {
        self.valid.score(&self.recognizer, with_metric)
    }
}
