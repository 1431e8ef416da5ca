//! DNSMOS P.835 (Reddy et al., 2022): Microsoft's estimate of how listeners would rate speech, with no reference.
//!
//! The network rates windows of 9 s, a second apart. Its first four convolutions are nearly all of its cost, and away from a
//! window's ends they give the same in every window. So they run once over the recording, and again only on those ends.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use auricle_tensors::Shared;
use prost::Message;
use tch::Tensor;
use tract_onnx::pb;

const FRAME_SAMPLES: i64 = 320;
const HOP_SAMPLES: i64 = 160;
const WINDOW_S: f64 = 9.01;
const WINDOW_SAMPLES: usize = 144_160;
const WINDOW_FRAMES: i64 = 900;
const FRAMES_PER_S: i64 = 100;

/// The convolutions before the first pooling. Each sees one frame further to either side.
const SHARED_LAYERS: i64 = 4;

/// From the network's outputs to ratings: the factors of x², x and 1, for speech, background and overall.
const CALIBRATION: [[f64; 3]; 3] = [
    [-0.083_972_78, 1.220_839_53, 0.005_243_9],
    [-0.131_668_88, 1.609_155_14, -0.396_045_46],
    [-0.067_662_83, 1.115_464_68, 0.046_025_35],
];

/// Mean opinion scores, from 1 to 5.
#[derive(Clone, Copy, Debug)]
pub struct Ratings {
    /// How undistorted the speech is.
    pub speech: f64,
    /// How quiet the background is.
    pub background: f64,
    /// The whole.
    pub overall: f64,
}

/// The network, which threads may share.
pub struct Dnsmos {
    /// Its learned transform: `[bins, FRAME_SAMPLES]` for the real part, and for the imaginary one.
    transform: [Shared; 2],
    /// A weight and a bias each.
    convolutions: Vec<[Shared; 2]>,
    dense: Vec<[Shared; 2]>,
}

impl Dnsmos {
    /// The rate that it hears.
    pub const RATE_HZ: u32 = 16_000;

    /// Takes the weights of `sig_bak_ovr.onnx`.
    pub fn load(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let graph = pb::ModelProto::decode(&*std::fs::read(path)?)?.graph.context("it has no graph")?;
            let tensor = |name: String| initializer(&graph, &name).with_context(|| format!("it lacks {name}"));
            let transform = |part| anyhow::Ok(tensor(format!("time2freq/stft-{part}/kernel:0"))?.squeeze().into());
            let convolution = |suffix| {
                Ok([
                    tensor(format!("conv2d{suffix}/kernel:0"))?.into(),
                    tensor(format!("conv2d{suffix}/bias:0"))?.into(),
                ])
            };
            let dense = |suffix| {
                let name =
                    |operator| format!("mos_estimator_logpow/dense{suffix}/{operator}/ReadVariableOp/resource:0");
                Ok([tensor(name("MatMul"))?.into(), tensor(name("BiasAdd"))?.into()])
            };
            Ok(Self {
                transform: [transform("real")?, transform("imag")?],
                convolutions: ["", "_1", "_2", "_3", "_4", "_5", "_6"]
                    .map(convolution)
                    .into_iter()
                    .collect::<Result<_>>()?,
                dense: ["", "_1", "_3"].map(dense).into_iter().collect::<Result<_>>()?,
            })
        };
        read().with_context(|| format!("cannot read DNSMOS from {}", path.display()))
    }

    /// The mean over the windows that Microsoft's `speechmos` takes. `None` without samples.
    pub fn rate(&self, samples: &[f32]) -> Option<Ratings> {
        let _no_grad = tch::no_grad_guard();
        let samples = samples.repeat(WINDOW_SAMPLES.checked_next_multiple_of(samples.len()).map(|filled| {
            // Short audio is doubled until it fills a window.
            (filled / samples.len()).next_power_of_two()
        })?);
        let levels = self.levels(&samples);
        let windows = window_starts_s(samples.len());
        let mut seconds: Vec<(i64, Tensor)> = Vec::new();
        let mut sums = [0.0; 3];
        for &start_s in &windows {
            seconds.retain(|(second, _)| *second >= start_s);
            for second in start_s + seconds.len() as i64..start_s + WINDOW_FRAMES / FRAMES_PER_S {
                let frames = second * FRAMES_PER_S..(second + 1) * FRAMES_PER_S;
                seconds.push((second, self.shared_layers(&levels, frames)));
            }
            let window = levels.narrow(2, start_s * FRAMES_PER_S, WINDOW_FRAMES);
            let middle = Tensor::cat(&seconds.iter().map(|(_, maps)| maps).collect::<Vec<_>>(), 2);
            let maps = [
                self.shared_layers(&window, 0..SHARED_LAYERS),
                middle.slice(2, SHARED_LAYERS / 2, (WINDOW_FRAMES - SHARED_LAYERS) / 2, 1),
                self.shared_layers(&window, WINDOW_FRAMES - SHARED_LAYERS..WINDOW_FRAMES),
            ];
            let outputs = self.last_layers(Tensor::cat(&maps, 2));
            for (index, [square, line, constant]) in CALIBRATION.into_iter().enumerate() {
                let output = outputs.double_value(&[0, index as i64]);
                sums[index] += (square * output + line) * output + constant;
            }
        }
        let [speech, background, overall] = sums.map(|sum| sum / windows.len() as f64);
        Some(Ratings { speech, background, overall })
    }

    /// `[1, 1, frames, bins]`
    fn levels(&self, samples: &[f32]) -> Tensor {
        let frames = Tensor::from_slice(samples).unfold(0, FRAME_SAMPLES, HOP_SAMPLES);
        let [real, imaginary] = self.transform.each_ref().map(|part| frames.matmul(&part.tr()).square());
        (real + imaginary).clamp_min(1e-12).log10().unsqueeze(0).unsqueeze(0)
    }

    /// Their pooled output for an even range of the frames of `levels`, beyond which lie zeros.
    fn shared_layers(&self, levels: &Tensor, frames: Range<i64>) -> Tensor {
        let first = (frames.start - SHARED_LAYERS).max(0);
        let seen = levels.slice(2, first, frames.end + SHARED_LAYERS, 1);
        let maps = self.convolutions[..SHARED_LAYERS as usize].iter().fold(seen, convolved);
        pooled(&maps.narrow(2, frames.start - first, frames.end - frames.start))
    }

    fn last_layers(&self, maps: Tensor) -> Tensor {
        let [.., fifth, sixth, seventh] = &self.convolutions[..] else { unreachable!("load gives seven") };
        let maps = convolved(pooled(&convolved(pooled(&convolved(maps, fifth)), sixth)), seventh);
        // The maps are rectified already, and the last layer is not.
        self.dense.iter().fold(maps.amax([2, 3], false), |x, [weight, bias]| x.relu().matmul(weight) + &**bias)
    }
}

/// `speechmos` passes over a window whose end it rounds one sample short, as those from 7 to 23 s are.
fn window_starts_s(samples: usize) -> Vec<i64> {
    let rate = f64::from(Dnsmos::RATE_HZ);
    let count = ((samples as f64 / rate).floor() - WINDOW_S) as i64 + 1;
    let is_whole = |&start_s: &i64| {
        ((start_s as f64 + WINDOW_S) * rate) as usize - start_s as usize * Dnsmos::RATE_HZ as usize == WINDOW_SAMPLES
    };
    (0..count).filter(is_whole).collect()
}

fn convolved(maps: Tensor, [weight, bias]: &[Shared; 2]) -> Tensor {
    // With the channels last in memory, oneDNN reorders nothing.
    let maps = maps.permute([0, 2, 3, 1]).contiguous().permute([0, 3, 1, 2]);
    maps.conv2d(weight, Some(bias), 1, 1, 1, 1).relu_()
}

fn pooled(maps: &Tensor) -> Tensor {
    maps.max_pool2d_default(2)
}

fn initializer(graph: &pb::GraphProto, name: &str) -> Option<Tensor> {
    let stored = graph.initializer.iter().find(|tensor| tensor.name == name)?;
    let raw = stored.raw_data.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes));
    let values: Vec<f32> = stored.float_data.iter().copied().chain(raw).collect();
    Tensor::from_slice(&values).f_view(&stored.dims[..]).ok()
}
