//! Writing HDF5 files.

use std::path::Path;

use anyhow::{Context, Result};
use hdf5::types::VarLenUnicode;
use hdf5::{Dataset, Extent, File, H5Type};
use ndarray::ArrayViewD;

use super::layout::{offsets_name, slab};
use crate::container::row::{Address, Column, Kind, NUM_SAMPLES, Row, Schema, Sink};

// A chunk is read whole, to check its Fletcher-32 sum.
const CHUNK_FLOATS: usize = 1 << 13;
const CHUNK_NUMBERS: usize = 256;

/// A column of floats, which is written as it comes.
struct Large {
    column: Column,
    array: Dataset,
    offsets: Vec<u64>,
}

struct Writer {
    file: File,
    large: Vec<Large>,
    /// The other columns, which are written from `rows` at the end.
    small: Vec<Column>,
    rows: Vec<Row>,
}

pub(in crate::container) fn create(path: &Path, schema: Schema) -> Result<Box<dyn Sink>> {
    let file = File::with_options()
        // With times in it, the same rows would not give the same bytes.
        .with_fcpl(|list| list.obj_track_times(false))
        // A cached chunk is written when its array is dropped. If the disk is full then, the library crashes.
        .with_fapl(|list| list.chunk_cache(1, 0, 1.0))
        .create(path)?;
    file.new_attr::<VarLenUnicode>()
        .create(schema.header_key)?
        .write_scalar(&schema.header.parse::<VarLenUnicode>()?)?;
    let (mut large, mut small) = (Vec::new(), Vec::new());
    for column in schema.columns.into_iter().filter(|column| *column != NUM_SAMPLES) {
        let across = match column.kind {
            Kind::Samples => Vec::new(),
            Kind::Features(spec) => vec![spec.width()],
            Kind::Array(shape) => shape.to_vec(),
            _ => {
                small.push(column);
                continue;
            }
        };
        large.push(Large {
            column,
            array: growing::<f32>(&file, column.name, &across, CHUNK_FLOATS)?,
            offsets: vec![0],
        });
    }
    Ok(Box::new(Writer { file, large, small, rows: Vec::new() }))
}

impl Sink for Writer {
    fn write(&mut self, mut row: Row) -> Result<Address> {
        for Large { column, array, offsets } in &mut self.large {
            offsets.push(append(array, &row.floats.remove(column.name).unwrap_or_default())?);
        }
        self.rows.push(row);
        Ok(Address { group: self.rows.len() as u64 - 1, row: 0 })
    }

    fn close(self: Box<Self>) -> Result<()> {
        let Self { file, large, small, rows } = *self;
        for signal in large.iter().filter(|large| !matches!(large.column.kind, Kind::Array(_))) {
            write_numbers(&file, &offsets_name(signal.column.name), &[], signal.offsets.iter().copied())?;
        }
        for column in &small {
            let numbers = rows.iter().map(|row| row.numbers.get(column.name).copied().unwrap_or(f64::NAN));
            match column.kind {
                Kind::Float => write_numbers(&file, column.name, &[], numbers.map(|number| number as f32))?,
                Kind::Checksum => write_numbers(&file, column.name, &[], numbers.map(|number| number as u32))?,
                Kind::Integer => write_numbers(&file, column.name, &[1], numbers.map(|number| number as i64))?,
                _ => write_texts(&file, column, &rows)?,
            }
        }
        file.flush()?;
        drop(large);
        Ok(file.close()?)
    }
}

/// An empty array that grows along its first axis.
fn growing<T: H5Type>(file: &File, name: &str, across: &[usize], chunk_values: usize) -> Result<Dataset> {
    let shape: Vec<_> = [Extent::resizable(0)].into_iter().chain(across.iter().copied().map(Extent::fixed)).collect();
    let chunk = [&[chunk_values.div_ceil(across.iter().product())], across].concat();
    Ok(file.new_dataset::<T>().obj_track_times(false).chunk(chunk).fletcher32().shape(shape).create(name)?)
}

/// Gives the first axis's new length.
fn append<T: H5Type>(array: &Dataset, values: &[T]) -> Result<u64> {
    let shape = array.shape();
    let (start, across) = (shape[0], &shape[1..]);
    let added = values.len() / across.iter().product::<usize>();
    if added > 0 {
        array.resize([&[start + added], across].concat())?;
        let values = ArrayViewD::from_shape([&[added], across].concat(), values)?;
        array.write_slice(values, slab(array, start..start + added))?;
    }
    Ok((start + added) as u64)
}

fn write_numbers<T: H5Type>(file: &File, name: &str, across: &[usize], values: impl Iterator<Item = T>) -> Result<()> {
    append(&growing::<T>(file, name, across, CHUNK_NUMBERS)?, &values.collect::<Vec<_>>()).map(drop)
}

fn write_texts(file: &File, column: &Column, rows: &[Row]) -> Result<()> {
    let text = |row: &Row| -> Result<VarLenUnicode> {
        let text = row.as_text(column)?.unwrap_or_default();
        text.parse().with_context(|| format!("HDF5 cannot hold the {} {text:?}", column.name))
    };
    let texts = rows.iter().map(text).collect::<Result<Vec<_>>>()?;
    let array = file.new_dataset::<VarLenUnicode>().obj_track_times(false).shape(texts.len()).create(column.name)?;
    Ok(array.write_raw(&texts)?)
}
