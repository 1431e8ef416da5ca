//! Long recordings go through a network in pieces, so that memory doesn't grow with them.

use anyhow::Result;
use auricle_audio::MonoReader;
use auricle_signal::mix::power;
use auricle_stage::signals;

/// A recording up to this long stays whole. A longer one is cut at its quietest place between half of this and three
/// quarters, which leaves no short scrap at the end.
const LONGEST_S: usize = 40;

/// How many steps of the recogniser must be quiet on each side of a cut.
const QUIET_STEPS: usize = 4;

/// Gives `visit` each piece, and whether it is the last. All others are a multiple of `step_samples` long.
pub fn each_piece(
    reader: &mut MonoReader,
    rate_hz: u32,
    step_samples: usize,
    mut visit: impl FnMut(&[f32], bool) -> Result<()>,
) -> Result<()> {
    let (steps, mut held) = ((LONGEST_S * rate_hz as usize / step_samples).max(4 * QUIET_STEPS), Vec::new());
    while let Some(block) = reader.next_block()? {
        held.extend_from_slice(block);
        while held.len() > steps * step_samples {
            let around =
                |step: usize| power(&held[(step - QUIET_STEPS) * step_samples..(step + QUIET_STEPS) * step_samples]);
            let quietest = (steps / 2..steps * 3 / 4).min_by(|&a, &b| around(a).total_cmp(&around(b)));
            let cut = quietest.unwrap_or(steps) * step_samples;
            signals::check()?;
            visit(&held[..cut], false)?;
            held.drain(..cut);
        }
    }
    visit(&held, true)
}
