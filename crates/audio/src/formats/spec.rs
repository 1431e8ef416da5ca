//! What a header says, and the limits on it.

use crate::{Cause, Depth, RATES_HZ};

pub(crate) const MAX_CHANNELS: usize = 256;
const MAX_HOURS: u64 = 200;
/// Filters and frames take memory for each channel, in step with the rate.
const MAX_SAMPLES_PER_S: u64 = MAX_CHANNELS as u64 * 96_000;
/// Every usual rate is a multiple of this. Resampling any other takes blocks of up to two seconds.
const USUAL_RATE_STEP_HZ: u32 = 25;
const MAX_SAMPLES_PER_S_AT_ODD_RATES: u64 = 768_000;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Spec {
    pub(crate) rate_hz: u32,
    pub(crate) channels: usize,
    pub(crate) frames: Option<u64>,
    pub(crate) depth: Depth,
    pub(crate) needs_ffmpeg: bool,
    pub(crate) has_picture: bool,
}

impl Spec {
    pub(super) fn new(rate_hz: u32, channels: usize, frames: Option<u64>, depth: Depth) -> Result<Self, Cause> {
        Self { rate_hz, channels, frames, depth, needs_ffmpeg: false, has_picture: false }.checked()
    }

    pub(super) fn checked(self) -> Result<Self, Cause> {
        let Self { rate_hz, channels, .. } = self;
        if !RATES_HZ.contains(&rate_hz) {
            let (lowest, highest) = RATES_HZ.into_inner();
            return Err(Cause::AbsurdHeader(format!("{rate_hz} Hz; rates go from {lowest} to {highest} Hz")));
        }
        if !(1..=MAX_CHANNELS).contains(&channels) {
            return Err(Cause::AbsurdHeader(format!("{channels} channels; there may be 1 to {MAX_CHANNELS}")));
        }
        let is_usual = rate_hz.is_multiple_of(USUAL_RATE_STEP_HZ);
        let most = if is_usual { MAX_SAMPLES_PER_S } else { MAX_SAMPLES_PER_S_AT_ODD_RATES } / u64::from(rate_hz);
        if channels as u64 > most {
            return Err(Cause::AbsurdHeader(format!("{channels} channels at {rate_hz} Hz, where the limit is {most}")));
        }
        match self.frames.map(|frames| frames / u64::from(rate_hz) / 3600) {
            Some(hours @ MAX_HOURS..) => Err(Cause::AbsurdHeader(format!("{hours} hours; the limit is {MAX_HOURS}"))),
            _ => Ok(self),
        }
    }

    /// Whether frames of the two can follow each other.
    pub(super) fn is_like(self, other: Self) -> bool {
        (self.rate_hz, self.channels) == (other.rate_hz, other.channels)
    }
}
