use auricle_nets::spectral;
use auricle_nets::vggish;
use auricle_signal::mel::{LogMel, MelConfig};
use auricle_signal::stft::{Padding, Stft, StftConfig, Window};
use tch::{Device, Tensor};

use crate::{SHORT, assert_close, expected};

const FRAMINGS: [(&str, StftConfig); 2] = [
    (
        "sqrt_hann",
        StftConfig {
            fft_samples: 512,
            window_samples: 512,
            hop_samples: 256,
            window: Window::SqrtHann,
            padding: Padding::Zeros,
        },
    ),
    (
        "short_window",
        StftConfig {
            fft_samples: 512,
            window_samples: 400,
            hop_samples: 160,
            window: Window::Hann,
            padding: Padding::Reflect,
        },
    ),
];

/// With these the spectrum is no signal's, so that the inverse is tested as more than a round trip.
fn gains() -> Vec<f32> {
    (0..257).map(|bin| (bin % 3) as f32 / 2.0).collect()
}

#[test]
fn the_plain_transform_and_inverse_match_pytorch() {
    let expected = expected();
    let samples = Vec::<f32>::try_from(expected["samples"].narrow(0, 0, SHORT)).unwrap();
    for (name, config) in FRAMINGS {
        let stft = Stft::new(config);
        let spectrum = stft.forward(&samples);
        let parts: Vec<f32> = spectrum.iter().flat_map(|bin| [bin.re, bin.im]).collect();
        assert_close(&Tensor::from_slice(&parts), &expected[&format!("{name}.stft")]);
        let changed: Vec<_> = spectrum.iter().zip(gains().iter().cycle()).map(|(bin, gain)| bin * gain).collect();
        assert_close(
            &Tensor::from_slice(&stft.inverse(&changed, samples.len())),
            &expected[&format!("{name}.inverse")],
        );
    }
}

#[test]
fn the_differentiable_transform_and_inverse_match_pytorch() {
    let expected = expected();
    for (name, config) in FRAMINGS {
        let stft = spectral::Stft::new(config, Device::Cpu);
        let spectrum = stft.forward(&expected["samples"].narrow(0, 0, SHORT).unsqueeze(0));
        assert_close(&Tensor::stack(&[&spectrum.re, &spectrum.im], -1), &expected[&format!("{name}.stft")]);
        assert_close(
            &stft.inverse(&spectrum.scaled(&Tensor::from_slice(&gains())), SHORT),
            &expected[&format!("{name}.inverse")],
        );
    }
}

#[test]
fn both_forms_of_log_mel_match_the_references() {
    let expected = expected();
    for (name, config, length) in
        [("log_mel", MelConfig::standard(16_000), SHORT), ("vggish.log_mel", vggish::FRONT_END, 400 + 23 * 160)]
    {
        let samples = expected["samples"].narrow(0, 0, length);
        assert_close(
            &Tensor::from_slice(&LogMel::new(config).compute(&Vec::try_from(&samples).unwrap())),
            &expected[name],
        );
        assert_close(&spectral::Mel::new(config, Device::Cpu).forward(&samples.unsqueeze(0)), &expected[name]);
    }
}
