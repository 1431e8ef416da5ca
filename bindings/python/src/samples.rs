//! NumPy's arrays as the engine's interleaved floats, and back.

use auricle_engine::Error;
use numpy::ndarray::Array2;
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArrayDyn, PyUntypedArray};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::arguments::exception;

const INT16_FULL_SCALE: f32 = 32768.0;
/// A long recording is taken in parts of about this many samples, and Ctrl-C is heard between them.
const PART_SAMPLES: usize = 1 << 20;
/// An array with more columns than this, and fewer rows than columns, has its channels first.
const MOST_PLAUSIBLE_CHANNELS: usize = 32;

#[derive(Clone, Copy, Default)]
enum Coding {
    #[default]
    Float32,
    Float64,
    Int16,
}

/// How an array holds its samples. A result has its input's form.
#[derive(Clone, Copy, Default)]
pub struct Form {
    coding: Coding,
    /// `None` for an array with one axis.
    columns: Option<usize>,
}

impl Form {
    pub fn channels(self) -> usize {
        self.columns.unwrap_or(1)
    }

    /// Interleaved samples as an array of this form.
    pub fn array(self, py: Python<'_>, samples: Vec<f32>) -> Bound<'_, PyAny> {
        match self.coding {
            Coding::Float32 => self.shaped(py, samples),
            Coding::Float64 => self.shaped(py, samples.into_iter().map(f64::from).collect()),
            // The cast saturates.
            Coding::Int16 => self.shaped(py, samples.iter().map(|x| (x * INT16_FULL_SCALE).round() as i16).collect()),
        }
    }

    fn shaped<T: Element>(self, py: Python<'_>, values: Vec<T>) -> Bound<'_, PyAny> {
        let Some(columns) = self.columns else { return PyArray1::from_vec(py, values).into_any() };
        let frames = Array2::from_shape_vec([values.len() / columns, columns], values);
        frames.expect("a stream gives whole frames").into_pyarray(py).into_any()
    }
}

/// A caller's array, checked, and in the order of interleaved samples.
pub struct Samples<'py> {
    array: Bound<'py, PyUntypedArray>,
    pub form: Form,
}

impl<'py> Samples<'py> {
    /// `known_channels` is what a stream's earlier blocks had.
    pub fn new(given: &Bound<'py, PyAny>, known_channels: Option<usize>) -> PyResult<Self> {
        let Ok(array) = given.cast::<PyUntypedArray>() else {
            let kind = given.get_type().name()?;
            return Err(PyTypeError::new_err(format!("the samples must be a NumPy array, not {kind}")));
        };
        let form = Form { coding: coding(array)?, columns: columns(array.shape(), known_channels)? };
        let is_in_order = array.is_c_contiguous() && array.is_aligned();
        let array = if is_in_order { array.clone() } else { array.call_method1("copy", ("C",))?.cast_into()? };
        Ok(Self { array, form })
    }

    /// Hands all the samples to `take`, without the GIL. They are copied, since Python may change the array meanwhile.
    pub fn feed(&self, mut take: impl FnMut(&[f32]) -> Result<(), Error> + Send) -> PyResult<()> {
        let py = self.array.py();
        let part_samples = PART_SAMPLES.next_multiple_of(self.form.channels());
        for start in (0..self.array.len()).step_by(part_samples) {
            if start > 0 {
                py.check_signals()?;
            }
            let part = match self.form.coding {
                Coding::Float32 => self.part(start, part_samples, |x: f32| x),
                Coding::Float64 => self.part(start, part_samples, |x: f64| x as f32),
                Coding::Int16 => self.part(start, part_samples, |x: i16| f32::from(x) / INT16_FULL_SCALE),
            }?;
            py.detach(|| take(&part)).map_err(exception)?;
        }
        Ok(())
    }

    fn part<T: Element + Copy>(&self, start: usize, most: usize, to_float: impl Fn(T) -> f32) -> PyResult<Vec<f32>> {
        let array = self.array.cast::<PyArrayDyn<T>>()?.try_readonly()?;
        Ok(array.as_slice()?.iter().skip(start).take(most).map(|&x| to_float(x)).collect())
    }
}

fn coding(array: &Bound<'_, PyUntypedArray>) -> PyResult<Coding> {
    let dtype = array.dtype();
    match (dtype.kind(), dtype.itemsize(), dtype.is_native_byteorder()) {
        (b'f', 4, Some(true)) => Ok(Coding::Float32),
        (b'f', 8, Some(true)) => Ok(Coding::Float64),
        (b'i', 2, Some(true)) => Ok(Coding::Int16),
        _ => Err(PyTypeError::new_err(format!("the samples are {dtype}, and must be float32, float64 or int16"))),
    }
}

fn columns(shape: &[usize], known_channels: Option<usize>) -> PyResult<Option<usize>> {
    let refusal = |cause: &str| Err(PyValueError::new_err(format!("the samples have the shape {shape:?}, {cause}")));
    let columns = match *shape {
        [_] => None,
        [_, columns] if columns > 0 => Some(columns),
        _ => return refusal("and must be (frames,) or (frames, channels)"),
    };
    let channels = columns.unwrap_or(1);
    match known_channels {
        Some(known) if known != channels => refusal(&format!("but the stream's blocks must be (frames, {known})")),
        None if channels > MOST_PLAUSIBLE_CHANNELS.max(shape[0]) => {
            refusal("and must be (frames, channels): if the channels come first, pass samples.T")
        }
        _ => Ok(columns),
    }
}
