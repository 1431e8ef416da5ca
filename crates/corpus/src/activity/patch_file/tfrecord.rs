//! Patches as `tf.train.Example` records, with `label` and `spectrogram`.

use std::fs::File;
use std::io::{BufWriter, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use auricle_signal::patch::Patch;

use super::{BLOCK_PATCHES, Block, HEADER_KEY, PatchHeader, Sink, checked, decoded};
use crate::tf_example::TfExample;
use crate::tfrecord::{RecordReader, write_record};

struct Writer {
    file: BufWriter<File>,
    /// The container has no metadata, so every record carries it.
    header: String,
}

pub(super) fn create(path: &Path, header: String) -> Result<Box<dyn Sink>> {
    Ok(Box::new(Writer { file: BufWriter::new(File::create(path)?), header }))
}

impl Sink for Writer {
    fn write(&mut self, patch: &Patch) -> Result<()> {
        let mut example = TfExample::default();
        example.set_bytes(HEADER_KEY, self.header.as_str());
        example.set_integers("label", vec![patch.is_speech.into()]);
        example.set_raw_floats("spectrogram", &patch.spectrogram);
        write_record(&mut self.file, &example.to_record())?;
        Ok(())
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        Ok(self.file.flush()?)
    }
}

pub(super) fn read(path: &Path, offset: u64) -> Result<Option<Block>> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    let mut records = RecordReader::new(file, offset);
    let mut block = Block { patches: Vec::new(), header: None, next: offset };
    while block.patches.len() < BLOCK_PATCHES
        && let Some(record) = records.next_record()?
    {
        let (patch, header) = parse(record, path).with_context(|| format!("the record at offset {}", block.next))?;
        // Files may have been joined end to end, and a header speaks only for its own record.
        block.header = header.filter(|header| block.patches.is_empty() || block.header.as_ref() == Some(header));
        block.patches.push(patch);
        block.next = records.offset();
    }
    Ok(Some(block).filter(|block| !block.patches.is_empty()))
}

fn parse(record: Vec<u8>, path: &Path) -> Result<(Patch, Option<PatchHeader>)> {
    let example = TfExample::from_record(record)?;
    let header = PatchHeader::parse(example.bytes(HEADER_KEY), path)?;
    let spectrogram = match (example.bytes("spectrogram"), example.floats("spectrogram")) {
        (Some(bytes), _) => decoded(bytes)?,
        (None, Some(values)) => values.to_vec(),
        (None, None) => bail!("it has no `spectrogram`"),
    };
    let Some(&[label]) = example.integers("label") else { bail!("its `label` is missing, or is not one int64") };
    Ok((checked(spectrogram, label as f64)?, header))
}
