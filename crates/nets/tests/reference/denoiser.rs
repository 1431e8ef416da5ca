use std::f32::consts::TAU;
use std::path::Path;

use auricle_nets::padded::Waves;
use auricle_nets::{Denoiser, DenoiserConfig, MaskConfig};
use auricle_signal::stft::StftConfig;
use auricle_tensors::{Weights, tensor_file};
use tch::{Device, Kind, Tensor};

use crate::{SHORT, assert_close, enhance, expected, fixture};

fn stored() -> Denoiser {
    Denoiser::load(&fixture("denoiser-v1"), Device::Cpu).unwrap()
}

/// The stored weights, for audio at another rate.
fn at_rate(sample_rate: u32, mask: MaskConfig) -> Denoiser {
    let config = stored().config().clone();
    let window_samples = config.stft.window_samples * sample_rate as usize / 16_000;
    let hop_samples = config.stft.hop_samples * sample_rate as usize / 16_000;
    let stft = StftConfig { fft_samples: window_samples, window_samples, hop_samples, ..config.stft };
    let config = DenoiserConfig { sample_rate, stft, mask: MaskConfig { axis_rate: Some(16_000), ..mask }, ..config };
    config.check_weights_of(stored().config()).unwrap();
    let path = fixture("denoiser-v1/model.safetensors");
    Weights::frozen(&path, Device::Cpu, |weights| Denoiser::new(config, weights)).unwrap().0
}

/// The gain of each bin in the middle of a second of tones, one on every bin of 31.25 Hz up to `top_hz`.
fn gains(denoiser: &Denoiser, top_hz: usize) -> Tensor {
    let rate = denoiser.sample_rate() as usize;
    let period = rate * 32 / 1000;
    let tone =
        |bin: usize, n: usize| (TAU * (bin * n % period) as f32 / period as f32 + (bin * bin) as f32).sin() / 200.0;
    let cycle: Vec<f32> = (0..period).map(|n| (1..top_hz * 32 / 1000).map(|bin| tone(bin, n)).sum()).collect();
    let waves = Waves::single(&cycle.repeat(30), Device::Cpu);
    (denoiser.forward(&waves).spectrum.power() / denoiser.analyse(&waves).power()).sqrt().get(0).get(30)
}

#[test]
fn a_stored_denoiser_of_version_1_gives_what_pytorch_makes_of_its_files() {
    let samples = Vec::try_from(expected()["samples"].narrow(0, 0, SHORT)).unwrap();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/expected/denoiser.safetensors");
    assert_close(&enhance(&stored(), &samples), &tensor_file::read(&path, |_| true).unwrap()["enhanced"]);
    assert_eq!(enhance(&stored(), &[0.0; 300]).abs().max().double_value(&[]), 0.0);
}

#[test]
fn one_set_of_weights_gives_the_same_gains_at_another_rate() {
    let own = gains(&stored(), 7900).narrow(0, 1, 250);
    let wider = gains(&at_rate(48_000, MaskConfig::default()), 7900).narrow(0, 1, 250);
    assert!(own.allclose(&wider, 0.0, 0.01, false), "{own}\n{wider}");
    assert!(own.std(false).double_value(&[]) > 0.01);
}

#[test]
fn weights_for_other_frames_or_another_axis_are_refused() {
    let source = stored().config().clone();
    let faster = DenoiserConfig { sample_rate: 48_000, ..source.clone() };
    assert!(faster.check_weights_of(&source).unwrap_err().to_string().contains("window_ms = 32"));
    let mask = MaskConfig { axis_rate: Some(8000), ..MaskConfig::default() };
    let narrower = DenoiserConfig { mask, ..source.clone() };
    assert!(narrower.check_weights_of(&source).unwrap_err().to_string().contains("axis_rate = 16000"));
}

#[test]
fn a_band_that_training_never_had_follows_the_gain_beside_it() {
    let telephone = MaskConfig { low_hz: Some(312.5), high_hz: Some(3125.0), ..MaskConfig::default() };
    let found = gains(&at_rate(16_000, telephone), 7900);
    for (outside, guide) in [(1..10, 10..16), (101..250, 70..90)] {
        let wanted = found.slice(0, guide.start, guide.end, 1).mean(Kind::Float);
        assert!(found.slice(0, outside.start, outside.end, 1).allclose(&wanted, 1e-3, 0.0, false));
    }
}
