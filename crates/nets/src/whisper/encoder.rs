//! The first blocks of the encoder of any Whisper model.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use auricle_model::WEIGHTS_FILE;
use auricle_signal::mel::MelConfig;
use auricle_signal::packer::WHISPER_FRAMES;
use auricle_stage::text;
use auricle_tensors::{Backend, Init, Shared, Weights};
use serde::Deserialize;
use tch::Tensor;

use super::block::Block;
use super::front::Stem;
use crate::padded;

const CONFIG_FILE: &str = "config.json";

/// What is needed of `config.json`.
#[derive(Deserialize)]
struct Config {
    num_mel_bins: u16,
    d_model: u16,
    encoder_layers: u16,
    encoder_attention_heads: u16,
    encoder_ffn_dim: u16,
}

/// The network.
pub struct WhisperEncoder {
    mel: MelConfig,
    stem: Stem,
    /// `[steps, width]`.
    positions: Shared,
    blocks: Vec<Block>,
}

impl WhisperEncoder {
    /// The frames of features in one of its steps.
    pub const STRIDE: i64 = 2;

    /// Whether `dir` is a folder as `transformers` saves one, and so no model of Auricle's.
    pub fn lies_in(dir: &Path) -> bool {
        dir.join(CONFIG_FILE).exists()
    }

    /// Loads the first `blocks` of the model in `dir`. Its other tensors are not read.
    pub fn load(dir: &Path, blocks: usize, backend: impl Into<Backend>) -> Result<(Self, Weights)> {
        let path = dir.join(CONFIG_FILE);
        let no_whisper = || format!("{} does not describe a Whisper model", path.display());
        let config: Config = serde_json::from_str(&text::read(&path)?).with_context(no_whisper)?;
        let Config { d_model: width, encoder_attention_heads: heads, encoder_layers: all, .. } = config;
        let is_plausible = (1..=4096).contains(&width) && width.is_multiple_of(heads);
        ensure!(is_plausible && (1..=512).contains(&config.num_mel_bins), no_whisper());
        ensure!(blocks <= all.into(), "whisper_blocks is {blocks}, but the encoder in {} has {all}", dir.display());
        let file = dir.join(WEIGHTS_FILE);
        ensure!(file.exists(), "{} is missing. Download it, or save the model there in one file.", file.display());
        Weights::frozen(&file, backend, |weights| Self::new(&config, blocks, weights))
    }

    fn new(config: &Config, blocks: usize, weights: &mut Weights) -> Self {
        let [width, heads, feed_width] =
            [config.d_model, config.encoder_attention_heads, config.encoder_ffn_dim].map(i64::from);
        let stem = Stem::new(weights, config.num_mel_bins.into(), width);
        let mut scope = weights.scope("model.encoder");
        let shape = [WHISPER_FRAMES as i64 / Self::STRIDE, width];
        Self {
            mel: MelConfig::whisper(config.num_mel_bins.into()),
            stem,
            positions: scope.scope("embed_positions").parameter("weight", &shape, Init::Constant(0.0)),
            blocks: (0..blocks)
                .map(|index| Block::new(scope.scope(format!("layers.{index}")), width, heads, feed_width))
                .collect(),
        }
    }

    /// Its front end.
    pub fn mel(&self) -> MelConfig {
        self.mel
    }

    /// What leaves each block, `[batch, steps, width]`, for normalised `[batch, frames, bands]` features of which
    /// `frames` are real. Nothing pads them to 30 s, so a short example costs only its length. Past 30 s, the
    /// positions start again.
    pub fn forward(&self, features: &Tensor, frames: &Tensor) -> Vec<Tensor> {
        let (x, steps) = self.stem.forward(features.transpose(1, 2), frames.clamp_min(1));
        let width = x.size()[2];
        let heard = padded::mask(&steps, width).gt(0).view([-1, 1, 1, width]);
        let places = Tensor::arange(width, (tch::Kind::Int64, x.device())).remainder(self.positions.size()[0]);
        let mut outputs = vec![(x.transpose(1, 2) + self.positions.index_select(0, &places)).contiguous()];
        for (index, block) in self.blocks.iter().enumerate() {
            outputs.push(block.forward(&outputs[index], &heard));
        }
        outputs.split_off(1)
    }
}
