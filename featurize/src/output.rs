//! A shard that is being written: it gains its feature columns here, and appears whole or not at all.

use std::path::{Path, PathBuf};

use anyhow::Result;
use auricle_corpus::container::Address;
use auricle_corpus::shard::ShardWriter;
use auricle_corpus::{Checksums, FrontEnd, Utterance};
use auricle_stage::Output;
use auricle_stage::atomic::{AtomicFile, write_error};

use crate::settings::Settings;

pub struct ShardFile {
    // The writer comes first, so that it lets go of an abandoned file before that is removed.
    writer: ShardWriter,
    file: AtomicFile,
    front_ends: Vec<FrontEnd>,
    shown: PathBuf,
}

impl ShardFile {
    pub fn create(path: &Path, settings: &Settings) -> Result<Self> {
        let (file, header) = (AtomicFile::create(path)?, settings.header());
        let writer = ShardWriter::create(file.temporary_path(), settings.format, &header);
        let writer = writer.map_err(|error| under_its_name(path, error))?;
        Ok(Self {
            writer,
            file,
            front_ends: header.features.into_iter().map(FrontEnd::new).collect(),
            shown: path.into(),
        })
    }

    pub fn write(&mut self, row: Utterance) -> Result<(Address, Checksums)> {
        let specs: Vec<_> = self.front_ends.iter().map(FrontEnd::spec).collect();
        let features: Vec<_> = self.front_ends.iter().map(|front_end| front_end.compute(&row.samples)).collect();
        let checksums = Checksums::of(&row, &specs, &features);
        let address = self.writer.write(row, features).map_err(|error| under_its_name(&self.shown, error))?;
        Ok((address, checksums))
    }

    /// The whole file, which has yet to be committed.
    pub fn close(self) -> Result<(AtomicFile, Output)> {
        self.writer.close().map_err(|error| under_its_name(&self.shown, error))?;
        let output = Output::of(self.file.temporary_path())?;
        Ok((self.file, output))
    }

    pub fn commit(self) -> Result<Output> {
        let (file, output) = self.close()?;
        file.commit().and(Ok(output))
    }
}

/// The writer knows only the temporary name, and its libraries bury the system's error.
pub fn under_its_name(path: &Path, error: anyhow::Error) -> anyhow::Error {
    let system = error.chain().find_map(|cause| cause.downcast_ref::<std::io::Error>()?.raw_os_error());
    // HDF5 gives it only within a long message.
    let in_message = || format!("{error:#}").split_once("errno = ")?.1.split(',').next()?.parse().ok();
    match system.or_else(in_message) {
        Some(code) => write_error(path, std::io::Error::from_raw_os_error(code)),
        None => anyhow::anyhow!("cannot write {}: {}", path.display(), error.root_cause()),
    }
}
