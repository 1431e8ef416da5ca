//! How many of the transcripts' words a lexicon lacks, so that users learn it before they train a recogniser.

use std::path::Path;

use anyhow::Result;
use auricle_phones::{Coverage, Lexicon, Speller, UnknownWords};

pub struct Words {
    speller: Option<Speller>,
    /// Whether the default lexicon is still to be read. Without transcripts it never is.
    default_pending: bool,
    coverage: Coverage,
}

impl Words {
    /// A `lexicon` that the user named is read now, so that a fault in it costs no work.
    pub fn new(lexicon: Option<&Path>) -> Result<Self> {
        let speller = lexicon.map(Lexicon::read).transpose()?.map(Speller::Phones);
        Ok(Self { default_pending: speller.is_none(), speller, coverage: Coverage::new(UnknownWords::Wildcard) })
    }

    pub fn add(&mut self, transcript: &str) {
        if std::mem::take(&mut self.default_pending) {
            // The dataset doesn't depend on it, and the recogniser says how to get it.
            self.speller = Lexicon::read(&Lexicon::default_path()).ok().map(Speller::Phones);
        }
        if let Some(speller) = &self.speller {
            self.coverage.add(&speller.spell(transcript));
        }
    }

    /// The summary's line, if there are transcripts and a lexicon.
    pub fn in_words(&self) -> Option<String> {
        (self.coverage.utterances > 0).then(|| format!("words: {}", self.coverage))
    }
}
