use auricle_tensors::Weights;
use serde_json::{Value, json};
use tch::{Device, Kind};

use super::*;

fn frames(count: i64, channels: i64) -> Tensor {
    (Tensor::arange(2 * count * channels, (Kind::Float, Device::Cpu)) * 0.37).sin().view([2, count, channels])
}

fn parse(layers: Value) -> Vec<LayerConfig> {
    serde_json::from_value(layers).unwrap()
}

fn build(configs: &[LayerConfig], inputs: usize) -> Stack {
    Stack::new(Weights::trainable(Device::Cpu, 1).scope("net"), configs, inputs)
}

#[test]
fn contrast_is_the_distance_from_a_decaying_mean_across_blocks() {
    let x = frames(600, 1);
    let output = build(&[arrangements::contrast(50.0)], 1).forward(&x).get(1);
    let (mut sum, mut weight, decay) = (0.0, 0.0, (-1.0f64 / 50.0).exp());
    for at in 0..600 {
        let value = x.double_value(&[1, at, 0]);
        (sum, weight) = (decay * sum + value, decay * weight + 1.0);
        assert_eq!(output.double_value(&[at, 0]), value);
        assert!((output.double_value(&[at, 1]) - 2.0 * (value - sum / weight)).abs() < 1e-5, "frame {at}");
    }
}

#[test]
fn a_band_sees_half_of_each_neighbour_in_every_plane() {
    let x = Tensor::from_slice(&[1f32, 2., 3., 4., 5., 6., 7., 8.]).view([1, 1, 8]);
    let output = build(&[arrangements::in_bands(2, 2, Vec::new())], 8).forward(&x);
    assert_eq!(
        Vec::<f32>::try_from(output.view([-1])).unwrap(),
        [0., 1., 2., 3., 0., 5., 6., 7., 2., 3., 4., 0., 6., 7., 8., 0.]
    );
}

#[test]
fn a_conv_is_libtorchs_with_zeros_before_the_first_frame() {
    let mut weights = Weights::trainable(Device::Cpu, 1);
    let stack = Stack::new(weights.scope("net"), &parse(json!([{"kind": "conv", "width": 5, "frames": 3}])), 4);
    let tensors = weights.all();
    let kernel = tensors["net.0.weight"].view([5, 3, 4]).transpose(1, 2);
    let x = frames(9, 4);
    let expected = x.transpose(1, 2).constant_pad_nd([2, 0]).conv1d(&kernel, Some(&tensors["net.0.bias"]), 1, 0, 1, 1);
    assert!(stack.forward(&x).allclose(&expected.transpose(1, 2), 0.0, 1e-5, false));
}

#[test]
fn a_stream_in_chunks_equals_the_whole() {
    let conv = parse(json!([{"kind": "residual", "layers": [{"kind": "conv", "width": 16, "frames": 4}]}]));
    let stack = build(&[conv, arrangements::band_lstms(8, 2, 4, 16, 20.0)].concat(), 16);
    let x = frames(40, 16);
    let mut state = State::default();
    let chunks: Vec<_> =
        x.split_with_sizes([1, 7, 32], 1).iter().map(|chunk| stack.resume(chunk, &mut state)).collect();
    assert!(Tensor::cat(&chunks, 1).allclose(&stack.forward(&x), 0.0, 1e-5, false));
}

#[test]
fn layers_that_do_not_fit_are_refused_by_their_place() {
    let dense = |width: u32| json!({"kind": "dense", "width": width});
    for (layers, cause) in [
        (json!([dense(7)]), "the last layer gives 7 channels, and must give 8"),
        (json!([dense(0), dense(8)]), "layer 1 gives 0 channels"),
        (json!([dense(8), {"kind": "residual", "layers": [dense(3)]}]), "layer 2: a residual takes 8 channels"),
        (json!([{"kind": "direct", "layers": [dense(3)]}]), "must divide"),
        (json!([{"kind": "bands", "count": 0, "planes": 1, "layers": []}]), "must divide the 8 channels"),
        (
            json!([{"kind": "bands", "count": 2, "planes": 1, "layers": [{"kind": "across_bands", "layers": [dense(3)]}]}]),
            "among 2 bands",
        ),
        (json!([{"kind": "conv", "width": 8, "frames": 0}]), "frames must be from 1"),
    ] {
        let message = format!("{:#}", check(&parse(layers), 8, 8).unwrap_err());
        assert!(message.contains(cause), "{message}");
    }
    assert!(serde_json::from_value::<LayerConfig>(json!({"kind": "relu", "width": 3})).is_err());
}
