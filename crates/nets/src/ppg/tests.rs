use auricle_phones::{Token, Units, WILDCARD_COST};
use auricle_signal::mel::MelConfig;
use auricle_signal::random::{between, stream};
use auricle_signal::stft::StftConfig;
use auricle_tensors::{Backend, Weights};
use tch::{Device, Kind, Tensor};

use super::levels::{deemphasise, preemphasise};
use super::prosody::harmonics_db;
use super::*;
use crate::padded::Lengths;

const BANDS: i64 = 18;

fn random(shape: &[i64], seed: u64) -> Tensor {
    let mut rng = stream(seed, "test", 0);
    let values: Vec<_> = (0..shape.iter().product()).map(|_: i64| between(&mut rng, [0.0, 1.0])).collect();
    Tensor::from_slice(&values).view(shape)
}

fn gap(a: &Tensor, b: &Tensor) -> f64 {
    assert_eq!(a.size(), b.size());
    (a - b).abs().max().double_value(&[])
}

fn features() -> MelFeaturesConfig {
    let mel = MelConfig { bands: BANDS as usize, ..MelConfig::standard(16_000) };
    MelFeaturesConfig { mel, preemphasis: 0.0, range_db: DbRange(-80.0, 30.0) }
}

fn synthesizer(kind: EncoderKind, front_channels: u32, stride: u32) -> Synthesizer {
    let (encoder, mut weights) =
        (EncoderConfig { kind, width: 16, layers: 2, kernel: 4 }, Weights::trainable(Device::Cpu, 1));
    let (features, units, alphabet) = (features(), Units::Characters, ["a", "b", "c"].into_iter().collect());
    let recognizer = RecognizerConfig { features, standardise: true, front_channels, stride, encoder, units, alphabet };
    let config = SynthesizerConfig {
        speaker: "anna".into(),
        temperature: 2.0,
        log_posteriors: true,
        hidden_block: 1,
        pitch_hz: Some(120.0),
        mel: encoder,
        linear: encoder,
        stft: features.mel.stft,
        range_db: DbRange(-60.0, 40.0),
    };
    Synthesizer::new(config, Recognizer::new(recognizer, &mut weights), &mut weights)
}

#[test]
fn an_utterance_is_the_same_alone_and_padded() {
    use EncoderKind::{Blocks, DenseCbhg, DensePrenetCbhg, PrenetCbhg};
    for (kind, front_channels, stride) in
        [(Blocks, 4, 3), (Blocks, 4, 4), (PrenetCbhg, 0, 1), (DenseCbhg, 0, 3), (DensePrenetCbhg, 4, 2)]
    {
        let synthesizer = synthesizer(kind, front_channels, stride);
        let run = |features: &Tensor, prosody: &Tensor, frames: &[i64]| {
            let lengths = Lengths::new(&Tensor::from_slice(frames), features.size()[1]);
            let made = synthesizer.forward(features, prosody, &lengths, 0.0);
            [synthesizer.recognizer().forward(features, &lengths).0.softmax(-1, Kind::Float), made.mel, made.linear]
        };
        // The padding holds noise, not zeros.
        let (features, prosody, frames) = (random(&[4, 50, BANDS], 1), random(&[4, 50, 3], 2), [50, 31, 30, 1]);
        let together = run(&features, &prosody, &frames);
        for (row, length) in (0..).zip(frames) {
            let own = |x: &Tensor, length| x.narrow(0, row, 1).narrow(1, 0, length);
            for (alone, padded) in run(&own(&features, length), &own(&prosody, length), &[length]).iter().zip(&together)
            {
                let gap = gap(alone, &own(padded, alone.size()[1]));
                assert!(gap < 2e-5, "{kind:?} with stride {stride}, {length} frames: {gap}");
            }
        }
    }
}

#[test]
fn the_ctc_loss_and_its_gradient_are_those_of_a_sum_over_paths() {
    let (a, b) = (Token::Label(1), Token::Label(2));
    let cases = [&[a, a][..], &[b, Token::Wildcard, a], &[]];
    for (tokens, backend) in
        cases.into_iter().flat_map(|case| [(case, Backend::Kernels), (case, Backend::Libtorch(Device::Cpu))])
    {
        let logits = (random(&[1, 6, 3], 3) * 4.0).set_requires_grad(true);
        let (labels, counts) = ctc_targets(&[tokens], 3);
        let found = ctc_loss(backend, &logits, &Tensor::from_slice(&[5i64]), &labels, &counts).get(0);

        let log_probs = logits.get(0).log_softmax(-1, Kind::Float);
        let score = |frame, label| match label {
            3 => log_probs.get(frame).max().detach() - f64::from(WILDCARD_COST),
            _ => log_probs.get(frame).get(label as i64),
        };
        let spells = |path: &[usize; 5]| {
            let spelt = path.chunk_by(|a, b| a == b).map(|run| run[0]).filter(|&label| label != 0);
            spelt.eq(tokens.iter().map(|token| token.label().unwrap_or(3)))
        };
        let paths =
            (0..1 << 10).map(|code: usize| std::array::from_fn(|frame| (code >> (2 * frame)) & 3)).filter(spells);
        let scores: Vec<Tensor> =
            paths.map(|path| (0..).zip(path).map(|(frame, label)| score(frame, label)).sum()).collect();
        let expected = -Tensor::stack(&scores, 0).logsumexp(0, false);

        assert!(gap(&found, &expected) < 1e-5);
        let gradient = |loss: &Tensor| Tensor::run_backward(&[loss], &[&logits], false, false).remove(0);
        assert!(gap(&gradient(&found), &gradient(&expected)) < 1e-5, "{tokens:?}");
    }
}

#[test]
fn conversion_keeps_any_length_and_stays_within_full_scale() {
    let synthesizer = synthesizer(EncoderKind::Blocks, 4, 3);
    for (length, level) in [(1, 1.0), (479, 1.0), (480, 0.0), (5003, 1e4)] {
        let samples = Vec::<f32>::try_from((random(&[length], 4) - 0.5) * level).unwrap();
        let converted = synthesizer.convert(&samples, 2).unwrap();
        assert_eq!(converted.len(), samples.len());
        assert!(converted.iter().all(|sample| sample.abs() <= 1.0));
    }
}

#[test]
fn prosody_is_relative_to_the_speaker_and_harmonics_lie_at_the_voices_pitch() {
    let tone =
        |hz: f32, gain: f32| (0..8000).map(move |n| gain * (std::f32::consts::TAU * hz * n as f32 / 16_000.0).sin());
    let samples: Vec<_> = tone(200.0, 0.3).chain(tone(200.0, 0.3)).chain(tone(250.0, 0.03)).collect();
    let measured = Prosody::new(features()).measure(&samples, &MelFeatures::new(features()).compute(&samples), None);
    let measured = Tensor::from_slice(&measured).view([1, -1, 3]);
    assert!(gap(&measured.get(0).get(25), &Tensor::from_slice(&[1f32, 0.0, 1.0])) < 0.01);
    assert!(gap(&measured.get(0).get(125), &Tensor::from_slice(&[1.0, 1.25f32.log2(), 1.0 - 20.0 / 45.0])) < 0.02);

    // In a voice at 125 Hz the two tones are at 125 and 156.25 Hz: 8 and 10 bins.
    let stft = StftConfig { fft_samples: 1024, window_samples: 640, ..features().mel.stft };
    let ripple = harmonics_db(&measured, 125.0, &stft, 16_000).get(0);
    for (frame, spacing) in [(25, 8), (125, 10)] {
        let at = |bin: i64| ripple.double_value(&[frame, bin]);
        assert!((at(3 * spacing) - at(3 * spacing + spacing / 2) - 25.0).abs() < 0.1);
        assert!((at(spacing) - at(0) - 25.0).abs() < 0.1);
    }
}

#[test]
fn deemphasis_undoes_preemphasis() {
    let mut samples = preemphasise(&[1.0, 2.0, -4.0], 0.5);
    assert_eq!(samples, [1.0, 1.5, -5.0]);
    deemphasise(&mut samples, 0.5);
    assert_eq!(samples, [1.0, 2.0, -4.0]);
}
