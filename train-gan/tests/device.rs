//! Training on a GPU. The tests that need one are ignored unless `--include-ignored` is given, and then fail without
//! it. They read no files of the checkout, so this program runs prebuilt on any machine with libtorch.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use auricle_model::Description;
use auricle_nets::layers::arrangements;
use auricle_nets::padded::Waves;
use auricle_nets::{Denoiser, DenoiserConfig, Mapping, regression};
use auricle_signal::mel::MelConfig;
use auricle_signal::{noise, random};
use auricle_stage::settings::{Checks, Settings};
use auricle_tensors::tensor_file::{self, Tensors};
use auricle_tensors::{Loss, Weights};
use auricle_trainer::{
    Batch, Examples, Family, Inputs, Losses, OptimizerSettings, OptimizerSpec, Precision, Section, TrainArgs,
    TrainSettings, Validation, batch, device,
};
use clap::Parser;
use tch::{Device, Kind, Tensor};

const STEPS: u64 = 8;

batch! {
    struct Pairs { clean, noisy, lengths }
}

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
struct Keys(TrainSettings);

impl Settings for Keys {
    fn check(&self, checks: &mut Checks) {
        self.0.check(checks);
    }
}

impl Section for Keys {
    const STAGE: &str = "test";
    const NAME: &str = "test";

    fn train_mut(&mut self) -> &mut TrainSettings {
        &mut self.0
    }

    fn first_defaults(self) -> Self {
        self
    }
}

struct Noises;

impl Examples for Noises {
    type Batch = Pairs;

    fn batch(&self, positions: Range<u64>) -> Result<Pairs> {
        let side = |exponent| {
            let signal = |at| noise::coloured(&mut random::stream(0, &format!("{exponent}"), at), 4000, exponent);
            Tensor::from_slice(&positions.clone().flat_map(signal).collect::<Vec<_>>()).view([-1, 4000]) * 0.02
        };
        let lengths = Tensor::from_slice(&positions.clone().map(|at| 4000 - 500 * (at % 3) as i64).collect::<Vec<_>>());
        Ok(Pairs {
            ids: positions.clone().map(|at| at.to_string()).collect(),
            clean: side(1.0).into(),
            noisy: (side(1.0) + side(0.0)).into(),
            lengths: lengths.into(),
        })
    }

    fn epoch_len(&self) -> u64 {
        1
    }
}

struct Small {
    weights: Weights,
    denoiser: Denoiser,
    /// A larger piece asks the device for more memory than it has.
    fits: usize,
}

impl Small {
    fn loss(&self, batch: &Pairs) -> Loss {
        let [clean, noisy] = [&batch.clean, &batch.noisy].map(|side| Waves::new(side, &batch.lengths));
        let error = regression::waveform_error(self.denoiser.forward(&noisy).waves(), &clean);
        let power = auricle_nets::padded::mean(&clean.samples().square(), clean.lengths());
        Loss::weighted(&((error / power).log10() * 10.0), clean.lengths())
    }
}

impl Family for Small {
    type Batch = Pairs;

    fn weights(&self) -> &Weights {
        &self.weights
    }

    fn description(&self) -> Result<Description> {
        Description::new(Denoiser::FAMILY, self.denoiser.config())
    }

    fn optimizers(&self) -> Vec<OptimizerSpec> {
        vec![OptimizerSpec { name: "all", scope: "", settings: OptimizerSettings::constant(0.01) }]
    }

    fn losses(&self, _step: u64, batch: &Pairs) -> Result<Losses> {
        if batch.ids().len() > self.fits {
            let _ = Tensor::empty([1 << 48], (Kind::Float, self.weights.device()));
        }
        Ok(Losses { objective: ("loss", self.loss(batch)), logged: Vec::new() })
    }

    fn validate(&self, _with_metric: bool) -> Result<Validation> {
        let loss = self.loss(&Noises.batch(100..104)?.to_device(self.weights.device()));
        Ok(Validation { loss: (loss.sum / loss.count).double_value(&[]), ..Validation::default() })
    }
}

fn train(out: &Path, flags: &[&str], precision: Precision, fits: usize) -> Result<()> {
    #[derive(Parser)]
    struct Args {
        #[command(flatten)]
        train: TrainArgs,
    }
    let args = Args::parse_from([&["test", "--data", ".", "--out", out.to_str().unwrap()], flags].concat());
    let layers = arrangements::band_lstms(16, 1, 4, 64, 50.0);
    let config = DenoiserConfig {
        sample_rate: 16_000,
        stft: MelConfig::standard(16_000).stft,
        mapping: Mapping::Mask,
        channels: 64,
        layers,
        passes: 1,
        look_ahead_frames: 0,
        mask: Default::default(),
    };
    let settings = TrainSettings { steps: STEPS, batch_size: 4, precision, ..TrainSettings::default() };
    auricle_trainer::train(&args.train, &Keys(settings), |session, keys| {
        let mut weights = Weights::trainable(session.backend(&keys.0), 0);
        let family = Small { denoiser: Denoiser::new(config.clone(), &mut weights), weights, fits };
        session.train(&keys, &Inputs::default(), &family, &Noises)
    })
}

/// The run in `out` learned, and ended within `tolerance_db` of the same run in single precision on the CPU.
fn assert_like_the_cpu(out: &Path, tolerance_db: f64) {
    let cpu = tempfile::tempdir().unwrap();
    train(cpu.path(), &["--device", "cpu"], Precision::F32, usize::MAX).unwrap();
    let [ours, expected] = [out, cpu.path()].map(|dir| auricle_stage::Manifest::read(dir).unwrap().summary);
    assert_eq!(ours["best_step"], STEPS);
    let difference = ours["best"]["loss"].as_f64().unwrap() - expected["best"]["loss"].as_f64().unwrap();
    assert!(difference.abs() < tolerance_db, "{difference} dB from the CPU");
}

/// Every test calls this first: the CUDA back end must be loaded before any thread uses libtorch.
fn output_directory() -> tempfile::TempDir {
    static LOADED: std::sync::Once = std::sync::Once::new();
    LOADED.call_once(|| drop(device::choose(device::DeviceChoice::Auto, 0, 1).unwrap()));
    tempfile::tempdir().unwrap()
}

#[test]
#[ignore = "it needs a GPU"]
fn auto_takes_the_gpu_and_trains_as_the_cpu_does() {
    let out = output_directory();
    train(out.path(), &[], Precision::F32, usize::MAX).unwrap();
    assert_ne!(auricle_stage::Manifest::read(out.path()).unwrap().summary["device"], "cpu");
    assert_like_the_cpu(out.path(), 0.05);
}

fn assert_bf16_trains_nearly_alike_and_keeps_single_precision_weights(device: &str) {
    let out = output_directory();
    train(out.path(), &["--device", device], Precision::Bf16, usize::MAX).unwrap();
    assert_like_the_cpu(out.path(), 0.3);
    let weights: Tensors = tensor_file::read(&out.path().join("model.safetensors"), |_| true).unwrap();
    assert!(weights.values().all(|tensor| tensor.to_kind(Kind::BFloat16).to_kind(Kind::Float) != *tensor));
}

#[test]
fn bf16_on_the_cpu() {
    assert_bf16_trains_nearly_alike_and_keeps_single_precision_weights("cpu");
}

#[test]
#[ignore = "it needs a GPU"]
fn bf16_on_a_gpu() {
    assert_bf16_trains_nearly_alike_and_keeps_single_precision_weights("cuda");
}

#[test]
#[ignore = "it needs a GPU"]
fn running_out_of_gpu_memory_splits_the_batch() {
    let out = output_directory();
    train(out.path(), &["--device", "cuda"], Precision::F32, 1).unwrap();
    assert_like_the_cpu(out.path(), 0.05);
}

#[test]
#[ignore = "it needs a GPU"]
fn a_checkpoint_moves_between_gpu_and_cpu() {
    let out = output_directory();
    for device in ["cuda", "cpu", "cuda", "cpu"] {
        let stopped = train(out.path(), &["--device", device, "--max-time", "0"], Precision::F32, usize::MAX);
        assert!(stopped.unwrap_err().is::<auricle_stage::Stopped>());
    }
    train(out.path(), &["--device", "cuda"], Precision::F32, usize::MAX).unwrap();
    assert_like_the_cpu(out.path(), 0.05);
    let denoiser = Denoiser::load(out.path(), Device::Cuda(0)).unwrap();
    assert_eq!(denoiser.forward(&Waves::single(&[0.1; 999], Device::Cuda(0))).waves().width(), 999);
}
