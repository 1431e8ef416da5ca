//! Every patch file of a folder, read in blocks through a bounded cache.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use auricle_signal::patch::{Patch, PatchConfig};
use auricle_signal::random::{SliceRandom, stream};
use auricle_stage::fingerprint::Fingerprint;
use auricle_stage::{Progress, signals};

use super::patch_file;
use crate::cache::Cache;
use crate::container::{Address, Format};
use crate::{Shuffle, floats};

/// The patches that a set keeps: 100 MB, which holds a [`Shuffle`]'s window.
const PATCHES_KEPT: usize = 2400;

/// Batches that are made ahead may straddle the end of an epoch.
const EPOCHS_KEPT: usize = 2;

struct Block {
    file: usize,
    first: Address,
    patches: usize,
}

/// Patch files that Auricle or any other program wrote. Threads may share it.
pub struct PatchSet {
    files: Vec<PathBuf>,
    blocks: Vec<Block>,
    front_end: Option<PatchConfig>,
    model_labelled: bool,
    fingerprint: String,
    cache: Cache<usize, [Patch]>,
}

impl PatchSet {
    /// `source` if it is a file, else the files in it that have a container's extension, in order of name.
    pub fn files(source: &Path) -> Result<Vec<PathBuf>> {
        if source.is_file() {
            return Ok(vec![source.into()]);
        }
        let paths = source.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<PathBuf> = paths.with_context(|| format!("cannot read {}", source.display()))?;
        let hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        files.retain(|path| Format::of(path).is_ok() && !hidden(path) && !path.is_dir());
        files.sort();
        Ok(files)
    }

    /// Reads the [`files`](Self::files) of `source` once, so that a fault anywhere shows before any training.
    pub fn open(source: &Path) -> Result<Self> {
        let (files, shown) = (Self::files(source)?, source.display());
        ensure!(!files.is_empty(), "{shown} has no patch files (*.tfrecords, *.hdf5 or *.parquet)");
        let progress = Progress::new("checking patch files", files.len() as u64);
        let (mut blocks, mut fingerprint) = (Vec::new(), Fingerprint::default());
        let (mut front_end, mut all_ours, mut model_labelled) = (None, true, false);
        for (file, path) in files.iter().enumerate() {
            let mut first = Address::default();
            while let Some(block) = patch_file::read(path, first)? {
                signals::check()?;
                // The blocks decide the order of training, so their sizes are part of the content.
                fingerprint.add(block.patches.iter().map(|patch| u8::from(patch.is_speech)).collect::<Vec<_>>());
                for patch in &block.patches {
                    fingerprint.add(floats::to_bytes(&patch.spectrogram));
                }
                all_ours &= block.header.is_some();
                if let Some(header) = block.header {
                    model_labelled |= header.model_labelled;
                    let same = *front_end.get_or_insert(header.front_end) == header.front_end;
                    ensure!(same, "{} was made with another front end than the files before it", path.display());
                }
                blocks.push(Block { file, first, patches: block.patches.len() });
                first = block.next;
            }
            progress.advance(1);
        }
        ensure!(!blocks.is_empty(), "there are no patches in {shown}");
        let (front_end, fingerprint) = (front_end.filter(|_| all_ours), fingerprint.finish());
        Ok(Self { files, blocks, front_end, model_labelled, fingerprint, cache: Cache::new(PATCHES_KEPT) })
    }

    /// The number of patches, never zero.
    pub fn count(&self) -> usize {
        self.blocks.iter().map(|block| block.patches).sum()
    }

    /// How the patches were made from audio; `None` if another program made any of them.
    pub fn front_end(&self) -> Option<PatchConfig> {
        self.front_end
    }

    /// Whether `featurize` made any of the labels.
    pub fn model_labelled(&self) -> bool {
        self.model_labelled
    }

    /// A hash of the content. It does not depend on the container or any path.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Every patch, in the files' order. One block is held at a time.
    pub fn patches(&self) -> impl Iterator<Item = Result<Patch>> {
        self.blocks.iter().flat_map(|block| match self.read(block) {
            Ok(patches) => patches.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        })
    }

    /// An endless order for training.
    pub fn shuffled(&self, seed: u64) -> PatchOrder<'_> {
        let sizes = self.blocks.iter().map(|block| block.patches * Patch::VALUES);
        let blocks = Shuffle::of_lengths(sizes, seed, |values| values / Patch::VALUES);
        PatchOrder { set: self, seed, blocks, rows: Cache::new(EPOCHS_KEPT) }
    }

    fn read(&self, block: &Block) -> Result<Vec<Patch>> {
        let path = &self.files[block.file];
        let patches = patch_file::read(path, block.first)?.map(|found| found.patches);
        let patches = patches.filter(|patches| patches.len() == block.patches);
        patches.with_context(|| format!("{} has changed since it was opened", path.display()))
    }
}

/// An order in which each epoch has every patch once. It is a pure function of the seed, the set and the position.
pub struct PatchOrder<'a> {
    set: &'a PatchSet,
    seed: u64,
    blocks: Shuffle,
    /// For each position of an epoch, which patch of its block it takes.
    rows: Cache<u64, [u16]>,
}

impl PatchOrder<'_> {
    /// The positions in an epoch.
    pub fn epoch_len(&self) -> u64 {
        self.blocks.epoch_len()
    }

    /// The patch at a position, and its name for messages.
    pub fn at(&self, position: u64) -> Result<(String, Patch)> {
        let (epoch, number) = (position / self.epoch_len(), self.blocks.at(position));
        let Ok(rows) = self.rows.get_or_load(epoch, || Ok::<_, Infallible>((self.rows_of(epoch), 1)));
        let (block, row) = (&self.set.blocks[number], usize::from(rows[(position % self.epoch_len()) as usize]));
        let patches =
            self.set.cache.get_or_load(number, || anyhow::Ok((self.set.read(block)?.into(), block.patches)))?;
        let file = self.set.files[block.file].display();
        Ok((format!("{file}@{}+{}", block.first.group, block.first.row as usize + row), patches[row].clone()))
    }

    fn rows_of(&self, epoch: u64) -> Arc<[u16]> {
        let mut rng = stream(self.seed, "patches of a block", epoch);
        let shuffled = |block: &Block| {
            let mut rows: Vec<u16> = (0..block.patches as u16).collect();
            rows.shuffle(&mut rng);
            rows
        };
        let mut left: Vec<Vec<u16>> = self.set.blocks.iter().map(shuffled).collect();
        let positions = epoch * self.epoch_len()..(epoch + 1) * self.epoch_len();
        positions.map(|position| left[self.blocks.at(position)].pop().expect("a block has a visit a patch")).collect()
    }
}
