//! `--layout vad-patches`: the reference detector's rows, cut from the scenes of a dataset that is assembled in `.work/`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use auricle_corpus::activity::{PatchHeader, PatchWriter};
use auricle_corpus::{Dataset, Part};
use auricle_mixing::{Scene, SceneSettings, Scenes};
use auricle_signal::patch::{PatchConfig, PatchFrontEnd};
use auricle_stage::atomic::{self, AtomicFile};
use auricle_stage::{Output, Progress, signals};
use rayon::prelude::*;

use crate::assemble::{link, shard_name};
use crate::output::under_its_name;
use crate::settings::Settings;

/// About 60 MB of training patches. A stop throws away at most one file a thread.
const SCENES_PER_FILE: usize = 128;

struct Cutter<'a> {
    dataset: &'a Dataset,
    settings: &'a Settings,
    /// `None` without training speech.
    training: Option<Scenes<'a>>,
    front_end: PatchFrontEnd,
}

/// Writes the patch files of `dataset` into `out`, and gives their entries for the manifest.
pub fn write(dataset: &Dataset, out: &Path, settings: &Settings) -> Result<BTreeMap<String, Output>> {
    let training = (!dataset.table(Part::Train).is_empty())
        .then(|| Scenes::new(dataset, &SceneSettings::default(), settings.seed))
        .transpose()?;
    let front_end = PatchFrontEnd::new(PatchConfig::reference(settings.sample_rate));
    let cutter = Cutter { dataset, settings, training, front_end };
    // Files wait here until all are done, so that the same command again keeps those that are.
    let staging = dataset.dir().join(format!("patches-{}", dataset.fingerprint()));
    let mut files = Vec::new();
    for part in [Part::Train, Part::Valid, Part::Test] {
        atomic::remove_leftovers(&staging.join(part.location().0));
        let count = cutter.scene_count(part);
        for (number, first) in (0..count).step_by(SCENES_PER_FILE).enumerate() {
            files.push((shard_name(part, number, settings.format), part, first..count.min(first + SCENES_PER_FILE)));
        }
    }
    let progress = Progress::new("patch files", files.len() as u64);
    let write = |(name, part, scenes): (String, Part, Range<usize>)| {
        let staged = staging.join(&name);
        if !staged.exists() {
            cutter.write_file(&staged, part, scenes)?;
        }
        progress.advance(1);
        Ok((name, Output::of(&staged)?))
    };
    let outputs: BTreeMap<String, Output> = files.into_par_iter().map(write).collect::<Result<_>>()?;
    outputs.keys().try_for_each(|name| link(&staging.join(name), &out.join(name)))?;
    Ok(outputs)
}

/// The summary's line about the files that [`write`] gave.
pub fn in_words(files: &BTreeMap<String, Output>) -> String {
    let megabytes = files.values().map(|file| file.bytes).sum::<u64>() as f64 / 1e6;
    format!("patches, cut from those rows: {megabytes:.0} MB in {} files", files.len())
}

impl Cutter<'_> {
    /// One epoch of training scenes, or one scene for each held-out row.
    fn scene_count(&self, part: Part) -> usize {
        match &self.training {
            Some(scenes) if part == Part::Train => scenes.epoch_len() as usize,
            _ => self.dataset.table(part).len(),
        }
    }

    fn scene(&self, part: Part, number: usize) -> Result<Scene> {
        match &self.training {
            Some(scenes) if part == Part::Train => scenes.scene(number as u64),
            _ => Ok(Scene::held_out(&*self.dataset.table(part).read(number)?, self.settings.sample_rate)),
        }
    }

    fn write_file(&self, path: &Path, part: Part, scenes: Range<usize>) -> Result<()> {
        let model_labelled = self.dataset.summary().parts.get(&part).is_some_and(|size| size.with_spans < size.rows);
        let (file, header) = (AtomicFile::create(path)?, PatchHeader::new(*self.front_end.config(), model_labelled));
        let named = |error| under_its_name(path, error);
        let mut writer = PatchWriter::create(file.temporary_path(), self.settings.format, &header).map_err(named)?;
        for number in scenes {
            signals::check()?;
            let scene = self.scene(part, number)?;
            for start in scene.patch_starts(&self.front_end).step_by(self.settings.samples(self.settings.patch_hop_s)) {
                writer.write(scene.patch(&self.front_end, start)).map_err(named)?;
            }
        }
        writer.close().map_err(named)?;
        file.commit()
    }
}
