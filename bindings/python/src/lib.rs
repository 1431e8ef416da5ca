//! The Python module over `auricle-engine`. Comments on its classes and methods are their docstrings, and
//! `auricle.pyi` has their types.

mod arguments;
mod denoiser;
mod detector;
mod mapper;
mod samples;

use pyo3::prelude::*;

/// A streaming speech denoiser and voice activity detector, with their models built in, and a feature mapper.
///
/// Samples are NumPy arrays as soundfile gives them: `(frames,)` or `(frames, channels)`, of float32 or float64 with
/// full scale at 1, or of int16. Threads may share a model, and the GIL is released while one runs.
#[pymodule]
mod auricle {
    #[pymodule_export]
    use crate::denoiser::{Denoiser, DenoiserStream};
    #[pymodule_export]
    use crate::detector::{Detector, DetectorStream};
    #[pymodule_export]
    use crate::mapper::Mapper;

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
