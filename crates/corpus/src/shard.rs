//! Shards: utterances and their features, in any container. `docs/formats.md` describes the files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::container::{Address, Column, Format, Kind, NUM_SAMPLES, Reader, Row, Schema, Writer};
use crate::{FeatureSpec, Features, Utterance};

/// The version of the shards that this program writes.
const VERSION: u32 = 1;

/// A row group ends once it has this many samples (8 s at 16 kHz), so that a random row costs little more than itself.
const GROUP_SAMPLES: usize = 1 << 17;

const HEADER: Column = Column::required("auricle", Kind::Header);
const ID: Column = Column::required("id", Kind::Text);
const SPEAKER: Column = Column::required("speaker", Kind::Text);
const SAMPLES: Column = Column::required("samples", Kind::Samples);
const NOISY: Column = Column::nullable("noisy", Kind::Samples);
const NOISE: Column = Column::nullable("noise", Kind::Text);
const NOISE_ID: Column = Column::nullable("noise_id", Kind::Text);
const SNR_DB: Column = Column::nullable("snr_db", Kind::Float);
const TEXT: Column = Column::nullable("text", Kind::Text);
const SPANS: Column = Column::nullable("spans", Kind::Spans);
const CRC32C: Column = Column::required("crc32c", Kind::Checksum);

/// The columns that hold an [`Utterance`]. A file also has [`NUM_SAMPLES`] after the first two, and its features last.
const UTTERANCE: [Column; 10] = [ID, SPEAKER, SAMPLES, NOISY, NOISE, NOISE_ID, SNR_DB, TEXT, SPANS, CRC32C];

fn feature_column(spec: &FeatureSpec) -> Column {
    Column::required(spec.column(), Kind::Features(*spec))
}

/// What a shard says about itself, so that it can be read alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    format_version: u32,
    /// Of every signal in the shard.
    pub sample_rate: u32,
    /// The settings of each feature column.
    pub features: Vec<FeatureSpec>,
}

impl Header {
    /// The header of a shard in the current version.
    pub fn new(sample_rate: u32, features: Vec<FeatureSpec>) -> Self {
        Self { format_version: VERSION, sample_rate, features }
    }
}

/// Writes a shard in place. To make it appear whole, write under a temporary name and rename.
pub struct ShardWriter {
    file: Writer,
    specs: Vec<FeatureSpec>,
}

impl ShardWriter {
    /// Creates the file.
    pub fn create(path: &Path, format: Format, header: &Header) -> Result<Self> {
        let mut columns = UTTERANCE.to_vec();
        columns.insert(2, NUM_SAMPLES);
        columns.extend(header.features.iter().map(feature_column));
        let schema = Schema {
            header_key: HEADER.name,
            header: serde_json::to_string(header)?,
            columns,
            fill_a_group: |rows| rows.iter().map(|row| row.floats[SAMPLES.name].len()).sum::<usize>() >= GROUP_SAMPLES,
        };
        Ok(Self { file: Writer::create(path, format, schema)?, specs: header.features.clone() })
    }

    /// Adds a row, with a matrix for each of the header's feature columns.
    pub fn write(&mut self, utterance: Utterance, features: Vec<Features>) -> Result<Address> {
        let id = &utterance.id;
        ensure!(!utterance.samples.is_empty(), "{id} has no samples");
        ensure!(
            utterance.noisy.as_ref().is_none_or(|noisy| noisy.len() == utterance.samples.len()),
            "the two sides of {id} differ in length"
        );
        let shapes = self.specs.iter().map(|spec| (spec.frames(utterance.samples.len()), spec.width()));
        ensure!(
            features.iter().map(|matrix| (matrix.frames(), matrix.width)).eq(shapes),
            "the features of {id} do not match the shard's columns"
        );
        let mut row = row_of(utterance);
        row.floats.extend(self.specs.iter().zip(features).map(|(spec, matrix)| (spec.column(), matrix.values)));
        self.file.write(row)
    }

    /// Completes the file.
    pub fn close(self) -> Result<()> {
        self.file.close()
    }
}

fn row_of(utterance: Utterance) -> Row {
    let mut row = Row::default();
    row.numbers.insert(CRC32C.name, utterance.checksum().into());
    row.numbers.insert(NUM_SAMPLES.name, utterance.samples.len() as f64);
    let Utterance { id, speaker, samples, noisy, noise, noise_id, snr_db, text, spans } = utterance;
    row.numbers.extend(snr_db.map(|snr_db| (SNR_DB.name, f64::from(snr_db))));
    row.floats.insert(SAMPLES.name, samples);
    row.floats.extend(noisy.map(|noisy| (NOISY.name, noisy)));
    for (column, text) in [(ID, Some(id)), (SPEAKER, Some(speaker)), (NOISE, noise), (NOISE_ID, noise_id), (TEXT, text)]
    {
        row.texts.extend(text.map(|text| (column.name, text)));
    }
    Row { spans, ..row }
}

fn utterance_of(mut row: Row) -> Result<Utterance> {
    let utterance = Utterance {
        id: row.texts.remove(ID.name).context("it has no id")?,
        speaker: row.texts.remove(SPEAKER.name).unwrap_or_default(),
        samples: row.floats.remove(SAMPLES.name).context("it has no samples")?,
        noisy: row.floats.remove(NOISY.name),
        noise: row.texts.remove(NOISE.name),
        noise_id: row.texts.remove(NOISE_ID.name),
        snr_db: row.numbers.get(SNR_DB.name).map(|&snr_db| snr_db as f32),
        text: row.texts.remove(TEXT.name),
        spans: row.spans,
    };
    let whole = row.numbers.get(CRC32C.name) == Some(&f64::from(utterance.checksum()));
    ensure!(whole, "the audio of {} fails its checksum", utterance.id);
    Ok(utterance)
}

/// Reads a shard by group. It holds no file open, so any number of them can be kept.
pub struct ShardReader {
    path: PathBuf,
    header: Header,
    file: Reader,
}

impl ShardReader {
    /// Opens a shard, in the container that its extension names.
    pub fn open(path: &Path) -> Result<Self> {
        let open = || -> Result<Self> {
            let file = Reader::open(path)?;
            let first = file.read_group(0, &[ID, HEADER])?;
            let header = first[0].texts.get(HEADER.name).context("featurize did not write it")?;
            Ok(Self { path: path.into(), header: crate::index::parse_versioned(header, path, VERSION)?, file })
        };
        open().with_context(|| cannot_read(path))
    }

    /// The shard's settings.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The rows of a group, checked against their checksums. No feature column is decoded.
    pub fn read_group(&self, group: u64) -> Result<Vec<Utterance>> {
        let place = || self.file.locate(Address { group, row: 0 }, &SAMPLES);
        let utterances = self.rows(group, &UTTERANCE)?.into_iter().map(utterance_of);
        utterances.collect::<Result<_>>().with_context(|| format!("{}: {}", cannot_read(&self.path), place()))
    }

    /// Where a row's two signals would start, if it and the later rows of its group have `samples_left` in all.
    pub(crate) fn signal_offsets(&self, group: u64, samples_left: usize) -> Vec<u64> {
        let bytes_left = (samples_left * size_of::<f32>()) as u64;
        let offset = |column| Some(self.file.end_of_signals(group, column)?.saturating_sub(bytes_left));
        [SAMPLES, NOISY].iter().map(offset).collect::<Option<_>>().unwrap_or_default()
    }

    /// The ids and transcripts of a group's rows. A container with columns leaves the audio unread.
    pub(crate) fn read_transcripts(&self, group: u64) -> Result<Vec<(String, Option<String>)>> {
        let rows = self.rows(group, &[ID, TEXT])?.into_iter();
        Ok(rows.map(|mut row| (row.texts.remove(ID.name).unwrap_or_default(), row.texts.remove(TEXT.name))).collect())
    }

    /// A row's stored features, or `None` where the shard has no column with these settings.
    pub fn read_features(&self, address: Address, spec: &FeatureSpec) -> Result<Option<Features>> {
        if !self.header.features.contains(spec) {
            return Ok(None);
        }
        let row = self.rows(address.group, &[feature_column(spec)])?.into_iter().nth(address.row as usize);
        let values = row.and_then(|mut row| row.floats.remove(spec.column()));
        let values = values.with_context(|| format!("{}: a row has no {}", cannot_read(&self.path), spec.column()))?;
        Ok(Some(Features { width: spec.width(), values }))
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.file.held_bytes()
    }

    fn rows(&self, group: u64, columns: &[Column]) -> Result<Vec<Row>> {
        self.file.read_group(group, columns).with_context(|| cannot_read(&self.path))
    }
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read the shard {}", path.display())
}
