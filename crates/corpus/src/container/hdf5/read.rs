//! Reading HDF5 files, ours and other programs'.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hdf5::types::VarLenUnicode;
use hdf5::{Dataset, File, H5Type};
use ndarray::IxDyn;

use super::layout::{offsets_name, slab};
use crate::container::row::{Address, Column, Kind, Row, Rows, Source};

/// A compressed chunk is unpacked whole, so a read grows with an array's chunks, up to this many rows.
const MOST_ROWS: usize = 128;

struct Reader {
    path: PathBuf,
    file_bytes: u64,
}

pub(in crate::container) fn open(path: &Path) -> Result<Box<dyn Source>> {
    Ok(Box::new(Reader { path: path.into(), file_bytes: path.metadata()?.len() }))
}

impl Source for Reader {
    fn read(&self, first: Address, wanted: usize, columns: &[Column]) -> Result<Rows> {
        let cut_off = || format!("it is cut off at offset {}, or is not HDF5", self.file_bytes);
        let file = File::open(&self.path).with_context(cut_off)?;
        let (count, chunk_rows) = extent(&file, &columns[0])?;
        let first = first.group as usize;
        let range = first.min(count)..count.min(first + chunk_rows.min(MOST_ROWS).max(wanted));
        let mut rows: Vec<_> = range.clone().map(|row| Row::at(row as u64, 0)).collect();
        for column in columns.iter().take_while(|_| !range.is_empty()) {
            self.fill(&file, column, count, &mut rows)?;
        }
        Ok(Rows { rows, next: Address { group: range.end as u64, row: 0 } })
    }

    fn locate(&self, at: Address, column: &Column) -> String {
        let row = at.group as usize;
        let found = || -> Result<String> {
            let file = File::open(&self.path)?;
            let index = if is_signal(column) { signal_range(&file, column, row)?.start } else { row };
            Ok(locate(&array(&file, column.name)?, index))
        };
        found().unwrap_or_else(|_| format!("row {row}"))
    }

    fn held_bytes(&self) -> usize {
        size_of::<Self>() + self.path.capacity()
    }
}

impl Reader {
    /// Gives `rows`, which are neighbours among the file's `count`, their values of one column.
    fn fill(&self, file: &File, column: &Column, count: usize, rows: &mut [Row]) -> Result<()> {
        let name = column.name;
        if column.kind == Kind::Header {
            let Ok(attribute) = file.attr(name) else { return Ok(()) };
            let header = attribute.read_scalar::<VarLenUnicode>()?;
            return rows.iter_mut().try_for_each(|row| row.set_text(column, header.as_bytes()));
        }
        let values = array(file, name)?;
        let first = rows[0].address.group as usize;
        let range = first..first + rows.len();
        match column.kind {
            Kind::Samples | Kind::Features(_) => {
                let width = values.shape().get(1).map_or(1, |&width| width as u64);
                for (row, number) in rows.iter_mut().zip(range) {
                    let along = signal_range(file, column, number)?;
                    let sound = along.start <= along.end && (along.end as u64).saturating_mul(width) <= self.file_bytes;
                    ensure!(sound, "the offsets of {name} are damaged");
                    if !(along.is_empty() && column.nullable) {
                        row.floats.insert(name, read(&values, along)?);
                    }
                }
            }
            Kind::Array(shape) => {
                check_shape(&values, &[&[count], shape].concat())?;
                for (row, floats) in rows.iter_mut().zip(read(&values, range)?.chunks(shape.iter().product())) {
                    row.floats.insert(name, floats.to_vec());
                }
            }
            Kind::Header | Kind::Text | Kind::Spans => {
                for (row, text) in rows.iter_mut().zip(read::<VarLenUnicode>(&values, range)?) {
                    if !text.as_bytes().is_empty() {
                        row.set_text(column, text.as_bytes())?;
                    }
                }
            }
            Kind::Float | Kind::Integer | Kind::Checksum => {
                for (row, number) in rows.iter_mut().zip(numbers(&values, count, range)?) {
                    row.numbers.extend((!number.is_nan()).then_some((name, number)));
                }
            }
        }
        Ok(())
    }
}

fn is_signal(column: &Column) -> bool {
    matches!(column.kind, Kind::Samples | Kind::Features(_))
}

fn array(file: &File, name: &str) -> Result<Dataset> {
    file.dataset(name).ok().with_context(|| format!("it has no array `{name}`"))
}

/// The rows of the file by one of its columns, and how many of them are best read together.
fn extent(file: &File, column: &Column) -> Result<(usize, usize)> {
    let length = |array: &Dataset| array.shape().first().copied().unwrap_or(0);
    if is_signal(column) {
        return Ok((length(&array(file, &offsets_name(column.name))?).saturating_sub(1), 1));
    }
    let values = array(file, column.name)?;
    let chunk = values.chunk().filter(|_| matches!(column.kind, Kind::Array(_)));
    Ok((length(&values), chunk.map_or(1, |chunk| chunk[0])))
}

fn signal_range(file: &File, column: &Column, row: usize) -> Result<Range<usize>> {
    let ends = read::<u64>(&array(file, &offsets_name(column.name))?, row..row + 2)?;
    Ok(ends[0] as usize..ends[1] as usize)
}

/// A number may be stored in any numeric type or as h5py's booleans, in a vector or in a matrix of one column.
fn numbers(array: &Dataset, count: usize, rows: Range<usize>) -> Result<Vec<f64>> {
    if array.shape() != [count] {
        check_shape(array, &[count, 1])?;
    }
    if array.dtype()?.is::<bool>() {
        return Ok(read::<bool>(array, rows)?.into_iter().map(f64::from).collect());
    }
    read(array, rows)
}

fn check_shape(array: &Dataset, expected: &[usize]) -> Result<()> {
    let shape = array.shape();
    ensure!(shape == expected, "{}: the array has the wrong shape: {shape:?}, not {expected:?}", locate(array, 0));
    Ok(())
}

/// Reads part of the first axis, and on a failure finds the first chunk that fails.
fn read<T: H5Type>(array: &Dataset, along: Range<usize>) -> Result<Vec<T>> {
    if along.is_empty() {
        return Ok(Vec::new());
    }
    let read = |along| array.read_slice::<T, _, IxDyn>(slab(array, along));
    let values = read(along.clone()).with_context(|| {
        let chunk = array.chunk().map_or(along.len(), |chunk| chunk[0]);
        let mut probes = along.clone().step_by(chunk).chain([along.end - 1]);
        let index = probes.find(|&index| read(index..index + 1).is_err()).unwrap_or(along.start);
        format!("{} has a bad checksum, is damaged, or has a compression other than gzip", locate(array, index))
    })?;
    Ok(values.into_raw_vec_and_offset().0)
}

/// A place on the first axis, in words. In a chunked array, the offset is that of its first chunk.
fn locate(array: &Dataset, index: usize) -> String {
    let shape = array.shape();
    let offset = match array.chunk() {
        Some(chunk) => {
            let across: usize = shape.iter().zip(&chunk).skip(1).map(|(size, chunk)| size.div_ceil(*chunk)).product();
            array.chunk_info(index / chunk[0] * across).map(|chunk| chunk.addr)
        }
        None => {
            let row_bytes = array.storage_size() / shape.first().map_or(1, |&rows| rows.max(1) as u64);
            array.offset().map(|start| start + index as u64 * row_bytes)
        }
    };
    let at = offset.map_or_else(String::new, |offset| format!(" at offset {offset}"));
    format!("`{}[{index}]`{at}", array.name().trim_start_matches('/'))
}
