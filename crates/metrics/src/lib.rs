//! Scores for speech enhancement, detection and recognition.
//!
//! Audio measures take a clean reference and an estimate: mono, aligned, of one length and one rate, with full scale
//! at 1.0. Input that a measure is not defined for gives an [`Error`], never a made-up number. Everything here is safe
//! to call from any number of threads at once.

pub mod bootstrap;
pub mod detection;

mod composite;
mod edits;
mod frames;
mod input;
mod llr;
mod lsd;
mod mcd;
mod pesq;
mod polyphase;
mod pooled_roc;
mod snr;
mod stoi;
mod wss;

pub use composite::{Composite, composite};
pub use edits::{Edits, edit_distance};
pub use input::{Error, Result};
pub use lsd::log_spectral_distance;
pub use mcd::mel_cepstral_distortion;
pub use pesq::{PESQ_AVAILABLE, pesq_nb, pesq_wb};
pub use polyphase::resample_as_librosa;
pub use pooled_roc::PooledRoc;
pub use snr::{high_sdr, segmental_snr, si_sdr};
pub use stoi::{Intelligibility, estoi, intelligibility, stoi};
