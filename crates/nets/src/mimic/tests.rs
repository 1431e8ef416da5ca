use std::path::Path;

use auricle_model::{Description, WEIGHTS_FILE};
use auricle_signal::mel::{Convention, LogMel, MelConfig};
use auricle_signal::stft::{Padding, StftConfig};
use auricle_tensors::{Weights, tensor_file};
use tch::{Device, IndexOp, Kind, Tensor};

use super::*;
use crate::padded::Waves;

const NETWORK: PerceptronConfig = PerceptronConfig { context: 2, layers: 2, width: 12, leak: 0.3 };
const ALL: Matching = Matching { match_all: true, whisper_blocks: 2 };

fn mel(padding: Padding) -> MelConfig {
    let standard = MelConfig::standard(16_000);
    MelConfig { bands: 8, offset: 1e-7, stft: StftConfig { padding, ..standard.stft }, ..standard }
}

fn wobble(count: i64, pace: f64) -> Tensor {
    (Tensor::arange(count, (Kind::Double, Device::Cpu)).square() * pace).sin().to_kind(Kind::Float)
}

/// A critic whose running statistics have moved, and its directory.
fn stored_critic(mel: Option<MelConfig>, labels: &[&str]) -> (Critic, tempfile::TempDir) {
    let (mut weights, dir) = (Weights::trainable(Device::Cpu, 1), tempfile::tempdir().unwrap());
    let features = FrameFeatures { width: 8, foreign: mel.is_none(), mel };
    let labels = labels.iter().map(|&label| label.into()).collect();
    let critic = Critic::new(CriticConfig { features, network: NETWORK, batch_norm: true, labels }, &mut weights);
    let sample = wobble(30 * 5 * 8, 0.37).view([30, 5, 8]) * 3.0 - 6.0;
    critic.fit_scale(&sample);
    let _ = critic.forward(&sample, Pass::Training { dropout: 0.0 });
    Description::new(Critic::FAMILY, critic.config()).unwrap().write(dir.path()).unwrap();
    std::fs::write(dir.path().join(WEIGHTS_FILE), tensor_file::encode(&weights.all(), "").unwrap()).unwrap();
    (critic, dir)
}

#[test]
fn context_repeats_an_utterances_edges_and_never_reaches_its_neighbour_or_the_padding() {
    let features = Tensor::from_slice(&[0f32, 1., 2., 3., 10., 11., f32::NAN, f32::NAN]).view([2, 4, 1]);
    let windows = Vec::<Vec<f32>>::try_from(context::windows(&features, &Tensor::from_slice(&[4i64, 2]), 2)).unwrap();
    assert_eq!(windows[3..6], [[1., 2., 3., 3., 3.], [10., 10., 10., 11., 11.], [10., 10., 11., 11., 11.]]);
    for (frame, window) in windows[..4].iter().enumerate() {
        assert!(context_rows(frame, 2, 4).map(|row| row as f32).eq(window.iter().copied()));
    }
}

#[test]
fn a_loaded_critic_gives_the_logits_of_the_one_that_was_saved() {
    let (critic, dir) = stored_critic(None, &["a", "b", "c"]);
    let windows = wobble(7 * 5 * 8, 0.11).view([7, 5, 8]);
    let loaded = Critic::load(dir.path(), Device::Cpu).unwrap().forward(&windows, Pass::Frozen);
    assert!(loaded.allclose(&critic.forward(&windows, Pass::Frozen), 1e-5, 1e-6, false) && !loaded.requires_grad());
}

#[test]
fn the_loss_on_waveforms_is_that_on_their_features_whatever_the_padding() {
    let convention = Convention::Kaldi { full_scale: 32_768.0 };
    let kaldi = [Padding::None, Padding::Reflect].map(|padding| (MelConfig { convention, ..mel(padding) }, 16_000));
    let plain = [(mel(Padding::None), 16_000), (mel(Padding::Zeros), 16_000), (mel(Padding::None), 8000)];
    for (mel, rate) in plain.into_iter().chain(kaldi).chain([(MelConfig::whisper(8), 16_000)]) {
        let (_, dir) = stored_critic(Some(mel), &["a", "b", "c"]);
        let loss = WaveMimic::load(dir.path(), ALL, rate, Device::Cpu).unwrap();
        let before = loss.fingerprint();
        let clean = wobble(3 * 4000, 1e-4).view([3, 4000]) * 0.1;
        let enhanced = (&clean + wobble(3 * 4000, 0.7).view([3, 4000]) * 0.02).set_requires_grad(true);
        let lengths = Tensor::from_slice(&[4000i64, 2345, 100]);
        let losses = loss.losses(&Waves::new(&enhanced, &lengths), &Waves::new(&clean, &lengths));

        let sides = [&enhanced, &clean].map(|side| Vec::<f32>::try_from(side.detach().i((1, ..2345))).unwrap());
        let [one, other] = sides.each_ref().map(|side| Waves::single(side, Device::Cpu));
        let alone = loss.losses(&one, &other).double_value(&[0]);
        assert!(alone > 0.0 && (losses.double_value(&[1]) / alone - 1.0).abs() < 1e-4);
        if rate == 16_000 {
            let mimic = Mimic::load(dir.path(), None, ALL, Device::Cpu).unwrap();
            let single = |side: Vec<f32>| mimic.features().single(&LogMel::new(mel).compute(&side), Device::Cpu);
            let [(one, frames), (other, _)] = sides.map(single);
            let plain = mimic.frame_losses(&one, &other, &frames).mean(Kind::Float).double_value(&[]);
            assert!((plain / alone - 1.0).abs() < 1e-3, "{plain} and {alone}");
        }
        assert_eq!(losses.double_value(&[2]) == 0.0, mel.stft.padding == Padding::None);

        let gradient = Tensor::run_backward(&[losses.sum(Kind::Float)], &[&enhanced], false, false).remove(0).abs();
        assert!(gradient.i((1, ..2345)).sum(Kind::Float).double_value(&[]) > 0.0);
        assert_eq!(gradient.i((1, 2345..)).sum(Kind::Float).double_value(&[]), 0.0);
        assert_eq!(loss.fingerprint(), before);
    }
}

#[test]
fn critics_that_cannot_do_the_job_are_refused() {
    let ((_, foreign), (_, other)) = (stored_critic(None, &["a", "b"]), stored_critic(None, &["a", "c"]));
    let refusal = WaveMimic::load(foreign.path(), ALL, 16_000, Device::Cpu).err().unwrap().to_string();
    assert!(refusal.contains("takes no audio"));
    let load = |teacher: &Path| Mimic::load(foreign.path(), Some(teacher), ALL, Device::Cpu);
    assert!(load(other.path()).err().unwrap().to_string().contains("different labels") && load(foreign.path()).is_ok());
}
