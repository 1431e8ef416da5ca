//! The shipped models give the same output however their input is cut, and never hold more back than they say.

use auricle_engine::{Denoiser, Detector};
use auricle_signal::random::{self, RngExt};

/// Ends that fall on, before and after a frame's edge.
const LENGTHS: [usize; 6] = [0, 1, 255, 256, 513, 6000];

fn audio(length: usize) -> Vec<f32> {
    (0..length).map(|n| 0.1 * (n as f32 * n as f32 * 1e-4).sin()).collect()
}

/// `samples` in pieces of 0 to `longest`.
fn pieces(mut samples: &[f32], longest: usize) -> Vec<&[f32]> {
    let mut rng = random::stream(1, "test", longest as u64);
    std::iter::from_fn(|| {
        (!samples.is_empty()).then(|| samples.split_off(..rng.random_range(0..=longest).min(samples.len())))?
    })
    .collect()
}

#[test]
fn a_denoiser_in_any_pieces_equals_the_whole() {
    let denoiser = Denoiser::pretrained().unwrap();
    assert!(denoiser.delay_samples() * 1000 <= 40 * denoiser.sample_rate() as usize);
    let clean = |pieces: Vec<&[f32]>| {
        let (mut stream, mut output, mut taken) = (denoiser.stream().unwrap(), Vec::new(), 0);
        for piece in pieces {
            stream.push(piece, &mut output).unwrap();
            taken += piece.len();
            assert!(taken - output.len() <= denoiser.delay_samples());
        }
        stream.finish(&mut output).unwrap();
        output
    };
    for samples in LENGTHS.map(audio) {
        let whole = clean(vec![&samples]);
        assert_eq!((whole.len(), whole.iter().any(|&x| x != 0.0)), (samples.len(), samples.len() > 1));
        [1, 100, 2000].into_iter().for_each(|longest| assert_eq!(clean(pieces(&samples, longest)), whole));
    }
}

#[test]
fn a_detector_in_any_pieces_equals_the_whole() {
    let detector = Detector::pretrained().unwrap();
    let detect = |pieces: Vec<&[f32]>| {
        let (mut stream, mut output, mut taken) = (detector.stream().unwrap(), Vec::new(), 0);
        for piece in pieces {
            stream.push(piece, &mut output).unwrap();
            taken += piece.len();
            assert!(output.len() * detector.hop_samples() + detector.delay_samples() > taken);
        }
        stream.finish(&mut output).unwrap();
        output
    };
    for samples in LENGTHS.map(audio) {
        let whole = detect(vec![&samples]);
        assert_eq!(whole.len(), samples.len() / detector.hop_samples() + 1);
        [1, 100, 2000].into_iter().for_each(|longest| assert_eq!(detect(pieces(&samples, longest)), whole));
    }
}
