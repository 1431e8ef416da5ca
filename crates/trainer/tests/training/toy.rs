//! A line fitted to points, with a running mean as a buffer.

use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use auricle_model::Description;
use auricle_stage::settings::{Checks, Settings};
use auricle_tensors::tensor_file::{self, Tensors};
use auricle_tensors::{Init, Loss, Shared, Weights};
use auricle_trainer::{
    Examples, Family, Inputs, Losses, OptimizerSettings, OptimizerSpec, Section, Session, TrainArgs, TrainSettings,
    Validation, batch,
};
use clap::Parser;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tch::{Device, Kind, Tensor};

#[derive(Clone, Serialize, Deserialize)]
struct Keys {
    #[serde(flatten)]
    train: TrainSettings,
    /// The first release lacked these keys, and had a cosine.
    optimizer: OptimizerSettings,
}

impl Default for Keys {
    fn default() -> Self {
        let optimizer = OptimizerSettings { warmup_steps: 0, ..OptimizerSettings::plateau(0.05) };
        Self { train: TrainSettings::default(), optimizer }
    }
}

impl Settings for Keys {
    fn check(&self, checks: &mut Checks) {
        self.train.check(checks);
    }
}

impl Section for Keys {
    const STAGE: &str = "toy";
    const NAME: &str = "toy";

    fn train_mut(&mut self) -> &mut TrainSettings {
        &mut self.train
    }

    fn first_defaults(self) -> Self {
        Self { optimizer: self.optimizer.first_defaults(), ..self }
    }
}

batch! {
    pub struct Points { x, weight }
}

#[derive(Clone)]
pub struct Run {
    pub settings: TrainSettings,
    pub flags: Vec<&'static str>,
    pub outputs: i64,
    /// The name of a tensor that the loss doesn't use. Those under `output.optional` are optional.
    pub extra: Option<&'static str>,
    /// What the description says, which a source of initial weights must say too.
    pub version: u32,
    /// The inputs' fingerprint, if there are any.
    pub data: Option<&'static str>,
    /// Positions whose example is not a number.
    pub poisoned: Range<u64>,
    /// A larger piece asks libtorch for more memory than there is.
    pub fits: usize,
    /// With it, three threads take pieces of this size, and the running mean stands still.
    pub piece_size: Option<usize>,
    /// Validation losses to report in turn, in place of real ones.
    pub scripted: Vec<f64>,
}

impl Run {
    pub fn new(steps: u64) -> Self {
        let mut settings = TrainSettings { steps, batch_size: 6, ..TrainSettings::default() };
        (settings.intervals.save_steps, settings.intervals.valid_steps) = (2, 2);
        settings.intervals.valid_at_start = true;
        Self {
            settings,
            flags: Vec::new(),
            outputs: 1,
            extra: None,
            version: 1,
            data: None,
            poisoned: 0..0,
            fits: usize::MAX,
            piece_size: None,
            scripted: Vec::new(),
        }
    }

    /// Trains in `out`, and gives the size of every piece that was tried.
    pub fn train(&self, out: &Path) -> Result<Vec<usize>> {
        #[derive(Parser)]
        struct Args {
            #[command(flatten)]
            train: TrainArgs,
        }
        let threads = if self.piece_size.is_some() { "3" } else { "1" };
        let fixed = ["toy", "--device", "cpu", "--threads", threads, "--data", ".", "--out", out.to_str().unwrap()];
        let args = Args::parse_from([&fixed[..], &self.flags].concat()).train;
        let defaults = Keys { train: self.settings.clone(), ..Keys::default() };
        let pieces = Mutex::default();
        auricle_trainer::train(&args, &defaults, |session, keys| self.stage(session, &keys, &pieces))?;
        Ok(pieces.into_inner().unwrap())
    }

    fn stage(&self, session: &Session, keys: &Keys, pieces: &Mutex<Vec<usize>>) -> Result<()> {
        let mut weights = Weights::trainable(Device::Cpu, self.settings.seed);
        let layers = [("hidden", 3, 4), ("output", 4, self.outputs)].map(|(name, from, to)| {
            let mut scope = weights.scope(name);
            let init = Init::by_fan_in(from);
            [scope.parameter("weight", &[to, from], init), scope.parameter("bias", &[to], init)]
        });
        let mean = weights.scope("input").buffer("mean", &[3], Init::Constant(0.0));
        self.extra.map(|name| weights.scope("output").parameter(name, &[1], Init::Constant(0.0)));
        let mut inputs = Inputs::default();
        self.data.inspect(|data| inputs.add("data", *data));
        let toy = Toy { run: self, keys, weights, layers, mean, pieces, scripted: self.scripted.clone().into() };
        session.train(keys, &inputs, &toy, self)
    }
}

impl Examples for Run {
    type Batch = Points;

    fn batch(&self, positions: Range<u64>) -> Result<Points> {
        let point = |at: u64| {
            [1.0, 2.3, 3.7]
                .map(|rate: f32| if self.poisoned.contains(&at) { f32::NAN } else { (rate * at as f32).sin() })
        };
        let x = Tensor::from_slice(&positions.clone().flat_map(point).collect::<Vec<_>>()).view([-1, 3]);
        let weights = Tensor::from_slice(&positions.clone().map(|at| 1.0 + (at % 4) as f32).collect::<Vec<_>>());
        Ok(Points { ids: positions.map(|at| format!("point-{at}")).collect(), x: x.into(), weight: weights.into() })
    }

    fn epoch_len(&self) -> u64 {
        16
    }
}

struct Toy<'a> {
    run: &'a Run,
    weights: Weights,
    layers: [[Shared; 2]; 2],
    mean: Shared,
    keys: &'a Keys,
    pieces: &'a Mutex<Vec<usize>>,
    scripted: Mutex<Vec<f64>>,
}

impl Toy<'_> {
    fn errors(&self, x: &Tensor) -> Tensor {
        let dense = |x: Tensor, [weight, bias]: &[Shared; 2]| self.weights.backend().linear(&x, weight, Some(bias));
        (self.layers.iter().fold(x.shallow_clone(), dense).select(1, 0) - x.sum_dim_intlist(1, false, Kind::Float))
            .square()
    }
}

impl Family for Toy<'_> {
    type Batch = Points;

    fn weights(&self) -> &Weights {
        &self.weights
    }

    fn description(&self) -> Result<Description> {
        Description::new("toy", &self.run.version)
    }

    fn optional_tensors(&self) -> &[&str] {
        &["output.optional"]
    }

    fn check_source(&self, source: Description) -> Result<()> {
        anyhow::ensure!(source.into_network::<u32>("toy")? == self.run.version, "it is of another version");
        Ok(())
    }

    fn optimizers(&self) -> Vec<OptimizerSpec> {
        vec![OptimizerSpec { name: "all", scope: "", settings: self.keys.optimizer.clone() }]
    }

    fn losses(&self, _step: u64, batch: &Points) -> Result<Losses> {
        if self.run.piece_size.is_none() {
            let _ = self.mean.shallow_clone().lerp_(&batch.x.mean_dim(0, false, Kind::Float), 0.1);
        }
        self.pieces.lock().unwrap().push(batch.ids.len());
        if batch.ids.len() > self.run.fits {
            let _ = Tensor::empty([1 << 50], (Kind::Float, Device::Cpu));
        }
        Ok(Losses { objective: ("loss", Loss::weighted(&self.errors(&batch.x), &batch.weight)), logged: Vec::new() })
    }

    fn cpu_piece_size(&self) -> Option<usize> {
        self.run.piece_size
    }

    fn validate(&self, with_metric: bool) -> Result<Validation> {
        let mut scripted = self.scripted.lock().unwrap();
        let real = self.errors(&self.run.batch(1000..1020)?.x).mean(Kind::Float).double_value(&[]);
        let loss = if scripted.is_empty() { real } else { scripted.remove(0) };
        let values = with_metric.then_some(("metric", real)).into_iter().collect();
        Ok(Validation { loss, metric_cost: with_metric.then_some(real), values, clips: Vec::new() })
    }
}

pub fn model(out: &Path) -> Tensors {
    tensor_file::read(&out.join("model.safetensors"), |_| true).unwrap()
}

pub fn checkpoint_path(out: &Path, step: u64) -> std::path::PathBuf {
    out.join(format!("checkpoints/step-{step:08}.safetensors"))
}

pub fn checkpoint(out: &Path, step: u64) -> Tensors {
    tensor_file::read(&checkpoint_path(out, step), |_| true).unwrap()
}

pub fn summary(out: &Path) -> Value {
    auricle_stage::Manifest::read(out).unwrap().summary
}

/// The lines of `metrics.jsonl` in one split.
pub fn log(out: &Path, split: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(out.join("metrics.jsonl")).unwrap();
    text.lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|line| line["split"] == split)
        .collect()
}

/// The steps of the lines that have `key`.
pub fn steps_with(lines: &[Value], key: &str) -> Vec<u64> {
    lines.iter().filter(|line| line.get(key).is_some()).map(|line| line["step"].as_u64().unwrap()).collect()
}
