//! Exported denoisers, run by the engine, against libtorch.

use std::path::Path;

use auricle_engine::ModelFile;
use auricle_nets::layers::LayerConfig;
use auricle_nets::{Denoiser, DenoiserConfig, Mapping};
use auricle_tensors::Weights;
use tch::{Device, Tensor};

use crate::{SHORT, assert_close, expected};

fn assert_engine_agrees(denoiser: &Denoiser, file: &ModelFile) {
    let samples = Vec::try_from(expected()["samples"].narrow(0, 0, SHORT)).unwrap();
    let (engine, mut output) = (auricle_engine::Denoiser::new(file).unwrap(), Vec::new());
    let mut stream = engine.stream().unwrap();
    stream.push(&samples, &mut output).unwrap();
    stream.finish(&mut output).unwrap();
    assert_close(&Tensor::from_slice(&output), &Tensor::from_slice(&denoiser.enhance(&samples).unwrap()));
}

#[test]
fn the_built_in_denoiser_is_the_shipped_weights() {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../pretrained/denoiser");
    assert_engine_agrees(&Denoiser::load(&dir, Device::Cpu).unwrap(), &ModelFile::pretrained_denoiser());
}

#[test]
fn an_export_of_version_1_and_fresh_ones_of_each_mapping_agree() {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/denoiser-v1");
    let stored = Denoiser::load(&dir, Device::Cpu).unwrap();
    assert_engine_agrees(&stored, &ModelFile::read(&dir).unwrap());
    for (mapping, channels, layers) in [
        (Mapping::Mask, 8, LayerConfig::band_lstms(4, 1, 8, 8, 10.0)),
        (Mapping::Mask, 15, LayerConfig::band_lstms(5, 2, 3, 15, 3.0)),
        (Mapping::Spectrum, 514, vec![LayerConfig::Lstm { width: 6 }, LayerConfig::Dense { width: 514 }]),
    ] {
        let config = DenoiserConfig { mapping, channels, layers, ..stored.config().clone() };
        let denoiser = Denoiser::new(config, &mut Weights::trainable(Device::Cpu, 1));
        assert_engine_agrees(&denoiser, &ModelFile { name: "fresh".into(), bytes: denoiser.export().unwrap().into() });
    }
}
