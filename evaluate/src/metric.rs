//! How a metric is named, read and printed.

use serde::Serialize;

/// One column of scores.
#[derive(Clone, Debug, Serialize)]
pub struct Metric {
    /// Its name in files and flags, such as `pesq_wb`.
    #[serde(skip)]
    pub key: &'static str,
    /// Its name for people.
    pub label: &'static str,
    /// Exactly which definition was computed.
    pub variant: &'static str,
    /// The code that computed it, with its version.
    pub implementation: String,
    pub unit: Unit,
    /// `None` where neither way is better, as with a delay that may be negative.
    pub higher_is_better: Option<bool>,
    /// Whether the verdict speaks of it.
    #[serde(skip)]
    pub headline: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// A number on the metric's own scale.
    Score,
    Decibels,
    Milliseconds,
    /// Stored as a fraction, and shown to people in percent.
    Fraction,
}

impl Unit {
    /// What follows a formatted value.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Score => "",
            Self::Decibels => "\u{a0}dB",
            Self::Milliseconds => "\u{a0}ms",
            Self::Fraction => "%",
        }
    }
}

impl Metric {
    /// A metric that this program computes.
    pub fn own(
        key: &'static str,
        label: &'static str,
        unit: Unit,
        higher_is_better: Option<bool>,
        variant: &'static str,
    ) -> Self {
        let implementation = concat!("auricle-metrics ", env!("CARGO_PKG_VERSION")).to_owned();
        Self { key, label, variant, implementation, unit, higher_is_better, headline: false }
    }

    pub fn in_headline(self) -> Self {
        Self { headline: true, ..self }
    }

    /// The label with its unit.
    pub fn heading(&self) -> String {
        match self.unit {
            Unit::Score => self.label.to_owned(),
            Unit::Decibels => format!("{} (dB)", self.label),
            Unit::Milliseconds => format!("{} (ms)", self.label),
            Unit::Fraction => format!("{} (%)", self.label),
        }
    }

    /// A stored value in the unit of [`Self::heading`].
    pub fn shown(&self, value: f64) -> f64 {
        if self.unit == Unit::Fraction { 100.0 * value } else { value }
    }

    pub fn decimals(&self) -> usize {
        match self.unit {
            Unit::Score => 3,
            Unit::Decibels | Unit::Fraction => 2,
            Unit::Milliseconds => 0,
        }
    }

    pub fn format(&self, value: f64) -> String {
        format!("{:.*}", self.decimals(), self.shown(value))
    }

    /// Like [`Self::format`], always with a sign.
    pub fn format_change(&self, change: f64) -> String {
        format!("{:+.*}", self.decimals(), self.shown(change))
    }

    /// The value, negated if need be so that more is better. Where neither way is, all values have the same.
    pub fn merit(&self, value: f64) -> f64 {
        self.higher_is_better.map_or(0.0, |higher| if higher { value } else { -value })
    }
}
