//! Noticing that a run is held up by the making of its batches.

/// The first steps wait for queues and caches to fill.
const WARM_UP_STEPS: u64 = 10;
/// The time over which the share is taken.
const SPAN_S: f64 = 10.0;
const TOLERATED_SHARE: f64 = 0.2;

pub struct Waiting {
    batch_threads: usize,
    steps: u64,
    waited_s: f64,
    total_s: f64,
    advised: bool,
}

impl Waiting {
    pub fn new(batch_threads: usize) -> Self {
        Self { batch_threads, steps: 0, waited_s: 0.0, total_s: 0.0, advised: false }
    }

    /// Counts a step, and gives the advice at the end of the first span that waited too long.
    pub fn add(&mut self, waited_s: f64, step_s: f64) -> Option<String> {
        self.steps += 1;
        if self.advised || self.steps <= WARM_UP_STEPS {
            return None;
        }
        self.waited_s += waited_s;
        self.total_s += step_s;
        if self.total_s < SPAN_S {
            return None;
        }
        let share = std::mem::take(&mut self.waited_s) / std::mem::take(&mut self.total_s);
        self.advised = share > TOLERATED_SHARE;
        self.advised.then(|| self.advice(share))
    }

    fn advice(&self, share: f64) -> String {
        let needed = (self.batch_threads as f64 / (1.0 - share).max(0.05)).ceil();
        format!(
            "warning: this run waits for data for {:.0}% of its time. Each worker has {} thread(s) that make batches, and could \
             use about {needed}: give it more cores (--cpus-per-task, --threads). If those threads are idle, copy --data \
             to a local disk.",
            100.0 * share,
            self.batch_threads
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn advice(waits_s: impl Iterator<Item = f64>) -> Vec<String> {
        let mut waiting = Waiting::new(3);
        waits_s.filter_map(|waited_s| waiting.add(waited_s, 1.0)).collect()
    }

    #[test]
    fn a_slow_start_and_short_waits_get_no_advice() {
        assert_eq!(advice((0..100).map(|step| if step < 10 { 0.99 } else { 0.19 })), [""; 0]);
    }

    #[test]
    fn long_waits_get_it_once_however_late_they_begin() {
        let said = advice((0..1000).map(|step| if step < 900 { 0.0 } else { 0.5 }));
        assert!(
            matches!(&said[..], [only] if only.contains("50% of its time") && only.contains("about 6:")),
            "{said:?}"
        );
    }
}
