//! `Mapper`.

use std::path::PathBuf;

use auricle_engine::{self as engine, ModelFile};
use numpy::ndarray::ArrayD;
use numpy::prelude::*;
use numpy::{AllowTypeChange, PyArrayDyn, PyArrayLike2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arguments::{self, exception};
use crate::samples::Samples;

/// Cleans features for a recogniser.
///
/// `model` is a directory that train-mimic wrote for an actor, or its model.onnx. None is built in.
#[pyclass(module = "auricle", frozen)]
pub struct Mapper(engine::Mapper);

#[pymethods]
impl Mapper {
    #[new]
    fn new(py: Python<'_>, model: PathBuf) -> PyResult<Self> {
        py.detach(|| engine::Mapper::new(&ModelFile::read(&model)?)).map(Self).map_err(exception)
    }

    /// The cleaned features of a whole recording, whose channels are averaged.
    ///
    /// They are (frames, bands). Those of an actor for Whisper are its `input_features`: (windows, bands, 3000), with a
    /// normalised window for each 30 s.
    fn features<'py>(&self, samples: &Bound<'py, PyAny>, rate: f64) -> PyResult<Bound<'py, PyArrayDyn<f32>>> {
        let given = Samples::new(samples, None)?;
        let mut mapping = self.0.listen(arguments::rate_hz(rate)?, given.form.channels()).map_err(exception)?;
        let (item_shape, mut values) = (mapping.item_shape(), Vec::new());
        given.feed(|part| mapping.push(part, &mut values))?;
        samples.py().detach(|| mapping.finish(&mut values)).map_err(exception)?;
        Ok(array(samples.py(), values, &item_shape))
    }

    /// Cleans one utterance's (frames, bands) features, which must be of the kind that the actor was trained on.
    fn map<'py>(&self, features: PyArrayLike2<'py, f32, AllowTypeChange>) -> PyResult<Bound<'py, PyArrayDyn<f32>>> {
        let (given, width) = (features.as_array(), self.0.width());
        if given.ncols() != width {
            let shape = given.shape();
            return Err(PyValueError::new_err(format!("the features have the shape {shape:?}, not (frames, {width})")));
        }
        let noisy: Vec<f32> = given.iter().copied().collect();
        let cleaned = features.py().detach(|| self.0.map(&noisy)).map_err(exception)?;
        Ok(array(features.py(), cleaned, &[width]))
    }
}

fn array<'py>(py: Python<'py>, values: Vec<f32>, item_shape: &[usize]) -> Bound<'py, PyArrayDyn<f32>> {
    let shape = [&[values.len() / item_shape.iter().product::<usize>()], item_shape].concat();
    ArrayD::from_shape_vec(shape, values).expect("the engine gives whole items").into_pyarray(py)
}
