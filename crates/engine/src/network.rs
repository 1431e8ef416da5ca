//! An ONNX file as a network that takes one frame at a time.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use auricle_signal::stft::StftConfig;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tract_onnx::prelude::*;
use tract_onnx::tract_core::plan::SimpleState;

use crate::operators;

const FILE: &str = "model.onnx";
const METADATA_KEY: &str = "auricle";
const FORMAT_VERSION: u32 = 1;

/// Why a model cannot be loaded or run.
#[derive(Debug, thiserror::Error)]
#[error("{model}: {cause}")]
pub struct Error {
    model: String,
    cause: String,
}

/// An exported model's bytes, and what messages call it.
pub struct ModelFile {
    /// Such as its path.
    pub name: String,
    /// The ONNX file.
    pub bytes: Cow<'static, [u8]>,
}

impl ModelFile {
    /// Reads an ONNX file, or the one in a directory that a training wrote.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let given = path.as_ref();
        let path = if given.is_dir() { given.join(FILE) } else { given.to_owned() };
        let name = path.display().to_string();
        let advice = if given.is_dir() { ". Only train-gan and train-vad's causal network write one" } else { "" };
        match std::fs::read(&path) {
            Ok(bytes) => Ok(Self { name, bytes: bytes.into() }),
            Err(error) => Err(Error { model: name, cause: format!("{error}{advice}") }),
        }
    }

    /// The denoiser that ships with Auricle.
    pub fn pretrained_denoiser() -> Self {
        Self {
            name: "the built-in denoiser".into(),
            bytes: include_bytes!("../../../pretrained/denoiser/model.onnx").into(),
        }
    }

    /// The detector that ships with Auricle.
    pub fn pretrained_detector() -> Self {
        Self {
            name: "the built-in detector".into(),
            bytes: include_bytes!("../../../pretrained/detector/model.onnx").into(),
        }
    }
}

/// The part of the metadata that every version has.
#[derive(Deserialize)]
struct Description {
    format_version: u32,
    family: String,
    network: serde_json::Value,
}

pub struct Network {
    name: String,
    plan: Arc<TypedSimplePlan>,
    /// The frame's, then each state's.
    input_shapes: Vec<Vec<usize>>,
    output_values: usize,
}

impl Network {
    /// The network, which must be of `family`, and its feature settings.
    pub fn load<T: DeserializeOwned>(file: &ModelFile, family: &str) -> Result<(Self, T), Error> {
        let fault = |cause: String| Error { model: file.name.clone(), cause };
        let mut onnx = tract_onnx::onnx();
        operators::register(&mut onnx);
        let proto = onnx
            .proto_model_for_read(&mut &*file.bytes)
            .map_err(|error| fault(format!("it is not a whole ONNX file ({error})")))?;
        let metadata = proto.metadata_props.iter().find(|property| property.key == METADATA_KEY);
        let metadata = metadata
            .ok_or_else(|| fault("it has no feature settings, so it is cut off or Auricle did not export it".into()))?;
        let damaged = |error| fault(format!("its feature settings are damaged ({error})"));
        let description: Description = serde_json::from_str(&metadata.value).map_err(damaged)?;
        if description.format_version > FORMAT_VERSION {
            let version = description.format_version;
            return Err(fault(format!(
                "it has format version {version}, and this program knows up to {FORMAT_VERSION}. Use a newer Auricle"
            )));
        }
        if description.family != family {
            return Err(fault(format!("it holds a {}, not a {family}", description.family)));
        }
        let settings = serde_json::from_value(description.network).map_err(damaged)?;
        let plan = || -> TractResult<Self> {
            let model = onnx.model_for_proto_model(&proto)?.into_optimized()?;
            let shapes = |outlets: &[OutletId]| -> TractResult<Vec<Vec<usize>>> {
                let shape = |outlet: &OutletId| {
                    Ok(model.outlet_fact(*outlet)?.shape.as_concrete().unwrap_or_default().to_vec())
                };
                outlets.iter().map(shape).collect()
            };
            let (input_shapes, output_shapes) = (shapes(model.input_outlets()?)?, shapes(model.output_outlets()?)?);
            if input_shapes.is_empty() || input_shapes.get(1..) != output_shapes.get(1..) {
                return Err(TractError::msg("its states in and out differ"));
            }
            let output_values = output_shapes[0].iter().product();
            Ok(Self { name: file.name.clone(), plan: TypedSimplePlan::new(model)?, input_shapes, output_values })
        };
        Ok((plan().map_err(|error| fault(format!("its graph cannot be run ({error:#})")))?, settings))
    }

    /// Refuses feature settings that are no transform's, or that don't give the graph the values that it takes and gives.
    pub fn check(
        &self,
        stft: &StftConfig,
        sample_rate: u32,
        values: [usize; 2],
        all_else_fits: bool,
    ) -> Result<(), Error> {
        let ordered = [1, stft.hop_samples, stft.window_samples, stft.fft_samples, 1 << 20].is_sorted()
            && stft.window_samples > 1;
        let fits = values == [self.input_shapes[0].iter().product(), self.output_values];
        if ordered && fits && all_else_fits && (1000..=768_000).contains(&sample_rate) {
            return Ok(());
        }
        Err(self.error("its feature settings don't fit its graph"))
    }

    /// Starts a stream.
    pub fn start(&self) -> Result<Run<'_>, Error> {
        let start = || -> TractResult<_> {
            let states = self.input_shapes.iter().map(|shape| Ok(Tensor::zero::<f32>(shape)?.into_tvalue()));
            Ok(Run { network: self, values: states.collect::<TractResult<_>>()?, runner: self.plan.spawn()? })
        };
        start().map_err(|error| self.error(error))
    }

    fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error { model: self.name.clone(), cause: format!("{cause:#}") }
    }
}

/// A network in the middle of a stream.
pub struct Run<'a> {
    network: &'a Network,
    runner: SimpleState<TypedFact, Box<dyn TypedOp>>,
    /// The last output, then the states. The next input takes the output's place.
    values: TVec<TValue>,
}

impl Run<'_> {
    /// The next frame's output.
    pub fn step(&mut self, input: &[f32]) -> Result<&[f32], Error> {
        let network = self.network;
        self.try_step(input).map_err(|error| network.error(error))
    }

    fn try_step(&mut self, input: &[f32]) -> TractResult<&[f32]> {
        let mut inputs = std::mem::take(&mut self.values);
        let first = inputs.first_mut().ok_or_else(|| TractError::msg("the stream has failed before"))?;
        *first = Tensor::from_shape(&self.network.input_shapes[0], input)?.into_tvalue();
        self.values = self.runner.run(inputs)?;
        operators::values(&self.values[0])
    }
}
