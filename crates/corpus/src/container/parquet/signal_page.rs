//! A column chunk of long float lists, as one plain version 2 page.
//!
//! Arrow's writer makes and encodes two levels for each value, which takes longer than decoding the audio did. Here the
//! levels are a few runs for each list.

use std::io::Write;

use anyhow::{Context, Result};
use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, SerializedRowGroupWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use crate::floats;

/// Writes `rows` as the group's next column. A row is a list of floats, or of lists of `width` floats if there is one.
pub(super) fn append<W: Write + Send>(
    group: &mut SerializedRowGroupWriter<W>,
    column: ColumnDescPtr,
    rows: &[Option<&[f32]>],
    width: Option<usize>,
) -> Result<()> {
    let (deepest, defined) = (column.max_rep_level(), column.max_def_level());
    let (mut page, mut definitions, mut nulls, mut floats) = (Vec::new(), Vec::new(), 0, 0);
    for row in rows {
        let Some(values) = row.filter(|values| !values.is_empty()) else {
            push_run(&mut page, 0, 1);
            push_run(&mut definitions, if row.is_some() { defined - deepest } else { 0 }, 1);
            nulls += 1;
            continue;
        };
        for (index, list) in values.chunks(width.unwrap_or(values.len())).enumerate() {
            push_run(&mut page, (index > 0).into(), 1);
            push_run(&mut page, deepest, list.len() - 1);
        }
        push_run(&mut definitions, defined, values.len());
        floats += values.len();
    }
    let size = page.len() + definitions.len() + floats * size_of::<f32>();
    i32::try_from(size).ok().context("a row takes over 2 GB; lower featurize.max_piece_s")?;
    let (rep_levels_byte_len, def_levels_byte_len) = (page.len() as u32, definitions.len() as u32);
    page.reserve_exact(size - page.len());
    page.extend(definitions);
    rows.iter().flatten().for_each(|values| page.extend_from_slice(&floats::to_bytes(values)));
    let page = Page::DataPageV2 {
        buf: page.into(),
        num_values: (floats + nulls) as u32,
        encoding: Encoding::PLAIN,
        num_nulls: nulls as u32,
        num_rows: rows.len() as u32,
        def_levels_byte_len,
        rep_levels_byte_len,
        is_compressed: false,
        statistics: None,
    };

    let mut chunk = TrackedWrite::new(Vec::with_capacity(size + 64));
    let written = SerializedPageWriter::new(&mut chunk).write_page(CompressedPage::new(page, size))?;
    let metadata = ColumnChunkMetaData::builder(column)
        .set_encodings(vec![Encoding::PLAIN, Encoding::RLE])
        .set_num_values(written.num_values.into())
        .set_total_compressed_size(written.compressed_size as i64)
        .set_total_uncompressed_size(written.uncompressed_size as i64)
        .set_data_page_offset(0)
        .build()?;
    let closed = ColumnCloseResult {
        bytes_written: written.bytes_written,
        rows_written: rows.len() as u64,
        metadata,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    Ok(group.append_column(&Bytes::from(chunk.into_inner()?), closed)?)
}

/// A run of Parquet's level encoding: twice its length as a varint, then the level in a byte.
fn push_run(levels: &mut Vec<u8>, level: i16, length: usize) {
    if length == 0 {
        return;
    }
    let mut rest = length << 1;
    while rest >= 0x80 {
        levels.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    levels.extend([rest as u8, level as u8]);
}
