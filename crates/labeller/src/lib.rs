//! A label for each frame of an utterance: from its CTM, or from a recogniser that aligns its transcript.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use auricle_corpus::activity::Activity;
use auricle_corpus::{Span, SpanKind, Utterance};
use auricle_nets::mimic::ALIGNER_DIR;
use auricle_nets::ppg::Recognizer;
use auricle_phones::{Alignment, Speller, Token, UnknownWords, frames_needed};
use auricle_signal::mel::{Convention, MelConfig};
use auricle_signal::stft::Padding;
use auricle_tensors::Backend;

/// The label of frames in which nothing is said.
pub const SILENCE: &str = "SIL";

/// What CTM files call silence, and a word that could not be spelt.
const SILENT_TOKENS: [&str; 5] = ["sil", "sp", "<sil>", "<eps>", "<blank>"];
const UNKNOWN_TOKEN: &str = "<unk>";

/// The class that a CTM's token stands for. An unknown word has none.
pub fn ctm_class(token: &str) -> Option<&str> {
    let silent = SILENT_TOKENS.iter().any(|name| name.eq_ignore_ascii_case(token));
    if silent { Some(SILENCE) } else { (!token.eq_ignore_ascii_case(UNKNOWN_TOKEN)).then_some(token) }
}

/// The class at each of the rising `times_s`, by `spans` in the order of their starts. Between them is silence.
pub fn from_spans<'a>(spans: &[&'a Span], times_s: impl Iterator<Item = f64>) -> Vec<Option<&'a str>> {
    let at = |time_s: f64| {
        // A hair later, since boundaries often fall on a frame's time, and rounding must not pick the side.
        let time_s = time_s + 1e-6;
        let latest = spans[..spans.partition_point(|span| span.start_s <= time_s)].last();
        latest.filter(|span| time_s < span.end_s).map_or(Some(SILENCE), |span| ctm_class(&span.label))
    };
    times_s.map(at).collect()
}

/// The class of each frame of a row's `mel` features, by its CTM. Frames that are not centred count as Kaldi's,
/// whose frame `t` is what a CTM calls the time from `t` hops to `t + 1`.
fn from_ctm<'a>(utterance: &'a Utterance, mel: &MelConfig) -> Vec<Option<&'a str>> {
    let hop_s = mel.stft.hop_samples as f64 / f64::from(mel.sample_rate);
    let is_kaldi = mel.stft.padding == Padding::None || matches!(mel.convention, Convention::Kaldi { .. });
    let first = if is_kaldi { 0.5 } else { 0.0 };
    let times_s = (0..mel.frames(utterance.samples.len())).map(|frame| (frame as f64 + first) * hop_s);
    from_spans(&utterance.spans_of(SpanKind::Ctm).collect::<Vec<_>>(), times_s)
}

/// A recogniser that labels frames. Utterances must be at its sample rate.
pub struct Aligner {
    recognizer: Recognizer,
    speller: Speller,
}

impl Aligner {
    /// Loads the recogniser in `dir`.
    pub fn load(dir: &Path, backend: impl Into<Backend>) -> Result<Self> {
        let recognizer = Recognizer::load(dir, backend)?;
        Ok(Self { speller: recognizer.speller(dir)?, recognizer })
    }

    /// The one that made the labels of the critic in `dir`, if one did.
    pub fn of_critic(dir: &Path, backend: impl Into<Backend>) -> Result<Option<Self>> {
        let own = dir.join(ALIGNER_DIR);
        own.exists().then(|| Self::load(&own, backend)).transpose()
    }

    /// The rate that it works at, in Hz.
    pub fn sample_rate(&self) -> u32 {
        self.recognizer.sample_rate()
    }

    /// Every class that it gives.
    pub fn classes(&self) -> impl Iterator<Item = &str> {
        let alphabet = self.recognizer.alphabet();
        std::iter::once(SILENCE).chain((1..alphabet.classes()).map(|label| alphabet.symbol(label)))
    }

    /// Those of the row's transcript, if its words are mostly known and there are enough frames for them.
    fn tokens(&self, utterance: &Utterance) -> Option<Vec<Token>> {
        let spelling = self.speller.spell(utterance.text.as_deref()?);
        let tokens = self.recognizer.alphabet().tokens(&spelling);
        let frames = utterance.samples.len() / self.recognizer.config().frame_samples() + 1;
        (spelling.words > 0 && spelling.is_usable(UnknownWords::Wildcard) && frames >= frames_needed(&tokens))
            .then_some(tokens)
    }

    /// The class of each frame of a row's `mel` features; none within an unknown word. Where there is no transcript
    /// to align, what the recogniser hears takes its place.
    pub fn label(&self, utterance: &Utterance, mel: &MelConfig) -> Result<Vec<Option<&str>>> {
        let (samples, rate, stft) = (&utterance.samples, self.sample_rate(), mel.stft);
        let alignment = self.recognizer.emissions(samples).and_then(|emissions| {
            let heard = || emissions.greedy().into_iter().map(|label| Token::Label(label as u32)).collect();
            emissions.align(&self.tokens(utterance).unwrap_or_else(heard))
        });
        let alignment = alignment.with_context(|| format!("cannot align {}", utterance.id))?;
        // With no spans, speech is found from the levels: it is what stands out from the recording's noise floor.
        let activity = Activity::of(&Utterance { samples: samples.clone(), ..Utterance::default() }, rate);
        let first = (stft.window_samples / 2).saturating_sub(mel.lead_samples());
        let frames = (0..mel.frames(samples.len())).map(|frame| first + frame * stft.hop_samples);
        let frames = frames.map(|centre| (centre as f64 / f64::from(rate), activity.is_speech(centre)));
        let name = |token: Token| token.label().map(|label| self.recognizer.alphabet().symbol(label));
        Ok(spread(&alignment, frames).map(|token| token.map_or(Some(SILENCE), name)).collect())
    }
}

/// The token of each frame, from its time and whether it is above the noise floor. CTC has no silence: a blank frame
/// at the floor gets no token, and any other joins the nearest.
fn spread(alignment: &Alignment, frames: impl Iterator<Item = (f64, bool)>) -> impl Iterator<Item = Option<Token>> {
    let emitted = alignment.path.iter().zip(0..).filter_map(|(index, step)| Some((f64::from(step), (*index)?)));
    let emitted: Vec<(f64, usize)> = emitted.collect();
    frames.map(move |(time_s, audible)| {
        let place = time_s / alignment.frame_s;
        let next = emitted.partition_point(|&(step, _)| step < place);
        let neighbours = emitted[next.saturating_sub(1)..emitted.len().min(next + 1)].iter();
        let (distance, index) =
            neighbours.map(|&(step, index)| ((step - place).abs(), index)).min_by(|a, b| a.0.total_cmp(&b.0))?;
        (audible || distance <= 0.5).then(|| alignment.tokens[index])
    })
}

/// Where the frame labels of a dataset's rows come from.
pub enum Labeller {
    /// Each row's own CTM.
    Ctm,
    /// A recogniser, on the clean speech.
    Aligner(Box<Aligner>),
}

impl Labeller {
    /// What the critic in `dir` is scored against on these `rows`: their CTM if most of its tokens are the critic's
    /// labels, which a CTM of words is not; or else the aligner that it keeps, if it has one.
    pub fn for_critic(
        dir: &Path,
        classes: &Classes,
        rows: impl IntoIterator<Item = Result<Arc<Utterance>>>,
        backend: impl Into<Backend>,
    ) -> Result<Option<Self>> {
        let (mut known, mut all) = (0, 0);
        for row in rows {
            let row = row?;
            let spoken = row.spans_of(SpanKind::Ctm).filter_map(|span| ctm_class(&span.label));
            for class in spoken.filter(|&class| class != SILENCE) {
                (known, all) = (known + usize::from(classes.knows(class)), all + 1);
            }
        }
        if 2 * known > all {
            return Ok(Some(Self::Ctm));
        }
        Ok(Aligner::of_critic(dir, backend)?.map(|aligner| Self::Aligner(Box::new(aligner))))
    }

    /// Whether a row has a CTM, or a transcript that can be aligned.
    pub fn covers(&self, utterance: &Utterance) -> bool {
        match self {
            Self::Ctm => utterance.spans_of(SpanKind::Ctm).next().is_some(),
            Self::Aligner(aligner) => aligner.tokens(utterance).is_some(),
        }
    }

    /// The class of each frame of a row's `mel` features. For a row that it doesn't [cover](Self::covers), an
    /// aligner goes by what it hears, and a CTM gives no labels.
    pub fn label<'a>(&'a self, utterance: &'a Utterance, mel: &MelConfig) -> Result<Vec<Option<&'a str>>> {
        match self {
            Self::Ctm if self.covers(utterance) => Ok(from_ctm(utterance, mel)),
            Self::Ctm => Ok(vec![None; mel.frames(utterance.samples.len())]),
            Self::Aligner(aligner) => aligner.label(utterance, mel),
        }
    }
}

/// The numbers of a critic's labels.
pub struct Classes(HashMap<String, u32>);

impl Classes {
    /// Numbers `labels` in their order.
    pub fn new(labels: &[String]) -> Self {
        Self(labels.iter().cloned().zip(0..).collect())
    }

    /// Whether the critic has this label.
    pub fn knows(&self, label: &str) -> bool {
        self.0.contains_key(label)
    }

    /// Each label's number. One that the critic lacks gets a number past its classes, which it never gives.
    pub fn numbered(&self, labels: &[Option<&str>]) -> Vec<Option<u32>> {
        labels.iter().map(|label| label.map(|label| self.0.get(label).copied().unwrap_or(u32::MAX))).collect()
    }
}

/// How many of the labelled frames are `decided` rightly, and how many there are.
pub fn count_right(decided: impl IntoIterator<Item = u32>, labels: &[Option<u32>]) -> [usize; 2] {
    let judged = decided.into_iter().zip(labels).filter_map(|(decided, label)| Some(decided == (*label)?));
    judged.fold([0, 0], |[right, all], is_right| [right + usize::from(is_right), all + 1])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blanks_join_the_nearest_phone_unless_they_are_at_the_noise_floor() {
        let (a, b) = (Token::Label(1), Token::Wildcard);
        let path = vec![None, None, Some(0), None, None, None, Some(1), None];
        let alignment = Alignment { tokens: vec![a, b], path, frame_s: 1.0, log_prob: 0.0 };
        let frames = [(0.0, false), (1.0, true), (2.4, false), (3.9, true), (4.1, true), (5.0, false), (9.0, true)];
        let tokens: Vec<_> = spread(&alignment, frames.into_iter()).collect();
        assert_eq!(tokens, [None, Some(a), Some(a), Some(a), Some(b), None, Some(b)]);
    }

    #[test]
    fn a_ctms_gaps_are_silence_and_its_unknown_words_are_not_counted() {
        let span = |start_s, end_s, label: &str| Span { kind: SpanKind::Ctm, start_s, end_s, label: label.into() };
        let spans = [span(0.1, 0.3, "a"), span(0.3, 0.4, "sp"), span(0.4, 0.5, "<unk>"), span(0.5, 0.6, "z")];
        let names = from_spans(&spans.each_ref(), (0..7).map(|frame| f64::from(frame) * 0.1));
        assert_eq!(names, [Some("SIL"), Some("a"), Some("a"), Some("SIL"), None, Some("z"), Some("SIL")]);
        let numbers = Classes::new(&["SIL".into(), "a".into()]).numbered(&names);
        assert_eq!(count_right([0; 7], &numbers), [3, 6]);
    }
}
