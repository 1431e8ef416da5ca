//! The `[evaluate]` section of a recipe.

use anyhow::Result;
use auricle_stage::settings::{self, Checks};
use serde::{Deserialize, Serialize};

use crate::cli::{AudioArgs, SharedArgs};

#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    /// The metrics for enhanced audio. Empty means all that apply.
    pub metrics: Vec<String>,
    /// The rate that files are scored at; 0 leaves it to the command. A dataset is scored at its own.
    pub sample_rate: u32,
    /// Whether a detected delay is removed.
    pub align: bool,
    /// The longest delay to look for.
    pub max_delay_ms: u32,
    /// An output whose length is off by no more than this is padded or trimmed, since framing does that to most.
    pub length_tolerance_ms: u32,
    /// The conditions to give scores by. Empty means all.
    pub by: Vec<String>,
    /// How many of the worst utterances the report shows and plays.
    pub worst_cases: usize,
    /// Whether `models` scores the built-in denoiser and detector beside the given ones.
    pub shipped: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            metrics: Vec::new(),
            sample_rate: 0,
            align: false,
            max_delay_ms: 250,
            length_tolerance_ms: 50,
            by: Vec::new(),
            worst_cases: 4,
            shipped: true,
        }
    }
}

impl settings::Settings for Settings {
    fn check(&self, checks: &mut Checks) {
        if self.sample_rate != 0 {
            checks.range("sample_rate", self.sample_rate, 8_000..=192_000);
        }
        checks.range("max_delay_ms", self.max_delay_ms, ..=10_000);
        checks.range("length_tolerance_ms", self.length_tolerance_ms, ..=60_000);
        checks.range("worst_cases", self.worst_cases, ..=50);
    }
}

impl Settings {
    /// The defaults, then the recipe, then the flags.
    pub fn load(shared: &SharedArgs, audio: &AudioArgs) -> Result<Self> {
        let mut settings: Self = shared.recipe.load("evaluate")?;
        settings.align |= audio.align;
        for (setting, flag) in [(&mut settings.metrics, &audio.metrics), (&mut settings.by, &shared.by)] {
            if !flag.is_empty() {
                setting.clone_from(flag);
            }
        }
        Ok(settings)
    }
}
