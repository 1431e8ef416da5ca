//! A directory that `featurize` has finished.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use auricle_stage::{Identity, Manifest};
use serde::Deserialize;

use crate::table::TableBuilder;
use crate::{Part, Summary, Table, index};

/// An open dataset. Threads may share it.
pub struct Dataset {
    dir: PathBuf,
    manifest: Manifest,
    summary: Summary,
    tables: BTreeMap<Part, Table>,
    other_validation: Option<String>,
}

impl Dataset {
    /// The stage named in a dataset's manifest.
    pub const STAGE: &str = "featurize";

    /// Reads the manifest and the index, and checks that every shard is there at its full size. The shards' content is
    /// checked as it is read.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self> {
        let dir = dir.as_ref();
        let manifest = Self::whole_manifest(dir)?;
        ensure!(
            !Self::has_patch_layout(&manifest.identity) || manifest.outputs.contains_key(index::FILE),
            "{} holds patches, which only train-vad reads. Run featurize with --layout utterances.",
            dir.display()
        );
        let summary = Summary::deserialize(&manifest.summary)
            .with_context(|| format!("the summary in {} is damaged", dir.join(Manifest::FILE).display()))?;
        let mut builders: BTreeMap<Part, TableBuilder> = Part::ALL.map(|part| (part, TableBuilder::default())).into();
        index::read(dir, |row| builders.entry(row.part).or_default().push(row))?;
        manifest.verify(dir, index::FILE)?;
        let tables = builders.into_iter().map(|(part, builder)| (part, builder.build(dir))).collect();
        Ok(Self { dir: dir.into(), manifest, summary, tables, other_validation: None })
    }

    /// Puts the validation split of `other` in place of its own.
    pub fn take_validation_of(&mut self, mut other: Self) -> Result<()> {
        let [own_dir, other_dir] = [&self.dir, &other.dir].map(|dir| dir.display());
        let (own_hz, other_hz) = (self.sample_rate(), other.sample_rate());
        ensure!(own_hz == other_hz, "{other_dir} is at {other_hz} Hz, and {own_dir} at {own_hz} Hz");
        let valid = other.tables.remove(&Part::Valid).filter(|table| !table.is_empty());
        let valid =
            valid.with_context(|| format!("{other_dir} has no validation split. Make it with --split valid."))?;
        self.tables.insert(Part::Valid, valid);
        self.other_validation = Some(other.summary.fingerprint);
        Ok(())
    }

    /// The fingerprint of the dataset whose validation split it has taken, if any.
    pub fn other_validation(&self) -> Option<&str> {
        self.other_validation.as_deref()
    }

    /// The manifest of what `featurize` wrote in any layout, once every file is seen to be there at its full size.
    pub fn whole_manifest(dir: &Path) -> Result<Manifest> {
        let (manifest, shown) = (Manifest::read(dir)?, dir.display());
        let stage = &manifest.identity.stage;
        ensure!(stage == Self::STAGE, "{shown} is the output of {stage}, and not a dataset that featurize wrote");
        if let Some(name) = manifest.broken_output(dir) {
            let (path, whole) = (dir.join(name), manifest.outputs[name].bytes);
            let fault = match path.metadata() {
                Ok(file) if file.len() < whole => format!("is cut off at offset {} of {whole}", file.len()),
                Ok(file) => format!("has {} bytes where featurize wrote {whole}", file.len()),
                Err(error) => format!("cannot be read ({error})"),
            };
            bail!("{} {fault}. Run featurize again to remake it.", path.display());
        }
        Ok(manifest)
    }

    /// Whether a run of `featurize` writes [patch files](crate::activity::PatchSet) in place of utterances.
    pub fn has_patch_layout(run: &Identity) -> bool {
        run.settings["layout"] == "vad-patches"
    }

    /// The directory.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The rate of every signal, in Hz.
    pub fn sample_rate(&self) -> u32 {
        self.summary.sample_rate
    }

    /// A hash of the content. It does not depend on the number of shards, the container or any path.
    pub fn fingerprint(&self) -> &str {
        &self.summary.fingerprint
    }

    /// The whole manifest, with the settings of `featurize`.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Sizes, how the splits were made, and warnings.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The rows of a part. There may be none.
    pub fn table(&self, part: Part) -> &Table {
        &self.tables[&part]
    }
}
