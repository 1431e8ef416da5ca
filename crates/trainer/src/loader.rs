//! The threads that make batches ahead of the step.

use std::ops::Range;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::{Builder, Scope};

use anyhow::{Context, Result};
use auricle_stage::{catch_panic, usage};
use tch::Device;

use crate::{Batch, Examples};

/// Batches that each thread may hold ready.
const AHEAD: usize = 2;

/// A step that runs out of memory goes on in pieces, but a batch is made whole, and several are held.
const LARGEST_BATCH_BYTES: u64 = 1 << 30;

/// Refuses batches of which one worker's share would be too large, as the first example shows.
pub fn check_batch_size(examples: &impl Examples, batch_size: u64, workers: u64) -> Result<()> {
    let mut example_bytes = 0;
    examples.batch(0..1).context("cannot make a batch")?.map(&[], |tensor| {
        example_bytes += (tensor.numel() * tensor.kind().elt_size_in_bytes()) as u64;
        tensor.shallow_clone()
    });
    let most = (LARGEST_BATCH_BYTES / example_bytes.max(1)).max(1) * workers;
    match batch_size {
        size if size < workers => Err(usage(format!("batch_size is {size}, too few for {workers} workers to share"))),
        size if size > most => Err(usage(format!(
            "batch_size is {size}, but at most {most} of these examples fit in the 1 GiB that a worker's batch may take"
        ))),
        _ => Ok(()),
    }
}

/// Makes the batches of consecutive steps on its own threads, which take the steps by turns. They end with it.
pub struct Loader<B> {
    queues: Vec<Receiver<Result<B>>>,
    taken: usize,
}

impl<B: Batch> Loader<B> {
    /// `positions` gives this worker's examples in each step to come.
    pub fn start<'scope>(
        scope: &'scope Scope<'scope, '_>,
        examples: &'scope impl Examples<Batch = B>,
        positions: impl Iterator<Item = Range<u64>> + Clone + Send + 'scope,
        threads: usize,
        device: Device,
    ) -> Result<Self>
    where
        B: 'scope,
    {
        let make = move |positions| {
            let batch = examples.batch(positions)?;
            let Device::Cuda(index) = device else { return Ok(batch) };
            // Pinning makes a context on the thread's current GPU, which must be this worker's own.
            auricle_tensors::cuda::select(index)?;
            Ok(batch.map(batch.ids(), |tensor| tensor.internal_pin_memory(device)))
        };
        let mut queues = Vec::new();
        for thread in 0..threads {
            let (sender, queue) = sync_channel(AHEAD);
            let mut turns = positions.clone().skip(thread).step_by(threads);
            let send = move |positions| sender.send(catch_panic(|| make(positions)).map_err(Into::into).flatten()).ok();
            // `top -H` and the benchmarks tell these threads by their name.
            let started = Builder::new().name("batches".into()).spawn_scoped(scope, move || turns.try_for_each(send));
            started.context("cannot start a thread to make batches")?;
            queues.push(queue);
        }
        Ok(Self { queues, taken: 0 })
    }

    pub fn threads(&self) -> usize {
        self.queues.len()
    }

    pub fn next_batch(&mut self) -> Result<B> {
        let queue = &self.queues[self.taken % self.queues.len()];
        self.taken += 1;
        queue.recv().context("the thread that makes batches ended")?.context("cannot make a batch")
    }
}
