//! The regression loss: a weighted sum of distances between enhanced and clean speech.

use auricle_nets::envelope::Envelopes;
use auricle_nets::loudness::Loudness;
use auricle_nets::padded::Waves;
use auricle_nets::spectral::Spectrum;
use auricle_nets::{Denoiser, regression};
use auricle_stage::settings::Checks;
use auricle_tensors::Backend;
use serde::{Deserialize, Serialize};
use tch::{Kind, Tensor};

/// The two terms that imitate hearing listen up to here, as STOI and PESQ do.
const HEARD_HZ: f32 = 8000.0;

/// The recipe's `[gan.loss]` table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LossWeights {
    /// The power to which spectral magnitudes are raised.
    pub compression: f64,
    pub complex: f64,
    pub magnitude: f64,
    /// At 1, the waveform's MSE equals the spectral terms on unprocessed input.
    pub waveform: f64,
    /// For each decibel of error.
    pub snr: f64,
    /// For one minus the correlation of the band envelopes.
    pub envelope: f64,
    /// For the audible disturbance.
    pub loudness: f64,
}

impl Default for LossWeights {
    fn default() -> Self {
        Self {
            compression: 0.3,
            complex: 0.3,
            magnitude: 0.7,
            waveform: 0.0,
            snr: 0.002,
            envelope: 0.2,
            loudness: 0.03,
        }
    }
}

impl LossWeights {
    pub fn check(&self, checks: &mut Checks) {
        checks.range("compression", self.compression, 0.05..=1.0);
        checks.range("complex", self.complex, 0.0..);
        checks.range("magnitude", self.magnitude, 0.0..);
        checks.range("waveform", self.waveform, 0.0..);
        checks.range("snr", self.snr, 0.0..);
        checks.range("envelope", self.envelope, 0.0..);
        checks.range("loudness", self.loudness, 0.0..);
        checks.require("complex", self.complex + self.magnitude > 0.0, "or magnitude must be above 0");
    }
}

/// The loss and its parts, each with one value for each example.
#[derive(Default)]
pub struct Terms {
    pub total: Tensor,
    pub parts: Vec<(&'static str, Tensor)>,
}

impl Terms {
    pub fn add(&mut self, name: &'static str, values: Tensor, weight: f64) {
        let weighted = &values * weight;
        self.total = if self.parts.is_empty() { weighted } else { &self.total + weighted };
        self.parts.push((name, values));
    }

    pub fn sum_of(&self, part: &str) -> f64 {
        let named = self.parts.iter().filter(|(name, _)| *name == part);
        named.map(|(_, values)| values.sum(Kind::Double).double_value(&[])).sum()
    }
}

pub struct Regression {
    weights: LossWeights,
    /// Makes the spectral terms of the band that the mask's points span the same at every sample rate.
    spectrum_scale: f64,
    waveform_scale: f64,
    heard_bins: i64,
    envelopes: Envelopes,
    loudness: Loudness,
    backend: Backend,
}

impl Regression {
    /// A `sample` of clean and noisy examples sets the scale of the waveform's term.
    pub fn new(weights: &LossWeights, generator: &Denoiser, sample: &[Waves; 2], backend: Backend) -> Self {
        let config = generator.config();
        let stft = config.pass_stft();
        let heard_bins = config.bins_below(HEARD_HZ).min(stft.bins());
        let to_axis_rate = f64::from(config.axis_rate()) / f64::from(config.sample_rate);
        let mut loss = Self {
            weights: weights.clone(),
            spectrum_scale: to_axis_rate.powf(2.0 * weights.compression - 1.0),
            waveform_scale: 1.0,
            heard_bins: heard_bins as i64,
            envelopes: Envelopes::new(&stft, heard_bins, config.sample_rate, backend),
            loudness: Loudness::new(&stft, heard_bins, config.sample_rate, backend),
            backend,
        };
        if weights.waveform > 0.0 {
            let [clean, noisy] = sample;
            let unprocessed = loss.terms(generator, &generator.analyse(noisy), || noisy, clean);
            loss.waveform_scale = unprocessed.sum_of("spectrum") / unprocessed.sum_of("waveform").max(1e-12);
        }
        loss
    }

    /// For an estimate with this `spectrum`. Its `waves` are asked for only if they count.
    pub fn terms<'a>(
        &self,
        generator: &Denoiser,
        spectrum: &Spectrum,
        waves: impl FnOnce() -> &'a Waves,
        clean: &Waves,
    ) -> Terms {
        let weights = &self.weights;
        let frames = generator.frames(clean.lengths());
        let target = generator.analyse(clean);
        let errors = regression::spectral_errors(self.backend, spectrum, &target, &frames, weights.compression);
        let mut terms = Terms::default();
        let spectral = errors.complex * weights.complex + errors.magnitude * weights.magnitude;
        terms.add("spectrum", spectral * self.spectrum_scale, 1.0);
        terms.add("error_db", errors.level_db, weights.snr);
        if weights.envelope + weights.loudness > 0.0 {
            let [estimate, target] = [spectrum, &target].map(|whole| self.heard_power(whole));
            if weights.envelope > 0.0 {
                terms.add("envelope", self.envelopes.error(&estimate, &target, &frames), weights.envelope);
            }
            if weights.loudness > 0.0 {
                terms.add("loudness", self.loudness.error(&estimate, &target, &frames), weights.loudness);
            }
        }
        if weights.waveform > 0.0 {
            terms.add("waveform", regression::waveform_error(waves(), clean), weights.waveform * self.waveform_scale);
        }
        terms
    }

    fn heard_power(&self, spectrum: &Spectrum) -> Tensor {
        if spectrum.re.size()[2] == self.heard_bins {
            return spectrum.power();
        }
        spectrum.map(|plane| plane.narrow(-1, 0, self.heard_bins)).power()
    }
}
