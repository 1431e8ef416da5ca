//! `auricle_kernels` as differentiable operations on tensors. Wherever [`applies`] says no, [`linear`],
//! [`layer_norm`] and [`lstm`] fall back on libtorch's own operations, and callers of the others must do the same.

use auricle_kernels as kernels;
use auricle_kernels::lstm::{Gradients, Lstm, Trace};
use auricle_kernels::spectral::Spectra;
use tch::{Device, Kind, Tensor};

use crate::{ffi, node};

const FLOATS: (Kind, Device) = (Kind::Float, Device::Cpu);

/// Whether the kernels are the faster way with `x`: single precision on a CPU, when libtorch has one thread anyway.
pub fn applies(x: &Tensor) -> bool {
    (x.kind(), x.device()) == FLOATS
        && x.numel() > 0
        && kernels::available()
        && tch::get_num_threads() == 1
        && !ffi::auricle_cpu_autocast()
}

/// A contiguous tensor's values.
fn values(tensor: &Tensor) -> &[f32] {
    assert!((tensor.kind(), tensor.device()) == FLOATS && tensor.is_contiguous() && tensor.numel() > 0);
    // SAFETY: it is as many floats in a row on the host, and nothing writes to an operation's inputs while it runs.
    unsafe { std::slice::from_raw_parts(tensor.data_ptr().cast(), tensor.numel()) }
}

/// The same for a tensor that this file has just made, and so is the only one to hold.
fn values_mut(tensor: &mut Tensor) -> &mut [f32] {
    let length = values(tensor).len();
    // SAFETY: as above, and there is no other handle to it.
    unsafe { std::slice::from_raw_parts_mut(tensor.data_ptr().cast(), length) }
}

/// The values without their history, for a backward pass to keep.
fn kept(tensor: &Tensor) -> Tensor {
    tensor.data().contiguous()
}

fn width(tensor: &Tensor) -> usize {
    *tensor.size().last().expect("an operand has an axis") as usize
}

/// A new tensor of `like`'s shape but for its last axis.
fn with_width(like: &Tensor, width: i64) -> Tensor {
    Tensor::empty([&like.size()[..like.dim() - 1], &[width]].concat(), FLOATS)
}

/// A new tensor on the host, all of whose values `fill` writes.
pub(crate) fn filled(shape: &[i64], fill: impl FnOnce(&mut [f32])) -> Tensor {
    let mut tensor = Tensor::empty(shape, FLOATS);
    fill(values_mut(&mut tensor));
    tensor
}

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

/// `[..., 3]` from planes of `[..., bins]`: each frame's summed squared errors of the values with their magnitudes
/// raised to `compression`, of those magnitudes, and of the plain values. The target gets no gradient.
pub fn spectral_errors(estimate: [&Tensor; 2], target: [&Tensor; 2], compression: f32, power_floor: f32) -> Tensor {
    fn spectra(planes: &[Tensor; 4], compression: f32, power_floor: f32) -> Spectra<'_> {
        let [re, im, target_re, target_im] = planes.each_ref().map(values);
        Spectra {
            estimate: [re, im],
            target: [target_re, target_im],
            bins: width(&planes[0]),
            compression,
            power_floor,
        }
    }
    let planes = [estimate[0], estimate[1], target[0], target[1]].map(kept);
    assert!(planes.iter().all(|plane| plane.size() == planes[0].size()), "the spectra differ in shape");
    let mut sums = with_width(&planes[0], 3);
    kernels::spectral::forward(values_mut(&mut sums).as_chunks_mut().0, spectra(&planes, compression, power_floor));
    node::attach(sums, &estimate, move |d_sums, pass| {
        let mut gradients = [planes[0].empty_like(), planes[1].empty_like()];
        let [d_re, d_im] = gradients.each_mut().map(values_mut);
        kernels::spectral::backward(
            d_re,
            d_im,
            values(d_sums).as_chunks().0,
            spectra(&planes, compression, power_floor),
        );
        gradients.iter().enumerate().for_each(|(input, gradient)| pass.give(input, gradient));
    })
}

/// Two new planes of `[rows, frames, bins]`, which `fill` writes one row of `samples` at a time. No gradient passes.
pub fn planes_of_rows(
    samples: &Tensor,
    [frames, bins]: [usize; 2],
    fill: impl Fn(&[f32], [&mut [f32]; 2]),
) -> [Tensor; 2] {
    let samples = kept(samples);
    let mut planes = [(); 2].map(|()| Tensor::empty([samples.size()[0], frames as i64, bins as i64], FLOATS));
    let [first, second] = planes.each_mut().map(|plane| values_mut(plane).chunks_exact_mut(frames * bins));
    for ((row, first), second) in values(&samples).chunks_exact(width(&samples)).zip(first).zip(second) {
        fill(row, [first, second]);
    }
    planes
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It also turns the kernels on for this thread.
    fn leaf(shape: &[i64]) -> Tensor {
        tch::set_num_threads(1);
        let count: i64 = shape.iter().product();
        (Tensor::arange(count, FLOATS).square() * 0.37 + count).sin().view(shape).detach().set_requires_grad(true)
    }

    /// In values, and in the gradient of each leaf.
    fn assert_same(ours: &Tensor, theirs: &Tensor, leaves: &[&Tensor]) {
        let results = |output: &Tensor| {
            let scalar = (output * leaf(&output.size()).detach()).sum(Kind::Float);
            std::iter::once(output.detach()).chain(Tensor::run_backward(&[scalar], leaves, false, false))
        };
        for (index, (ours, theirs)) in results(ours).zip(results(theirs)).enumerate() {
            let error = ((ours - &theirs).abs().max() / theirs.abs().max()).double_value(&[]);
            assert!(error < 1e-5, "result {index} is off by {error}");
        }
    }

    #[test]
    fn linear_and_norm_equal_libtorchs() {
        for [rows, inputs, outputs] in [[1, 3, 1], [150, 37, 70], [8, 64, 32]] {
            let (x, weight, bias) = (leaf(&[2, rows, inputs]), leaf(&[outputs, inputs]), leaf(&[outputs]));
            assert_same(&linear(&x, &weight, Some(&bias)), &x.linear(&weight, Some(&bias)), &[&x, &weight, &bias]);
            assert_same(&linear(&x, &weight, None), &x.matmul(&weight.tr()), &[&x]);
            let (weight, bias) = (leaf(&[inputs]), leaf(&[inputs]));
            let theirs = x.layer_norm([inputs], Some(&weight), Some(&bias), 1e-5, false);
            assert_same(&layer_norm(&x, &weight, &bias, 1e-5), &theirs, &[&x, &weight, &bias]);
        }
    }

    #[test]
    fn depthwise_equals_libtorchs_at_every_edge() {
        for [frames, channels, kernel] in [[1, 1, 1], [2, 3, 9], [30, 37, 5]] {
            let (x, weight, bias) = (leaf(&[3, frames, channels]), leaf(&[channels, 1, kernel, 1]), leaf(&[channels]));
            let theirs = x.transpose(1, 2).conv1d(&weight.squeeze_dim(3), Some(&bias), 1, kernel / 2, 1, channels);
            assert_same(&depthwise(&x, &weight, &bias), &theirs.transpose(1, 2), &[&x, &weight, &bias]);
        }
    }

    #[test]
    fn lstm_equals_libtorchs_across_blocks() {
        for [steps, rows, inputs, units] in [[1, 1, 2, 3], [20, 19, 7, 18], [3, 130, 32, 32]] {
            let shapes: [&[i64]; 4] = [&[4 * units, inputs], &[4 * units, units], &[4 * units], &[4 * units]];
            let parameters = shapes.map(|shape| (leaf(shape) * 0.2).detach().set_requires_grad(true));
            let (x, state) =
                (leaf(&[steps, rows, inputs]), [0.5, -2.0].map(|scale| leaf(&[1, rows, units]).detach() * scale));
            let (ours, last) = lstm(&x, &state, parameters.each_ref());
            let (theirs, hidden, cells) =
                x.lstm(&state.each_ref(), &parameters.each_ref(), true, 1, 0.0, true, false, false);
            assert!(last[0].allclose(&hidden, 0.0, 1e-5, false) && last[1].allclose(&cells, 0.0, 1e-5, false));
            assert_same(&ours, &theirs, &std::iter::once(&x).chain(&parameters).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_panic_in_a_backward_pass_is_an_error_with_its_message() {
        let x = leaf(&[2]);
        let y = node::attach(x.data().copy(), &[&x], |gradient, _| panic!("no memory for {}", gradient.numel()));
        let error = Tensor::f_run_backward(&[y.sum(Kind::Float)], &[&x], false, false).unwrap_err();
        assert!(error.to_string().contains("no memory for 2"), "{error}");
    }
}
