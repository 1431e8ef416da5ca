use super::*;
use crate::{Backend, node};

fn leaf(shape: &[i64]) -> Tensor {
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

/// What the kernels make of `operation` on this many threads, and what libtorch does.
fn by_both<T>(threads: i32, operation: impl Fn(Backend) -> T) -> [T; 2] {
    tch::set_num_threads(threads);
    [(Backend::Kernels, 1), (Backend::Libtorch(Device::Cpu), 0)].map(|(backend, kernels)| {
        node::ATTACHED.set(0);
        let result = operation(backend);
        assert_eq!(node::ATTACHED.get(), kernels, "the kernels that ran for {backend} on {threads} threads");
        result
    })
}

#[test]
fn linear_and_norm_equal_libtorchs_on_any_threads() {
    for (threads, [rows, inputs, outputs]) in
        [(1, [1, 3, 1]), (1, [150, 37, 70]), (4, [8, 64, 32]), (3, [150, 137, 90])]
    {
        let [x, weight, bias] = [leaf(&[2, rows, inputs]), leaf(&[outputs, inputs]), leaf(&[outputs])];
        let [ours, theirs] = by_both(threads, |backend| backend.linear(&x, &weight, Some(&bias)));
        assert_same(&ours, &theirs, &[&x, &weight, &bias]);
        let [ours, theirs] = by_both(threads, |backend| backend.linear(&x, &weight, None));
        assert_same(&ours, &theirs, &[&x]);
        let [weight, bias] = [leaf(&[inputs]), leaf(&[inputs])];
        let [ours, theirs] = by_both(threads, |backend| backend.layer_norm(&x, &weight, &bias, 1e-5));
        assert_same(&ours, &theirs, &[&x, &weight, &bias]);
    }
    assert_eq!(crate::threads::share(300, 137 * 90), 104, "the last case is shared among its three threads");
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
fn lstm_equals_libtorchs_across_blocks_and_threads() {
    for (threads, [steps, rows, inputs, units]) in
        [(1, [1, 1, 2, 3]), (1, [20, 19, 7, 18]), (1, [3, 130, 32, 32]), (3, [20, 21, 32, 32])]
    {
        let shapes: [&[i64]; 4] = [&[4 * units, inputs], &[4 * units, units], &[4 * units], &[4 * units]];
        let parameters = shapes.map(|shape| (leaf(shape) * 0.2).detach().set_requires_grad(true));
        let (x, state) =
            (leaf(&[steps, rows, inputs]), [0.5, -2.0].map(|scale| leaf(&[1, rows, units]).detach() * scale));
        let [(ours, last), (theirs, [hidden, cells])] =
            by_both(threads, |backend| backend.lstm(&x, &state, parameters.each_ref()));
        assert!(last[0].allclose(&hidden, 0.0, 1e-5, false) && last[1].allclose(&cells, 0.0, 1e-5, false));
        assert_same(&ours, &theirs, &std::iter::once(&x).chain(&parameters).collect::<Vec<_>>());
    }
    assert_eq!(crate::threads::share(21, 20 * 128 * 64), 8, "the last case is shared among its three threads");
}

#[test]
fn ctc_equals_libtorchs_with_repeats_padding_and_no_labels() {
    let (logits, labels) = (leaf(&[4, 12, 5]), Tensor::from_slice(&[1i64, 1, 2, 4, 4, 3, 1, 3, 2, 2]));
    let both = |frames: [i64; 4], counts: [i64; 4], logits: &Tensor| {
        let (scores, labels) = (|| logits.log_softmax(-1, Kind::Float), labels.expand([4, -1], false));
        let [frames, counts] = [frames, counts].map(|numbers| Tensor::from_slice(&numbers));
        let theirs = Tensor::ctc_loss_tensor(
            &scores().transpose(0, 1),
            &labels,
            &frames,
            &counts,
            0,
            tch::Reduction::None,
            false,
        );
        (ctc(&scores(), &frames, &labels, &counts, 0), theirs)
    };
    let (ours, theirs) = both([12, 7, 1, 9], [9, 5, 1, 0], &logits);
    assert_same(&ours, &theirs, &[&logits]);

    let poisoned = logits.detach().copy();
    let _ = poisoned.get(3).get(4).fill_(f64::NAN);
    let odd = Vec::<f32>::try_from(both([12, 0, 0, 12], [10, 1, 0, 3], &poisoned).0).unwrap();
    assert!(odd[..3] == [f32::INFINITY, f32::INFINITY, 0.0] && odd[3].is_nan(), "{odd:?}");
}

#[test]
fn a_panic_in_a_backward_pass_is_an_error_with_its_message() {
    let x = leaf(&[2]);
    let y = node::attach(x.data().copy(), &[&x], |gradient, _| panic!("no memory for {}", gradient.numel()));
    let error = Tensor::f_run_backward(&[y.sum(Kind::Float)], &[&x], false, false).unwrap_err();
    assert!(error.to_string().contains("no memory for 2"), "{error}");
}
