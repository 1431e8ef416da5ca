//! Which rows CTC can use, and their tokens.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::Result;
use auricle_corpus::Table;
use auricle_nets::ppg::RecognizerConfig;
use auricle_phones::{Alphabet, Coverage, Speller, Token, UnknownWords, frames_needed};
use auricle_stage::signals;

/// A row with a usable transcript.
pub struct Transcribed {
    pub row: usize,
    pub tokens: Vec<Token>,
}

/// A table's usable rows, and a count of the others.
pub struct Transcripts {
    pub rows: Vec<Transcribed>,
    pub coverage: Coverage,
    /// Rows with no transcript, or no word in it.
    without_text: usize,
    /// The ids of rows with fewer frames than their labels need.
    too_short: Vec<String>,
}

/// Each row's transcript.
pub fn texts(table: &Table) -> Result<Vec<Option<String>>> {
    let text = |row| {
        signals::check()?;
        table.transcript(row)
    };
    (0..table.len()).map(text).collect()
}

/// All phones of the lexicon, or the characters of the training transcripts.
pub fn alphabet(speller: &Speller, texts: &[Option<String>]) -> Alphabet {
    match speller {
        Speller::Phones(lexicon) => lexicon.inventory().into_iter().collect(),
        Speller::Characters => {
            let mut symbols = BTreeSet::new();
            texts.iter().flatten().for_each(|text| symbols.extend(speller.spell(text).symbols.into_iter().flatten()));
            symbols.into()
        }
    }
}

impl Transcripts {
    pub fn new(
        table: &Table,
        texts: &[Option<String>],
        speller: &Speller,
        rule: UnknownWords,
        config: &RecognizerConfig,
    ) -> Self {
        let mut all = Self { rows: Vec::new(), coverage: Coverage::new(rule), without_text: 0, too_short: Vec::new() };
        for (row, text) in texts.iter().enumerate() {
            let Some(spelling) = text.as_ref().map(|text| speller.spell(text)).filter(|spelling| spelling.words > 0)
            else {
                all.without_text += 1;
                continue;
            };
            all.coverage.add(&spelling);
            if spelling.is_usable(rule) {
                let (tokens, entry) = (config.alphabet.tokens(&spelling), table.entry(row));
                if config.features.mel.stft.frames(entry.length_samples) < feature_frames_needed(&tokens, config) {
                    all.too_short.push(entry.id.into());
                } else {
                    all.rows.push(Transcribed { row, tokens });
                }
            }
        }
        all
    }
}

/// The fewest feature frames that give CTC room for `tokens`.
pub fn feature_frames_needed(tokens: &[Token], config: &RecognizerConfig) -> usize {
    frames_needed(tokens).saturating_sub(1) * config.stride as usize + 1
}

impl fmt::Display for Transcripts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (without_text, lost, too_short) = (self.without_text, self.coverage.lost, self.too_short.len());
        write!(f, "{} utterances; left out: {without_text} without a transcript, ", self.rows.len())?;
        write!(f, "{lost} for unknown words, {too_short} too short for their labels")?;
        self.too_short.first().map_or(Ok(()), |id| write!(f, " (such as {id})"))
    }
}
