//! Shards as HDF5 files. Each array holds all rows end to end, and `<name>_offsets` says where each row starts.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hdf5::types::VarLenUnicode;
use hdf5::{Dataset, Extent, File, H5Type};

use super::{Address, HEADER_KEY, Header, Sink, Source, texts};
use crate::{FeatureSpec, Features, Utterance};

/// The values in a chunk. A chunk is read whole, to check its Fletcher-32 sum.
const CHUNK_VALUES: usize = 1 << 13;

/// An array of floats that grows by rows: a vector, or a matrix of `frames × width`.
struct Ragged {
    name: &'static str,
    values: Dataset,
    width: Option<usize>,
    offsets: Vec<u64>,
}

impl Ragged {
    fn create(file: &File, name: &'static str, width: Option<usize>) -> Result<Self> {
        let shape: Vec<Extent> = std::iter::once(Extent::resizable(0)).chain(width.map(Extent::fixed)).collect();
        let chunk: Vec<usize> = std::iter::once(CHUNK_VALUES.div_ceil(width.unwrap_or(1))).chain(width).collect();
        let builder = file.new_dataset::<f32>().obj_track_times(false).chunk(chunk).fletcher32();
        Ok(Self { name, values: builder.shape(shape).create(name)?, width, offsets: vec![0] })
    }

    fn push(&mut self, values: &[f32]) -> Result<()> {
        let start = self.offsets.last().map_or(0, |&offset| offset as usize);
        let end = start + values.len() / self.width.unwrap_or(1);
        self.offsets.push(end as u64);
        match self.width {
            _ if values.is_empty() => {}
            None => {
                self.values.resize(end)?;
                self.values.write_slice(values, start..end)?;
            }
            Some(width) => {
                self.values.resize((end, width))?;
                let matrix = ndarray::ArrayView2::from_shape((end - start, width), values)?;
                self.values.write_slice(matrix, (start..end, ..))?;
            }
        }
        Ok(())
    }
}

pub(super) struct Writer {
    file: File,
    /// `samples`, `noisy`, then the features.
    arrays: Vec<Ragged>,
    texts: Vec<(&'static str, Vec<VarLenUnicode>)>,
    snr_db: Vec<f32>,
    checksums: Vec<u32>,
}

impl Writer {
    pub(super) fn create(path: &Path, header: &Header) -> Result<Self> {
        // With times in it, the same rows would not give the same bytes.
        let file = File::with_options().with_fcpl(|list| list.obj_track_times(false)).create(path)?;
        let json: VarLenUnicode = serde_json::to_string(header)?.parse()?;
        file.new_attr::<VarLenUnicode>().create(HEADER_KEY)?.write_scalar(&json)?;
        let features = header.features.iter().map(|spec| (spec.column(), Some(spec.width())));
        let arrays = [("samples", None), ("noisy", None)].into_iter().chain(features);
        let arrays = arrays.map(|(name, width)| Ragged::create(&file, name, width)).collect::<Result<_>>()?;
        let texts = texts::of(&Utterance::default())?.map(|(name, _)| (name, Vec::new())).into();
        Ok(Self { file, arrays, texts, snr_db: Vec::new(), checksums: Vec::new() })
    }
}

impl Sink for Writer {
    fn write(&mut self, utterance: Utterance, features: Vec<Features>) -> Result<Address> {
        let audio = [utterance.samples.as_slice(), utterance.noisy.as_deref().unwrap_or_default()];
        let values = audio.into_iter().chain(features.iter().map(|matrix| matrix.values.as_slice()));
        self.arrays.iter_mut().zip(values).try_for_each(|(array, values)| array.push(values))?;
        for ((name, column), (_, text)) in self.texts.iter_mut().zip(texts::of(&utterance)?) {
            let text = text.unwrap_or_default().parse();
            column.push(text.with_context(|| format!("HDF5 cannot hold the {name} of {:?}", utterance.id))?);
        }
        self.snr_db.push(utterance.snr_db.unwrap_or(f32::NAN));
        self.checksums.push(utterance.checksum());
        Ok(Address { group: self.checksums.len() as u64 - 1, row: 0 })
    }

    fn close(self: Box<Self>) -> Result<()> {
        let Self { file, arrays, texts, snr_db, checksums } = *self;
        for array in &arrays {
            write_column(&file, &offsets_name(array.name), &array.offsets)?;
        }
        texts.iter().try_for_each(|(name, column)| write_column(&file, name, column))?;
        write_column(&file, "snr_db", &snr_db)?;
        write_column(&file, "crc32c", &checksums)?;
        // Dropping a dataset also writes its last chunks, but hides any failure.
        file.flush()?;
        drop(arrays);
        Ok(file.close()?)
    }
}

fn write_column<T: H5Type>(file: &File, name: &str, values: &[T]) -> Result<()> {
    Ok(file.new_dataset::<T>().obj_track_times(false).shape(values.len()).create(name)?.write_raw(values)?)
}

fn offsets_name(array: &str) -> String {
    format!("{array}_offsets")
}

struct Reader {
    path: PathBuf,
    file_bytes: u64,
}

pub(super) fn open(path: &Path) -> Result<(Box<dyn Source>, String)> {
    let file_bytes = path.metadata()?.len();
    let file = File::open(path).with_context(|| super::cut_off_or_damaged(file_bytes))?;
    let header: VarLenUnicode = file.attr(HEADER_KEY).context("featurize did not write it")?.read_scalar()?;
    Ok((Box::new(Reader { path: path.into(), file_bytes }), text(&header)?))
}

/// The library does not check that what it reads is UTF-8.
fn text(stored: &VarLenUnicode) -> Result<String> {
    String::from_utf8(stored.as_bytes().to_vec()).context("a text is damaged")
}

fn cell<T: H5Type + Clone>(file: &File, name: &str, row: u64) -> Result<T> {
    let cells = file.dataset(name)?.read_slice_1d::<T, _>(row as usize..row as usize + 1)?;
    cells.first().cloned().with_context(|| format!("{name} has no such row"))
}

impl Reader {
    fn floats(&self, file: &File, name: &str, row: u64) -> Result<Vec<f32>> {
        let offset = |row| cell::<u64>(file, &offsets_name(name), row);
        let (start, end, array) = (offset(row)?, offset(row + 1)?, file.dataset(name)?);
        let width = array.shape().get(1).map_or(1, |&width| width as u64);
        ensure!(start <= end && end.saturating_mul(width) <= self.file_bytes, "the offsets of {name} are damaged");
        let range = start as usize..end as usize;
        Ok(match array.ndim() {
            _ if range.is_empty() => Vec::new(),
            1 => array.read_slice_1d(range)?.into_raw_vec_and_offset().0,
            _ => array.read_slice_2d((range, ..))?.into_raw_vec_and_offset().0,
        })
    }

    /// The offset in the file of the chunk in which a row's samples start.
    fn offset_of(&self, row: u64) -> Option<u64> {
        let file = File::open(&self.path).ok()?;
        let start = cell::<u64>(&file, &offsets_name("samples"), row).ok()?;
        let samples = file.dataset("samples").ok()?;
        Some(samples.chunk_info((start as usize).checked_div(*samples.chunk()?.first()?)?)?.addr)
    }
}

impl Source for Reader {
    fn read_group(&self, row: u64) -> Result<Vec<(Utterance, u32)>> {
        let file = File::open(&self.path)?;
        let utterance = Utterance {
            samples: self.floats(&file, "samples", row)?,
            noisy: Some(self.floats(&file, "noisy", row)?).filter(|noisy| !noisy.is_empty()),
            snr_db: Some(cell::<f32>(&file, "snr_db", row)?).filter(|snr_db| !snr_db.is_nan()),
            ..texts::read(|name| Ok(Some(text(&cell(&file, name, row)?)?).filter(|text| !text.is_empty())))?
        };
        Ok(vec![(utterance, cell(&file, "crc32c", row)?)])
    }

    fn read_features(&self, address: Address, spec: &FeatureSpec) -> Result<Vec<f32>> {
        self.floats(&File::open(&self.path)?, spec.column(), address.group)
    }

    fn locate(&self, row: u64) -> String {
        self.offset_of(row).map_or_else(|| format!("row {row}"), |offset| format!("offset {offset} (row {row})"))
    }

    fn held_bytes(&self) -> usize {
        size_of::<Self>() + self.path.capacity()
    }
}
