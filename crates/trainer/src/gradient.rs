//! A step's gradient as sums, which pieces of a batch and ranks add up before anything is divided.

use anyhow::Result;
use auricle_stage::catch_panic;
use auricle_tensors::{Autocast, Shared};
use tch::{Kind, Tensor};

use crate::{Batch, Family, Precision};

/// The gradient of a summed objective, and the sum and count of every loss.
pub struct Sums {
    /// All in one tensor, so that ranks need one exchange: the gradients, then each loss's sum and count.
    pub flat: Tensor,
    names: Vec<&'static str>,
}

/// [`Sums`] after the division.
pub struct Means {
    /// The objective's gradient, laid end to end on the device.
    pub gradient: Tensor,
    /// Its norm.
    pub norm: f64,
    /// Each loss, the objective first.
    pub losses: Vec<(&'static str, f64)>,
    /// The count behind each.
    pub counts: Vec<f64>,
}

impl Means {
    /// Whether the objective and its gradient are fit for an update.
    pub fn is_finite(&self) -> bool {
        self.norm.is_finite() && self.losses[0].1.is_finite()
    }
}

/// What to differentiate.
pub struct Objective<'a, F> {
    /// The model.
    pub family: &'a F,
    /// The steps finished so far.
    pub step: u64,
    /// Only these get a gradient, whatever else the loss passes through.
    pub parameters: &'a [Shared],
    /// The forward pass's precision.
    pub precision: Precision,
}

impl<F: Family> Objective<'_, F> {
    /// Runs `batch` in pieces of at most `piece_size` examples. libtorch's errors, out of memory too, come back as errors.
    pub fn sums(&self, batch: &F::Batch, piece_size: usize) -> Result<Sums> {
        let examples = batch.ids().len();
        let piece = |start: usize| self.piece_sums(&batch.part(start..start.saturating_add(piece_size).min(examples)));
        catch_panic(|| {
            let mut total = piece(0)?;
            for start in (piece_size..examples).step_by(piece_size) {
                total.flat += piece(start)?.flat;
            }
            Ok(total)
        })?
    }

    fn piece_sums(&self, piece: &F::Batch) -> Result<Sums> {
        let device = self.family.weights().device();
        let losses = {
            let _precision = Autocast::bf16(device, self.precision == Precision::Bf16);
            self.family.losses(self.step, &piece.to_device(device))?
        };
        let mut parts = flat_gradients(&losses.objective.1.sum, self.parameters)?;
        let mut names = Vec::new();
        for (name, loss) in std::iter::once(losses.objective).chain(losses.logged) {
            names.push(name);
            parts.extend([loss.sum.detach().view([1]), loss.count.detach().view([1])]);
        }
        Ok(Sums { flat: Tensor::cat(&parts, 0), names })
    }
}

/// The gradient of a scalar for each parameter, flattened. It is zero where the scalar doesn't depend on one.
pub fn flat_gradients(scalar: &Tensor, parameters: &[Shared]) -> Result<Vec<Tensor>> {
    let gradients = if parameters.is_empty() || !scalar.requires_grad() {
        Vec::new()
    } else {
        Tensor::f_run_backward(&[scalar], &Vec::from_iter(parameters), false, false)?
    };
    let flat = |(index, parameter): (usize, &Shared)| match gradients.get(index) {
        Some(gradient) if gradient.defined() => gradient.reshape([-1]),
        _ => parameter.zeros_like().view([-1]),
    };
    Ok(parameters.iter().enumerate().map(flat).collect())
}

impl Sums {
    /// Divides by the counts. This is the one place in a step where the host waits for the device.
    pub fn means(self) -> Result<Means> {
        let scalars = 2 * self.names.len() as i64;
        let length = self.flat.size()[0] - scalars;
        let (mut gradient, scalars) = (self.flat.narrow(0, 0, length), self.flat.narrow(0, length, scalars));
        // A batch with nothing to learn from has a zero count, and then a zero sum too.
        gradient /= scalars.get(1).clamp_min(f64::from(f32::MIN_POSITIVE));
        let norm = gradient.linalg_norm(2.0, 0, true, Kind::Float);
        let host = Vec::<f32>::try_from(Tensor::cat(&[norm, scalars], 0))?;
        let means = host[1..].chunks(2).map(|pair| f64::from(pair[0] / pair[1].max(f32::MIN_POSITIVE)));
        let counts = host[1..].chunks(2).map(|pair| pair[1].into()).collect();
        Ok(Means { gradient, counts, norm: host[0].into(), losses: self.names.into_iter().zip(means).collect() })
    }
}
