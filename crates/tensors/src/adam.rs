//! libtorch's fused AdamW kernel, on moments that the caller owns and can therefore save.

use anyhow::{Result, ensure};
use tch::{Kind, Tensor};

use crate::ffi;

/// The numbers of one update.
#[derive(Clone, Copy, Debug)]
pub struct AdamStep {
    /// Which update this is, counting from 1.
    pub number: u64,
    /// The learning rate.
    pub rate: f64,
    /// The decay rates of the two moments.
    pub betas: [f64; 2],
    /// Decoupled weight decay; zero makes this plain Adam.
    pub weight_decay: f64,
}

/// Updates `parameters` and their `moments` in place. All tensors are contiguous and on one device.
pub fn fused_adamw(parameters: &[Tensor], gradients: &[Tensor], moments: [&[Tensor]; 2], step: AdamStep) -> Result<()> {
    const EPSILON: f64 = 1e-8;
    let lists = [parameters, gradients, moments[0], moments[1]];
    let count = parameters.len();
    ensure!(count > 0 && lists.iter().all(|list| list.len() == count), "Adam needs equally long, non-empty lists");
    // The kernel walks raw memory and checks no sizes itself.
    let fits = |list: &&[Tensor]| list.iter().zip(parameters).all(|(a, b)| a.numel() == b.numel() && a.is_contiguous());
    ensure!(lists.iter().all(fits), "Adam needs contiguous tensors of the parameters' sizes");
    let [parameter_list, gradients, first, second] =
        lists.map(|list| list.iter().map(ffi::pointer).collect::<Vec<_>>());
    let number = Tensor::full([0i64; 0], step.number as f64, (Kind::Float, parameters[0].device()));
    // SAFETY: each list holds `count` pointers to tensors that are borrowed for the whole call.
    unsafe {
        ffi::auricle_fused_adamw(
            parameter_list.as_ptr(),
            gradients.as_ptr(),
            first.as_ptr(),
            second.as_ptr(),
            count,
            ffi::pointer(&number),
            step.rate,
            step.betas[0],
            step.betas[1],
            step.weight_decay,
            EPSILON,
        )
    }
    .into_result()
}
