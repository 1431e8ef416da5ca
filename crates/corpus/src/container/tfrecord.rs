//! Rows as `tf.train.Example` records. The container has no metadata, so every record carries the header.

use std::fs::File;
use std::io::{BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::row::{Address, Column, Kind, Row, Rows, Schema, Sink, Source};
use crate::floats;
use crate::tf_example::TfExample;
use crate::tfrecord::{RecordReader, write_record};

struct Writer {
    file: BufWriter<File>,
    schema: Schema,
    offset: u64,
}

pub(super) fn create(path: &Path, schema: Schema) -> Result<Box<dyn Sink>> {
    Ok(Box::new(Writer { file: BufWriter::new(File::create(path)?), schema, offset: 0 }))
}

impl Sink for Writer {
    fn write(&mut self, row: Row) -> Result<Address> {
        let mut example = TfExample::default();
        example.set_bytes(self.schema.header_key, self.schema.header.as_str());
        for column in &self.schema.columns {
            let name = column.name;
            if let Some(text) = row.as_text(column)? {
                example.set_bytes(name, text);
            } else if let Some(values) = row.floats.get(name) {
                example.set_bytes(name, floats::to_bytes(values));
            } else if let Some(&number) = row.numbers.get(name) {
                match column.kind {
                    Kind::Float => example.set_floats(name, vec![number as f32]),
                    _ => example.set_integers(name, vec![number as i64]),
                }
            }
        }
        let address = Address { group: self.offset, row: 0 };
        self.offset += write_record(&mut self.file, &example.to_record())?;
        Ok(address)
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        Ok(self.file.flush()?)
    }
}

struct Reader {
    path: PathBuf,
}

pub(super) fn open(path: &Path) -> Box<dyn Source> {
    Box::new(Reader { path: path.into() })
}

impl Source for Reader {
    fn read(&self, first: Address, wanted: usize, columns: &[Column]) -> Result<Rows> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(first.group))?;
        let mut records = RecordReader::new(file, first.group);
        let mut read = Rows { rows: Vec::new(), next: first };
        while read.rows.len() < wanted
            && let Some(record) = records.next_record()?
        {
            read.rows.push(parse(record, read.next.group, columns).with_context(|| record_at(read.next))?);
            read.next.group = records.offset();
        }
        Ok(read)
    }

    fn locate(&self, at: Address, _column: &Column) -> String {
        record_at(at)
    }

    fn held_bytes(&self) -> usize {
        size_of::<Self>() + self.path.capacity()
    }
}

fn record_at(at: Address) -> String {
    format!("the record at offset {}", at.group)
}

fn parse(record: Vec<u8>, offset: u64, columns: &[Column]) -> Result<Row> {
    let example = TfExample::from_record(record)?;
    let mut row = Row::at(offset, 0);
    for column in columns {
        let name = column.name;
        match (column.kind, example.bytes(name)) {
            (Kind::Header | Kind::Text | Kind::Spans, Some(text)) => row.set_text(column, text)?,
            (Kind::Samples | Kind::Features(_) | Kind::Array(_), Some(bytes)) => row.set_floats(column, bytes)?,
            (Kind::Array(_), None) => row.floats.extend(example.floats(name).map(|values| (name, values.to_vec()))),
            (Kind::Float, _) => row.numbers.extend(only(example.floats(name)).map(|value| (name, f64::from(value)))),
            _ => row.numbers.extend(only(example.integers(name)).map(|value| (name, value as f64))),
        }
    }
    Ok(row)
}

fn only<T: Copy>(list: Option<&[T]>) -> Option<T> {
    list.filter(|list| list.len() == 1).map(|list| list[0])
}
