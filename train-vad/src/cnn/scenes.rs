//! Patches cut from a dataset's scenes.

use std::ops::Range;

use anyhow::Result;
use auricle_mixing::Scenes;
use auricle_signal::patch::{Patch, PatchConfig, PatchFrontEnd};
use auricle_signal::random::{self, RngExt};
use auricle_trainer::{Examples, Inputs, Session};

use super::{Patches, batch_of};
use crate::classifier::Labelled;
use crate::scenes::SceneSource;
use crate::settings::VadSettings;

pub fn train(session: &Session, settings: &VadSettings) -> Result<()> {
    let source = &SceneSource::open(session, settings)?;
    let front_end = PatchFrontEnd::new(settings.front_end.describe(source.dataset.sample_rate()));
    let scenes = source.training(settings, front_end.config().span_samples())?;
    super::train(
        session,
        settings,
        &Inputs::of(&source.dataset),
        &Cut { source, scenes, front_end, seed: settings.train.seed },
    )
}

/// One patch of a new scene for each position.
struct Cut<'a> {
    source: &'a SceneSource,
    scenes: Scenes<'a>,
    front_end: PatchFrontEnd,
    seed: u64,
}

impl Examples for Cut<'_> {
    type Batch = Labelled;

    fn batch(&self, positions: Range<u64>) -> Result<Labelled> {
        let patch = |position| {
            let scene = self.scenes.scene(position)?;
            let mut rng = random::stream(self.seed, "patch", position);
            let patch = scene.patch(&self.front_end, rng.random_range(scene.patch_starts(&self.front_end)));
            Ok((scene.id, patch))
        };
        let (ids, patches): (_, Vec<_>) = positions.map(patch).collect::<Result<_>>()?;
        Ok(batch_of(ids, &patches))
    }

    fn epoch_len(&self) -> u64 {
        self.scenes.epoch_len()
    }
}

impl Patches for Cut<'_> {
    fn front_end(&self) -> Option<PatchConfig> {
        Some(*self.front_end.config())
    }

    /// Each scene is cut into patches that don't overlap.
    fn held_out(&self) -> impl Iterator<Item = Result<Patch>> {
        self.source.held_out().flat_map(|scene| match scene {
            Ok(scene) => {
                let starts = scene.patch_starts(&self.front_end).step_by(self.front_end.config().span_samples());
                starts.map(|start| Ok(scene.patch(&self.front_end, start))).collect()
            }
            Err(error) => vec![Err(error)],
        })
    }
}
