//! The synthesiser's loss and validation.

use std::sync::Arc;

use anyhow::Result;
use auricle_corpus::Utterance;
use auricle_metrics::mel_cepstral_distortion;
use auricle_model::Description;
use auricle_nets::padded::Lengths;
use auricle_nets::ppg::{Synthesizer, ctc_loss};
use auricle_tensors::{Loss, Weights};
use auricle_trainer::{Batch, Clip, Family, Losses, OptimizerSpec, Validation};
use tch::{Kind, Reduction, Tensor};

use super::examples::{Preparer, Speech};
use super::settings::SynthesizerSettings;

/// Enough for a score and a clip while training.
const VALIDATION_ITERATIONS: usize = 16;

pub struct Synthesis<'a> {
    pub settings: &'a SynthesizerSettings,
    pub synthesizer: Synthesizer,
    pub weights: Weights,
    pub preparer: &'a Preparer,
    /// The recogniser's files, by their paths in the synthesiser's directory.
    pub recognizer_files: Vec<(String, Vec<u8>)>,
    pub valid: Vec<Arc<Utterance>>,
    pub piece_size: usize,
}

/// Each example's mean squared error over its valid frames.
fn error(estimate: &Tensor, target: &Tensor, lengths: &Lengths) -> Tensor {
    let by_frame = estimate.mse_loss(target, Reduction::None).mean_dim(-1, true, Kind::Float);
    lengths.mean(&by_frame).flatten(0, -1)
}

impl Synthesis<'_> {
    fn lengths(&self, batch: &Speech) -> Lengths {
        Lengths::new(&self.weights.backend().send(&batch.frames), batch.mel.size()[1])
    }

    /// The loss and then its terms, with one value for each example.
    fn terms(&self, batch: &Speech, lengths: &Lengths, dropout: f64) -> Vec<(&'static str, Tensor)> {
        let made = self.synthesizer.forward(&batch.heard, &batch.prosody, lengths, dropout);
        let (mel, linear) = (error(&made.mel, &batch.mel, lengths), error(&made.linear, &batch.linear, lengths));
        let mut terms = vec![("loss", &mel + &linear), ("mel", mel), ("linear", linear)];
        if self.settings.loop_weight > 0.0 {
            let backend = self.weights.backend();
            let recognizer = self.synthesizer.recognizer();
            let (logits, _) = recognizer.forward(&made.mel, lengths);
            let sums = ctc_loss(backend, &logits, &recognizer.steps(&batch.frames), &batch.labels, &batch.label_counts);
            let counts = backend.send(&batch.label_counts);
            // An utterance with no labels has no transcript, and says nothing about what should be heard.
            let ctc = sums * counts.gt(0) / counts.clamp_min(1);
            terms[0].1 = &terms[0].1 + &ctc * self.settings.loop_weight;
            terms.push(("loop", ctc));
        }
        terms
    }
}

impl Family for Synthesis<'_> {
    type Batch = Speech;

    fn weights(&self) -> &Weights {
        &self.weights
    }

    fn description(&self) -> Result<Description> {
        Description::new(Synthesizer::FAMILY, self.synthesizer.config())
    }

    fn files(&self) -> Result<Vec<(String, Vec<u8>)>> {
        Ok(self.recognizer_files.clone())
    }

    fn optimizers(&self) -> Vec<OptimizerSpec> {
        vec![OptimizerSpec { name: "synthesis", scope: Synthesizer::FAMILY, settings: self.settings.optimizer.clone() }]
    }

    fn losses(&self, _step: u64, batch: &Speech) -> Result<Losses> {
        let lengths = self.lengths(batch);
        let terms = self.terms(batch, &lengths, self.settings.dropout);
        let mut logged: Vec<_> =
            terms.iter().map(|(name, values)| (*name, Loss::weighted(values, &lengths.frames))).collect();
        Ok(Losses { objective: logged.remove(0), logged })
    }

    fn cpu_piece_size(&self) -> Option<usize> {
        Some(self.piece_size)
    }

    fn validate(&self, with_metric: bool) -> Result<Validation> {
        let all_frames: usize =
            self.valid.iter().map(|each| self.synthesizer.config().stft.frames(each.samples.len())).sum();
        let mut values: Vec<(&str, f64)> = Vec::new();
        for utterance in &self.valid {
            let batch = self.preparer.batch(&[self.preparer.example(utterance, 1.0)]).to_device(self.weights.device());
            let lengths = self.lengths(&batch);
            // The best that can be done without listening: the utterance's own mean spectrum in every frame.
            let constant = |side: &Tensor| error(&lengths.mean(side).expand_as(side), side, &lengths);
            let mut terms = self.terms(&batch, &lengths, 0.0);
            terms.push(("baseline_loss", constant(&batch.mel) + constant(&batch.linear)));
            let share = lengths.frames.double_value(&[0]) / all_frames as f64;
            values.resize(terms.len(), ("", 0.0));
            for (sum, (name, value)) in values.iter_mut().zip(terms) {
                *sum = (name, sum.1 + share * value.double_value(&[0]));
            }
        }
        let mut validation = Validation { loss: values.remove(0).1, values, ..Validation::default() };
        if !with_metric {
            return Ok(validation);
        }

        let (sample_rate, mut distortions) = (self.synthesizer.sample_rate(), Vec::new());
        for utterance in &self.valid {
            let converted = self.synthesizer.convert(&utterance.samples, VALIDATION_ITERATIONS)?;
            distortions.extend(mel_cepstral_distortion(&utterance.samples, &converted, sample_rate).ok());
            if validation.clips.is_empty() {
                let heard = [("original", utterance.samples.clone()), ("synthesised", converted)];
                validation.clips = heard.map(|(name, samples)| Clip { name: name.into(), samples, sample_rate }).into();
            }
        }
        if !distortions.is_empty() {
            let mean_db = distortions.iter().sum::<f64>() / distortions.len() as f64;
            validation.metric_cost = Some(mean_db);
            validation.values.push(("mcd_db", mean_db));
        }
        Ok(validation)
    }
}

#[cfg(test)]
mod tests;
