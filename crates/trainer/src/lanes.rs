//! CPU cores that take pieces of one batch side by side. Within an operation, libtorch's threads wait for each other
//! and pass their data from cache to cache; these meet once a step.

use std::ops::Range;

use anyhow::{Context, Result};
use auricle_stage::catch_panic;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::gradient::{Objective, Sums};
use crate::{Batch, Family};

/// The threads that compute a step. The one that makes this is the first.
pub struct Lanes {
    others: Option<ThreadPool>,
    piece_size: usize,
}

/// One way through a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    lanes: usize,
    piece_size: usize,
}

impl Cut {
    /// The most examples that are in the network at one time.
    pub fn at_once(self) -> usize {
        self.lanes * self.piece_size
    }

    fn share(self, lane: usize, examples: usize) -> Range<usize> {
        lane * examples / self.lanes..(lane + 1) * examples / self.lanes
    }
}

impl Lanes {
    /// One lane that takes whole batches, and leaves threads to libtorch or the GPU.
    pub const SINGLE: Self = Self { others: None, piece_size: usize::MAX };

    /// A lane for each of `threads`, or for each of a batch's `examples` if those are fewer.
    pub fn start(threads: usize, piece_size: usize, examples: usize) -> Result<Self> {
        auricle_tensors::init(1);
        let others = threads.min(examples) - 1;
        let pool = ThreadPoolBuilder::new().num_threads(others).start_handler(|_| auricle_tensors::init(1));
        let others = (others > 0).then(|| pool.build()).transpose().context("cannot start the threads that train")?;
        Ok(Self { others, piece_size })
    }

    /// The fastest way that keeps to `at_once` examples.
    pub fn cut(&self, examples: usize, at_once: usize) -> Cut {
        let threads = 1 + self.others.as_ref().map_or(0, ThreadPool::current_num_threads);
        let lanes = threads.min(examples).min(at_once);
        let most = if at_once < examples { at_once / lanes } else { examples.div_ceil(lanes) };
        Cut { lanes, piece_size: self.piece_size.min(most) }
    }

    /// The sums of the whole batch. Shares and their order are fixed, so timing changes no bit of the result.
    pub fn sums<F: Family>(
        &self,
        objective: &Objective<F>,
        batch: &F::Batch,
        cut: Cut,
        seed: impl Fn(usize) -> u64 + Sync,
    ) -> Result<Sums> {
        let work = |lane| {
            let share = cut.share(lane, batch.ids().len());
            auricle_tensors::dropout::seed(objective.family.weights().device(), seed(lane));
            catch_panic(|| objective.sums(&batch.part(share), cut.piece_size))?
        };
        let Some(pool) = &self.others else { return work(0) };
        let mut others: Vec<_> = (1..cut.lanes).map(|_| None).collect();
        let first = pool.in_place_scope(|scope| {
            for (result, lane) in others.iter_mut().zip(1..) {
                scope.spawn(move |_| *result = Some(work(lane)));
            }
            work(0)
        });
        others.into_iter().flatten().try_fold(first?, |mut total, sums| {
            total.flat.f_add_(&sums?.flat).map(drop)?;
            Ok(total)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cut_covers_the_batch_once_within_its_limit() {
        for (threads, piece_size) in [(1, 2), (3, 1), (4, 3), (2, 100)] {
            let lanes = Lanes::start(threads, piece_size, 12).unwrap();
            for (examples, at_once) in (1..=12).flat_map(|examples| (1..=12).map(move |at_once| (examples, at_once))) {
                let cut = lanes.cut(examples, at_once);
                assert!(
                    (1..=at_once).contains(&cut.at_once().min(examples)) && cut.piece_size <= piece_size,
                    "{cut:?}"
                );
                let shares: Vec<_> = (0..cut.lanes).map(|lane| cut.share(lane, examples)).collect();
                assert!(!shares.iter().any(Range::is_empty) && shares.into_iter().flatten().eq(0..examples), "{cut:?}");
            }
        }
        assert_eq!(Lanes::start(4, 3, 12).unwrap().cut(12, 12), Cut { lanes: 4, piece_size: 3 });
        assert_eq!(Lanes::SINGLE.cut(12, 5), Cut { lanes: 1, piece_size: 5 });
    }
}
