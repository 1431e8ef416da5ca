//! Writing Parquet shards.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{
    ArrayRef, FixedSizeListArray, Float32Array, Float64Array, Int64Array, ListArray, RecordBatch, StringArray,
    StructArray, UInt32Array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{Field, FieldRef};
use parquet::arrow::ArrowWriter;
use parquet::basic::Encoding;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};

use crate::shard::{Address, HEADER_KEY, Header, Sink};
use crate::{Features, Span, Utterance};

/// A row group ends once it has this many samples (8 s at 16 kHz), so that a random row costs little more than itself.
const GROUP_SAMPLES: usize = 1 << 17;

pub(in crate::shard) struct Writer {
    file: ArrowWriter<File>,
    header: Header,
    groups: u64,
    pending: Vec<(Utterance, Vec<Features>)>,
}

impl Writer {
    pub(in crate::shard) fn create(path: &Path, header: &Header) -> Result<Self> {
        // Plain values in version 2 pages can be read at the speed of a copy. Float audio hardly compresses anyway.
        let properties = WriterProperties::builder()
            .set_writer_version(WriterVersion::PARQUET_2_0)
            .set_encoding(Encoding::PLAIN)
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_offset_index_disabled(true)
            .set_write_batch_size(1 << 16)
            .set_key_value_metadata(Some(vec![KeyValue::new(HEADER_KEY.into(), serde_json::to_string(header)?)]))
            .build();
        let mut schema = batch(header, Vec::new())?.schema().as_ref().clone();
        // pyarrow shows the file's metadata in one place and the schema's in another.
        schema.metadata.insert(HEADER_KEY.to_owned(), serde_json::to_string(header)?);
        let file = ArrowWriter::try_new(File::create(path)?, Arc::new(schema), Some(properties))?;
        Ok(Self { file, header: header.clone(), groups: 0, pending: Vec::new() })
    }

    fn end_group(&mut self) -> Result<()> {
        if !self.pending.is_empty() {
            self.file.write(&batch(&self.header, std::mem::take(&mut self.pending))?)?;
            self.file.flush()?;
            self.groups += 1;
        }
        Ok(())
    }
}

impl Sink for Writer {
    fn write(&mut self, utterance: Utterance, features: Vec<Features>) -> Result<Address> {
        let address = Address { group: self.groups, row: self.pending.len() as u32 };
        self.pending.push((utterance, features));
        if self.pending.iter().map(|(utterance, _)| utterance.samples.len()).sum::<usize>() >= GROUP_SAMPLES {
            self.end_group()?;
        }
        Ok(address)
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        self.end_group()?;
        self.file.close()?;
        Ok(())
    }
}

/// The rows as Arrow columns. This function alone defines the schema.
fn batch(header: &Header, rows: Vec<(Utterance, Vec<Features>)>) -> Result<RecordBatch> {
    let (mut rows, mut features): (Vec<Utterance>, Vec<Vec<Features>>) = rows.into_iter().unzip();
    let checksums = UInt32Array::from_iter_values(rows.iter().map(Utterance::checksum));
    let lengths = Int64Array::from_iter_values(rows.iter().map(|row| row.samples.len() as i64));
    let samples = signals(rows.iter_mut().map(|row| Some(std::mem::take(&mut row.samples))).collect())?;
    let noisy = signals(rows.iter_mut().map(|row| row.noisy.take()).collect())?;
    let texts = |get: fn(&Utterance) -> Option<&String>| Arc::new(rows.iter().map(get).collect::<StringArray>());
    let mut columns: Vec<(&str, ArrayRef, bool)> = vec![
        ("id", texts(|row| Some(&row.id)), false),
        ("speaker", texts(|row| Some(&row.speaker)), false),
        ("num_samples", Arc::new(lengths), false),
        ("samples", samples, false),
        ("noisy", noisy, true),
        ("noise", texts(|row| row.noise.as_ref()), true),
        ("noise_id", texts(|row| row.noise_id.as_ref()), true),
        ("snr_db", Arc::new(rows.iter().map(|row| row.snr_db).collect::<Float32Array>()), true),
        ("text", texts(|row| row.text.as_ref()), true),
        ("spans", spans(&rows)?, true),
        ("crc32c", Arc::new(checksums), false),
    ];
    for (column, spec) in header.features.iter().enumerate() {
        let frames: Vec<_> = features.iter().map(|row| Some(row[column].frames())).collect();
        let values = joined(features.iter_mut().map(|row| std::mem::take(&mut row[column].values)));
        let vectors = FixedSizeListArray::try_new(element(&values), spec.width() as i32, values, None)?;
        columns.push((spec.column(), list(&frames, Arc::new(vectors))?, false));
    }
    Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
}

fn signals(rows: Vec<Option<Vec<f32>>>) -> Result<ArrayRef> {
    let lengths: Vec<_> = rows.iter().map(|row| row.as_ref().map(Vec::len)).collect();
    list(&lengths, joined(rows.into_iter().flatten()))
}

/// Takes over the first row's buffer: most groups have one row, and then nothing is copied.
fn joined(rows: impl Iterator<Item = Vec<f32>>) -> ArrayRef {
    let values = rows.reduce(|mut all, row| {
        all.extend(row);
        all
    });
    Arc::new(Float32Array::from(values.unwrap_or_default()))
}

fn spans(rows: &[Utterance]) -> Result<ArrayRef> {
    let all = || rows.iter().flat_map(|row| row.spans.iter().flatten());
    let times = |get: fn(&Span) -> f64| Arc::new(all().map(get).collect::<Float64Array>());
    let texts = |get: fn(&Span) -> &str| Arc::new(StringArray::from(all().map(get).collect::<Vec<_>>()));
    let fields: [(&str, ArrayRef, bool); 4] = [
        ("kind", texts(|span| span.kind.name()), false),
        ("start_s", times(|span| span.start_s), false),
        ("end_s", times(|span| span.end_s), false),
        ("label", texts(|span| &span.label), false),
    ];
    let lengths: Vec<_> = rows.iter().map(|row| row.spans.as_ref().map(Vec::len)).collect();
    list(&lengths, Arc::new(StructArray::from(RecordBatch::try_from_iter_with_nullable(fields)?)))
}

/// Cuts `values` into lists of the given lengths; `None` is a null.
fn list(lengths: &[Option<usize>], values: ArrayRef) -> Result<ArrayRef> {
    let offsets = OffsetBuffer::from_lengths(lengths.iter().map(|length| length.unwrap_or(0)));
    let nulls = lengths.contains(&None).then(|| lengths.iter().map(Option::is_some).collect::<NullBuffer>());
    Ok(Arc::new(ListArray::try_new(element(&values), offsets, values, nulls)?))
}

fn element(values: &ArrayRef) -> FieldRef {
    Arc::new(Field::new("element", values.data_type().clone(), false))
}
