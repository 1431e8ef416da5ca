//! The default detector: causal layers on log-mel frames, with one output a frame.

use anyhow::Result;
use auricle_model::Description;
use auricle_signal::mel::{LogMel, MelConfig};
use auricle_tensors::Scope;
use serde::{Deserialize, Serialize};
use tch::Tensor;

use crate::layers::{Layer, LayerConfig, Stack, State};
use crate::onnx::Graph;

/// The causal network's description. Output `t` is the log-odds of speech at sample `t × hop`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CausalConfig {
    /// Its features, whose frames are not centred.
    pub mel: MelConfig,
    /// How far past that sample frame `t`'s window ends; at most the window's length. Before the audio lie zeros.
    pub look_ahead_samples: usize,
    /// The layers take `(feature − input_mean) / input_spread`.
    pub input_mean: f64,
    /// See `input_mean`.
    pub input_spread: f64,
    /// The layers, which end at one channel.
    pub layers: Vec<LayerConfig>,
}

/// Makes the causal network's input. Threads may share it.
pub struct CausalFrontEnd {
    config: CausalConfig,
    mel: LogMel,
}

impl CausalFrontEnd {
    /// Plans the transforms.
    pub fn new(config: &CausalConfig) -> Self {
        Self { config: config.clone(), mel: LogMel::new(config.mel) }
    }

    /// The description.
    pub fn config(&self) -> &CausalConfig {
        &self.config
    }

    /// `[frames, bands]` on the host, for the outputs whose look-ahead lies within this whole recording.
    pub fn features(&self, samples: &[f32]) -> Tensor {
        let lead = self.config.mel.stft.window_samples.saturating_sub(self.config.look_ahead_samples);
        self.windows(&[&vec![0.0; lead], samples].concat())
    }

    /// The same for each whole window of `samples`.
    pub(super) fn windows(&self, samples: &[f32]) -> Tensor {
        Tensor::from_slice(&self.mel.compute(samples)).view([-1, self.config.mel.bands as i64])
    }
}

pub(super) struct Causal {
    pub front_end: CausalFrontEnd,
    layers: Stack,
}

impl Causal {
    pub fn new(config: &CausalConfig, mut scope: Scope) -> Self {
        let layers = Stack::new(scope.scope("layers"), &config.layers, config.mel.bands);
        Self { front_end: CausalFrontEnd::new(config), layers }
    }

    /// `[batch, frames]` from `[batch, frames, bands]`.
    pub fn forward(&self, features: &Tensor, state: &mut State) -> Tensor {
        let config = &self.front_end.config;
        self.layers.resume(&((features - config.input_mean) / config.input_spread), state).squeeze_dim(-1)
    }

    pub fn export(&self, description: &Description) -> Result<Vec<u8>> {
        let (config, mut graph) = (&self.front_end.config, Graph::default());
        let features = graph.input("features", [1, config.mel.bands as i64]);
        let centred = graph.scalar("Sub", &features, config.input_mean);
        let scaled = graph.scalar("Mul", &centred, config.input_spread.recip());
        let log_odds = self.layers.export(&mut graph, &scaled);
        let probability = graph.apply("Sigmoid", &[&log_odds]);
        graph.finish("speech_prob", &probability, description)
    }
}
