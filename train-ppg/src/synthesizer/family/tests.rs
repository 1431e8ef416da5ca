use auricle_model::WEIGHTS_FILE;
use auricle_nets::ppg::{EncoderConfig, Recognizer};
use auricle_phones::Speller;
use auricle_tensors::tensor_file;
use auricle_trainer::gradient::flat_gradients;
use tch::Device;

use super::*;
use crate::recognizer::settings::RecognizerSettings;

fn utterance(length: usize, text: Option<&str>) -> Utterance {
    let samples = (0..length).map(|n| 0.1 * (0.05 * n as f32 + 1e-5 * (n * n) as f32).sin()).collect();
    Utterance { samples, text: text.map(String::from), ..Utterance::default() }
}

/// The loss on a batch and its gradient. The recogniser must come through unchanged.
fn step(loop_weight: f64, utterances: &[Utterance]) -> (f64, Tensor) {
    let small = |config| EncoderConfig { width: 16, layers: 1, ..config };
    let (theirs, ours) = (RecognizerSettings::default(), SynthesizerSettings::default());
    let theirs = RecognizerSettings { network: small(theirs.network), ..theirs };
    let settings =
        SynthesizerSettings { loop_weight, dropout: 0.0, mel: small(ours.mel), linear: small(ours.linear), ..ours };
    let config = theirs.describe(16_000, ["a", "b", "|"].into_iter().collect());

    let (dir, mut first) = (tempfile::tempdir().unwrap(), Weights::trainable(Device::Cpu, 1));
    let path = dir.path().join(WEIGHTS_FILE);
    Recognizer::new(config.clone(), &mut first);
    std::fs::write(&path, tensor_file::encode(&first.all(), "{}").unwrap()).unwrap();
    let (recognizer, frozen) =
        Weights::frozen(&path, Device::Cpu, |weights| Recognizer::new(config.clone(), weights)).unwrap();

    let mut weights = Weights::trainable(Device::Cpu, 2);
    let synthesizer =
        Synthesizer::new(settings.describe("anna", Some(150.0), &config.features.mel), recognizer, &mut weights);
    let preparer = Preparer::new(&synthesizer, Speller::Characters);
    let batch = preparer.batch(&utterances.iter().map(|each| preparer.example(each, 1.0)).collect::<Vec<_>>());
    let family = Synthesis {
        piece_size: 1,
        settings: &settings,
        synthesizer,
        weights,
        preparer: &preparer,
        recognizer_files: vec![],
        valid: vec![],
    };
    let loss = family.losses(0, &batch).unwrap().objective.1.sum;
    let trained = family.weights().all();
    assert!(trained.keys().all(|name| name.starts_with(Synthesizer::FAMILY)));
    let gradient =
        Tensor::cat(&flat_gradients(&loss, &trained.into_values().map(Into::into).collect::<Vec<_>>()).unwrap(), 0);
    assert!(frozen.all().values().all(|tensor| !tensor.requires_grad()));
    assert_eq!(frozen.fingerprint(), first.fingerprint());
    (loss.double_value(&[]), gradient)
}

fn relative_gap(a: &Tensor, b: &Tensor) -> f64 {
    ((a - b).norm() / a.norm()).double_value(&[])
}

#[test]
fn the_loop_loss_moves_the_synthesiser_and_not_the_recogniser() {
    let spoken = [utterance(8000, Some("ab ba"))];
    let (without, with) = (step(0.0, &spoken), step(0.1, &spoken));
    assert!(with.0 > without.0 && relative_gap(&without.1, &with.1) > 0.01);
}

#[test]
fn an_utterance_without_room_for_its_labels_or_without_any_has_no_loop_loss() {
    let unusable = [utterance(8000, None), utterance(800, Some("abba abba"))];
    let (without, with) = (step(0.0, &unusable), step(0.1, &unusable));
    assert!(with.0 == without.0 && relative_gap(&without.1, &with.1) < 1e-6);
}

#[test]
fn padding_counts_for_nothing() {
    let both = [utterance(16_000, Some("ab ba")), utterance(3000, Some("b"))];
    let (together, first, second) = (step(0.1, &both), step(0.1, &both[..1]), step(0.1, &both[1..]));
    assert!((together.0 / (first.0 + second.0) - 1.0).abs() < 1e-5);
    assert!(relative_gap(&together.1, &(first.1 + second.1)) < 1e-4);
}
