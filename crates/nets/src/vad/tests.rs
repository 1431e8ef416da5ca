use auricle_signal::mel::MelConfig;
use auricle_signal::patch::PatchConfig;
use auricle_signal::stft::{Padding, StftConfig};
use auricle_signal::{noise, random};
use auricle_tensors::tensor_file;

use super::*;
use crate::layers::arrangements;

const RATE: u32 = 16_000;

/// Windows of 400 samples, every 160, that look 240 ahead.
fn causal() -> CausalConfig {
    let standard = MelConfig::standard(RATE);
    CausalConfig {
        mel: MelConfig { stft: StftConfig { padding: Padding::None, ..standard.stft }, ..standard },
        look_ahead_samples: 240,
        input_mean: -3.0,
        input_spread: 1.0,
        layers: arrangements::residual_lstms(8, 2, 1),
    }
}

fn cnn(channels: u8, front_end: Option<PatchConfig>) -> DetectorConfig {
    let foreign_features = front_end.is_none();
    DetectorConfig::Cnn(CnnConfig { channels, initializer: Initializer::Xavier, foreign_features, front_end })
}

fn built(config: DetectorConfig) -> (Detector, Weights) {
    // Threads only slow these many small calls down.
    tch::set_num_threads(1);
    let mut weights = Weights::trainable(Device::Cpu, 1);
    (Detector::new(config, &mut weights), weights)
}

fn audio(length: usize) -> Vec<f32> {
    noise::white(&mut random::stream(1, "test", 0), length).into_iter().map(|x| 0.1 * x).collect()
}

fn assert_close(found: &[Detection], expected: &[f32]) {
    assert!(found.len() >= expected.len() && !expected.is_empty());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found.speech_prob - expected).abs() < 1e-5, "{found:?}, not {expected}");
    }
}

#[test]
fn the_cnn_has_the_reference_parameter_count() {
    // 5·5·2·32 + 32, 5·5·32·50 + 50, 2·61·50·500 + 500, and 500·2 + 2. One channel has 5·5·32 fewer.
    assert_eq!(built(cnn(2, None)).1.parameter_count(""), 3_093_184);
    assert_eq!(built(cnn(1, None)).1.parameter_count(""), 3_092_384);
}

#[test]
fn a_stream_in_any_pieces_gives_what_training_computes() {
    let (detector, samples) = (built(DetectorConfig::Causal(causal())).0, audio(200_000));
    let features = CausalFrontEnd::new(&causal()).features(&samples).unsqueeze(0);
    let trained = probabilities(detector.forward(&features, 0.0).detach()).unwrap();
    for piece in [397, 5000, samples.len()] {
        let mut stream = detector.stream().unwrap();
        let mut found: Vec<_> = samples.chunks(piece).flat_map(|piece| stream.push(piece).unwrap()).collect();
        found.extend(stream.finish().unwrap());
        assert_eq!((found.len(), found[1].time_s, found[1250].time_s), (1251, 0.01, 12.5));
        assert_close(&found, &trained);
    }
}

#[test]
fn an_output_depends_on_its_look_ahead_and_on_nothing_later() {
    let (detector, samples) = (built(DetectorConfig::Causal(causal())).0, audio(4000));
    let with_change_from = |start: usize| {
        let mut changed = samples.clone();
        changed[start..].fill(0.9);
        detector.detect(&changed).unwrap()[10]
    };
    assert_eq!(with_change_from(1600 + 240), with_change_from(4000));
    assert_ne!(with_change_from(1600 + 200), with_change_from(4000));
}

#[test]
fn the_cnn_scores_the_patch_around_each_time() {
    let config = PatchConfig::reference(RATE);
    let samples = audio(9000);
    let patches = [11, 12].map(|output| {
        let spectrogram = PatchFrontEnd::new(config).frames(&samples[output * 384 - 4096..][..config.span_samples()]);
        Patch { spectrogram, is_speech: false }
    });
    let detector = built(cnn(2, Some(config))).0;
    let found = detector.detect(&samples).unwrap();
    assert_eq!((found.len(), found[11].time_s), (24, 0.264));
    assert_close(&found[11..], &detector.classify(&patches).unwrap());
    assert_ne!(found[11].speech_prob, found[12].speech_prob);
}

#[test]
fn one_channel_ignores_the_phase_and_foreign_patches_refuse_audio() {
    let detector = built(cnn(1, None)).0;
    let patches = [0, 1, 2].map(|changed| {
        let mut spectrogram = audio(Patch::VALUES);
        spectrogram.iter_mut().enumerate().filter(|(at, _)| at % 2 == changed).for_each(|(_, value)| *value += 1.0);
        Patch { spectrogram, is_speech: false }
    });
    let [power_changed, phase_changed, unchanged] = detector.classify(&patches).unwrap()[..] else { panic!() };
    assert!((phase_changed - unchanged).abs() < 1e-6 && (power_changed - unchanged).abs() > 1e-4);
    assert!(detector.detect(&audio(100)).unwrap_err().to_string().contains("another program"));
}

#[test]
fn a_detector_loads_from_its_directory_and_takes_the_shortest_audio() {
    let (dir, (detector, weights)) = (tempfile::tempdir().unwrap(), built(DetectorConfig::Causal(causal())));
    Description::new(Detector::FAMILY, detector.config()).unwrap().write(dir.path()).unwrap();
    std::fs::write(dir.path().join(WEIGHTS_FILE), tensor_file::encode(&weights.all(), "{}").unwrap()).unwrap();
    let loaded = Detector::load(dir.path(), Device::Cpu).unwrap();
    for (length, outputs) in [(0, 1), (1, 1), (160, 2), (2000, 13)] {
        let expected: Vec<_> = detector.detect(&audio(length)).unwrap().iter().map(|found| found.speech_prob).collect();
        assert_eq!(expected.len(), outputs);
        assert_close(&loaded.detect(&audio(length)).unwrap(), &expected);
    }
}
