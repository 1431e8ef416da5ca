//! Reading Parquet files, ours and other programs'.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arrow::array::{
    Array, ArrayRef, BinaryArray, Float32Array, Float64Array, Int64Array, ListArray, RecordBatch, StringArray,
    StructArray, UInt32Array,
};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

use crate::container::row::{Address, Column, Kind, NUM_SAMPLES, Row, Rows, Source};
use crate::{Span, SpanKind, floats};

struct Reader {
    path: PathBuf,
    footer: ArrowReaderMetadata,
    file_bytes: u64,
}

pub(in crate::container) fn open(path: &Path) -> Result<Box<dyn Source>> {
    let file = File::open(path)?;
    let file_bytes = file.metadata()?.len();
    let footer = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new().with_skip_arrow_metadata(true))
        .with_context(|| format!("it is cut off at offset {file_bytes}, is damaged, or is not Parquet"))?;
    Ok(Box::new(Reader { path: path.into(), footer, file_bytes }))
}

impl Source for Reader {
    /// A read ends with its row group.
    fn read(&self, mut first: Address, wanted: usize, columns: &[Column]) -> Result<Rows> {
        while first.row as usize >= self.rows_in(first.group) {
            if first.group as usize >= self.footer.metadata().num_row_groups() {
                return Ok(Rows { rows: Vec::new(), next: first });
            }
            first = Address { group: first.group + 1, row: 0 };
        }
        let range = first.row as usize..self.rows_in(first.group).min(first.row as usize + wanted);
        let next = Address { row: range.end as u32, ..first };
        let rows = self.read_rows(first.group, range, columns).with_context(|| self.locate(first, &columns[0]))?;
        Ok(Rows { rows, next })
    }

    fn rows_in(&self, group: u64) -> usize {
        self.footer.metadata().row_groups().get(group as usize).map_or(0, |group| group.num_rows().max(0) as usize)
    }

    fn end_of_signals(&self, group: u64, column: &Column) -> Option<u64> {
        let (start, length) = chunk_of(self.group(group).ok()?, column.name).ok()?.byte_range();
        Some(start + length)
    }

    fn locate(&self, at: Address, _column: &Column) -> String {
        let group = self.footer.metadata().row_groups().get(at.group as usize);
        match group.and_then(|group| group.columns().first()) {
            Some(first) => format!("row group {} at offset {}", at.group, first.data_page_offset()),
            None => format!("row group {}", at.group),
        }
    }

    fn held_bytes(&self) -> usize {
        self.footer.metadata().memory_size()
    }
}

impl Reader {
    fn read_rows(&self, group: u64, range: Range<usize>, columns: &[Column]) -> Result<Vec<Row>> {
        let small = columns.iter().filter(|column| !matches!(column.kind, Kind::Samples | Kind::Features(_)));
        let batch = self.read_columns(group, range.clone(), small.chain([&NUM_SAMPLES]))?;
        let mut rows: Vec<_> = range.clone().map(|row| Row::at(group, row as u32)).collect();
        for column in columns {
            match column.kind {
                Kind::Header => {
                    let mut pairs = self.footer.metadata().file_metadata().key_value_metadata().into_iter().flatten();
                    let header = pairs.find(|pair| pair.key == column.name).and_then(|pair| pair.value.clone());
                    rows.iter_mut().for_each(|row| row.texts.extend(header.clone().map(|json| (column.name, json))));
                }
                Kind::Samples | Kind::Features(_) => {
                    ensure!(range == (0..self.rows_in(group)), "signals are read by whole groups");
                    for (row, signal) in rows.iter_mut().zip(self.read_signals(group, column, &batch)?) {
                        row.floats.insert(column.name, signal);
                    }
                }
                _ => {
                    let Some(values) = batch.column_by_name(column.name) else { continue };
                    for (index, row) in rows.iter_mut().enumerate().filter(|(index, _)| values.is_valid(*index)) {
                        fill(row, column, values, index).with_context(|| format!("its `{}`", column.name))?;
                    }
                }
            }
        }
        Ok(rows)
    }

    fn group(&self, group: u64) -> Result<&RowGroupMetaData> {
        let found = self.footer.metadata().row_groups().get(group as usize).context("there is no such row group")?;
        // The parquet crate panics on a negative range, and allocates whatever a range claims.
        let inside =
            |start: i64, length: i64| start >= 0 && length >= 0 && start as u64 + length as u64 <= self.file_bytes;
        let sound = found.columns().iter().all(|column| {
            inside(column.dictionary_page_offset().unwrap_or(column.data_page_offset()), column.compressed_size())
        });
        ensure!(sound && inside(0, found.num_rows()), "the footer is damaged");
        Ok(found)
    }

    /// Those of `columns` that the file has.
    fn read_columns<'a>(
        &self,
        group: u64,
        rows: Range<usize>,
        columns: impl Iterator<Item = &'a Column>,
    ) -> Result<RecordBatch> {
        self.group(group)?;
        let mut batches =
            ParquetRecordBatchReaderBuilder::new_with_metadata(File::open(&self.path)?, self.footer.clone())
                .with_row_groups(vec![group as usize])
                .with_projection(ProjectionMask::columns(
                    self.footer.parquet_schema(),
                    columns.map(|column| column.name),
                ))
                .with_offset(rows.start)
                .with_batch_size(rows.len())
                .build()?;
        let batch = batches.next().context("it has no rows")??;
        ensure!(batch.num_rows() == rows.len(), "it lacks rows");
        Ok(batch)
    }

    /// A signal for each row of a group, or none: a column of signals is either full or empty.
    fn read_signals(&self, group: u64, column: &Column, small_columns: &RecordBatch) -> Result<Vec<Vec<f32>>> {
        let values = self.read_floats(group, column.name)?;
        if values.is_empty() && column.nullable {
            return Ok(Vec::new());
        }
        let length = |&samples: &i64| {
            let samples = u32::try_from(samples).context("num_samples is damaged")? as usize;
            Ok(if let Kind::Features(spec) = column.kind { spec.frames(samples) * spec.width() } else { samples })
        };
        let samples = typed::<Int64Array>(small_columns.column_by_name(NUM_SAMPLES.name))?;
        cut(values, &samples.values().iter().map(length).collect::<Result<Vec<_>>>()?)
    }

    /// Every value of a column of float lists, end to end.
    ///
    /// `num_samples` tells where rows end, so the pages' repetition and definition levels are skipped. Decoding them,
    /// one for each sample, would take several times as long as all the rest.
    fn read_floats(&self, group: u64, name: &str) -> Result<Vec<f32>> {
        let group = self.group(group)?;
        let column = chunk_of(group, name)?;
        let mut values = Vec::with_capacity(column.num_values().clamp(0, column.compressed_size() / 4) as usize);
        for page in
            SerializedPageReader::new(Arc::new(File::open(&self.path)?), column, group.num_rows() as usize, None)?
        {
            let Page::DataPageV2 { buf, encoding: Encoding::PLAIN, def_levels_byte_len, rep_levels_byte_len, .. } =
                page?
            else {
                bail!("the column {name} is not encoded as featurize writes it");
            };
            let plain = buf.get(def_levels_byte_len as usize + rep_levels_byte_len as usize..);
            values.extend(floats::from_bytes(plain.context("a page is cut off")?));
        }
        Ok(values)
    }
}

fn chunk_of<'a>(group: &'a RowGroupMetaData, name: &str) -> Result<&'a ColumnChunkMetaData> {
    let named = |path: &[String]| path.first().is_some_and(|root| root == name);
    let chunk = group.columns().iter().find(|chunk| named(chunk.column_path().parts()));
    chunk.with_context(|| format!("there is no column {name}"))
}

fn fill(row: &mut Row, column: &Column, values: &ArrayRef, index: usize) -> Result<()> {
    let values = Some(values);
    let number = match column.kind {
        Kind::Float => typed::<Float32Array>(values)?.value(index).into(),
        Kind::Integer => typed::<Int64Array>(values)?.value(index) as f64,
        Kind::Checksum => typed::<UInt32Array>(values)?.value(index).into(),
        Kind::Array(_) => return row.set_floats(column, typed::<BinaryArray>(values)?.value(index)),
        Kind::Spans => {
            row.spans = Some(read_spans(&typed::<ListArray>(values)?.value(index))?);
            return Ok(());
        }
        _ => return row.set_text(column, typed::<StringArray>(values)?.value(index).as_bytes()),
    };
    row.numbers.insert(column.name, number);
    Ok(())
}

fn typed<T: 'static>(column: Option<&ArrayRef>) -> Result<&T> {
    column.and_then(|column| column.as_any().downcast_ref()).context("a column is missing or has the wrong type")
}

fn cut(values: Vec<f32>, lengths: &[usize]) -> Result<Vec<Vec<f32>>> {
    let expected: usize = lengths.iter().sum();
    ensure!(values.len() == expected, "a column has {} values where {expected} belong", values.len());
    if lengths.len() == 1 {
        return Ok(vec![values]);
    }
    let mut rest = values.as_slice();
    Ok(lengths.iter().filter_map(|&length| rest.split_off(..length)).map(<[f32]>::to_vec).collect())
}

fn read_spans(spans: &ArrayRef) -> Result<Vec<Span>> {
    let spans = typed::<StructArray>(Some(spans))?;
    let texts = |name| typed::<StringArray>(spans.column_by_name(name));
    let times = |name| typed::<Float64Array>(spans.column_by_name(name));
    let (kinds, starts, ends, labels) = (texts("kind")?, times("start_s")?, times("end_s")?, texts("label")?);
    let span = |index| {
        let kind = SpanKind::from_name(kinds.value(index))?;
        Ok(Span { kind, start_s: starts.value(index), end_s: ends.value(index), label: labels.value(index).into() })
    };
    (0..spans.len()).map(span).collect()
}
