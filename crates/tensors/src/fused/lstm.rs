//! The LSTM. Sequences don't depend on each other, so each thread takes some through all their steps.

use auricle_kernels::lstm::{Gradients, Lstm, Trace};
use tch::Tensor;

use super::{FLOATS, kept, values, values_mut, width, with_width};
use crate::{node, threads};

/// One thread's sequences, and what their forward pass leaves.
struct Share {
    x: Tensor,
    trace: Trace<Tensor>,
}

impl Share {
    fn new(x: &Tensor, start: [&Tensor; 2]) -> Self {
        let [hidden, cells] = start.map(|start| {
            let all = Tensor::empty([1 + x.size()[0], x.size()[1], width(start) as i64], FLOATS);
            all.narrow(0, 0, 1).copy_(start);
            all
        });
        let gates = with_width(x, 4 * width(&hidden) as i64);
        Self { x: x.contiguous(), trace: Trace { hidden, cells, gates } }
    }
}

fn layer<'a>(x: &Tensor, [input_weight, hidden_weight, bias]: [&'a [f32]; 3]) -> Lstm<'a> {
    Lstm { rows: x.size()[1] as usize, input_weight, hidden_weight, bias }
}

/// The shares' rows together again, with no copy where there is only one.
fn joined(parts: impl Iterator<Item = Tensor>) -> Tensor {
    let parts: Vec<_> = parts.collect();
    if let [only] = &parts[..] { only.data() } else { Tensor::cat(&parts, 1) }
}

pub(crate) fn lstm(x: &Tensor, state: &[Tensor; 2], parameters: [&Tensor; 4]) -> (Tensor, [Tensor; 2]) {
    let inputs: Vec<_> = std::iter::once(x).chain(parameters).collect();
    let [input_weight, hidden_weight, input_bias, hidden_bias] = parameters.map(kept);
    assert_eq!(width(x), width(&input_weight), "the input's width is not the weight's");
    let steps = x.size()[0];
    let row_cost = steps as usize * (input_weight.numel() + hidden_weight.numel());
    let share_rows = threads::share(x.size()[1] as usize, row_cost) as i64;
    let parameters = [input_weight, hidden_weight, input_bias + hidden_bias];

    let [x, hidden, cells] = [x, &state[0], &state[1]].map(|tensor| tensor.data().split(share_rows, 1));
    let mut shares: Vec<_> = (0..x.len()).map(|at| Share::new(&x[at], [&hidden[at], &cells[at]])).collect();
    let weights = parameters.each_ref().map(values);
    threads::for_each(shares.iter_mut(), |Share { x, trace: Trace { hidden, cells, gates } }| {
        let trace = Trace { hidden: values_mut(hidden), cells: values_mut(cells), gates: values_mut(gates) };
        layer(x, weights).forward(values(x), trace);
    });

    let y = joined(shares.iter().map(|share| share.trace.hidden.narrow(0, 1, steps)));
    let last_hidden = joined(shares.iter().map(|share| share.trace.hidden.narrow(0, steps, 1).copy()));
    let last_cells = joined(shares.iter().map(|share| share.trace.cells.narrow(0, steps, 1).copy()));
    let y = node::attach(y, &inputs, move |d_y, pass| {
        let zeros = || parameters.each_ref().map(Tensor::zeros_like);
        let mut results: Vec<_> = shares.iter().map(|share| (share.x.empty_like(), zeros())).collect();
        let d_y: Vec<_> = d_y.split(share_rows, 1).iter().map(kept).collect();
        let weights = parameters.each_ref().map(values);
        let jobs = shares.iter().zip(&d_y).zip(&mut results).map(|((share, d_y), (d_x, d_parameters))| {
            let Trace { hidden, cells, gates } = &share.trace;
            let trace = Trace { hidden: values(hidden), cells: values(cells), gates: values(gates) };
            let gradients = Gradients { x: values_mut(d_x), parameters: d_parameters.each_mut().map(values_mut) };
            (layer(&share.x, weights), values(&share.x), trace, values(d_y), gradients)
        });
        threads::for_each(jobs, |(layer, x, trace, d_y, gradients)| layer.backward(x, trace, d_y, gradients));

        pass.give(0, &joined(results.iter().map(|(d_x, _)| d_x.data())));
        // The two biases have one gradient.
        for (input, parameter) in [(1, 0), (2, 1), (3, 2), (4, 2)] {
            let parts = results.iter().map(|(_, d_parameters)| d_parameters[parameter].data());
            pass.give(input, &parts.reduce(|sum, part| sum + part).expect("there is a share"));
        }
    });
    (y, [last_hidden, last_cells])
}
