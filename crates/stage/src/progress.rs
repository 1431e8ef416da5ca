//! Progress on stderr: a bar on a terminal, and a plain line now and then in a log.

use std::fmt::Write;
use std::io::IsTerminal;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};

use crate::note;

const LOG_INTERVAL: Duration = Duration::from_secs(20);
const TEMPLATE: &str = "{prefix} {bar:20} {pos}/{len} {rate}/s, {eta} left  {wide_msg}";

/// Counts work done towards a total. Threads may share it.
pub struct Progress {
    bar: ProgressBar,
    /// When the last plain line was written; `None` on a terminal.
    last_line: Option<Mutex<Instant>>,
    first: u64,
}

impl Progress {
    /// Starts at zero.
    pub fn new(label: &str, total: u64) -> Self {
        Self::resumed(label, 0, total)
    }

    /// Starts at `done`, which doesn't count towards the rate.
    pub fn resumed(label: &str, done: u64, total: u64) -> Self {
        let terminal = std::io::stderr().is_terminal();
        let target = if terminal { ProgressDrawTarget::stderr_with_hz(5) } else { ProgressDrawTarget::hidden() };
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is constant").with_key(
            "rate",
            |state: &ProgressState, text: &mut dyn Write| {
                let _ = write!(text, "{:.1}", state.per_sec());
            },
        );
        let bar = ProgressBar::with_draw_target(Some(total), target).with_style(style);
        let bar = bar.with_prefix(label.to_owned()).with_position(done);
        bar.reset_eta();
        Self { bar, last_line: (!terminal).then(|| Mutex::new(Instant::now())), first: done }
    }

    /// Sets the text after the counts.
    pub fn set_message(&self, message: String) {
        self.bar.set_message(message);
    }

    /// Counts `units` more.
    pub fn advance(&self, units: u64) {
        self.bar.inc(units);
        let Some(last_line) = &self.last_line else { return };
        let mut last_line = last_line.lock().unwrap_or_else(PoisonError::into_inner);
        if last_line.elapsed() >= LOG_INTERVAL {
            *last_line = Instant::now();
            let (done, total) = (self.bar.position(), self.bar.length().unwrap_or(0));
            let rate = (done - self.first) as f64 / self.bar.elapsed().as_secs_f64();
            let left = HumanDuration(
                Duration::try_from_secs_f64(total.saturating_sub(done) as f64 / rate).unwrap_or_default(),
            );
            note!("{} {done}/{total} {rate:.1}/s, {left} left  {}", self.bar.prefix(), self.bar.message());
        }
    }

    /// Prints a line without disturbing the bar.
    pub fn say(&self, line: &str) {
        self.bar.suspend(|| note!("{line}"));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
