//! A model's named tensors. Networks ask for theirs by name and shape, and keep handles to the same storage.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use auricle_signal::random;
use tch::{Device, Kind, Tensor};

use crate::tensor_file::{self, Tensors};
use crate::{Backend, Shared};

/// How a tensor starts. Random values depend only on the seed and the tensor's name, never on the device.
#[derive(Clone, Copy, Debug)]
pub enum Init {
    /// All one value.
    Constant(f32),
    /// Uniform within this bound of zero.
    Uniform(f32),
    /// Normal with this standard deviation, cut off at two of them.
    TruncatedNormal(f32),
}

impl Init {
    /// PyTorch's default for dense, convolutional and recurrent layers.
    pub fn by_fan_in(fan_in: i64) -> Self {
        Self::Uniform((fan_in as f32).sqrt().recip())
    }

    fn draw(self, rng: &mut random::Stream) -> f32 {
        match self {
            Self::Constant(value) => value,
            Self::Uniform(bound) => random::between(rng, [-bound, bound]),
            Self::TruncatedNormal(deviation) => loop {
                let value = random::between(rng, [-2.0, 2.0]);
                if random::chance(rng, (-0.5 * value * value).exp()) {
                    break value * deviation;
                }
            },
        }
    }
}

/// What changes a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An optimiser.
    Parameter,
    /// The forward pass, as with running statistics.
    Buffer,
}

/// The tensors of one model, and the back end that its layers run on.
pub struct Weights {
    backend: Backend,
    /// `None` for a model that is about to be loaded and never trained.
    seed: Option<u64>,
    tensors: BTreeMap<String, (Shared, Role)>,
}

impl Weights {
    /// For a model to train.
    pub fn trainable(backend: impl Into<Backend>, seed: u64) -> Self {
        Self { backend: backend.into(), seed: Some(seed), tensors: BTreeMap::new() }
    }

    /// Builds a network whose tensors all come from `path` and take no gradient. The file's other tensors are ignored.
    pub fn frozen<T>(
        path: &Path,
        backend: impl Into<Backend>,
        build: impl FnOnce(&mut Self) -> T,
    ) -> Result<(T, Self)> {
        let mut weights = Self { backend: backend.into(), seed: None, tensors: BTreeMap::new() };
        let network = build(&mut weights);
        let stored = tensor_file::read(path, |name| weights.tensors.contains_key(name))?;
        weights.assign(&stored).with_context(|| format!("{} does not fit the network", path.display()))?;
        Ok((network, weights))
    }

    /// The place for tensors whose names start with `name` and a dot.
    pub fn scope(&mut self, name: &str) -> Scope<'_> {
        Scope { weights: self, prefix: format!("{name}.") }
    }

    /// What the model's layers run on.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// Where its tensors lie.
    pub fn device(&self) -> Device {
        self.backend.device()
    }

    /// Handles to all tensors.
    pub fn all(&self) -> Tensors {
        self.tensors.iter().map(|(name, (tensor, _))| (name.clone(), tensor.shallow_clone())).collect()
    }

    /// Handles to the tensors of one role.
    pub fn with_role(&self, role: Role) -> Tensors {
        self.all().into_iter().filter(|(name, _)| self.tensors[name].1 == role).collect()
    }

    /// The number of values in the parameters whose names start with `prefix`.
    pub fn parameter_count(&self, prefix: &str) -> usize {
        self.with_role(Role::Parameter)
            .iter()
            .filter(|(name, _)| name.starts_with(prefix))
            .map(|(_, t)| t.numel())
            .sum()
    }

    /// Overwrites every tensor with its namesake in `values`, or changes nothing if one is missing or misshapen.
    pub fn assign(&self, values: &Tensors) -> Result<()> {
        tensor_file::assign(&self.all(), values)
    }

    /// A fingerprint of the names and values.
    pub fn fingerprint(&self) -> String {
        tensor_file::fingerprint(&self.all())
    }
}

/// A place in a model's tree of names.
pub struct Scope<'a> {
    weights: &'a mut Weights,
    prefix: String,
}

impl Scope<'_> {
    /// The place below this one.
    pub fn scope(&mut self, name: impl std::fmt::Display) -> Scope<'_> {
        Scope { prefix: format!("{}{name}.", self.prefix), weights: self.weights }
    }

    /// What the model's layers run on.
    pub fn backend(&self) -> Backend {
        self.weights.backend
    }

    /// Where its tensors lie.
    pub fn device(&self) -> Device {
        self.weights.device()
    }

    /// A new tensor that optimisers train.
    pub fn parameter(&mut self, name: &str, shape: &[i64], init: Init) -> Shared {
        self.add(name, shape, init, Role::Parameter)
    }

    /// A new tensor that is saved with the model but takes no gradient.
    pub fn buffer(&mut self, name: &str, shape: &[i64], init: Init) -> Shared {
        self.add(name, shape, init, Role::Buffer)
    }

    fn add(&mut self, name: &str, shape: &[i64], init: Init, role: Role) -> Shared {
        let name = format!("{}{name}", self.prefix);
        let tensor = match self.weights.seed {
            None => Tensor::zeros(shape, (Kind::Float, self.device())),
            Some(seed) => {
                let mut rng = random::named_stream(seed, "initial weights", &name);
                let values: Vec<f32> = (0..shape.iter().product()).map(|_: i64| init.draw(&mut rng)).collect();
                let tensor = Tensor::from_slice(&values).reshape(shape).to_device(self.device()).detach();
                tensor.set_requires_grad(role == Role::Parameter)
            }
        };
        let earlier = self.weights.tensors.insert(name, (tensor.shallow_clone().into(), role));
        assert!(earlier.is_none(), "two tensors under {} share a name", self.prefix);
        tensor.into()
    }
}
