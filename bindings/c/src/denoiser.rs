//! The denoiser and its stream.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use auricle_engine::{self as engine, Error, ModelFile};

use crate::pointers::{self, create, finished, given};
use crate::status::{Status, guard};

/// A loaded denoiser.
pub struct Denoiser(engine::Denoiser);

/// A recording that is being cleaned.
pub struct DenoiserStream {
    /// `None` once it has finished.
    running: Option<engine::DenoiserStream>,
    channels: usize,
    delay_frames: usize,
    cleaned: Vec<f32>,
}

/// Cleaned audio. It belongs to its stream, and lasts until the next call on that.
#[repr(C)]
pub struct Audio {
    samples: *const f32,
    frames: usize,
}

impl DenoiserStream {
    fn running(&mut self) -> Result<&mut engine::DenoiserStream, Error> {
        self.running.as_mut().ok_or_else(finished)
    }

    fn audio(&self) -> Audio {
        Audio { samples: self.cleaned.as_ptr(), frames: self.cleaned.len() / self.channels }
    }
}

/// Loads the model in a directory that train-gan wrote, or its model.onnx. A null `path` gives the built-in one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn auricle_denoiser_new(
    path: *const c_char,
    denoiser: Option<&mut MaybeUninit<*mut Denoiser>>,
) -> Status {
    guard(|| {
        create("denoiser", denoiser, || {
            // SAFETY: by the header's rules.
            let file = unsafe { pointers::model_file(path, ModelFile::pretrained_denoiser) }?;
            engine::Denoiser::new(&file).map(Denoiser)
        })
    })
}

/// Frees it. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn auricle_denoiser_free(denoiser: Option<Box<Denoiser>>) {
    drop(denoiser);
}

/// Cleans a whole recording in place. It keeps its length and alignment.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn auricle_denoiser_enhance(
    denoiser: Option<&Denoiser>,
    samples: *mut f32,
    frames: usize,
    rate_hz: u32,
    channels: usize,
) -> Status {
    guard(|| {
        let stream = given("denoiser", denoiser)?.0.stream_at(rate_hz, channels)?;
        // SAFETY: by the header's rules.
        let samples = unsafe { pointers::samples_mut("samples", samples, frames, channels) }?;
        let cleaned = stream.enhance(samples)?;
        samples.copy_from_slice(&cleaned);
        Ok(())
    })
}

/// Starts on a recording. Each channel is cleaned alone, and the output is the same however the input is cut.
#[unsafe(no_mangle)]
pub extern "C" fn auricle_denoiser_stream_new(
    denoiser: Option<&Denoiser>,
    rate_hz: u32,
    channels: usize,
    stream: Option<&mut MaybeUninit<*mut DenoiserStream>>,
) -> Status {
    guard(|| {
        create("stream", stream, || {
            let running = given("denoiser", denoiser)?.0.stream_at(rate_hz, channels)?;
            let delay_frames = running.delay_samples();
            Ok(DenoiserStream { running: Some(running), channels, delay_frames, cleaned: Vec::new() })
        })
    })
}

/// Frees it. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn auricle_denoiser_stream_free(stream: Option<Box<DenoiserStream>>) {
    drop(stream);
}

/// The most frames that `push` holds back, which is exactly how late `process` is.
#[unsafe(no_mangle)]
pub extern "C" fn auricle_denoiser_stream_delay(
    stream: Option<&DenoiserStream>,
    frames: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard(|| {
        given("frames", frames)?.write(given("stream", stream)?.delay_frames);
        Ok(())
    })
}

/// From now on, lowers nothing by more than this many decibels. INFINITY is no limit, as at first.
#[unsafe(no_mangle)]
pub extern "C" fn auricle_denoiser_stream_set_attenuation_limit(
    stream: Option<&mut DenoiserStream>,
    limit_db: f64,
) -> Status {
    guard(|| given("stream", stream)?.running()?.set_attenuation_limit(Some(limit_db)))
}

/// Takes the next frames, and gives those that are ready. Frame n of the output is frame n of the input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn auricle_denoiser_stream_push(
    stream: Option<&mut DenoiserStream>,
    samples: *const f32,
    frames: usize,
    cleaned: Option<&mut MaybeUninit<Audio>>,
) -> Status {
    guard(|| {
        let (stream, cleaned) = (given("stream", stream)?, given("cleaned", cleaned)?);
        // SAFETY: by the header's rules.
        let samples = unsafe { pointers::samples("samples", samples, frames, stream.channels) }?;
        stream.cleaned.clear();
        stream.running.as_mut().ok_or_else(finished)?.push(samples, &mut stream.cleaned)?;
        cleaned.write(stream.audio());
        Ok(())
    })
}

/// For an audio callback, in place of `push`: replaces the next frames by as many of the output, which is late by the
/// stream's delay. It allocates nothing and takes no lock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn auricle_denoiser_stream_process(
    stream: Option<&mut DenoiserStream>,
    samples: *mut f32,
    frames: usize,
) -> Status {
    guard(|| {
        let stream = given("stream", stream)?;
        // SAFETY: by the header's rules.
        let samples = unsafe { pointers::samples_mut("samples", samples, frames, stream.channels) }?;
        stream.running()?.process(samples)
    })
}

/// Ends the recording, and gives the frames that were held back.
#[unsafe(no_mangle)]
pub extern "C" fn auricle_denoiser_stream_finish(
    stream: Option<&mut DenoiserStream>,
    cleaned: Option<&mut MaybeUninit<Audio>>,
) -> Status {
    guard(|| {
        let (stream, cleaned) = (given("stream", stream)?, given("cleaned", cleaned)?);
        stream.cleaned.clear();
        stream.running.take().ok_or_else(finished)?.finish(&mut stream.cleaned)?;
        cleaned.write(stream.audio());
        Ok(())
    })
}
