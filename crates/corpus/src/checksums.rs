//! Checksums of what a row holds besides its audio, whose own checksum lies in the shard.

use crc32c::{crc32c, crc32c_append};
use serde::{Deserialize, Serialize};

use crate::{FeatureSpec, Features, Utterance, floats};

/// The CRC-32C of each part of a row that can be read alone. They lie in the index, so they serve every container.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checksums {
    text: u32,
    labels: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    log_mel: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stft: Option<u32>,
}

impl Checksums {
    /// Of a row, and its matrix for each of `specs`.
    pub fn of(row: &Utterance, specs: &[FeatureSpec], features: &[Features]) -> Self {
        let mut sums = Self { text: of_text(row.text.as_deref()), labels: of_labels(row), log_mel: None, stft: None };
        for (spec, matrix) in specs.iter().zip(features) {
            match spec {
                FeatureSpec::LogMel(_) => sums.log_mel = Some(of_features(matrix)),
                FeatureSpec::Stft(_) => sums.stft = Some(of_features(matrix)),
            }
        }
        sums
    }

    pub(crate) fn fit_row(&self, row: &Utterance) -> bool {
        self.fit_text(row.text.as_deref()) && self.labels == of_labels(row)
    }

    pub(crate) fn fit_text(&self, text: Option<&str>) -> bool {
        self.text == of_text(text)
    }

    pub(crate) fn fit_features(&self, spec: &FeatureSpec, matrix: &Features) -> bool {
        let stored = match spec {
            FeatureSpec::LogMel(_) => self.log_mel,
            FeatureSpec::Stft(_) => self.stft,
        };
        stored == Some(of_features(matrix))
    }
}

fn of_text(text: Option<&str>) -> u32 {
    crc32c(text.unwrap_or_default().as_bytes())
}

fn of_features(matrix: &Features) -> u32 {
    crc32c(&floats::to_bytes(&matrix.values))
}

fn of_labels(row: &Utterance) -> u32 {
    let mut sum = crc32c(row.speaker.as_bytes());
    let mut add = |bytes: &[u8]| sum = crc32c_append(sum, bytes);
    row.noise.iter().chain(&row.noise_id).for_each(|name| add(name.as_bytes()));
    row.snr_db.iter().for_each(|snr_db| add(&snr_db.to_le_bytes()));
    for span in row.spans.iter().flatten() {
        add(span.kind.name().as_bytes());
        add(&span.start_s.to_le_bytes());
        add(&span.end_s.to_le_bytes());
        add(span.label.as_bytes());
    }
    sum
}
