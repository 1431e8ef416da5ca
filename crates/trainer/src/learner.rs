//! What every rank holds alike: weights, optimisers and counters, and the step that changes them.

use anyhow::{Result, bail};
use auricle_signal::random::{self, RngExt};
use auricle_tensors::tensor_file::{self, Tensors};
use auricle_tensors::{Role, memory};

use crate::checkpoint::State;
use crate::gradient::{Objective, Sums};
use crate::lanes::Lanes;
use crate::optimizer::Optimizer;
use crate::ranks::World;
use crate::{Batch, Family, TrainSettings, Validation};

pub struct Learner<'a> {
    pub family: &'a dyn Family,
    pub settings: &'a TrainSettings,
    pub state: State,
    /// The most examples that go through the network at once.
    pub piece_size: usize,
    /// The examples behind the latest skipped step, in words.
    pub blame: String,
    lanes: Lanes,
    optimizers: Vec<Optimizer>,
    /// The moving average of the weights; empty if it is off.
    average: Tensors,
    /// The weights of the best validation. Each checkpoint has them, so that any one is enough to finish the run.
    pub best: Tensors,
}

impl<'a> Learner<'a> {
    pub fn new(family: &'a dyn Family, settings: &'a TrainSettings, lanes: Lanes, schedule_steps: u64) -> Self {
        let copy = || tensor_file::snapshot(&family.weights().all());
        Self {
            family,
            settings,
            state: State { schedule_steps, ..State::default() },
            piece_size: settings.batch_size as usize,
            blame: String::new(),
            lanes,
            optimizers: family.optimizers().into_iter().map(|spec| Optimizer::new(spec, family.weights())).collect(),
            average: if settings.average_decay > 0.0 { copy() } else { Tensors::new() },
            best: copy(),
        }
    }

    /// Handles to every tensor that a checkpoint holds, under its name there.
    pub fn tensors(&self) -> Tensors {
        let model = self.family.weights().all();
        let groups = [("model", &model), ("average", &self.average), ("best", &self.best)];
        let weights = groups.into_iter().flat_map(|(group, tensors)| {
            tensors.iter().map(move |(name, tensor)| (format!("{group}/{name}"), tensor.shallow_clone()))
        });
        weights.chain(self.optimizers.iter().flat_map(Optimizer::tensors)).collect()
    }

    /// Whether early stopping has ended the run.
    pub fn out_of_patience(&self) -> bool {
        self.settings.patience > 0 && self.state.scores_since_best >= self.settings.patience
    }

    /// Makes one step on this rank's share of its batch, and gives what to log. On an error, nothing has changed.
    pub fn step(&mut self, batch: &Batch, world: &World) -> Result<Vec<(&'static str, f64)>> {
        let buffers = self.family.weights().with_role(Role::Buffer);
        let before = tensor_file::snapshot(&buffers);
        let undo_forward = || tensor_file::assign(&buffers, &before);
        let sums = self.sums_that_fit(batch, world.rank(), &undo_forward).and_then(|mut sums| {
            world.sum(&mut sums.flat)?;
            Ok(sums)
        });
        let mut means = sums.and_then(Sums::means).or_else(|error| undo_forward().and(Err(error)))?;
        if !means.is_finite() {
            self.blame = self.culprits(batch);
            eprintln!(
                "warning: step {} is skipped for a non-finite loss or gradient; {}",
                self.state.step + 1,
                self.blame
            );
            undo_forward()?;
            self.state.skipped_steps += 1;
            self.state.bad_steps_in_a_row += 1;
            self.state.step += 1;
            return Ok(vec![("skipped", 1.0)]);
        }

        let clip_norm = self.settings.clip_norm;
        if clip_norm > 0.0 && means.norm > clip_norm {
            means.gradient *= clip_norm / means.norm;
        }
        let optimizer = &self.optimizers[self.family.turn(self.state.step).optimizer];
        let rate = optimizer.spec.settings.rate(self.state.step, self.state.schedule_steps);
        let updates = self.state.updates.entry(optimizer.spec.name.into()).or_default();
        optimizer.update(&means.gradient, *updates + 1, rate)?;
        *updates += 1;
        self.state.bad_steps_in_a_row = 0;
        self.state.step += 1;
        self.update_average();
        for ((name, mean), count) in means.losses.iter().zip(&means.counts).filter(|((_, mean), _)| mean.is_finite()) {
            let totals = self.state.epoch_totals.entry((*name).into()).or_default();
            *totals = [totals[0] + mean * count, totals[1] + count];
        }
        means.losses.extend([("gradient_norm", means.norm), ("learning_rate", rate)]);
        Ok(means.losses)
    }

    /// The weights that are validated and delivered: the average, where there is one.
    pub fn candidate(&self) -> Tensors {
        let mut weights = self.family.weights().all();
        weights.extend(self.average.iter().map(|(name, tensor)| (name.clone(), tensor.shallow_clone())));
        weights
    }

    /// Validates the [`candidate`](Self::candidate), and leaves the weights as they were.
    pub fn validate(&self, with_metric: bool) -> Result<Validation> {
        self.with_weights(&self.candidate(), || self.family.validate(with_metric))
    }

    /// Exports the best weights, likewise.
    pub fn export(&self) -> Result<Option<Vec<u8>>> {
        self.with_weights(&self.best, || self.family.export())
    }

    fn with_weights<T>(&self, values: &Tensors, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (weights, _no_grad) = (self.family.weights(), tch::no_grad_guard());
        let training = tensor_file::snapshot(&weights.all());
        weights.assign(values)?;
        let result = auricle_stage::catch_panic(work);
        weights.assign(&training)?;
        result?
    }

    fn objective(&self) -> Objective<'_> {
        let parameters = &self.optimizers[self.family.turn(self.state.step).optimizer].parameters;
        Objective { family: self.family, step: self.state.step, parameters, precision: self.settings.precision }
    }

    /// Halves the piece size until the batch goes through.
    fn sums_that_fit(&mut self, batch: &Batch, rank: usize, undo_forward: &dyn Fn() -> Result<()>) -> Result<Sums> {
        let (seed, step) = (self.settings.seed, self.state.step);
        let dropout = |lane| random::stream(seed, &format!("dropout of rank {rank}, lane {lane}"), step).random();
        loop {
            let cut = self.lanes.cut(batch.ids().len(), self.piece_size);
            let error = match self.lanes.sums(&self.objective(), batch, cut, dropout) {
                Err(error) if memory::is_exhausted(&format!("{error:#}")) => error,
                other => return other,
            };
            memory::release(self.family.weights().device());
            undo_forward()?;
            let (step, tried) = (step + 1, cut.at_once().min(batch.ids().len()));
            if memory::give_up_onednn(&format!("{error:#}")) {
                eprintln!(
                    "step {step} left oneDNN no memory for its code; going on without it, more slowly until the next start"
                );
                continue;
            }
            if tried == 1 {
                bail!(
                    "step {step} ran out of memory on a single example. Give the job more memory, or use shorter examples or a smaller network. The cause: {error:#}"
                );
            }
            self.piece_size = tried.div_ceil(2);
            eprintln!(
                "step {step} ran out of memory with {tried} examples at once; going on with {}, for the same update",
                self.piece_size
            );
        }
    }

    /// Tries each example alone. The fault may lie with another rank's share, and then that rank names it.
    fn culprits(&self, batch: &Batch) -> String {
        let bad = |&at: &usize| {
            !self.objective().sums(&batch.part(at..at + 1), 1).and_then(Sums::means).is_ok_and(|m| m.is_finite())
        };
        let culprits: Vec<_> = (0..batch.ids().len()).filter(bad).map(|at| batch.ids()[at].as_str()).collect();
        if culprits.is_empty() {
            format!("none of these causes it alone: {}", batch.ids().join(", "))
        } else {
            format!("it comes from {}", culprits.join(", "))
        }
    }

    fn update_average(&mut self) {
        // Early on the average is short, so that it doesn't hold on to the initial weights.
        let steps = self.state.step as f64;
        let decay = self.settings.average_decay.min((1.0 + steps) / (10.0 + steps));
        let weights = self.family.weights().all();
        for (name, average) in &mut self.average {
            let _ = average.lerp_(&weights[name].detach(), 1.0 - decay);
        }
    }
}
