use std::ops::Range;

use auricle_mixing::{Band, Example};
use auricle_nets::Mapping;
use auricle_signal::{mix, noise, random};
use auricle_stage::settings::RecipeArgs;
use auricle_tensors::Role;
use auricle_tensors::tensor_file::{self, Tensors};
use auricle_trainer::gradient::{Means, Objective};
use auricle_trainer::{Examples, Inputs, Precision, TrainArgs};
use clap::Parser;
use tch::{Device, Kind};

use super::*;
use crate::crops::padded_batch;
use crate::settings::GanSettings;
use crate::validation_set::ValidationSet;

const WIDTH: usize = 6000;
/// With [`settings`], a step of each kind.
const STEPS: [(u64, Update); 3] = [(0, Update::Regression), (1, Update::Discriminator), (2, Update::Generator)];

/// Examples of different lengths.
struct Noises;

impl Noises {
    fn example(position: u64) -> Example {
        let (rng, length) = (&mut random::stream(1, "test", position), WIDTH - 777 * (position as usize % 5));
        let mut clean = noise::coloured(rng, length, 1.5);
        mix::scale(&mut clean, 0.02);
        let noisy = mix::mix_at_snr(&mut clean, &noise::white(rng, length), 5.0);
        Example { id: position.to_string(), clean, noisy, rate_hz: 16_000 }
    }
}

impl Examples for Noises {
    type Batch = Pairs;

    fn batch(&self, positions: Range<u64>) -> Result<Pairs> {
        Ok(padded_batch(&positions.map(Self::example).collect::<Vec<_>>(), WIDTH))
    }

    fn epoch_len(&self) -> u64 {
        5
    }
}

fn settings(mapping: Mapping) -> GanSettings {
    let mut settings = GanSettings::default();
    (settings.network.width, settings.network.mapping, settings.loss.waveform) = (16, mapping, 1.0);
    (settings.phases.regression_steps, settings.phases.gan_steps) = (1, 2);
    (settings.train.batch_size, settings.train.average_decay) = (2, 0.0);
    settings
}

/// With a discriminator that has an opinion, so that it gives the generator a gradient.
fn gan(settings: &GanSettings) -> Gan {
    let valid = ValidationSet { sample_rate: 16_000, pairs: vec![Noises::example(0)], threads: 1 };
    let gan = Gan::new(settings, &Noises, Band::default(), valid, Device::Cpu.into()).unwrap();
    let head = &gan.weights.all()["discriminator.weight"];
    head.detach().copy_(&(Tensor::arange(head.numel() as i64, (Kind::Float, Device::Cpu)).sin() * 0.1));
    gan
}

/// The losses, and the gradient for both networks.
fn means(gan: &Gan, step: u64, batch: &Pairs, piece_size: usize) -> Means {
    let parameters: Vec<_> = gan.weights.with_role(Role::Parameter).into_values().map(Into::into).collect();
    let objective = Objective { family: gan, step, parameters: &parameters, precision: Precision::F32 };
    objective.sums(batch, piece_size).unwrap().means().unwrap()
}

fn assert_same(a: &Means, b: &Means, case: &str) {
    for ((name, a), (_, b)) in a.losses.iter().zip(&b.losses) {
        assert!(*a != 0.0 && (a - b).abs() <= 1e-5 * a.abs(), "{case}: {name} is {a} and {b}");
    }
    let difference = (&a.gradient - &b.gradient).norm().double_value(&[]) / a.norm;
    assert!(difference < 1e-5, "{case}: the gradients differ by {difference}");
}

#[test]
fn padding_changes_no_loss_and_no_gradient() {
    for mapping in [Mapping::Mask, Mapping::Spectrum] {
        let (gan, examples) = (gan(&settings(mapping)), [Noises::example(1)]);
        let (exact, padded) = (padded_batch(&examples, examples[0].clean.len()), padded_batch(&examples, 9000));
        for side in [&padded.clean, &padded.noisy] {
            let _ = side.slice(1, examples[0].clean.len() as i64, None, 1).fill_(0.7);
        }
        for (step, update) in STEPS {
            assert_same(
                &means(&gan, step, &exact, 1),
                &means(&gan, step, &padded, 1),
                &format!("{mapping:?}, {update:?}"),
            );
        }
    }
}

#[test]
fn a_split_batch_has_the_whole_batchs_gradient() {
    let (gan, batch) = (gan(&settings(Mapping::Mask)), Noises.batch(0..5).unwrap());
    for (step, update) in STEPS {
        for piece_size in [1, 3] {
            assert_same(
                &means(&gan, step, &batch, 5),
                &means(&gan, step, &batch, piece_size),
                &format!("{update:?} by {piece_size}"),
            );
        }
    }
}

#[test]
fn each_loss_moves_only_its_own_network_and_optimiser_and_never_the_trunk() {
    #[derive(Parser)]
    struct Args {
        #[command(flatten)]
        train: TrainArgs,
    }
    let mut settings = settings(Mapping::Mask);
    // The generator's step is then purely adversarial: it moves only if the gradient comes through the trunk.
    (settings.phases.regression_weight, settings.optimizers.generator.weight_decay) = (0.0, 0.0);
    // Adam moves both moments of every tensor; Muon has no use for a matrix's second.
    (settings.optimizers.regression.kind, settings.train.intervals.valid_at_start) = (None, true);
    let (gan, out) = (gan(&settings), tempfile::tempdir().unwrap());
    let trunk = gan.discriminator.as_ref().unwrap().trunk_fingerprint();
    let args = Args::parse_from([
        "test",
        "--device",
        "cpu",
        "--threads",
        "1",
        "--data",
        ".",
        "--out",
        out.path().to_str().unwrap(),
    ]);
    (settings.train.steps, settings.train.intervals.save_steps) = (3, 1);
    auricle_trainer::train(&args.train, &settings, |session, settings| {
        session.train(&settings, &Inputs::default(), &gan, &Noises)
    })
    .unwrap();
    let checkpoint = |step: u64| -> Tensors {
        tensor_file::read(&out.path().join(format!("checkpoints/step-{step:08}.safetensors")), |name| {
            !name.starts_with("best/")
        })
        .unwrap()
    };
    for (steps, movers) in [
        (1, ["model/generator.", "optimizer/regression/"]),
        (2, ["model/discriminator.", "optimizer/discriminator/"]),
        (3, ["model/generator.", "optimizer/generator/"]),
    ] {
        let (before, after) = (checkpoint(steps - 1), checkpoint(steps));
        for (name, tensor) in &after {
            assert_eq!(
                *tensor != before[name],
                movers.iter().any(|mover| name.starts_with(mover)),
                "{name} in step {steps}"
            );
        }
    }
    assert_eq!(gan.discriminator.as_ref().unwrap().trunk_fingerprint(), trunk);
}

#[test]
fn the_reference_recipe_has_the_reference_schedule_and_balance() {
    let recipe = concat!(env!("CARGO_MANIFEST_DIR"), "/../recipes/reference/gan.toml");
    let set = vec!["discriminator.trunk=whisper".into()];
    let gan = gan(&RecipeArgs { recipe: Some(recipe.into()), set }.load("gan").unwrap());
    let updates = [99, 100, 101, 149, 150].map(|step| gan.update(step));
    assert_eq!(
        updates,
        [Update::Regression, Update::Discriminator, Update::Generator, Update::Generator, Update::Regression]
    );
    // Two LSTM layers of 512 on 2 × 257 inputs, and a dense layer back to those.
    assert_eq!(gan.weights.parameter_count("generator"), 2048 * (514 + 512 + 2) + 2048 * (512 + 512 + 2) + 514 * 513);

    let [clean, noisy] = sides(&gan.sample);
    let unprocessed = gan.regression.terms(&gan.generator, &gan.generator.analyse(&noisy), || &noisy, &clean);
    let ratio = unprocessed.total.sum(Kind::Float).double_value(&[]) / unprocessed.sum_of("spectrum");
    assert!((ratio - 2.0).abs() < 1e-4, "{ratio}");
}
