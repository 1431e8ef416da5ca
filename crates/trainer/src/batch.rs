//! Batches, and the threads that make them ahead of the step.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::{Builder, Scope};

use anyhow::{Context, Result};
use auricle_stage::catch_panic;
use auricle_tensors::Shared;
use tch::{Device, Tensor};

/// Batches that each thread may hold ready.
const AHEAD: usize = 2;

/// An endless sequence of training examples. Step `s` takes positions `s × batch_size` and on.
pub trait Examples: Sync {
    /// The examples at `positions`, on the host. Each must depend on its position alone, not on the range's limits.
    fn batch(&self, positions: Range<u64>) -> Result<Batch>;

    /// The positions in one pass over the data.
    fn epoch_len(&self) -> u64;

    /// Whether a batch takes longer to make than a CPU takes to learn from it. One more thread then makes them.
    fn are_costly(&self) -> bool {
        false
    }
}

/// Named tensors whose first axis runs over examples.
#[derive(Debug)]
pub struct Batch {
    ids: Vec<String>,
    tensors: BTreeMap<&'static str, Shared>,
}

impl Batch {
    /// A batch of the examples that messages call `ids`.
    pub fn new(ids: Vec<String>, tensors: impl IntoIterator<Item = (&'static str, Tensor)>) -> Self {
        Self { ids, tensors: tensors.into_iter().map(|(name, tensor)| (name, tensor.into())).collect() }
    }

    /// The examples' names.
    pub fn ids(&self) -> &[String] {
        &self.ids
    }

    /// The examples in `range`, without copying.
    #[must_use]
    pub fn part(&self, range: Range<usize>) -> Self {
        let part = self.map(|tensor| tensor.narrow(0, range.start as i64, range.len() as i64));
        Self { ids: self.ids[range].to_vec(), ..part }
    }

    /// The batch on `device`. From pinned memory the copy doesn't hold up the host.
    #[must_use]
    pub fn to_device(&self, device: Device) -> Self {
        self.map(|tensor| tensor.to_device_(device, tensor.kind(), true, false))
    }

    fn map(&self, change: impl Fn(&Tensor) -> Tensor) -> Self {
        Self::new(self.ids.clone(), self.tensors.iter().map(|(name, tensor)| (*name, change(tensor))))
    }
}

impl std::ops::Index<&str> for Batch {
    type Output = Tensor;

    fn index(&self, name: &str) -> &Tensor {
        &self.tensors[name]
    }
}

/// Makes the batches of consecutive steps on its own threads, which take the steps by turns. They end with it.
pub(crate) struct Loader {
    queues: Vec<Receiver<Result<Batch>>>,
    taken: usize,
}

impl Loader {
    /// `positions` gives this worker's examples in a step.
    pub fn start<'scope>(
        scope: &'scope Scope<'scope, '_>,
        examples: &'scope dyn Examples,
        steps: Range<u64>,
        positions: impl Fn(u64) -> Range<u64> + Copy + Send + 'scope,
        threads: usize,
        device: Device,
    ) -> Result<Self> {
        let make = move |step| {
            let batch = examples.batch(positions(step))?;
            let Device::Cuda(index) = device else { return Ok(batch) };
            // Pinning makes a context on the thread's current GPU, which must be this worker's own.
            auricle_tensors::cuda::select(index)?;
            Ok(batch.map(|tensor| tensor.internal_pin_memory(device)))
        };
        let queues = (0..threads).map(|thread| {
            let (sender, queue) = sync_channel(AHEAD);
            let mut steps = steps.clone().skip(thread).step_by(threads);
            let work = move || {
                steps.try_for_each(|step| {
                    sender.send(catch_panic(|| make(step)).map_err(anyhow::Error::from).flatten()).ok()
                })
            };
            // `top -H` and the benchmarks tell these threads by their name.
            let started = Builder::new().name("batches".into()).spawn_scoped(scope, work);
            started.map(|_| queue).context("cannot start a thread to make batches")
        });
        Ok(Self { queues: queues.collect::<Result<_>>()?, taken: 0 })
    }

    /// The next step's batch.
    pub fn next_batch(&mut self) -> Result<Batch> {
        let queue = &self.queues[self.taken % self.queues.len()];
        self.taken += 1;
        queue.recv().context("the thread that makes batches ended")?.context("cannot make a batch")
    }
}
