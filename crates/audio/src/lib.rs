//! Audio decoding, resampling and writing.
//!
//! A [`Reader`] recognises a file, a pipe or a command's output by its content and streams its frames. A [`MonoReader`]
//! turns them into one channel at the working rate and collects [`Note`]s on what is doubtful; [`read_mono`] does both
//! in one call. Memory never depends on a recording's length or on what its header claims, and no input panics.

mod command;
mod delay;
mod error;
mod formats;
mod input;
mod mixdown;
mod mono;
mod note;
mod reader;
mod resample;
mod write;

pub use delay::{Delay, estimate_delay};
pub use error::{Cause, Error};
pub use formats::{has_audio_extension, is_audio};
pub use mixdown::Channel;
pub use mono::{Mono, MonoReader, Selection, read_mono};
pub use note::Note;
pub use reader::{Location, Reader};
pub use resample::{RATES_HZ, Resampler, resample, resampled_len};
pub use write::{to_16_bits, wav_bytes};
