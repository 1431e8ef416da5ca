//! Audio decoding, resampling and writing.
//!
//! A [`Reader`] recognises a file, a pipe or a command's output by its content and streams its frames. A [`MonoReader`]
//! turns them into one channel at the working rate and collects [`Note`]s on what is doubtful.
//! A [`Writer`] gives a recording back in the form of its [`Original`]. Memory never depends on what a
//! header claims, and no input panics.

mod delay;
mod depth;
mod error;
mod ffmpeg;
mod formats;
mod headerless;
mod input;
mod mixdown;
mod mono;
mod note;
mod original;
mod process;
mod reader;
mod resample;
mod source;
mod write;

pub use delay::{Delay, estimate_delay};
pub use depth::Depth;
pub use error::{Cause, Error};
pub use formats::{has_audio_extension, is_audio};
#[cfg(feature = "flags")]
pub use headerless::HeaderlessFlags;
pub use headerless::{Headerless, RawCoding};
pub use mixdown::{Channel, Mixdown};
pub use mono::{Mono, MonoReader, Selection};
pub use note::Note;
pub use original::Original;
pub use reader::{Location, Reader};
pub use resample::{RATES_HZ, Resampler, resample, resampled_len};
pub use write::{WRITTEN_EXTENSIONS, WriteError, Writer, can_write, kept_extension, to_16_bits, wav_bytes};
