//! Writing Parquet files.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{
    ArrayRef, BinaryArray, FixedSizeListArray, Float32Array, Float64Array, Int64Array, ListArray, RecordBatch,
    StringArray, StructArray, UInt32Array,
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
use crate::container::row::{Address, Column, Kind, Row, Schema, Sink};
use crate::{Span, floats};

/// The parquet crate's own writes are of 8 KB.
const WRITE_BYTES: usize = 256 << 10;

struct Writer {
    file: SerializedFileWriter<BufWriter<File>>,
    leaf_writers: ArrowRowGroupWriterFactory,
    schema: Schema,
    groups: u64,
    pending: Vec<Row>,
}

pub(in crate::container) fn create(path: &Path, schema: Schema) -> Result<Box<dyn Sink>> {
    // Plain values in version 2 pages can be read at the speed of a copy. Float audio hardly compresses anyway.
    let properties = WriterProperties::builder()
        .set_writer_version(WriterVersion::PARQUET_2_0)
        .set_encoding(Encoding::PLAIN)
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true)
        .set_key_value_metadata(Some(vec![KeyValue::new(schema.header_key.into(), schema.header.clone())]))
        .build();
    let mut fields = batch(&schema.columns, &[])?.schema().as_ref().clone();
    // pyarrow shows the file's metadata in one place and the schema's in another.
    fields.metadata.insert(schema.header_key.to_owned(), schema.header.clone());
    let file = BufWriter::with_capacity(WRITE_BYTES, File::create(path)?);
    let (file, leaf_writers) =
        ArrowWriter::try_new(file, Arc::new(fields), Some(properties))?.into_serialized_writer()?;
    Ok(Box::new(Writer { file, leaf_writers, schema, groups: 0, pending: Vec::new() }))
}

impl Writer {
    fn end_group(&mut self) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let rows = std::mem::take(&mut self.pending);
        let batch = batch(&self.schema.columns, &rows)?;
        let descriptions = self.file.schema_descr().columns().to_vec();
        let mut leaves = descriptions.into_iter().zip(self.leaf_writers.create_column_writers(self.groups as usize)?);
        let mut group = self.file.next_row_group()?;
        for (index, column) in self.schema.columns.iter().enumerate() {
            let signals: Vec<_> = rows.iter().map(|row| row.floats.get(column.name).map(Vec::as_slice)).collect();
            for leaf in compute_leaves(batch.schema_ref().field(index), batch.column(index))? {
                let (description, mut writer) = leaves.next().context("the schema lacks a column")?;
                match column.kind {
                    Kind::Samples => signal_page::append(&mut group, description, &signals, None)?,
                    Kind::Features(spec) => signal_page::append(&mut group, description, &signals, Some(spec.width()))?,
                    _ => {
                        writer.write(&leaf)?;
                        writer.close()?.append_to_row_group(&mut group)?;
                    }
                }
            }
        }
        group.close()?;
        self.groups += 1;
        Ok(())
    }
}

impl Sink for Writer {
    fn write(&mut self, row: Row) -> Result<Address> {
        let address = Address { group: self.groups, row: self.pending.len() as u32 };
        self.pending.push(row);
        if (self.schema.fill_a_group)(&self.pending) {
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

fn batch(columns: &[Column], rows: &[Row]) -> Result<RecordBatch> {
    let named = columns.iter().map(|column| Ok((column.name, array(column, rows)?, column.nullable)));
    Ok(RecordBatch::try_from_iter_with_nullable(named.collect::<Result<Vec<_>>>()?)?)
}

/// A column as Arrow holds it. Signals are left empty, since `signal_page` writes them.
fn array(column: &Column, rows: &[Row]) -> Result<ArrayRef> {
    let numbers = rows.iter().map(|row| row.numbers.get(column.name).copied());
    let no_floats: ArrayRef = Arc::new(Float32Array::from_iter_values([]));
    let empty_lists = vec![Some(0); rows.len()];
    Ok(match column.kind {
        Kind::Header | Kind::Text => {
            Arc::new(rows.iter().map(|row| row.texts.get(column.name)).collect::<StringArray>())
        }
        Kind::Spans => spans(rows)?,
        Kind::Float => Arc::new(numbers.map(|number| Some(number? as f32)).collect::<Float32Array>()),
        Kind::Integer => Arc::new(numbers.map(|number| Some(number? as i64)).collect::<Int64Array>()),
        Kind::Checksum => Arc::new(numbers.map(|number| Some(number? as u32)).collect::<UInt32Array>()),
        Kind::Samples => list(&empty_lists, no_floats)?,
        Kind::Features(spec) => {
            let frames = FixedSizeListArray::try_new(element(&no_floats), spec.width() as i32, no_floats, None)?;
            list(&empty_lists, Arc::new(frames))?
        }
        Kind::Array(_) => {
            let bytes = rows.iter().map(|row| row.floats.get(column.name).map(|values| floats::to_bytes(values)));
            Arc::new(bytes.collect::<BinaryArray>())
        }
    })
}

fn spans(rows: &[Row]) -> Result<ArrayRef> {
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
