//! Kaldi's features: clean ones, perhaps noisy ones under the same keys, and a split.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use auricle_corpus::Part;
use auricle_kaldi::{Entry, Matrix, Table};
use auricle_signal::random;
use auricle_stage::fingerprint::Fingerprint;
use auricle_stage::{note, text};
use auricle_trainer::Inputs;

use super::{Row, check_lengths};

/// With no list, one utterance in this many is held out, up to a limit.
const VALID_ONE_IN: usize = 10;
const MOST_VALID: usize = 500;

pub struct Archives {
    clean: Table<Matrix>,
    noisy: Option<Table<Matrix>>,
    width: usize,
    /// Places among the clean entries.
    train: Vec<usize>,
    valid: Vec<usize>,
}

impl Archives {
    /// With `noisy`, only the utterances that have both sides are used. `valid` lists keys, first on each line.
    pub fn open(data: &Path, noisy: Option<&Path>, valid: Option<&Path>) -> Result<Self> {
        let (clean, name) = (Table::<Matrix>::open(&[data.into()], |_| {})?, data.display());
        let first = clean.entries().iter().find(|entry| entry.frames > 0);
        let width = first.with_context(|| format!("{name} has no frames"))?.width;
        check_width(&clean, width, data)?;
        let mut used: Vec<usize> = (0..clean.entries().len()).filter(|&at| clean.entries()[at].frames > 0).collect();

        let noisy = noisy.map(|path| {
            let noisy = Table::<Matrix>::open(&[path.into()], |_| {})?;
            check_width(&noisy, width, path)?;
            used.retain(|&at| noisy.find(&clean.entries()[at].key).is_some_and(|entry| entry.frames > 0));
            ensure!(!used.is_empty(), "{} has none of the keys of {name}; pairs share their key", path.display());
            let left_out = clean.entries().len() + noisy.entries().len() - 2 * used.len();
            if left_out > 0 {
                note!("warning: {left_out} utterances of {name} and {} have no other side", path.display());
            }
            for entry in used.iter().map(|&at| &clean.entries()[at]) {
                let (others, what) = (noisy.find(&entry.key), format!("noisy ones in {}", path.display()));
                check_lengths(&entry.key, entry.frames, others.map_or(0, |other| other.frames), &what)?;
            }
            Ok(noisy)
        });
        let noisy = noisy.transpose()?;

        let key = |at: &usize| clean.entries()[*at].key.as_str();
        let listed = valid.map(text::read).transpose()?;
        let held_out: HashSet<&str> = match &listed {
            Some(lines) => lines.lines().filter_map(|line| line.split_whitespace().next()).collect(),
            // Not by the seed: a critic and its actors must hold out the same utterances.
            None => {
                let mut keys: Vec<&str> = used.iter().map(key).collect();
                keys.sort_by_cached_key(|key| random::hash(0, "validation", key));
                keys.into_iter().take(used.len().div_ceil(VALID_ONE_IN).min(MOST_VALID)).collect()
            }
        };
        let (held_out, train): (Vec<_>, Vec<_>) = used.into_iter().partition(|at| held_out.contains(key(at)));
        if let (Some(list), true) = (valid, held_out.is_empty()) {
            bail!("{} names none of the utterances of {name}", list.display());
        }
        ensure!(!train.is_empty(), "{name} has no utterance left to train on, beside those that validate");
        Ok(Self { clean, noisy, width, train, valid: held_out })
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn inputs(&self) -> Inputs<'_> {
        let mut split = Fingerprint::default();
        for &at in &self.valid {
            split.add(&self.clean.entries()[at].key);
        }
        let mut inputs = Inputs::default();
        if let Some(noisy) = &self.noisy {
            inputs.add("noisy features", noisy.fingerprint());
        }
        inputs.add("features", self.clean.fingerprint());
        inputs.add("validation list", split.finish());
        inputs
    }

    fn part(&self, part: Part) -> &[usize] {
        match part {
            Part::Train => &self.train,
            Part::Valid => &self.valid,
            _ => &[],
        }
    }

    pub fn len(&self, part: Part) -> usize {
        self.part(part).len()
    }

    pub fn entry(&self, (part, index): Row) -> &Entry {
        &self.clean.entries()[self.part(part)[index]]
    }

    pub fn clean(&self, row: Row) -> Result<Vec<f32>> {
        Ok(self.clean.read(self.entry(row))?.values)
    }

    pub fn noisy(&self, row: Row) -> Result<Option<Vec<f32>>> {
        let found = self.noisy.as_ref().and_then(|noisy| Some(noisy.read(noisy.find(&self.entry(row).key)?)));
        Ok(found.transpose()?.map(|matrix| matrix.values))
    }
}

fn check_width(table: &Table<Matrix>, width: usize, path: &Path) -> Result<()> {
    match table.entries().iter().find(|entry| entry.frames > 0 && entry.width != width) {
        Some(odd) => bail!("{}: {} has {} values a frame, and others have {width}", path.display(), odd.key, odd.width),
        None => Ok(()),
    }
}
