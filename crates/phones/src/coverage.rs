//! How much of a corpus a lexicon covers.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use crate::{Spelling, UnknownWords};

/// How many unknown words the summary names.
const NAMED_WORDS: usize = 8;

/// A running count of unknown words and of the utterances that they cost. It displays as a sentence or two.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage {
    rule: UnknownWords,
    /// The transcripts so far.
    pub utterances: usize,
    /// Their words.
    pub words: usize,
    /// Each unknown word, and how often it occurs.
    pub unknown: BTreeMap<String, usize>,
    /// Utterances with an unknown word.
    pub affected: usize,
    /// Those of them that training leaves out.
    pub lost: usize,
}

impl Coverage {
    /// An empty count, for training that follows `rule`.
    pub fn new(rule: UnknownWords) -> Self {
        Self { rule, utterances: 0, words: 0, unknown: BTreeMap::new(), affected: 0, lost: 0 }
    }

    /// Counts one transcript.
    pub fn add(&mut self, spelling: &Spelling) {
        self.utterances += 1;
        self.words += spelling.words;
        spelling.unknown.iter().for_each(|word| *self.unknown.entry(word.clone()).or_default() += 1);
        if !spelling.unknown.is_empty() {
            self.affected += 1;
            self.lost += usize::from(!spelling.is_usable(self.rule));
        }
    }

    /// The unknown words with their counts, commonest first.
    pub fn commonest(&self) -> Vec<(&str, usize)> {
        let mut words: Vec<_> = self.unknown.iter().map(|(word, count)| (word.as_str(), *count)).collect();
        words.sort_by_key(|&(_, count)| Reverse(count));
        words
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { utterances, words, affected, lost, .. } = self;
        if self.unknown.is_empty() {
            return write!(f, "all {words} words of {utterances} transcripts are known");
        }
        let (count, kinds) = (self.unknown.values().sum::<usize>(), self.unknown.len());
        let named: Vec<_> =
            self.commonest().iter().take(NAMED_WORDS).map(|(word, count)| format!("{word} ({count})")).collect();
        write!(
            f,
            "{count} of {words} words ({kinds} different ones) are not in the lexicon. They are in {affected} of \
             {utterances} utterances, and cost {lost} of them. The commonest: {}",
            named.join(", ")
        )
    }
}
