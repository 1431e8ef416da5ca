//! Writing Parquet shards.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{
    ArrayRef, FixedSizeListArray, Float32Array, Float64Array, Int64Array, ListArray, RecordBatch, StringArray,
    StructArray, UInt32Array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{Field, FieldRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::Encoding;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};
use parquet::file::writer::SerializedFileWriter;

use super::signal_page;
use crate::shard::{Address, HEADER_KEY, Header, Sink};
use crate::{Features, Span, Utterance};

/// A row group ends once it has this many samples (8 s at 16 kHz), so that a random row costs little more than itself.
const GROUP_SAMPLES: usize = 1 << 17;

/// The parquet crate's own writes are of 8 KB.
const WRITE_BYTES: usize = 256 << 10;

pub(in crate::shard) struct Writer {
    file: SerializedFileWriter<BufWriter<File>>,
    small_columns: ArrowRowGroupWriterFactory,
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
            .set_key_value_metadata(Some(vec![KeyValue::new(HEADER_KEY.into(), serde_json::to_string(header)?)]))
            .build();
        let mut schema = batch(header, &[])?.schema().as_ref().clone();
        // pyarrow shows the file's metadata in one place and the schema's in another.
        schema.metadata.insert(HEADER_KEY.to_owned(), serde_json::to_string(header)?);
        let file = BufWriter::with_capacity(WRITE_BYTES, File::create(path)?);
        let (file, small_columns) =
            ArrowWriter::try_new(file, Arc::new(schema), Some(properties))?.into_serialized_writer()?;
        Ok(Self { file, small_columns, header: header.clone(), groups: 0, pending: Vec::new() })
    }

    fn end_group(&mut self) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let (rows, features): (Vec<_>, Vec<_>) = std::mem::take(&mut self.pending).into_iter().unzip();
        let (batch, columns) = (batch(&self.header, &rows)?, self.file.schema_descr().columns().to_vec());
        let mut leaves = columns.into_iter().zip(self.small_columns.create_column_writers(self.groups as usize)?);
        let mut group = self.file.next_row_group()?;
        for (field, array) in batch.schema().fields().iter().zip(batch.columns()) {
            let feature = self.header.features.iter().position(|spec| spec.column() == field.name());
            let floats: Option<Vec<_>> = match field.name().as_str() {
                "samples" => Some(rows.iter().map(|row| Some(&row.samples[..])).collect()),
                "noisy" => Some(rows.iter().map(|row| row.noisy.as_deref()).collect()),
                _ => feature.map(|at| features.iter().map(|row| Some(&row[at].values[..])).collect()),
            };
            for leaf in compute_leaves(field, array)? {
                let (column, mut writer) = leaves.next().context("the schema lacks a column")?;
                if let Some(floats) = &floats {
                    signal_page::append(
                        &mut group,
                        column,
                        floats,
                        feature.map(|at| self.header.features[at].width()),
                    )?;
                } else {
                    writer.write(&leaf)?;
                    writer.close()?.append_to_row_group(&mut group)?;
                }
            }
        }
        group.close()?;
        self.groups += 1;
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
        self.file.into_inner()?.into_inner().map_err(std::io::IntoInnerError::into_error)?;
        Ok(())
    }
}

/// The rows as Arrow columns, with the lists of floats left empty. This function alone defines the schema.
fn batch(header: &Header, rows: &[Utterance]) -> Result<RecordBatch> {
    let checksums = UInt32Array::from_iter_values(rows.iter().map(Utterance::checksum));
    let lengths = Int64Array::from_iter_values(rows.iter().map(|row| row.samples.len() as i64));
    let (empty, floats): (_, ArrayRef) = (vec![Some(0); rows.len()], Arc::new(Float32Array::from_iter_values([])));
    let texts = |get: fn(&Utterance) -> Option<&String>| Arc::new(rows.iter().map(get).collect::<StringArray>());
    let mut columns: Vec<(&str, ArrayRef, bool)> = vec![
        ("id", texts(|row| Some(&row.id)), false),
        ("speaker", texts(|row| Some(&row.speaker)), false),
        ("num_samples", Arc::new(lengths), false),
        ("samples", list(&empty, floats.clone())?, false),
        ("noisy", list(&empty, floats.clone())?, true),
        ("noise", texts(|row| row.noise.as_ref()), true),
        ("noise_id", texts(|row| row.noise_id.as_ref()), true),
        ("snr_db", Arc::new(rows.iter().map(|row| row.snr_db).collect::<Float32Array>()), true),
        ("text", texts(|row| row.text.as_ref()), true),
        ("spans", spans(rows)?, true),
        ("crc32c", Arc::new(checksums), false),
    ];
    for spec in &header.features {
        let vectors = FixedSizeListArray::try_new(element(&floats), spec.width() as i32, floats.clone(), None)?;
        columns.push((spec.column(), list(&empty, Arc::new(vectors))?, false));
    }
    Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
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
