//! Feature matrices, and the settings that name them.

use auricle_signal::mel::{LogMel, MelConfig};
use auricle_signal::stft::{Stft, StftConfig};
use serde::{Deserialize, Serialize};

/// Which features. Stored columns are used only where these settings are equal.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "column", rename_all = "snake_case")]
pub enum FeatureSpec {
    /// Log-mel bands.
    LogMel(MelConfig),
    /// A complex spectrum: the real and the imaginary part of each bin in turn.
    Stft(StftConfig),
}

impl FeatureSpec {
    /// The name of the column in a shard.
    pub fn column(&self) -> &'static str {
        match self {
            Self::LogMel(_) => "log_mel",
            Self::Stft(_) => "stft",
        }
    }

    /// The values in a frame.
    pub fn width(&self) -> usize {
        match self {
            Self::LogMel(mel) => mel.bands,
            Self::Stft(stft) => 2 * stft.bins(),
        }
    }

    /// The frames in a signal of this length.
    pub fn frames(&self, samples: usize) -> usize {
        match self {
            Self::LogMel(mel) => mel.frames(samples),
            Self::Stft(stft) => stft.frames(samples),
        }
    }
}

/// A matrix of `frames × width`.
#[derive(Clone, Debug, PartialEq)]
pub struct Features {
    /// The values in a frame.
    pub width: usize,
    /// Frame after frame.
    pub values: Vec<f32>,
}

impl Features {
    /// The number of frames.
    pub fn frames(&self) -> usize {
        self.values.len() / self.width
    }
}

/// Computes the features of one [`FeatureSpec`]. Threads may share it.
#[derive(Clone)]
pub struct FrontEnd(Plan);

#[derive(Clone)]
enum Plan {
    LogMel(LogMel),
    Stft(Stft),
}

impl FrontEnd {
    /// Plans the transforms.
    pub fn new(spec: FeatureSpec) -> Self {
        Self(match spec {
            FeatureSpec::LogMel(config) => Plan::LogMel(LogMel::new(config)),
            FeatureSpec::Stft(config) => Plan::Stft(Stft::new(config)),
        })
    }

    /// The settings.
    pub fn spec(&self) -> FeatureSpec {
        match &self.0 {
            Plan::LogMel(mel) => FeatureSpec::LogMel(*mel.config()),
            Plan::Stft(stft) => FeatureSpec::Stft(*stft.config()),
        }
    }

    /// The features of any signal. For a dataset's clean rows, prefer [`Table::features`](crate::Table::features).
    pub fn compute(&self, samples: &[f32]) -> Features {
        let values = match &self.0 {
            Plan::LogMel(mel) => mel.compute(samples),
            Plan::Stft(stft) => stft.forward(samples).iter().flat_map(|bin| [bin.re, bin.im]).collect(),
        };
        Features { width: self.spec().width(), values }
    }
}
