//! The layers.

use auricle_kernels as kernels;
use auricle_kernels::lstm::{Gradients, Lstm, Trace};
use tch::Tensor;

use super::{FLOATS, applies, kept, values, values_mut, width, with_width};
use crate::node;

/// As `Tensor::linear`.
pub fn linear(x: &Tensor, weight: &Tensor, bias: Option<&Tensor>) -> Tensor {
    if !applies(x) {
        return x.linear(weight, bias);
    }
    let inputs: Vec<_> = [x, weight].into_iter().chain(bias).collect();
    let (x, weight, bias) = (kept(x), kept(weight), bias.map(kept));
    assert_eq!(width(&x), width(&weight), "the input's width is not the weight's");
    let mut y = with_width(&x, weight.size()[0]);
    kernels::linear::Prepared::new(values(&weight), bias.as_ref().map(values), width(&x))
        .apply(values_mut(&mut y), values(&x));
    node::attach(y, &inputs, move |d_y, pass| {
        if pass.wants(0) {
            let mut d_x = x.empty_like();
            kernels::linear::input_gradient(values_mut(&mut d_x), values(d_y), values(&weight), width(&x));
            pass.give(0, &d_x);
        }
        if pass.wants(1) || pass.wants(2) {
            let (mut d_weight, mut d_bias) = (weight.zeros_like(), Tensor::zeros(weight.size()[0], FLOATS));
            kernels::linear::add_parameter_gradients(
                values_mut(&mut d_weight),
                values_mut(&mut d_bias),
                values(d_y),
                values(&x),
            );
            pass.give(1, &d_weight);
            pass.give(2, &d_bias);
        }
    })
}

/// As `Tensor::layer_norm` over the last axis.
pub fn layer_norm(x: &Tensor, weight: &Tensor, bias: &Tensor, epsilon: f32) -> Tensor {
    if !applies(x) {
        return x.layer_norm(weight.size(), Some(weight), Some(bias), epsilon.into(), false);
    }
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

/// As `Tensor::lstm` for one layer on `[steps, rows, inputs]`: the outputs, and the last hidden values and cells. No
/// gradient passes through either state.
pub fn lstm(x: &Tensor, state: &[Tensor; 2], parameters: [&Tensor; 4]) -> (Tensor, [Tensor; 2]) {
    fn layer<'a>(x: &Tensor, parameters: &'a [Tensor; 3]) -> Lstm<'a> {
        let [input_weight, hidden_weight, bias] = parameters.each_ref().map(values);
        Lstm { rows: x.size()[1] as usize, input_weight, hidden_weight, bias }
    }
    if !applies(x) {
        // With no dropout, "training" only makes cuDNN keep what a backward pass needs.
        let training = x.requires_grad() || parameters.into_iter().any(Tensor::requires_grad);
        let (y, hidden, cells) = x.lstm(&state.each_ref(), &parameters, true, 1, 0.0, training, false, false);
        return (y, [hidden.detach(), cells.detach()]);
    }
    let inputs: Vec<_> = std::iter::once(x).chain(parameters).collect();
    let [input_weight, hidden_weight, input_bias, hidden_bias] = parameters.map(kept);
    let (x, steps, rows, units) = (kept(x), x.size()[0], x.size()[1], hidden_weight.size()[1]);
    assert_eq!(width(&x), width(&input_weight), "the input's width is not the weight's");
    let parameters = [input_weight, hidden_weight, input_bias + hidden_bias];
    let [mut hidden, mut cells] = state.each_ref().map(|start| {
        let all = Tensor::empty([1 + steps, rows, units], FLOATS);
        all.narrow(0, 0, 1).copy_(&start.data());
        all
    });
    let mut gates = with_width(&x, 4 * units);
    let trace = Trace { hidden: values_mut(&mut hidden), cells: values_mut(&mut cells), gates: values_mut(&mut gates) };
    layer(&x, &parameters).forward(values(&x), trace);

    let last = [&hidden, &cells].map(|all| all.narrow(0, steps, 1).copy());
    let y = node::attach(hidden.narrow(0, 1, steps).data(), &inputs, move |d_y, pass| {
        let (mut d_x, mut d_parameters) = (x.empty_like(), parameters.each_ref().map(Tensor::zeros_like));
        let trace = Trace { hidden: values(&hidden), cells: values(&cells), gates: values(&gates) };
        let gradients = Gradients { x: values_mut(&mut d_x), parameters: d_parameters.each_mut().map(values_mut) };
        layer(&x, &parameters).backward(values(&x), trace, values(d_y), gradients);
        let all = [&d_x].into_iter().chain(&d_parameters).chain(d_parameters.last());
        all.enumerate().for_each(|(input, gradient)| pass.give(input, gradient));
    });
    (y, last)
}
