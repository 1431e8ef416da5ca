//! An ONNX file as a network that takes one frame at a time.

mod banded;
mod elementwise;
mod operators;
mod plan;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use auricle_audio::RATES_HZ;
use auricle_model::{Checksum, Description};
use auricle_signal::stft::StftConfig;
use serde::de::DeserializeOwned;
use tract_onnx::prelude::*;

use self::plan::Plan;
use crate::{Error, ModelFile};

/// The largest transform that a model may ask for.
pub const MOST_FFT_SAMPLES: usize = 1 << 20;
/// The most frames by which a model may answer late.
pub const MOST_LOOK_AHEAD_FRAMES: usize = 1024;

/// A loaded graph. Its clones share the weights.
#[derive(Clone)]
pub struct Network {
    name: Arc<str>,
    plan: Arc<Plan>,
}

impl Network {
    /// The network, which must be of `family`, and its feature settings.
    pub fn load<T: DeserializeOwned>(file: &ModelFile, family: &str) -> Result<(Self, T), Error> {
        let fault = |cause: String| Error::model(&file.name, cause);
        Checksum::ONNX.verify_if_present(&file.bytes).map_err(|error| Error::model(&file.name, error))?;
        let mut onnx = tract_onnx::onnx();
        operators::register(&mut onnx);
        let proto = onnx
            .proto_model_for_read(&mut &*file.bytes)
            .map_err(|error| fault(format!("it is not a whole ONNX file ({error})")))?;
        let metadata = proto.metadata_props.iter().find(|property| property.key == Description::ONNX_KEY);
        let metadata = metadata
            .ok_or_else(|| fault("it has no feature settings, so it is cut off or Auricle did not export it".into()))?;
        let settings = Description::from_json(&metadata.value)
            .and_then(|description| description.into_network(family))
            .map_err(|error| Error::model(&file.name, error))?;
        // tract panics on some damaged graphs.
        let plan = catch_unwind(AssertUnwindSafe(|| Plan::new(&onnx.model_for_proto_model(&proto)?.into_typed()?)))
            .unwrap_or_else(|_| Err(TractError::msg("it is damaged")))
            .map_err(|error| fault(format!("its graph cannot be run ({error:#})")))?;
        let network = Self { name: file.name.as_str().into(), plan: Arc::new(plan) };
        // A trial frame finds weights that are no numbers now, and not in the middle of someone's call.
        network.start().step(&vec![0.0; network.plan.input.len()])?;
        Ok((network, settings))
    }

    /// How many values a step takes, and how many it gives.
    pub fn values(&self) -> [usize; 2] {
        [self.plan.input.len(), self.plan.output.len()]
    }

    /// Refuses feature settings that are no transform's, or that don't give the graph the values that it takes and gives.
    pub fn check(
        &self,
        stft: &StftConfig,
        sample_rate: u32,
        values: [usize; 2],
        all_else_fits: bool,
    ) -> Result<(), Error> {
        let ordered = [1, stft.hop_samples, stft.window_samples, stft.fft_samples, MOST_FFT_SAMPLES].is_sorted()
            && stft.window_samples > 1;
        if ordered && values == self.values() && all_else_fits && RATES_HZ.contains(&sample_rate) {
            return Ok(());
        }
        Err(self.misfit())
    }

    /// The error for feature settings that are not this graph's.
    pub fn misfit(&self) -> Error {
        Error::model(&self.name, "its feature settings don't fit its graph")
    }

    /// Starts a stream, with all states at zero.
    pub fn start(&self) -> Run {
        Run { network: self.clone(), memory: self.plan.memory.clone() }
    }
}

/// A network in the middle of a stream.
pub struct Run {
    network: Network,
    memory: Vec<f32>,
}

impl Run {
    /// The next frame's output, for an input of the graph's size.
    pub fn step(&mut self, input: &[f32]) -> Result<&[f32], Error> {
        let Network { name, plan } = &self.network;
        self.memory[plan.input.clone()].copy_from_slice(input);
        plan.run(&mut self.memory).map_err(|error| Error::model(name, error))?;
        let output = &self.memory[plan.output.clone()];
        if output.iter().fold(true, |finite, value| finite & value.is_finite()) {
            return Ok(output);
        }
        Err(Error::model(name, "it gives values that are not finite, so its weights are damaged"))
    }
}
