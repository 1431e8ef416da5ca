//! The layers that have no state.

use auricle_kernels as kernels;
use tch::Tensor;

use super::matrices::applied;
use super::{FLOATS, kept, values, values_mut, width, with_width};
use crate::{node, threads};

/// Threads take rows of the output and of the input's gradient, and rows of the weight's: no sum is split among them,
/// so their number changes no bit.
pub(crate) fn linear(x: &Tensor, weight: &Tensor, bias: Option<&Tensor>) -> Tensor {
    let operands: Vec<_> = [x, weight].into_iter().chain(bias).collect();
    let [x, weight] = [x, weight].map(kept);
    assert_eq!(width(&x), width(&weight), "the input's width is not the weight's");
    let [inputs, outputs] = [width(&x), weight.size()[0] as usize];
    let layer = kernels::linear::Prepared::new(values(&weight), bias.map(kept).as_ref().map(values), inputs);
    node::attach(applied(&layer, &x, outputs), &operands, move |d_y, pass| {
        if pass.wants(0) {
            let layer = kernels::linear::Prepared::backwards(values(&weight), inputs);
            pass.give(0, &applied(&layer, d_y, inputs));
        }
        if pass.wants(1) || pass.wants(2) {
            let [mut d_weight, mut d_bias] = [weight.zeros_like(), Tensor::zeros(outputs as i64, FLOATS)];
            let share = threads::share(outputs, x.numel());
            let sums =
                values_mut(&mut d_weight).chunks_mut(share * inputs).zip(values_mut(&mut d_bias).chunks_mut(share));
            let x = values(&x);
            threads::for_each(sums.zip(d_y.data().split(share as i64, -1)), |((d_weight, d_bias), d_y)| {
                kernels::linear::add_parameter_gradients(d_weight, d_bias, values(&d_y.contiguous()), x);
            });
            pass.give(1, &d_weight);
            pass.give(2, &d_bias);
        }
    })
}

pub(crate) fn layer_norm(x: &Tensor, weight: &Tensor, bias: &Tensor, epsilon: f32) -> Tensor {
    let inputs = [x, weight, bias];
    let [x, weight, bias] = inputs.map(kept);
    assert_eq!([width(&x); 2], [weight.numel(), bias.numel()], "the input's width is not the weight's");
    let (mut y, mut moments) = (x.empty_like(), with_width(&x, 2));
    let pairs = values_mut(&mut moments).as_chunks_mut().0;
    kernels::norm::forward(values_mut(&mut y), pairs, values(&x), values(&weight), values(&bias), epsilon);
    node::attach(y, &inputs, move |d_y, pass| {
        let mut gradients = [x.empty_like(), weight.zeros_like(), weight.zeros_like()];
        let ([d_x, d_weight, d_bias], moments) = (gradients.each_mut().map(values_mut), values(&moments).as_chunks().0);
        kernels::norm::backward(d_x, [d_weight, d_bias], values(d_y), values(&x), moments, values(&weight));
        gradients.iter().enumerate().for_each(|(input, gradient)| pass.give(input, gradient));
    })
}

/// A centred, zero-padded convolution over the frames of `[batch, frames, channels]`, with each channel by itself. The
/// weight is `[channels, 1, kernel, 1]`, for an odd kernel.
pub fn depthwise(x: &Tensor, weight: &Tensor, bias: &Tensor) -> Tensor {
    fn convolved(x: &Tensor, taps: &Tensor, bias: &Tensor) -> Tensor {
        let (mut y, sequence) = (x.empty_like(), x.numel() / x.size()[0] as usize);
        for (y, x) in values_mut(&mut y).chunks_exact_mut(sequence).zip(values(x).chunks_exact(sequence)) {
            kernels::depthwise::convolve(y, x, values(taps), values(bias));
        }
        y
    }
    let (inputs, shape) = ([x, weight, bias], weight.size());
    let [x, taps, bias] = [x, &weight.data().flatten(1, 3).tr(), bias].map(kept);
    assert!(shape[2] % 2 == 1 && [width(&x); 2] == [width(&taps), bias.numel()], "the weight does not fit the input");
    node::attach(convolved(&x, &taps, &bias), &inputs, move |d_y, pass| {
        if pass.wants(0) {
            pass.give(0, &convolved(d_y, &taps.flip(0), &bias.zeros_like()));
        }
        if pass.wants(1) || pass.wants(2) {
            let (mut d_taps, mut d_bias, sequence) =
                (taps.zeros_like(), bias.zeros_like(), x.numel() / x.size()[0] as usize);
            for (d_y, x) in values(d_y).chunks_exact(sequence).zip(values(&x).chunks_exact(sequence)) {
                kernels::depthwise::add_parameter_gradients(values_mut(&mut d_taps), values_mut(&mut d_bias), d_y, x);
            }
            pass.give(1, &d_taps.tr().contiguous().view(&shape[..]));
            pass.give(2, &d_bias);
        }
    })
}
