//! CTC forced alignment: the likeliest path that spells a given transcript.

use anyhow::{Result, ensure};

use crate::emissions::score;
use crate::{Alphabet, BLANK, Emissions, Token};

/// The search keeps a byte for each frame and state. This allows about ten minutes of speech.
const MOST_CELLS: usize = 1 << 28;

/// The fewest frames in which CTC can spell `tokens`: one for each, and a blank between equal neighbours.
pub fn frames_needed(tokens: &[Token]) -> usize {
    tokens.len() + tokens.windows(2).filter(|pair| pair[0] == pair[1]).count()
}

/// Where a transcript's tokens lie. Frame `t` is centred on `t * frame_s`.
#[derive(Clone, Debug, PartialEq)]
pub struct Alignment {
    /// The transcript.
    pub tokens: Vec<Token>,
    /// For each frame, the index in `tokens` of what it emits, or `None` for the blank.
    pub path: Vec<Option<usize>>,
    /// The time between frames.
    pub frame_s: f64,
    /// The path's log-probability.
    pub log_prob: f64,
}

/// One token's stretch of time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Segment {
    /// What is said.
    pub token: Token,
    /// Where it starts.
    pub start_s: f64,
    /// Where it ends.
    pub end_s: f64,
}

impl Emissions {
    /// Aligns `tokens` by Viterbi search. It fails if they are too many for the frames.
    pub fn align(&self, tokens: &[Token]) -> Result<Alignment> {
        // Even states are blanks, and state 2i + 1 is token i.
        let (frames, states, needed) = (self.frames().len(), 2 * tokens.len() + 1, frames_needed(tokens));
        ensure!(frames >= needed, "the transcript needs {needed} frames, and the audio has only {frames}");
        ensure!(frames * states <= MOST_CELLS, "it is too long to align at once; cut it into pieces of a few minutes");
        let mut moves = vec![0u8; frames * states];
        let mut best = vec![f64::NEG_INFINITY; states];
        best[0] = 0.0;
        for (frame, moves) in self.frames().zip(moves.chunks_exact_mut(states)) {
            // Downwards, so that each state still sees the last frame's scores below it.
            for state in (0..states).rev() {
                let token = (state % 2 == 1).then(|| tokens[state / 2]);
                let may_skip = state >= 3 && token.is_some_and(|token| token != tokens[state / 2 - 1]);
                let reach = if may_skip { 2 } else { state.min(1) };
                let back = (1..=reach).fold(0, |a, b| if best[state - b] > best[state - a] { b } else { a });
                best[state] = best[state - back] + f64::from(token.map_or(frame[BLANK], |token| score(frame, token)));
                moves[state] = back as u8;
            }
        }
        let mut state = if states > 1 && best[states - 2] > best[states - 1] { states - 2 } else { states - 1 };
        let (log_prob, mut path) = (best[state], vec![None; frames]);
        ensure!(log_prob.is_finite(), "the recogniser gives the transcript no probability at all");
        for (place, moves) in path.iter_mut().zip(moves.chunks_exact(states)).rev() {
            *place = (state % 2 == 1).then_some(state / 2);
            state -= usize::from(moves[state]);
        }
        Ok(Alignment { tokens: tokens.to_vec(), path, frame_s: self.frame_s, log_prob })
    }
}

impl Alignment {
    /// One segment for each token, within `0..duration_s`. CTC emits a token in a frame or two, so each segment also
    /// takes the blanks on either side, up to `reach_s` and no further than halfway to its neighbour.
    pub fn segments(&self, reach_s: f64, duration_s: f64) -> Vec<Segment> {
        let mut spans: Vec<[f64; 2]> = Vec::with_capacity(self.tokens.len());
        for (frame, index) in self.path.iter().enumerate().filter_map(|(frame, index)| Some((frame, (*index)?))) {
            let [start_s, end_s] = [-0.5, 0.5].map(|side| (frame as f64 + side) * self.frame_s);
            match spans.get_mut(index) {
                Some(span) => span[1] = end_s,
                None => spans.push([start_s, end_s]),
            }
        }
        let segment = |(index, &[start_s, end_s]): (usize, &[f64; 2])| {
            let earliest = index.checked_sub(1).map_or(0.0, |before| spans[before][1].midpoint(start_s));
            let latest = spans.get(index + 1).map_or(duration_s, |after| after[0].midpoint(end_s));
            let (start_s, end_s) = ((start_s - reach_s).max(earliest), (end_s + reach_s).min(latest));
            Segment { token: self.tokens[index], start_s, end_s }
        };
        spans.iter().enumerate().map(segment).collect()
    }
}

impl Segment {
    /// As a line of a CTM file, for an `id` without spaces. Rounding never makes neighbours overlap.
    pub fn ctm_line(&self, id: &str, alphabet: &Alphabet) -> String {
        let [start_s, end_s] = [self.start_s, self.end_s].map(|time_s| (time_s * 1000.0).round() / 1000.0);
        format!("{id} 1 {start_s:.3} {:.3} {}\n", end_s - start_s, alphabet.name(self.token))
    }
}
