//! Transcripts as phones or as characters.

use serde::{Deserialize, Serialize};

use crate::Lexicon;
use crate::words::{self, fold, is_in_word, is_spoken};

/// What stands between two words among characters.
const WORD_GAP: &str = "|";

/// What a recogniser's labels are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Units {
    /// The phones of a lexicon.
    Phones,
    /// Lower-case characters, and `|` between words.
    Characters,
}

/// What training does with an utterance that has words outside the lexicon.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UnknownWords {
    /// Each such word matches any sound. The utterance is left out only if most of its words are unknown.
    Wildcard,
    /// It is left out.
    Skip,
}

/// Turns words into symbols.
#[derive(Clone, Debug)]
pub enum Speller {
    /// By looking them up.
    Phones(Lexicon),
    /// As they are written.
    Characters,
}

/// A transcript's symbols.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spelling {
    /// Phones or characters, with one `None` for each run of unknown words.
    pub symbols: Vec<Option<String>>,
    /// The number of words, known or not.
    pub words: usize,
    /// The words that the lexicon lacks, in lower case.
    pub unknown: Vec<String>,
}

impl Speller {
    /// Spells a transcript. Letter case and punctuation make no difference, unless the lexicon has the punctuation.
    pub fn spell(&self, transcript: &str) -> Spelling {
        let (folded, mut spelling) = (fold(transcript), Spelling::default());
        match self {
            Self::Phones(lexicon) => folded.split_whitespace().for_each(|token| spelling.look_up(token, lexicon)),
            Self::Characters => {
                let words: Vec<_> = words::split(&folded).collect();
                spelling.words = words.len();
                spelling.symbols = words.join(WORD_GAP).chars().map(|character| Some(character.into())).collect();
            }
        }
        spelling
    }
}

impl Spelling {
    /// Whether there is something to train on, and few enough unknown words for `rule`.
    pub fn is_usable(&self, rule: UnknownWords) -> bool {
        self.words > 0 && self.unknown.len() <= if rule == UnknownWords::Skip { 0 } else { self.words / 2 }
    }

    fn look_up(&mut self, token: &str, lexicon: &Lexicon) {
        // Lexicons have entries such as `a.m.`, `x-ray` and `[noise]`, so the token comes apart only if it must.
        let bare = token.trim_matches(|character| !is_in_word(character));
        let unquoted = bare.trim_matches(|character| !is_spoken(character));
        if unquoted.is_empty() {
            return;
        }
        // `[noise]` names a sound: it is not the word.
        let is_tag = token.starts_with('[') && token.ends_with(']') || token.starts_with('<') && token.ends_with('>');
        let forms =
            if is_tag { [token; 3] } else { [token.trim_end_matches([',', ';', ':', '!', '?']), bare, unquoted] };
        if let Some(phones) = forms.into_iter().find_map(|form| lexicon.phones(form)) {
            self.words += 1;
            self.symbols.extend(phones.map(|phone| Some(phone.into())));
        } else if is_tag || unquoted.chars().all(is_in_word) {
            self.words += 1;
            self.unknown.push(forms[2].into());
            if self.symbols.last() != Some(&None) {
                self.symbols.push(None);
            }
        } else {
            words::split(unquoted).for_each(|part| self.look_up(part, lexicon));
        }
    }
}
