//! Alignments: one integer for each frame, binary or text.

use std::io::BufRead;
use std::ops::Range;

use anyhow::{Context, Result, ensure};

use crate::value::{self, Value, quoted};

/// Each frame's class, such as a pdf id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alignment(pub Vec<u32>);

impl Value for Alignment {
    fn read_binary(input: &mut impl BufRead) -> Result<Self> {
        ensure!(input.fill_buf()?.first().is_none_or(|&byte| byte == 4), "it is not a list of 32-bit integers");
        let frames = value::size(input)?;
        let class = |&[length, number @ ..]: &[u8; 5]| {
            ensure!(length == 4, "it is not a list of 32-bit integers");
            u32::try_from(i32::from_le_bytes(number)).ok().context("it holds a negative label")
        };
        value::bytes(input, 5 * frames)?.as_chunks().0.iter().map(class).collect::<Result<_>>().map(Self)
    }

    fn read_text(input: &mut impl BufRead) -> Result<Self> {
        let line = value::line(input)?;
        // Kaldi writes bare numbers, and kaldiio puts them in brackets.
        let line = line.trim();
        let numbers = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(line);
        let class = |word: &str| word.parse().ok().with_context(|| format!("{} is not a label's number", quoted(word)));
        numbers.split_whitespace().map(class).collect::<Result<_>>().map(Self)
    }

    fn shape(&self) -> [usize; 2] {
        [self.0.len(), 1]
    }

    fn part(self, rows: Range<usize>, _columns: Range<usize>) -> Self {
        Self(self.0[rows].to_vec())
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(|class| class.to_le_bytes()).collect()
    }
}
