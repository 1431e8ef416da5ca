//! The detector's batches: `inputs` for the network, and `labels` in the shape of its output.

use std::ops::Range;

use anyhow::Result;
use auricle_corpus::activity::PatchOrder;
use auricle_mixing::{Scene, SceneSettings, Scenes};
use auricle_nets::vad::{CausalFrontEnd, CnnConfig, DetectorConfig, patch_tensor};
use auricle_signal::patch::{Patch, PatchFrontEnd};
use auricle_signal::random::{self, RngExt};
use auricle_stage::usage;
use auricle_trainer::{Batch, Examples};
use tch::Tensor;

use crate::settings::VadSettings;
use crate::source::Source;

/// How a scene becomes a network's input.
pub enum FrontEnd {
    Frames(CausalFrontEnd),
    Patches(PatchFrontEnd),
}

impl FrontEnd {
    /// For a network that is trained on a dataset.
    pub fn new(config: &DetectorConfig) -> Self {
        match config {
            DetectorConfig::Causal(causal) => Self::Frames(CausalFrontEnd::new(causal)),
            DetectorConfig::Cnn(CnnConfig { front_end, .. }) => {
                Self::Patches(PatchFrontEnd::new(front_end.expect("a dataset gives the CNN its front end")))
            }
        }
    }
}

/// The training examples of `source`.
pub fn examples<'a>(
    source: &'a Source,
    config: &DetectorConfig,
    settings: &VadSettings,
) -> Result<Box<dyn Examples + 'a>> {
    let (dataset, seed) = match source {
        Source::Dataset(dataset) => (dataset, settings.train.seed),
        Source::Patches { train, .. } => return Ok(Box::new(Stored(train.shuffled(settings.train.seed)))),
    };
    let front_end = FrontEnd::new(config);
    let span_samples = match &front_end {
        FrontEnd::Frames(frames) => frames.config().mel.stft.window_samples,
        FrontEnd::Patches(patches) => patches.config().span_samples(),
    };
    let span_s = span_samples as f32 / dataset.sample_rate() as f32;
    if settings.scenes.mix.length_s < span_s + 0.001 {
        return Err(usage(format!("vad.scenes.length_s must be above the {span_s} s that one input covers")));
    }
    settings.scenes.mix.refuse_for_pairs(dataset, &SceneSettings::default().mix, "vad.scenes")?;
    Ok(Box::new(Fresh { scenes: Scenes::new(dataset, &settings.scenes, seed)?, front_end, seed }))
}

/// A new scene for each position: all of it for the causal network, and one patch of it for the CNN.
struct Fresh<'a> {
    scenes: Scenes<'a>,
    front_end: FrontEnd,
    seed: u64,
}

impl Examples for Fresh<'_> {
    fn batch(&self, positions: Range<u64>) -> Result<Batch> {
        let scenes = positions.clone().map(|position| self.scenes.scene(position)).collect::<Result<Vec<_>>>()?;
        let front_end = match &self.front_end {
            FrontEnd::Frames(front_end) => return Ok(of_frames(&scenes, front_end)),
            FrontEnd::Patches(front_end) => front_end,
        };
        let patch = |(scene, position): (&Scene, u64)| {
            let start = random::stream(self.seed, "patch", position).random_range(scene.patch_starts(front_end));
            (scene.id.clone(), scene.patch(front_end, start))
        };
        let (ids, patches): (_, Vec<_>) = scenes.iter().zip(positions).map(patch).unzip();
        Ok(of_patches(ids, &patches))
    }

    fn epoch_len(&self) -> u64 {
        self.scenes.epoch_len()
    }

    fn are_costly(&self) -> bool {
        matches!(self.front_end, FrontEnd::Frames(_))
    }
}

struct Stored<'a>(PatchOrder<'a>);

impl Examples for Stored<'_> {
    fn batch(&self, positions: Range<u64>) -> Result<Batch> {
        let (ids, patches): (_, Vec<_>) = positions.map(|position| self.0.at(position)).collect::<Result<_>>()?;
        Ok(of_patches(ids, &patches))
    }

    fn epoch_len(&self) -> u64 {
        self.0.epoch_len()
    }
}

/// The scenes must be equally long.
pub fn of_frames(scenes: &[Scene], front_end: &CausalFrontEnd) -> Batch {
    let inputs = Tensor::stack(&scenes.iter().map(|scene| front_end.features(&scene.samples)).collect::<Vec<_>>(), 0);
    let (frames, hop_samples) = (inputs.size()[1], front_end.config().mel.stft.hop_samples);
    let labels = scenes
        .iter()
        .flat_map(|scene| (0..frames as usize).map(move |frame| scene.activity.is_speech(frame * hop_samples)));
    let tensors = [("inputs", inputs), ("labels", label_tensor(labels).view([-1, frames]))];
    Batch::new(scenes.iter().map(|scene| scene.id.clone()).collect(), tensors)
}

pub fn of_patches(ids: Vec<String>, patches: &[Patch]) -> Batch {
    let labels = label_tensor(patches.iter().map(|patch| patch.is_speech));
    Batch::new(ids, [("inputs", patch_tensor(patches)), ("labels", labels)])
}

fn label_tensor(labels: impl Iterator<Item = bool>) -> Tensor {
    Tensor::from_slice(&labels.map(f32::from).collect::<Vec<_>>())
}
