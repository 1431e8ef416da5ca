//! Runs a denoiser, a detector or a feature mapper that Auricle exported, on a stream, without libtorch.
//!
//! A model is loaded once, and its clones share the weights. Each recording gets a stream of its own, which may move
//! between threads and outlive the model. A stream takes interleaved channels at any rate, in blocks of any size: the
//! output is the same however the input is cut.
//!
//! ```
//! let denoiser = auricle_engine::Denoiser::pretrained()?;
//! let (mut stream, mut cleaned) = (denoiser.stream_at(44_100, 2)?, Vec::new());
//! for block in [[0.01; 2 * 441]; 10] {
//!     stream.push(&block, &mut cleaned)?;
//! }
//! stream.finish(&mut cleaned)?;
//! assert_eq!(cleaned.len(), 2 * 4410);
//! # Ok::<(), auricle_engine::Error>(())
//! ```

mod denoiser;
mod detector;
mod error;
mod layout;
mod listener;
mod mapper;
mod mapping;
mod model_file;
mod network;
mod segments;

pub use auricle_signal::Detection;
pub use denoiser::{Denoiser, DenoiserStream};
pub use detector::{Detector, DetectorStream};
pub use error::Error;
pub use layout::usable;
pub use listener::{Channels, Event, Listener, Track};
pub use mapper::{Mapper, MapperStream};
pub use mapping::Mapping;
pub use model_file::ModelFile;
pub use segments::{Segment, SegmentRules, Segmenter};
