use auricle_tensors::Weights;
use tch::Device;

use super::*;

fn frames(count: i64, channels: i64) -> Tensor {
    (Tensor::arange(2 * count * channels, (Kind::Float, Device::Cpu)) * 0.37).sin().view([2, count, channels])
}

fn build(configs: &[LayerConfig], inputs: i64) -> Stack {
    Stack::new(Weights::trainable(Device::Cpu, 1).scope("net"), configs, inputs)
}

#[test]
fn contrast_is_the_distance_from_a_decaying_mean_across_blocks() {
    let x = frames(600, 1);
    let output = build(&[LayerConfig::Contrast { frames: 50.0 }], 1).forward(&x).get(1);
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
    let output = build(&[LayerConfig::Bands { count: 2, planes: 2, layers: Vec::new() }], 8).forward(&x);
    assert_eq!(
        Vec::<f32>::try_from(output.view([-1])).unwrap(),
        [0., 1., 2., 3., 0., 5., 6., 7., 2., 3., 4., 0., 6., 7., 8., 0.]
    );
}

#[test]
fn a_stream_in_chunks_equals_the_whole() {
    let (stack, x) = (build(&LayerConfig::band_lstms(8, 2, 4, 16, 20.0), 16), frames(40, 16));
    let mut memory = Memory::default();
    let chunks: Vec<_> =
        x.split_with_sizes([1, 7, 32], 1).iter().map(|chunk| stack.resume(chunk, &mut memory)).collect();
    assert!(Tensor::cat(&chunks, 1).allclose(&stack.forward(&x), 0.0, 1e-5, false));
}
