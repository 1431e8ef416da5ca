//! The generator, the networks that judge it, and the regression loss.

use anyhow::Result;
use auricle_mixing::Band;
use auricle_nets::discriminator::Discriminator;
use auricle_nets::mimic::WaveMimic;
use auricle_nets::padded::Waves;
use auricle_nets::{Denoised, Denoiser};
use auricle_tensors::{Backend, Weights};
use auricle_trainer::{Batch, Examples};

use crate::crops::{Pairs, sides};
use crate::regression::{Regression, Terms};
use crate::settings::GanSettings;
use crate::validation_set::ValidationSet;

/// How many training examples set the waveform's weight and measure the adversarial share.
const SAMPLE_EXAMPLES: u64 = 16;

pub struct Gan {
    pub settings: GanSettings,
    pub generator: Denoiser,
    /// `None` with the GAN phases off.
    pub discriminator: Option<Discriminator>,
    /// With one, the regression loss has a mimic term.
    pub critic: Option<WaveMimic>,
    /// The run's first examples, on the device.
    pub sample: Pairs,
    pub weights: Weights,
    pub valid: ValidationSet,
    pub regression: Regression,
}

impl Gan {
    pub fn new(
        settings: &GanSettings,
        examples: &impl Examples<Batch = Pairs>,
        band: Band,
        valid: ValidationSet,
        backend: Backend,
    ) -> Result<Self> {
        let mut weights = Weights::trainable(backend, settings.train.seed);
        let generator = Denoiser::new(settings.network.describe(valid.sample_rate, band)?, &mut weights);
        let discriminator = (settings.phases.gan_steps > 0).then(|| {
            Discriminator::new(
                settings.discriminator.trunk,
                &settings.discriminator.file()?,
                valid.sample_rate,
                &mut weights,
            )
        });
        let (discriminator, sample) =
            (discriminator.transpose()?, examples.batch(0..SAMPLE_EXAMPLES)?.to_device(backend.device()));
        let regression = Regression::new(&settings.loss, &generator, &sides(&sample), backend);
        Ok(Self {
            settings: settings.clone(),
            generator,
            discriminator,
            critic: None,
            sample,
            weights,
            regression,
            valid,
        })
    }

    pub fn regression(&self, denoised: &Denoised, clean: &Waves) -> Terms {
        let mut terms = self.regression.terms(&self.generator, &denoised.spectrum, || denoised.waves(), clean);
        if let Some(critic) = &self.critic {
            terms.add("mimic", critic.losses(denoised.waves(), clean), self.settings.mimic.weight);
        }
        terms
    }
}
