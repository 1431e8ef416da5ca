//! One row of a dataset.

use serde::{Deserialize, Serialize};

/// An utterance, a piece of a long recording, or a piece of noise, at the dataset's sample rate.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Utterance {
    /// Unique among the dataset's speech, or among its noise. It is the user's text: never use it as a path.
    pub id: String,
    /// Who speaks. In a row of noise, the kind of noise.
    pub speaker: String,
    /// The clean signal, with full scale at 1.
    pub samples: Vec<f32>,
    /// The noisy side of a pair or of a fixed mixture: as long as `samples`, and aligned with it.
    pub noisy: Option<Vec<f32>>,
    /// The kind of noise: its folder, else its name.
    pub noise: Option<String>,
    /// The id of the piece of noise in a fixed mixture.
    pub noise_id: Option<String>,
    /// The signal-to-noise ratio of a fixed mixture.
    pub snr_db: Option<f32>,
    /// The transcript.
    pub text: Option<String>,
    /// Timed labels. `None` is unlabelled; an empty list says that nothing is spoken.
    pub spans: Option<Vec<Span>>,
}

/// A labelled stretch of an utterance, timed from the utterance's first sample.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    /// Which file the label came from.
    pub kind: SpanKind,
    /// Where it starts.
    pub start_s: f64,
    /// Where it ends.
    pub end_s: f64,
    /// A speaker, a word or a phone.
    pub label: String,
}

/// The source of a [`Span`], which says what its label means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SpanKind {
    /// A turn of speech; the label is the speaker.
    Rttm,
    /// A word or a phone; the label is the token.
    Ctm,
}

impl SpanKind {
    /// The name under which shards store the kind.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rttm => "rttm",
            Self::Ctm => "ctm",
        }
    }

    pub(crate) fn from_name(name: &str) -> anyhow::Result<Self> {
        let known = [Self::Rttm, Self::Ctm].into_iter().find(|kind| kind.name() == name);
        known.ok_or_else(|| anyhow::anyhow!("{name:?} is not a kind of span"))
    }
}

impl Utterance {
    /// The spans of one kind, in order of time.
    pub fn spans_of(&self, kind: SpanKind) -> impl Iterator<Item = &Span> {
        self.spans.iter().flatten().filter(move |span| span.kind == kind)
    }

    /// Roughly the memory that the row takes.
    pub(crate) fn held_bytes(&self) -> usize {
        size_of::<Self>() + self.signals().map(size_of_val).sum::<usize>()
    }

    /// `samples`, then any `noisy`.
    pub(crate) fn signals(&self) -> impl Iterator<Item = &[f32]> {
        std::iter::once(&self.samples).chain(&self.noisy).map(Vec::as_slice)
    }

    /// The signals as little-endian bytes.
    fn audio_as_bytes(&self) -> impl Iterator<Item = std::borrow::Cow<'_, [u8]>> {
        self.signals().map(crate::floats::to_bytes)
    }

    /// The CRC-32C of the audio, which a shard stores so that damage never reaches training.
    pub(crate) fn checksum(&self) -> u32 {
        self.audio_as_bytes().fold(0, |crc, bytes| crc32c::crc32c_append(crc, &bytes))
    }

    /// A hash of every field.
    pub fn digest(&self) -> [u8; 16] {
        let Self { id, speaker, samples, noisy, noise, noise_id, snr_db, text, spans } = self;
        let fields =
            serde_json::json!([id, speaker, samples.len(), noisy.is_some(), noise, noise_id, snr_db, text, spans]);
        let mut hasher = blake3::Hasher::new();
        hasher.update(fields.to_string().as_bytes());
        for bytes in self.audio_as_bytes() {
            hasher.update(&bytes);
        }
        let mut digest = [0; 16];
        hasher.finalize_xof().fill(&mut digest);
        digest
    }
}
