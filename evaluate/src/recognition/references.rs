//! Which rows a recogniser can be scored on, and the labels that it should give for them.

use std::collections::BTreeMap;

use anyhow::Result;
use auricle_phones::{Speller, UnknownWords};

use crate::held_out::HeldOut;

/// The rows of one part whose words every recogniser's lexicon has.
pub struct References {
    pub rows: HeldOut,
    /// By utterance and recogniser: the transcript's symbols.
    pub symbols: Vec<Vec<Vec<String>>>,
    /// How many rows have no words.
    pub untranscribed: usize,
    /// The other rows that are passed over: an id, and its unknown words.
    pub unknown: Vec<(String, Vec<String>)>,
}

impl References {
    pub fn read(candidates: &HeldOut, spellers: &[Speller]) -> Result<Self> {
        let mut rows = Vec::new();
        let (mut symbols, mut untranscribed, mut unknown) = (Vec::new(), 0, Vec::new());
        for (row, utterance) in candidates.utterances().enumerate() {
            let utterance = utterance?;
            let text = utterance.text.as_deref().unwrap_or_default();
            let spellings: Vec<_> = spellers.iter().map(|speller| speller.spell(text)).collect();
            match spellings.iter().find(|spelling| !spelling.is_usable(UnknownWords::Skip)) {
                Some(spelling) if spelling.words == 0 => untranscribed += 1,
                Some(spelling) => unknown.push((utterance.id.clone(), spelling.unknown.clone())),
                None => {
                    rows.push(row);
                    symbols.push(spellings.into_iter().map(|it| it.symbols.into_iter().flatten().collect()).collect());
                }
            }
        }
        Ok(Self { rows: candidates.only(rows), symbols, untranscribed, unknown })
    }

    /// The symbol that the first recogniser's references have most often.
    pub fn commonest(&self) -> String {
        let mut counts: BTreeMap<&String, usize> = BTreeMap::new();
        self.symbols.iter().flat_map(|each| &each[0]).for_each(|symbol| *counts.entry(symbol).or_default() += 1);
        counts.into_iter().max_by_key(|&(_, count)| count).map(|(symbol, _)| symbol.clone()).unwrap_or_default()
    }
}
