//! Layers in sequence, and what they remember of a stream.

use anyhow::{Context, Result, ensure};
use auricle_tensors::Scope;
use tch::{Kind, Tensor};

use super::{Frame, Layer, LayerConfig};
use crate::onnx::{Graph, Value};

/// Far more than any network that trains in a lifetime has, and few enough that a slip can't exhaust memory.
const MOST_CHANNELS: i64 = 1 << 16;

/// What a layer remembers of a stream so far. The default is a stream's start.
#[derive(Default)]
pub struct State {
    /// Its own.
    pub(super) tensors: Vec<Tensor>,
    /// That of each layer within it.
    inner: Vec<State>,
}

/// Whether `configs` make a network from `inputs` channels to `outputs`. The error names the layer that doesn't fit.
pub fn check(configs: &[LayerConfig], inputs: usize, outputs: usize) -> Result<()> {
    let last = output_channels(configs, Frame { bands: 1, channels: inputs as i64 })?;
    ensure!(last == outputs as i64, "the last layer gives {last} channels, and must give {outputs}");
    Ok(())
}

pub(super) fn output_channels(configs: &[LayerConfig], mut frame: Frame) -> Result<i64> {
    for (config, number) in configs.iter().zip(1..) {
        frame.channels = config.kind().output_channels(frame).with_context(|| format!("layer {number}"))?;
        ensure!(
            (1..=MOST_CHANNELS).contains(&frame.channels),
            "layer {number} gives {} channels, and must give from 1 to {MOST_CHANNELS}",
            frame.channels
        );
    }
    Ok(frame.channels)
}

/// Layers in sequence.
pub struct Stack(Vec<Box<dyn Layer>>);

impl Stack {
    /// Builds `configs`, which pass [`check`], for `inputs` channels. Layer `i`'s tensors are named under `i`.
    pub fn new(scope: Scope, configs: &[LayerConfig], inputs: usize) -> Self {
        Self::within(scope, configs, Frame { bands: 1, channels: inputs as i64 })
    }

    /// The same, as the branch of another layer.
    pub(super) fn within(mut scope: Scope, configs: &[LayerConfig], mut frame: Frame) -> Self {
        let mut layers = Vec::new();
        for (index, config) in configs.iter().enumerate() {
            layers.push(config.kind().build(scope.scope(index), frame));
            frame.channels = config.kind().output_channels(frame).expect("the layers were checked");
        }
        Self(layers)
    }

    /// Maps `[batch, time, channels]`, and gives `f32` whatever precision the layers ran in.
    pub fn forward(&self, x: &Tensor) -> Tensor {
        self.resume(x, &mut State::default())
    }

    /// Like [`forward`](Self::forward), for the next frames of the stream that `state` has followed.
    pub fn resume(&self, x: &Tensor, state: &mut State) -> Tensor {
        // The recurrent kernels want time first: turn once here, not around each of them.
        let output = self.run(&x.transpose(0, 1).contiguous(), state);
        output.transpose(0, 1).contiguous().to_kind(Kind::Float)
    }
}

impl Layer for Stack {
    fn run(&self, x: &Tensor, state: &mut State) -> Tensor {
        state.inner.resize_with(self.0.len(), State::default);
        self.0.iter().zip(&mut state.inner).fold(x.shallow_clone(), |x, (layer, state)| layer.run(&x, state))
    }

    fn export(&self, graph: &mut Graph, x: &Value) -> Value {
        self.0.iter().fold(x.clone(), |x, layer| layer.export(graph, &x))
    }
}
