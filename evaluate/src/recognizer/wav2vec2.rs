//! wav2vec 2.0 with a CTC head (Baevski et al., 2020), for inference, from the files that `transformers` saves.
//!
//! This is the base layout: group norm after the first convolution, and layer norm after each residual sum.

use anyhow::{Context, Result, ensure};
use auricle_tensors::tensor_file::Tensors;
use serde::Deserialize;
use tch::Tensor;

const POSITIONS: &str = "encoder.pos_conv_embed.conv";

/// The part of `config.json` that shapes the network.
#[derive(Clone, Deserialize)]
pub struct Config {
    model_type: String,
    feat_extract_norm: String,
    feat_extract_activation: String,
    hidden_act: String,
    do_stable_layer_norm: bool,
    #[serde(default)]
    add_adapter: bool,
    conv_kernel: Vec<usize>,
    conv_stride: Vec<usize>,
    num_conv_pos_embedding_groups: i64,
    num_hidden_layers: usize,
    num_attention_heads: i64,
    layer_norm_eps: f64,
    /// CTC's blank.
    pub pad_token_id: i64,
}

impl Config {
    /// Refuses the layouts that would load and then compute something else.
    pub fn check(&self) -> Result<()> {
        let base = self.feat_extract_norm == "group" && !self.do_stable_layer_norm && !self.add_adapter;
        let gelu = self.hidden_act == "gelu" && self.feat_extract_activation == "gelu";
        let convolutions = self.conv_kernel.len() == self.conv_stride.len()
            && self.conv_kernel.iter().chain(&self.conv_stride).all(|size| (1..=64).contains(size));
        ensure!(
            self.model_type == "wav2vec2" && base && gelu && convolutions,
            "it is not a wav2vec2 model of the base layout (group norm, GELU, no stable layer norm, no adapter)"
        );
        Ok(())
    }

    /// The distance between output frames.
    pub fn hop_samples(&self) -> usize {
        self.conv_stride.iter().product()
    }

    /// How much audio one output frame sees before attention.
    pub fn frame_samples(&self) -> usize {
        self.conv_kernel
            .iter()
            .zip(&self.conv_stride)
            .rev()
            .fold(1, |span, (kernel, stride)| (span - 1) * stride + kernel)
    }
}

pub struct Wav2Vec2 {
    config: Config,
    /// By their names in the file, less the leading `wav2vec2.`.
    weights: Tensors,
}

/// A clone shares the weights' memory, and may go to another thread.
impl Clone for Wav2Vec2 {
    fn clone(&self) -> Self {
        let weights = self.weights.iter().map(|(name, tensor)| (name.clone(), tensor.shallow_clone())).collect();
        Self { config: self.config.clone(), weights }
    }
}

impl Wav2Vec2 {
    /// Takes the tensors of `model.safetensors`.
    pub fn new(config: Config, tensors: Tensors) -> Result<Self> {
        let weights = tensors.into_iter().map(|(name, tensor)| {
            // PyTorch has renamed the two factors of a weight-normalised layer.
            let name = name.replace("parametrizations.weight.original0", "weight_g");
            let name = name.replace("parametrizations.weight.original1", "weight_v");
            (name.trim_start_matches("wav2vec2.").to_owned(), tensor)
        });
        let mut network = Self { config, weights: weights.collect() };
        let (gain, direction) = (network.get(POSITIONS, "weight_g")?, network.get(POSITIONS, "weight_v")?);
        ensure!(direction.dim() == 3 && gain.size() == [1, 1, direction.size()[2]], "{POSITIONS} has the wrong shape");
        let weight = Tensor::f_internal_weight_norm(direction, gain, 2)?;
        network.weights.insert(format!("{POSITIONS}.weight"), weight);
        Ok(network)
    }

    /// The logits, `[frames, tokens]`, of at least [`Config::frame_samples`] normalised samples.
    pub fn forward(&self, samples: &[f32]) -> Result<Tensor> {
        let features = self.convolve(Tensor::from_slice(samples).view([1, 1, -1]))?; // [1, frames, channels]
        let features = self.norm("feature_projection.layer_norm", &features)?;
        let hidden = self.dense("feature_projection.projection", &features)?; // [1, frames, width]
        let mut hidden = self.norm("encoder.layer_norm", &(self.positions(&hidden)? + hidden))?;
        for layer in 0..self.config.num_hidden_layers {
            let name = |part: &str| format!("encoder.layers.{layer}.{part}");
            hidden = self.norm(&name("layer_norm"), &(self.attend(&name("attention"), &hidden)? + hidden))?;
            let wide = self.dense(&name("feed_forward.intermediate_dense"), &hidden)?.gelu("none");
            let sum = self.dense(&name("feed_forward.output_dense"), &wide)? + hidden;
            hidden = self.norm(&name("final_layer_norm"), &sum)?;
        }
        Ok(self.dense("lm_head", &hidden)?.squeeze_dim(0))
    }

    fn convolve(&self, mut signal: Tensor) -> Result<Tensor> {
        for (layer, &stride) in self.config.conv_stride.iter().enumerate() {
            let name = format!("feature_extractor.conv_layers.{layer}");
            let bias = self.get(&name, "conv.bias").ok();
            signal = signal.f_conv1d(self.get(&name, "conv.weight")?, bias, stride as i64, 0, 1, 1)?;
            if layer == 0 {
                let (gain, bias) = (self.get(&name, "layer_norm.weight")?, self.get(&name, "layer_norm.bias")?);
                signal = signal.f_group_norm(signal.size()[1], Some(gain), Some(bias), 1e-5, false)?;
            }
            signal = signal.gelu("none");
        }
        Ok(signal.transpose(1, 2))
    }

    fn positions(&self, hidden: &Tensor) -> Result<Tensor> {
        let (weight, bias) = (self.get(POSITIONS, "weight")?, self.get(POSITIONS, "bias")?);
        let (padding, groups) = (weight.size()[2] / 2, self.config.num_conv_pos_embedding_groups);
        let positions = hidden.transpose(1, 2).f_conv1d(weight, Some(bias), 1, padding, 1, groups)?;
        // An even kernel gives one frame too many.
        Ok(positions.narrow(2, 0, hidden.size()[1]).gelu("none").transpose(1, 2))
    }

    fn attend(&self, name: &str, hidden: &Tensor) -> Result<Tensor> {
        let heads = |part: &str| -> Result<Tensor> {
            let shape = [1, hidden.size()[1], self.config.num_attention_heads, -1];
            Ok(self.dense(&format!("{name}.{part}"), hidden)?.f_view(shape)?.transpose(1, 2)) // [1, heads, frames, _]
        };
        let (query, key, value) = (heads("q_proj")?, heads("k_proj")?, heads("v_proj")?);
        let mixed =
            Tensor::f_scaled_dot_product_attention(&query, &key, &value, None::<Tensor>, 0.0, false, None, false)?;
        self.dense(&format!("{name}.out_proj"), &mixed.transpose(1, 2).flatten(2, 3))
    }

    fn dense(&self, name: &str, input: &Tensor) -> Result<Tensor> {
        Ok(input.f_linear(self.get(name, "weight")?, Some(self.get(name, "bias")?))?)
    }

    fn norm(&self, name: &str, input: &Tensor) -> Result<Tensor> {
        let (gain, bias) = (self.get(name, "weight")?, self.get(name, "bias")?);
        Ok(input.f_layer_norm(gain.size(), Some(gain), Some(bias), self.config.layer_norm_eps, false)?)
    }

    fn get(&self, layer: &str, part: &str) -> Result<&Tensor> {
        self.weights.get(&format!("{layer}.{part}")).with_context(|| format!("it has no tensor {layer}.{part}"))
    }
}
