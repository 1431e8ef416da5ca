//! What is doubtful about a recording that could still be read.

use std::fmt;

/// Something doubtful about a recording. The caller decides whether to keep it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Note {
    /// It ends before its header, or the segment that was asked for, says that it should.
    CutOff {
        /// How much is missing, where that is known.
        missing_s: Option<f64>,
    },
    /// Packets were lost or could not be decoded. Silence stands in their place, so the rest keeps its timing.
    Gaps {
        /// How much silence was put in.
        lost_s: f64,
    },
    /// Samples were NaN, infinite or far beyond any level. They were replaced by zeros.
    NonFinite {
        /// Their share of all samples.
        share: f64,
    },
    /// More than one sample in a thousand lies in a flat run at full scale.
    Clipped {
        /// Their share of all samples.
        share: f64,
    },
    /// The plain average of the channels is much weaker than the channels are. Those that were inverted against the
    /// first have been turned over.
    Cancelling {
        /// How much weaker; at most 120 dB.
        loss_db: f64,
    },
}

impl Note {
    /// A short, stable code, such as `cut-off`.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::CutOff { .. } => "cut-off",
            Self::Gaps { .. } => "gaps",
            Self::NonFinite { .. } => "non-finite",
            Self::Clipped { .. } => "clipped",
            Self::Cancelling { .. } => "cancelling",
        }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::CutOff { missing_s: Some(missing_s) } => write!(f, "it is cut off, {missing_s:.3} s before its end"),
            Self::CutOff { missing_s: None } => write!(f, "it is cut off"),
            Self::Gaps { lost_s } => write!(f, "{lost_s:.3} s of it is lost or damaged, and became silence"),
            Self::NonFinite { share } => write!(f, "{:.3}% of its samples are not finite and became 0", share * 100.0),
            Self::Clipped { share } => write!(f, "{:.1}% of its samples are clipped", share * 100.0),
            Self::Cancelling { loss_db } => {
                write!(f, "its channels cancel when averaged (by {loss_db:.0} dB), so an inverted one was turned over")
            }
        }
    }
}
