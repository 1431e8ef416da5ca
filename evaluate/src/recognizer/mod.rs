//! A pretrained speech recogniser that took no part in training, for word error rates.

mod wav2vec2;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use auricle_stage::fingerprint::{self, Fingerprint};
use auricle_tensors::tensor_file;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tch::Tensor;

use wav2vec2::{Config, Wav2Vec2};

/// The model that set-up fetches.
pub const DEFAULT_MODEL: &str = "facebook/wav2vec2-base-960h";
const WEIGHTS: &str = "model.safetensors";
const CONFIG: &str = "config.json";
const VOCABULARY: &str = "vocab.json";
const PREPROCESSING: &str = "preprocessor_config.json";
pub const FILES: [&str; 4] = [WEIGHTS, CONFIG, VOCABULARY, PREPROCESSING];

/// Attention's cost grows with the square of the length, so longer audio goes in pieces that see a little past their
/// own ends. In frames of 20 ms these are 40 s, which is longer than any LibriSpeech utterance, and 2 s.
const PIECE_FRAMES: usize = 2_000;
const CONTEXT_FRAMES: usize = 100;

#[derive(Clone, Deserialize)]
struct Preprocessing {
    sampling_rate: u32,
    do_normalize: bool,
}

/// A recogniser's folder. The weights are read at their first use, and then shared by all threads.
pub struct Folder {
    path: PathBuf,
    loaded: Mutex<Option<Recognizer>>,
}

impl Folder {
    /// The folder, or the first file that it lacks.
    pub fn find(path: &Path) -> Result<Self, &'static str> {
        match FILES.into_iter().find(|name| !path.join(name).is_file()) {
            Some(missing) => Err(missing),
            None => Ok(Self { path: path.to_owned(), loaded: Mutex::new(None) }),
        }
    }

    pub fn fingerprint(&self) -> Result<String> {
        let mut all = Fingerprint::default();
        for name in FILES {
            all.add(fingerprint::of_file(&self.path.join(name))?);
        }
        Ok(all.finish())
    }

    /// A recogniser for the calling thread.
    pub fn recognizer(&self) -> Result<Recognizer> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        match &*loaded {
            Some(recognizer) => Ok(recognizer.clone()),
            None => Ok(loaded.insert(Recognizer::load(&self.path)?).clone()),
        }
    }
}

#[derive(Clone)]
pub struct Recognizer {
    network: Wav2Vec2,
    config: Config,
    preprocessing: Preprocessing,
    tokens: HashMap<i64, String>,
}

impl Recognizer {
    fn load(dir: &Path) -> Result<Self> {
        let unusable = |name: &str| format!("cannot use {} for the recogniser", dir.join(name).display());
        let config: Config = read_json(&dir.join(CONFIG)).with_context(|| unusable(CONFIG))?;
        config.check().with_context(|| unusable(CONFIG))?;
        let preprocessing = read_json(&dir.join(PREPROCESSING)).with_context(|| unusable(PREPROCESSING))?;
        let vocabulary: HashMap<String, i64> =
            read_json(&dir.join(VOCABULARY)).with_context(|| unusable(VOCABULARY))?;
        let tensors = tensor_file::read(&dir.join(WEIGHTS), |_| true)?;
        let load_network = || -> Result<Wav2Vec2> {
            let network = Wav2Vec2::new(config.clone(), tensors)?;
            // A missing or misshapen tensor shows now, and is blamed on this file and not on some utterance.
            network.forward(&vec![0.0; 2 * config.frame_samples()]).map(|_| network)
        };
        let network = load_network().with_context(|| unusable(WEIGHTS))?;
        Ok(Self {
            network,
            config,
            preprocessing,
            tokens: vocabulary.into_iter().map(|(token, id)| (id, token)).collect(),
        })
    }

    /// The most likely token of each frame, collapsed as CTC prescribes. There is no language model.
    pub fn transcribe(&self, samples: &[f32], rate: u32) -> Result<String> {
        let samples = auricle_audio::resample(samples, rate, self.preprocessing.sampling_rate);
        let mut best = Vec::<i64>::try_from(self.logits(&samples, PIECE_FRAMES)?.argmax(1, false))?;
        best.dedup();
        let spoken = best.iter().filter(|&&id| id != self.config.pad_token_id).filter_map(|id| self.tokens.get(id));
        let text: String = spoken.filter(|token| !token.starts_with('<')).map(String::as_str).collect();
        Ok(text.split('|').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "))
    }

    fn logits(&self, samples: &[f32], piece_frames: usize) -> Result<Tensor> {
        let (hop, span) = (self.config.hop_samples(), self.config.frame_samples());
        let mut samples = if self.preprocessing.do_normalize { standardised(samples) } else { samples.to_vec() };
        samples.resize(samples.len().max(2 * span), 0.0);
        let frames = (samples.len() - span) / hop + 1;
        let pieces = (0..frames).step_by(piece_frames).map(|first| {
            let (seen_from, seen_to) = (first.saturating_sub(CONTEXT_FRAMES), first + piece_frames + CONTEXT_FRAMES);
            let logits = self.network.forward(&samples[seen_from * hop..samples.len().min(seen_to * hop + span)])?;
            Ok(logits.narrow(0, (first - seen_from) as i64, piece_frames.min(frames - first) as i64))
        });
        Ok(Tensor::cat(&pieces.collect::<Result<Vec<_>>>()?, 0))
    }
}

/// Rounds as `transformers` does in NumPy. The last bit of the input moves the pretrained model's logits by up to 0.003.
fn standardised(samples: &[f32]) -> Vec<f32> {
    let mean = |values: &[f32]| (f64::from(pairwise_sum(values)) / values.len() as f64) as f32;
    let centre = mean(samples);
    let squares: Vec<f32> = samples.iter().map(|sample| (sample - centre) * (sample - centre)).collect();
    let deviation = (mean(&squares) + 1e-7).sqrt();
    samples.iter().map(|sample| (sample - centre) / deviation).collect()
}

/// A sum in NumPy's order: by halves down to 128 values, and those in eight lanes.
fn pairwise_sum(values: &[f32]) -> f32 {
    if values.len() > 128 {
        let (first, second) = values.split_at(values.len() / 16 * 8);
        return pairwise_sum(first) + pairwise_sum(second);
    }
    let (rows, rest) = values.as_chunks::<8>();
    let lane = |at: usize| rows.iter().map(|row| row[at]).sum::<f32>();
    let four = |at: usize| (lane(at) + lane(at + 1)) + (lane(at + 2) + lane(at + 3));
    rest.iter().fold(four(0) + four(4), |sum, value| sum + value)
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    Ok(serde_json::from_str(&auricle_stage::text::read(path)?)?)
}

/// The words of a transcript as they are compared: in upper case, with no punctuation but apostrophes within words.
pub fn words(text: &str) -> Vec<String> {
    let text = text.to_uppercase().replace('’', "'");
    let words = text.split(|character: char| !character.is_alphanumeric() && character != '\'');
    words.map(|word| word.trim_matches('\'')).filter(|word| !word.is_empty()).map(String::from).collect()
}

#[cfg(test)]
mod tests;
