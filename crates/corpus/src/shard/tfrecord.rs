//! Shards as TFRecord files. The container has no metadata, so every record carries the header.

use std::fs::File;
use std::io::{BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Address, HEADER_KEY, Header, Sink, Source};
use crate::tf_example::TfExample;
use crate::tfrecord::{RecordError, RecordReader, write_record};
use crate::{FeatureSpec, Features, Utterance};

pub(super) struct Writer {
    file: BufWriter<File>,
    header: Header,
    offset: u64,
}

impl Writer {
    pub(super) fn create(path: &Path, header: &Header) -> Result<Self> {
        Ok(Self { file: BufWriter::new(File::create(path)?), header: header.clone(), offset: 0 })
    }
}

impl Sink for Writer {
    fn write(&mut self, utterance: Utterance, features: Vec<Features>) -> Result<Address> {
        let mut example = TfExample::default();
        example.set_bytes(HEADER_KEY, serde_json::to_vec(&self.header)?);
        example.set_integers("num_samples", vec![utterance.samples.len() as i64]);
        example.set_integers("crc32c", vec![utterance.checksum().into()]);
        example.set_raw_floats("samples", &utterance.samples);
        if let Some(noisy) = &utterance.noisy {
            example.set_raw_floats("noisy", noisy);
        }
        if let Some(snr_db) = utterance.snr_db {
            example.set_floats("snr_db", vec![snr_db]);
        }
        for (name, text) in super::texts::of(&utterance)? {
            if let Some(text) = text {
                example.set_bytes(name, text);
            }
        }
        for (spec, matrix) in self.header.features.iter().zip(&features) {
            example.set_raw_floats(spec.column(), &matrix.values);
        }
        let address = Address { group: self.offset, row: 0 };
        self.offset += write_record(&mut self.file, &example.to_record())?;
        Ok(address)
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        Ok(self.file.flush()?)
    }
}

struct Reader {
    path: PathBuf,
}

pub(super) fn open(path: &Path) -> Result<(Box<dyn Source>, String)> {
    let reader = Reader { path: path.into() };
    let header = text(&reader.example(0)?, HEADER_KEY)?.context("featurize did not write it")?;
    Ok((Box::new(reader), header))
}

impl Reader {
    fn example(&self, offset: u64) -> Result<TfExample> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(offset))?;
        TfExample::from_record(RecordReader::new(file, offset).next_record()?.ok_or(RecordError::CutOff(offset))?)
    }
}

fn text(example: &TfExample, name: &str) -> Result<Option<String>> {
    Ok(example.bytes(name).map(|bytes| String::from_utf8(bytes.to_vec())).transpose()?)
}

impl Source for Reader {
    fn read_group(&self, offset: u64) -> Result<Vec<(Utterance, u32)>> {
        let example = self.example(offset)?;
        let utterance = Utterance {
            samples: example.raw_floats("samples").context("the record has no samples")?,
            noisy: example.raw_floats("noisy"),
            snr_db: example.floats("snr_db").and_then(<[f32]>::first).copied(),
            ..super::texts::read(|name| text(&example, name))?
        };
        let checksum = example.integers("crc32c").and_then(<[i64]>::first).context("the record has no crc32c")?;
        Ok(vec![(utterance, *checksum as u32)])
    }

    fn read_features(&self, address: Address, spec: &FeatureSpec) -> Result<Vec<f32>> {
        let values = self.example(address.group)?.raw_floats(spec.column());
        values.with_context(|| format!("the record has no {}", spec.column()))
    }

    fn locate(&self, offset: u64) -> String {
        format!("offset {offset}")
    }

    fn held_bytes(&self) -> usize {
        size_of::<Self>() + self.path.capacity()
    }
}
