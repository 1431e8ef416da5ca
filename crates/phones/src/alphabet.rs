//! The numbers of a recogniser's labels.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::Spelling;

/// The label of CTC's blank. Symbols count from 1.
pub const BLANK: usize = 0;

/// One place in a transcript.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    /// A label other than the blank.
    Label(u32),
    /// Something with no known label, which matches any sound.
    Wildcard,
}

impl Token {
    /// The label, unless this is the wildcard.
    pub fn label(self) -> Option<usize> {
        match self {
            Self::Label(label) => Some(label as usize),
            Self::Wildcard => None,
        }
    }
}

/// A recogniser's symbols: the one at index `i` has label `i + 1`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "BTreeSet<String>")]
pub struct Alphabet(Vec<String>);

impl From<BTreeSet<String>> for Alphabet {
    fn from(symbols: BTreeSet<String>) -> Self {
        Self(symbols.into_iter().collect())
    }
}

impl<S: Into<String>> FromIterator<S> for Alphabet {
    fn from_iter<I: IntoIterator<Item = S>>(symbols: I) -> Self {
        symbols.into_iter().map(Into::into).collect::<BTreeSet<_>>().into()
    }
}

impl Alphabet {
    /// The number of labels, the blank included.
    pub fn classes(&self) -> usize {
        self.0.len() + 1
    }

    /// The symbol of a label below [`classes`](Self::classes); `<blank>` for the blank.
    pub fn symbol(&self, label: usize) -> &str {
        label.checked_sub(1).map_or("<blank>", |index| &self.0[index])
    }

    /// The symbol of a token; `<unk>` for the wildcard.
    pub fn name(&self, token: Token) -> &str {
        token.label().map_or("<unk>", |label| self.symbol(label))
    }

    /// The label of a symbol.
    pub fn label(&self, symbol: &str) -> Option<usize> {
        self.0.binary_search_by(|known| known.as_str().cmp(symbol)).ok().map(|index| index + 1)
    }

    /// A transcript's tokens. Unknown words and symbols outside the alphabet become wildcards.
    pub fn tokens(&self, spelling: &Spelling) -> Vec<Token> {
        let labels = spelling.symbols.iter().map(|symbol| self.label(symbol.as_deref()?));
        let mut tokens: Vec<_> =
            labels.map(|label| label.map_or(Token::Wildcard, |label| Token::Label(label as u32))).collect();
        tokens.dedup_by(|a, b| (*a, *b) == (Token::Wildcard, Token::Wildcard));
        tokens
    }
}
