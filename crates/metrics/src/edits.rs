//! Edit distance, for word and phone error rates.

/// The cheapest way to turn a reference into a hypothesis. Add these up over utterances for a corpus's error rate.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Edits {
    /// Reference tokens that were replaced.
    pub substitutions: usize,
    /// Hypothesis tokens that stand for nothing in the reference.
    pub insertions: usize,
    /// Reference tokens that were left out.
    pub deletions: usize,
    /// The length of the reference.
    pub reference_tokens: usize,
}

impl Edits {
    /// All edits together: the Levenshtein distance.
    pub fn errors(&self) -> usize {
        self.substitutions + self.insertions + self.deletions
    }

    /// Errors for each reference token, which can exceed 1. `None` for an empty reference.
    pub fn rate(&self) -> Option<f64> {
        (self.reference_tokens > 0).then(|| self.errors() as f64 / self.reference_tokens as f64)
    }
}

impl std::iter::Sum for Edits {
    fn sum<I: Iterator<Item = Self>>(edits: I) -> Self {
        edits.fold(Self::default(), |a, b| Self {
            substitutions: a.substitutions + b.substitutions,
            insertions: a.insertions + b.insertions,
            deletions: a.deletions + b.deletions,
            reference_tokens: a.reference_tokens + b.reference_tokens,
        })
    }
}

/// Aligns two token sequences at the least cost, in memory proportional to the hypothesis.
///
/// The total is unique. Where alignments tie, the one with the most correct tokens gives the split into kinds.
pub fn edit_distance<T: PartialEq>(reference: &[T], hypothesis: &[T]) -> Edits {
    // A cell is (errors, substitutions), which orders alignments as documented and determines the other two counts.
    let mut row: Vec<(usize, usize)> = (0..=hypothesis.len()).map(|errors| (errors, 0)).collect();
    for wanted in reference {
        let mut diagonal = row[0];
        row[0].0 += 1;
        for (column, heard) in hypothesis.iter().enumerate() {
            let differs = usize::from(wanted != heard);
            let gap = row[column].min(row[column + 1]);
            let best = (diagonal.0 + differs, diagonal.1 + differs).min((gap.0 + 1, gap.1));
            diagonal = std::mem::replace(&mut row[column + 1], best);
        }
    }
    let (errors, substitutions) = row[hypothesis.len()];
    let deletions = (errors - substitutions + reference.len() - hypothesis.len()) / 2;
    Edits {
        substitutions,
        insertions: errors - substitutions - deletions,
        deletions,
        reference_tokens: reference.len(),
    }
}
