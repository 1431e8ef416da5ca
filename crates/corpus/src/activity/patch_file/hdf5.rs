//! Patches as two HDF5 arrays: `data` of shape (N, 21, 256, 2), and `data_labels` of shape (N, 1).

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use auricle_signal::patch::Patch;
use hdf5::types::VarLenUnicode;
use hdf5::{Dataset, Extent, File, H5Type};
use ndarray::{ArrayView2, ArrayView4, Ix4};

use super::{BLOCK_PATCHES, Block, HEADER_KEY, PatchHeader, Sink, checked};

const DATA: &str = "data";
const LABELS: &str = "data_labels";

/// A compressed chunk is unpacked whole, so a block grows with the file's chunks, up to this many patches.
const LARGEST_BLOCK: usize = 128;

struct Writer {
    data: Dataset,
    labels: Dataset,
    file: File,
    rows: usize,
}

pub(super) fn create(path: &Path, header: &str) -> Result<Box<dyn Sink>> {
    // With times in it, the same rows would not give the same bytes.
    let file = File::with_options().with_fcpl(|list| list.obj_track_times(false)).create(path)?;
    file.new_attr::<VarLenUnicode>().create(HEADER_KEY)?.write_scalar(&header.parse::<VarLenUnicode>()?)?;
    let (data, labels) = (growing::<f32>(&file, DATA, 1, &Patch::SHAPE)?, growing::<i64>(&file, LABELS, 256, &[1])?);
    Ok(Box::new(Writer { data, labels, file, rows: 0 }))
}

fn growing<T: H5Type>(file: &File, name: &str, chunk_rows: usize, row: &[usize]) -> Result<Dataset> {
    let shape: Vec<_> = [Extent::resizable(0)].into_iter().chain(row.iter().copied().map(Extent::fixed)).collect();
    let builder = file.new_dataset::<T>().obj_track_times(false).chunk([&[chunk_rows], row].concat()).fletcher32();
    Ok(builder.shape(shape).create(name)?)
}

impl Sink for Writer {
    fn write(&mut self, patch: &Patch) -> Result<()> {
        let ([frames, bins, channels], row) = (Patch::SHAPE, self.rows..self.rows + 1);
        self.rows += 1;
        self.data.resize((self.rows, frames, bins, channels))?;
        self.labels.resize((self.rows, 1))?;
        let spectrogram = ArrayView4::from_shape((1, frames, bins, channels), &patch.spectrogram)?;
        self.data.write_slice(spectrogram, (row.clone(), .., .., ..))?;
        Ok(self.labels.write_slice(ArrayView2::from_shape((1, 1), &[i64::from(patch.is_speech)])?, (row, ..))?)
    }

    fn close(self: Box<Self>) -> Result<()> {
        let Self { data, labels, file, .. } = *self;
        drop((data, labels));
        file.flush()?;
        Ok(file.close()?)
    }
}

pub(super) fn read(path: &Path, first: usize) -> Result<Option<Block>> {
    let file_bytes = path.metadata()?.len();
    let file = File::open(path).with_context(|| format!("it is cut off at offset {file_bytes}, or is not HDF5"))?;
    let header = file.attr(HEADER_KEY).ok().map(|attribute| attribute.read_scalar::<VarLenUnicode>()).transpose()?;
    let header = PatchHeader::parse(header.as_ref().map(VarLenUnicode::as_bytes), path)?;
    let array = |name| file.dataset(name).ok().with_context(|| format!("it has no array `{name}`"));
    let (data, labels) = (array(DATA)?, array(LABELS)?);
    let count = data.shape().first().copied().unwrap_or(0);
    check_shape(&data, &[&[count], &Patch::SHAPE[..]].concat())?;
    if labels.shape() != [count] {
        check_shape(&labels, &[count, 1])?;
    }
    let chunk_rows = data.chunk().map_or(1, |chunk| chunk[0]);
    let rows = first..count.min(first + chunk_rows.clamp(BLOCK_PATCHES, LARGEST_BLOCK));
    if rows.is_empty() {
        return Ok(None);
    }
    let values = locating(&data, &rows, |rows| data.read_slice::<f32, _, Ix4>((rows, .., .., ..)))?;
    let labels = locating(&labels, &rows, |rows| read_labels(&labels, rows))?;
    let values = values.into_raw_vec_and_offset().0;
    let patches = (rows.clone().zip(values.chunks_exact(Patch::VALUES)).zip(labels))
        .map(|((row, values), label)| checked(values.to_vec(), label).with_context(|| locate(&data, row)));
    Ok(Some(Block { patches: patches.collect::<Result<_>>()?, header, next: rows.end as u64 }))
}

fn check_shape(array: &Dataset, expected: &[usize]) -> Result<()> {
    let shape = array.shape();
    ensure!(shape == expected, "{}: the array has the wrong shape: {shape:?}, not {expected:?}", locate(array, 0));
    Ok(())
}

/// Labels may be stored as any kind of number, or as h5py's booleans.
fn read_labels(labels: &Dataset, rows: Range<usize>) -> hdf5::Result<Vec<f64>> {
    fn read<T: H5Type>(labels: &Dataset, rows: Range<usize>) -> hdf5::Result<Vec<T>> {
        let column = if labels.ndim() == 1 { labels.read_slice_1d(rows) } else { labels.read_slice_1d((rows, 0)) };
        Ok(column?.into_raw_vec_and_offset().0)
    }
    if labels.dtype()?.is::<bool>() {
        return Ok(read::<bool>(labels, rows)?.into_iter().map(f64::from).collect());
    }
    read(labels, rows)
}

/// Reads `rows`, and on a failure finds the first row that fails.
fn locating<T>(array: &Dataset, rows: &Range<usize>, read: impl Fn(Range<usize>) -> hdf5::Result<T>) -> Result<T> {
    read(rows.clone()).with_context(|| {
        let row = rows.clone().find(|&row| read(row..row + 1).is_err()).unwrap_or(rows.start);
        format!("{} has a bad checksum, is damaged, or has a compression other than gzip", locate(array, row))
    })
}

/// A row's place in words. In a chunked array, the offset is that of the row's first chunk.
fn locate(array: &Dataset, row: usize) -> String {
    let shape = array.shape();
    let offset = match array.chunk() {
        Some(chunk) => {
            let across: usize = shape.iter().zip(&chunk).skip(1).map(|(size, chunk)| size.div_ceil(*chunk)).product();
            array.chunk_info(row / chunk[0] * across).map(|chunk| chunk.addr)
        }
        None => {
            let row_bytes = array.storage_size() / shape.first().map_or(1, |&rows| rows.max(1) as u64);
            array.offset().map(|start| start + row as u64 * row_bytes)
        }
    };
    let at = offset.map_or_else(String::new, |offset| format!(" at offset {offset}"));
    format!("row {row} of `{}`{at}", array.name().trim_start_matches('/'))
}
