//! Exported denoisers and mappers, run by the engine, against libtorch.

use std::path::Path;

use auricle_engine::ModelFile;
use auricle_nets::layers::arrangements::{band_lstms, plain_lstms};
use auricle_nets::mimic::{Actor, ActorConfig, FrameFeatures, MaskerConfig, PerceptronConfig};
use auricle_nets::{Denoiser, DenoiserConfig, FilterConfig, Mapping, MaskConfig, upper_layers};
use auricle_signal::stft::StftConfig;
use auricle_tensors::Weights;
use serde_json::json;
use tch::{Device, Tensor};

use crate::{SHORT, assert_close, enhance, expected, fixture};

/// A stream gives the mean of its passes, each of which starts a stream's hop after the one before.
fn assert_engine_agrees(denoiser: &Denoiser, file: &ModelFile) {
    let DenoiserConfig { stft, passes, sample_rate, .. } = *denoiser.config();
    let speech = Vec::try_from(expected()["samples"].narrow(0, 0, SHORT)).unwrap();
    let samples = [vec![0.0; stft.window_samples], speech].concat();
    let pass = |number: usize| {
        let start = number * stft.hop_samples;
        enhance(denoiser, &samples[start..]).constant_pad_nd([start as i64, 0]) / passes as f64
    };
    let streamed = auricle_engine::Denoiser::new(file).unwrap().enhance(&samples, sample_rate, 1).unwrap();
    let heard = |signal: Tensor| signal.narrow(0, stft.window_samples as i64, SHORT);
    assert_close(&heard(Tensor::from_slice(&streamed)), &heard((0..passes).map(pass).sum()));
}

#[test]
fn the_built_in_denoiser_is_the_shipped_weights() {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../pretrained/denoiser");
    assert_engine_agrees(&Denoiser::load(&dir, Device::Cpu).unwrap(), &ModelFile::pretrained_denoiser());
}

#[test]
fn an_export_of_version_1_agrees() {
    let dir = fixture("denoiser-v1");
    assert_engine_agrees(&Denoiser::load(&dir, Device::Cpu).unwrap(), &ModelFile::read(&dir).unwrap());
}

#[test]
fn fresh_exports_of_every_layer_kind_and_part_agree() {
    let stored = Denoiser::load(&fixture("denoiser-v1"), Device::Cpu).unwrap().config().clone();
    let mask = |channels: usize, layers| DenoiserConfig { channels, layers, ..stored.clone() };
    let conv = json!([{"kind": "conv", "width": 16, "frames": 3}, {"kind": "leaky_relu", "leak": 0.2}]);
    let wide = DenoiserConfig {
        sample_rate: 48_000,
        stft: StftConfig { fft_samples: 1536, window_samples: 1536, hop_samples: 384, ..stored.stft },
        passes: 2,
        look_ahead_frames: 4,
        mask: MaskConfig {
            axis_rate: Some(16_000),
            low_hz: Some(250.0),
            high_hz: Some(15_000.0),
            upper: Some(upper_layers(10.0)),
            filter: Some(FilterConfig::new(32, 3)),
        },
        ..mask(16, [serde_json::from_value(conv).unwrap(), band_lstms(4, 1, 2, 16, 10.0)].concat())
    };
    let spectrum =
        DenoiserConfig { mapping: Mapping::Spectrum, look_ahead_frames: 1, ..mask(514, plain_lstms(6, 1, 514)) };
    for config in [mask(8, band_lstms(4, 1, 8, 8, 10.0)), mask(15, band_lstms(5, 2, 3, 15, 3.0)), wide, spectrum] {
        config.check().unwrap();
        let mut weights = Weights::trainable(Device::Cpu, 1);
        let denoiser = Denoiser::new(config, &mut weights);
        // At their first value, zero, these would hide the filter.
        if let Some(scales) = weights.all().get("generator.filter.scales") {
            let _ = scales.detach().fill_(0.8);
        }
        assert_engine_agrees(&denoiser, &ModelFile { name: "fresh".into(), bytes: denoiser.export().unwrap().into() });
    }
}

#[test]
fn a_streamed_mapper_agrees_on_utterances_of_any_length() {
    let features = expected()["samples"].narrow(0, 2000, 9 * 8) * 30.0 - 6.0;
    for (context, residual, recurrent) in
        [(0, false, false), (2, false, false), (3, true, false), (0, true, true), (2, true, true)]
    {
        let network = PerceptronConfig { context, layers: 2, width: 12, leak: 0.3 };
        let config = ActorConfig {
            features: FrameFeatures { width: 8, foreign: true, mel: None },
            network,
            residual,
            masker: recurrent.then(|| MaskerConfig::new(&network, 8, 12.0)),
        };
        let mut weights = Weights::trainable(Device::Cpu, 1);
        let actor = Actor::new(config, &mut weights);
        // A residual one's last layer starts at zero, which would hide the others.
        for tensor in weights.all().values() {
            let _ = tensor.detach().g_add_scalar_(0.05);
        }
        actor.fit_scale(&features.view([9, 8]));
        let file = ModelFile { name: "fresh".into(), bytes: actor.export().unwrap().into() };
        let mapper = auricle_engine::Mapper::new(&file).unwrap();
        for frames in [1, 2, 9] {
            let noisy = Vec::try_from(features.narrow(0, 0, frames * 8)).unwrap();
            let streamed = Tensor::from_slice(&mapper.map(&noisy).unwrap());
            assert_close(&streamed, &Tensor::from_slice(&actor.map(&noisy).unwrap()));
        }
    }
}
