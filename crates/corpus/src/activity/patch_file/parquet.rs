//! Patches as Parquet rows: `label` and `spectrogram` as in a TFRecord, and the `crc32c` of both.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow::array::{ArrayRef, AsArray, BinaryArray, Int64Array, RecordBatch, UInt32Array};
use arrow::datatypes::{Int64Type, UInt32Type};
use auricle_signal::patch::Patch;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::{BLOCK_PATCHES, Block, HEADER_KEY, PatchHeader, Sink, checked, decoded};
use crate::floats;

struct Writer(ArrowWriter<File>);

pub(super) fn create(path: &Path, header: String) -> Result<Box<dyn Sink>> {
    let properties = WriterProperties::builder().set_dictionary_enabled(false);
    let properties = properties.set_statistics_enabled(EnabledStatistics::None).build();
    let mut file = ArrowWriter::try_new(File::create(path)?, row(0, &[])?.schema(), Some(properties))?;
    file.append_key_value_metadata(KeyValue::new(HEADER_KEY.into(), header));
    Ok(Box::new(Writer(file)))
}

fn row(label: i64, spectrogram: &[u8]) -> Result<RecordBatch> {
    let columns: [(_, ArrayRef); 3] = [
        ("label", Arc::new(Int64Array::from(vec![label]))),
        ("spectrogram", Arc::new(BinaryArray::from_vec(vec![spectrogram]))),
        ("crc32c", Arc::new(UInt32Array::from(vec![checksum(label, spectrogram)]))),
    ];
    Ok(RecordBatch::try_from_iter(columns)?)
}

fn checksum(label: i64, spectrogram: &[u8]) -> u32 {
    crc32c::crc32c_append(crc32c::crc32c(&label.to_le_bytes()), spectrogram)
}

impl Sink for Writer {
    fn write(&mut self, patch: &Patch) -> Result<()> {
        self.0.write(&row(patch.is_speech.into(), &floats::to_bytes(&patch.spectrogram))?)?;
        if self.0.in_progress_rows() == BLOCK_PATCHES {
            self.0.flush()?;
        }
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.0.close()?;
        Ok(())
    }
}

pub(super) fn read(path: &Path, first: u64) -> Result<Option<Block>> {
    let file_bytes = path.metadata()?.len();
    let builder = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)
        .with_context(|| format!("it is cut off at offset {file_bytes}, or is not Parquet"))?;
    let footer = builder.metadata().clone();
    let header = footer.file_metadata().key_value_metadata().into_iter().flatten().find(|pair| pair.key == HEADER_KEY);
    let header = PatchHeader::parse(header.and_then(|pair| Some(pair.value.as_ref()?.as_bytes())), path)?;
    let mut within = first as i64;
    for (number, group) in footer.row_groups().iter().enumerate() {
        if within >= group.num_rows() {
            within -= group.num_rows();
            continue;
        }
        // The parquet crate allocates whatever a range claims.
        let sound = group.columns().iter().all(|column| (0..=file_bytes as i64).contains(&column.compressed_size()));
        ensure!(sound, "its footer is damaged");
        let builder = builder.with_row_groups(vec![number]).with_offset(within as usize).with_limit(BLOCK_PATCHES);
        let read = || patches(&builder.build()?.next().context("it has no rows")??);
        let offset = group.columns().first().map_or(0, |column| column.data_page_offset());
        let patches = read().with_context(|| format!("the row group at offset {offset}"))?;
        return Ok(Some(Block { next: first + patches.len() as u64, patches, header }));
    }
    Ok(None)
}

fn patches(rows: &RecordBatch) -> Result<Vec<Patch>> {
    let labels = rows.column_by_name("label").and_then(|column| column.as_primitive_opt::<Int64Type>());
    let spectrograms = rows.column_by_name("spectrogram").and_then(|column| column.as_binary_opt::<i32>());
    let (labels, spectrograms) =
        labels.zip(spectrograms).context("it lacks an int64 `label` or a binary `spectrogram`")?;
    let checksums = rows.column_by_name("crc32c").and_then(|column| column.as_primitive_opt::<UInt32Type>());
    let patch = |(row, cells): (usize, (Option<i64>, Option<&[u8]>))| {
        let (label, bytes) = cells.0.zip(cells.1).context("a row has a null")?;
        ensure!(checksums.is_none_or(|sums| sums.value(row) == checksum(label, bytes)), "a row has a bad checksum");
        checked(decoded(bytes)?, label as f64)
    };
    labels.iter().zip(spectrograms).enumerate().map(patch).collect()
}
