//! Reading Parquet shards.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arrow::array::{
    Array, ArrayRef, Float32Array, Float64Array, Int64Array, ListArray, RecordBatch, StringArray, StructArray,
    UInt32Array,
};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use crate::shard::{Address, HEADER_KEY, Source, cut_off_or_damaged};
use crate::{FeatureSpec, Span, SpanKind, Utterance, floats};

const SMALL_COLUMNS: [&str; 9] =
    ["id", "speaker", "num_samples", "noise", "noise_id", "snr_db", "text", "spans", "crc32c"];

struct Reader {
    path: PathBuf,
    footer: ArrowReaderMetadata,
    file_bytes: u64,
}

pub(in crate::shard) fn open(path: &Path) -> Result<(Box<dyn Source>, String)> {
    let file = File::open(path)?;
    let file_bytes = file.metadata()?.len();
    let footer = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new().with_skip_arrow_metadata(true))
        .with_context(|| cut_off_or_damaged(file_bytes))?;
    let mut metadata = footer.metadata().file_metadata().key_value_metadata().into_iter().flatten();
    let header = metadata.find(|pair| pair.key == HEADER_KEY).and_then(|pair| pair.value.clone());
    let header = header.context("featurize did not write it")?;
    Ok((Box::new(Reader { path: path.into(), footer, file_bytes }), header))
}

impl Reader {
    fn group(&self, group: u64) -> Result<&RowGroupMetaData> {
        let found = self.footer.metadata().row_groups().get(group as usize).context("there is no such row group")?;
        // The parquet crate panics on a negative range, and allocates whatever a range claims.
        let inside =
            |start: i64, length: i64| start >= 0 && length >= 0 && start as u64 + length as u64 <= self.file_bytes;
        let sound = found.columns().iter().all(|column| {
            column.dictionary_page_offset().is_none() && inside(column.data_page_offset(), column.compressed_size())
        });
        ensure!(sound && inside(0, found.num_rows()), "the footer is damaged");
        Ok(found)
    }

    fn read_columns(&self, group: u64, names: &[&str]) -> Result<RecordBatch> {
        let rows = self.group(group)?.num_rows() as usize;
        let mut batches =
            ParquetRecordBatchReaderBuilder::new_with_metadata(File::open(&self.path)?, self.footer.clone())
                .with_row_groups(vec![group as usize])
                .with_projection(ProjectionMask::columns(self.footer.parquet_schema(), names.iter().copied()))
                .with_batch_size(rows)
                .build()?;
        Ok(batches.next().context("the row group is empty")??)
    }

    /// Every value of a column of float lists, end to end.
    ///
    /// `num_samples` tells where rows end, so the pages' repetition and definition levels are skipped. Decoding them,
    /// one for each sample, would take several times as long as all the rest.
    fn read_floats(&self, group: u64, name: &str) -> Result<Vec<f32>> {
        let group = self.group(group)?;
        let named = |path: &[String]| path.first().is_some_and(|root| root == name);
        let column = group.columns().iter().find(|column| named(column.column_path().parts()));
        let column = column.with_context(|| format!("there is no column {name}"))?;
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

impl Source for Reader {
    fn read_group(&self, group: u64) -> Result<Vec<(Utterance, u32)>> {
        let batch = self.read_columns(group, &SMALL_COLUMNS)?;
        let lengths = lengths(&batch)?;
        let samples = cut(self.read_floats(group, "samples")?, &lengths)?;
        // A shard is all pairs or has none, so the column is either full or empty.
        let noisy = self.read_floats(group, "noisy")?;
        let mut noisy = if noisy.is_empty() { Vec::new() } else { cut(noisy, &lengths)? }.into_iter();
        let snr_db = typed::<Float32Array>(batch.column_by_name("snr_db"))?;
        let spans = typed::<ListArray>(batch.column_by_name("spans"))?;
        let checksums = typed::<UInt32Array>(batch.column_by_name("crc32c"))?;
        let mut rows = Vec::new();
        for (row, samples) in samples.into_iter().enumerate() {
            let text = |name| -> Result<Option<String>> {
                let column = typed::<StringArray>(batch.column_by_name(name))?;
                Ok(column.is_valid(row).then(|| column.value(row).to_owned()))
            };
            let utterance = Utterance {
                id: text("id")?.unwrap_or_default(),
                speaker: text("speaker")?.unwrap_or_default(),
                samples,
                noisy: noisy.next(),
                noise: text("noise")?,
                noise_id: text("noise_id")?,
                snr_db: snr_db.is_valid(row).then(|| snr_db.value(row)),
                text: text("text")?,
                spans: spans.is_valid(row).then(|| read_spans(&spans.value(row))).transpose()?,
            };
            rows.push((utterance, checksums.value(row)));
        }
        Ok(rows)
    }

    fn read_transcripts(&self, group: u64) -> Result<Vec<(String, Option<String>)>> {
        let batch = self.read_columns(group, &["id", "text"])?;
        let [ids, texts] = ["id", "text"].map(|name| typed::<StringArray>(batch.column_by_name(name)));
        Ok(ids?.iter().zip(texts?).map(|(id, text)| (id.unwrap_or_default().into(), text.map(String::from))).collect())
    }

    fn read_features(&self, address: Address, spec: &FeatureSpec) -> Result<Vec<f32>> {
        let lengths = lengths(&self.read_columns(address.group, &["num_samples"])?)?;
        let sizes: Vec<_> = lengths.iter().map(|&length| spec.frames(length) * spec.width()).collect();
        let rows = cut(self.read_floats(address.group, spec.column())?, &sizes)?;
        rows.into_iter().nth(address.row as usize).context("there is no such row")
    }

    fn locate(&self, group: u64) -> String {
        match self.footer.metadata().row_groups().get(group as usize).and_then(|group| group.columns().first()) {
            Some(first) => format!("offset {} (row group {group})", first.data_page_offset()),
            None => format!("row group {group}"),
        }
    }

    fn held_bytes(&self) -> usize {
        self.footer.metadata().memory_size()
    }
}

fn typed<T: 'static>(column: Option<&ArrayRef>) -> Result<&T> {
    column.and_then(|column| column.as_any().downcast_ref()).context("a column is missing or has the wrong type")
}

fn lengths(batch: &RecordBatch) -> Result<Vec<usize>> {
    let column = typed::<Int64Array>(batch.column_by_name("num_samples"))?;
    column
        .values()
        .iter()
        .map(|&length| Ok(u32::try_from(length).context("num_samples is damaged")? as usize))
        .collect()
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
