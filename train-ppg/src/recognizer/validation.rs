//! Validation: the CTC loss, and the error rate of greedy decoding beside that of a guess that doesn't listen.

use anyhow::{Result, bail};
use auricle_corpus::{Dataset, Part};
use auricle_metrics::{Edits, edit_distance};
use auricle_nets::ppg::{Recognizer, RecognizerConfig, ctc_loss, ctc_targets};
use auricle_phones::{Speller, Token, Units, UnknownWords};
use auricle_stage::note;
use auricle_trainer::{Validation, spread};

use super::transcripts::{self, Transcribed, Transcripts};
use crate::frames::MelReader;

pub struct ValidationSet {
    /// Features and tokens.
    utterances: Vec<(Vec<f32>, Vec<Token>)>,
    baseline_rate: f64,
}

fn labels(tokens: &[Token]) -> Vec<usize> {
    tokens.iter().filter_map(|token| token.label()).collect()
}

impl ValidationSet {
    /// At most `count` utterances with no unknown word: the validation split's, or else those kept aside.
    pub fn read(
        dataset: &Dataset,
        speller: &Speller,
        config: &RecognizerConfig,
        count: usize,
        training: &[Transcribed],
    ) -> Result<Self> {
        for part in [Part::Valid, Part::Aside] {
            let table = dataset.table(part);
            let rows = Transcripts::new(table, &transcripts::texts(table)?, speller, UnknownWords::Skip, config).rows;
            if rows.is_empty() {
                continue;
            }
            let (count, reader) = (count.min(rows.len()), MelReader::new(config.features));
            let whose =
                if part == Part::Aside { "that the training speakers kept aside" } else { "of the validation split" };
            note!("validating on {count} utterances {whose}");
            let utterances = spread(&rows, count).map(|each| Ok((reader.read(table, each.row)?, each.tokens.clone())));
            let utterances = utterances.collect::<Result<Vec<_>>>()?;
            let baseline_rate = baseline_rate(training, &utterances, config.alphabet.classes());
            return Ok(Self { utterances, baseline_rate });
        }
        bail!(
            "{} has no held-out utterance whose words are all known, so there is nothing to validate on. \
             Run featurize on more transcribed speech, and without --split.",
            dataset.dir().display()
        )
    }

    pub fn score(&self, recognizer: &Recognizer, with_metric: bool) -> Result<Validation> {
        let (mut sum, mut count, mut edits) = (0.0, 0, Vec::new());
        for (features, tokens) in &self.utterances {
            let (features, lengths) = recognizer.single(features);
            let (logits, lengths) = recognizer.forward(&features, &lengths);
            let (targets, counts) = ctc_targets(&[tokens], recognizer.alphabet().classes());
            sum +=
                ctc_loss(recognizer.backend(), &logits, &lengths.frames, &targets.to_device(logits.device()), &counts)
                    .double_value(&[0]);
            count += tokens.len();
            if with_metric {
                edits.push(edit_distance(&labels(tokens), &recognizer.to_emissions(&logits.get(0))?.greedy()));
            }
        }
        let metric_cost = edits.into_iter().sum::<Edits>().rate();
        let names =
            if recognizer.config().units == Units::Phones { ["per", "baseline_per"] } else { ["cer", "baseline_cer"] };
        let values = metric_cost.into_iter().flat_map(|rate| names.into_iter().zip([rate, self.baseline_rate]));
        Ok(Validation { loss: sum / count as f64, metric_cost, values: values.collect(), clips: Vec::new() })
    }
}

/// The error rate of the commonest training label, said as many times as the utterance has labels.
fn baseline_rate(training: &[Transcribed], utterances: &[(Vec<f32>, Vec<Token>)], classes: usize) -> f64 {
    let mut counts = vec![0usize; classes];
    training.iter().flat_map(|each| labels(&each.tokens)).for_each(|label| counts[label] += 1);
    let commonest = (0..classes).max_by_key(|&label| counts[label]);
    let all: Vec<_> = utterances.iter().flat_map(|(_, tokens)| labels(tokens)).collect();
    all.iter().filter(|&&label| Some(label) != commonest).count() as f64 / all.len().max(1) as f64
}
