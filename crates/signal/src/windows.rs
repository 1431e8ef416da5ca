//! A stream of samples, cut into overlapping windows.

/// Holds what the next window needs. The windows don't depend on the sizes in which the samples come.
pub struct Windows {
    span_samples: usize,
    hop_samples: usize,
    /// The samples from the next window's start on.
    pending: Vec<f32>,
}

impl Windows {
    /// The first window starts `lead_samples` before the stream, in silence. Needs `0 < hop_samples <= span_samples`.
    pub fn new(span_samples: usize, hop_samples: usize, lead_samples: usize) -> Self {
        Self { span_samples, hop_samples, pending: vec![0.0; lead_samples] }
    }

    /// Takes the next samples, and visits each window that they complete.
    pub fn push<E>(&mut self, samples: &[f32], mut visit: impl FnMut(&[f32]) -> Result<(), E>) -> Result<(), E> {
        samples.chunks(self.hop_samples).try_for_each(|hop| self.push_run(hop, &mut visit))
    }

    /// The same, but visits all the completed windows at once, as the stretch that they cover.
    pub fn push_run<E>(&mut self, samples: &[f32], visit: impl FnOnce(&[f32]) -> Result<(), E>) -> Result<(), E> {
        self.pending.extend_from_slice(samples);
        let Some(spare) = self.pending.len().checked_sub(self.span_samples) else { return Ok(()) };
        let last_start = spare / self.hop_samples * self.hop_samples;
        visit(&self.pending[..last_start + self.span_samples])?;
        self.pending.drain(..last_start + self.hop_samples);
        Ok(())
    }
}
