//! What every rank holds alike: weights, optimisers and counters, and the step that changes them.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use auricle_signal::random::{self, RngExt};
use auricle_stage::note;
use auricle_tensors::tensor_file::{self, Tensors};
use auricle_tensors::{Reserve, Role, memory};

use crate::checkpoint::{self, Best, Checkpoint, Counters, State};
use crate::gradient::{Means, Objective, Sums};
use crate::lanes::Lanes;
use crate::optimizer::Optimizer;
use crate::ranks::World;
use crate::settings::Plan;
use crate::{Batch, Family, Select, Validation};

pub struct Learner<'a, F> {
    pub family: &'a F,
    plan: &'a Plan,
    counters: Counters,
    lanes: Lanes,
    optimizers: Vec<Optimizer>,
    /// The moving average of the weights; empty if it is off.
    average: Tensors,
    /// The weights of the best validation. Each checkpoint has them, so that any one is enough to finish the run.
    best: Tensors,
    /// The examples behind the latest skipped step, in words.
    skip_cause: String,
}

impl<'a, F: Family> Learner<'a, F> {
    pub fn new(family: &'a F, plan: &'a Plan, lanes: Lanes) -> Self {
        let copy = || tensor_file::snapshot(&family.weights().all());
        Self {
            family,
            plan,
            counters: Counters { schedule_steps: plan.settings.steps, ..Counters::default() },
            lanes,
            optimizers: family.optimizers().into_iter().map(|spec| Optimizer::new(spec, family.weights())).collect(),
            average: if plan.settings.average_decay > 0.0 { copy() } else { Tensors::new() },
            best: copy(),
            skip_cause: String::new(),
        }
    }

    /// Makes one step on this rank's share of its batch, and gives what to log. On an error, nothing has changed.
    pub fn step(&mut self, batch: &F::Batch, world: &World) -> Result<Vec<(&'static str, f64)>> {
        let buffers = self.family.weights().with_role(Role::Buffer);
        let before = tensor_file::snapshot(&buffers);
        let undo_forward = || tensor_file::assign(&buffers, &before);
        let mut means = self.means(batch, world, &undo_forward).or_else(|error| undo_forward().and(Err(error)))?;
        if !means.is_finite() {
            self.skip(batch);
            undo_forward()?;
            return Ok(vec![("skipped", 1.0)]);
        }

        let clip_norm = self.plan.settings.clip_norm;
        if clip_norm > 0.0 && means.norm > clip_norm {
            means.gradient *= clip_norm / means.norm;
        }
        let counters = &mut self.counters;
        let optimizer = &self.optimizers[self.family.turn(counters.step).optimizer];
        let rate = optimizer.spec.settings.rate(counters.step, counters.schedule_steps);
        let updates = counters.updates.entry(optimizer.spec.name.into()).or_default();
        optimizer.update(&means.gradient, *updates + 1, rate)?;
        *updates += 1;
        counters.bad_steps_in_a_row = 0;
        counters.step += 1;
        for ((name, mean), count) in means.losses.iter().zip(&means.counts).filter(|((_, mean), _)| mean.is_finite()) {
            let totals = counters.epoch_totals.entry((*name).into()).or_default();
            *totals = [totals[0] + mean * count, totals[1] + count];
        }
        self.update_average();
        means.losses.extend([("gradient_norm", means.norm), ("learning_rate", rate)]);
        Ok(means.losses)
    }

    /// The gradient and the losses over all ranks. The piece size is halved until the batch goes through.
    fn means(&mut self, batch: &F::Batch, world: &World, undo_forward: &dyn Fn() -> Result<()>) -> Result<Means> {
        let seed = self.plan.settings.seed;
        let rank = world.rank();
        let step = self.counters.step;
        let dropout = |lane| random::stream(seed, &format!("dropout of rank {rank}, lane {lane}"), step).random();
        loop {
            let cut = self.lanes.cut(batch.ids().len(), self.piece_size());
            let reserve = Reserve::hold();
            let sums = self.lanes.sums(&self.objective(), batch, cut, dropout);
            drop(reserve);
            match sums {
                Ok(mut sums) => return world.sum(&mut sums.flat).and_then(|()| sums.means()),
                Err(error) => self.make_room(error, cut.at_once().min(batch.ids().len()))?,
            }
            undo_forward()?;
        }
    }

    /// Prepares another try after an `error` with `tried` examples at once, if it was for lack of memory.
    fn make_room(&mut self, error: anyhow::Error, tried: usize) -> Result<()> {
        let cause = format!("{error:#}");
        if !memory::is_exhausted(&cause) {
            return Err(error);
        }
        memory::release(self.family.weights().device());
        let step = self.counters.step + 1;
        if memory::give_up_onednn(&cause) {
            note!(
                "step {step} left oneDNN no memory for its code; going on without it, more slowly until the next start"
            );
        } else if tried > 1 {
            let half = tried.div_ceil(2);
            note!(
                "step {step} ran out of memory with {tried} examples at once; going on with {half}, for the same update"
            );
            self.set_piece_size(half);
        } else {
            bail!(
                "step {step} ran out of memory on a single example. Give the job more memory, or use shorter examples \
                 or a smaller network. The cause: {cause}"
            );
        }
        Ok(())
    }

    fn objective(&self) -> Objective<'_, F> {
        let step = self.counters.step;
        let parameters = &self.optimizers[self.family.turn(step).optimizer].parameters;
        Objective { family: self.family, step, parameters, precision: self.plan.settings.precision }
    }

    /// Counts a step with no update. If its fault lies with another rank's share, that rank names the example.
    fn skip(&mut self, batch: &F::Batch) {
        let alone = |at: usize| self.objective().sums(&batch.part(at..at + 1), 1).and_then(Sums::means);
        let non_finite = (0..batch.ids().len()).filter(|&at| !alone(at).is_ok_and(|means| means.is_finite()));
        let non_finite_ids: Vec<_> = non_finite.map(|at| batch.ids()[at].as_str()).collect();
        self.skip_cause = if non_finite_ids.is_empty() {
            format!("none of these causes it alone: {}", batch.ids().join(", "))
        } else {
            format!("it comes from {}", non_finite_ids.join(", "))
        };
        self.counters.step += 1;
        self.counters.skipped_steps += 1;
        self.counters.bad_steps_in_a_row += 1;
        note!("warning: step {} is skipped for a non-finite loss or gradient; {}", self.counters.step, self.skip_cause);
    }

    pub fn check_bad_steps(&self) -> Result<()> {
        let Counters { step, bad_steps_in_a_row, .. } = self.counters;
        ensure!(
            bad_steps_in_a_row < self.plan.settings.max_bad_steps,
            "{bad_steps_in_a_row} steps in a row, up to step {step}, had a non-finite loss or gradient. None of them \
             changed the weights. In the last, {}. Check those utterances, or lower the learning rate.",
            self.skip_cause
        );
        Ok(())
    }

    fn update_average(&mut self) {
        // Early on the average is short, so that it doesn't hold on to the initial weights.
        let steps = self.counters.step as f64;
        let decay = self.plan.settings.average_decay.min((1.0 + steps) / (10.0 + steps));
        let weights = self.family.weights().all();
        for (name, average) in &mut self.average {
            let _ = average.lerp_(&weights[name].detach(), 1.0 - decay);
        }
    }

    pub fn counters(&self) -> &Counters {
        &self.counters
    }

    /// That of the latest step.
    pub fn phase(&self) -> &'static str {
        self.family.turn(self.counters.step.saturating_sub(1)).phase
    }

    pub fn phase_ends(&self) -> bool {
        self.family.turn(self.counters.step).phase != self.phase()
    }

    /// The most examples that go through the network at once.
    pub fn piece_size(&self) -> usize {
        self.counters.piece_size.as_ref().map_or(self.plan.settings.batch_size as usize, |&(_, size)| size)
    }

    pub fn set_piece_size(&mut self, size: usize) {
        let is_split = size < self.plan.settings.batch_size as usize;
        self.counters.piece_size = is_split.then(|| (self.plan.device_name.clone(), size));
    }

    /// Each loss's mean since the last call.
    pub fn take_epoch_losses(&mut self) -> Vec<(String, f64)> {
        let totals = std::mem::take(&mut self.counters.epoch_totals);
        totals.into_iter().map(|(name, [sum, count])| (name, sum / count)).collect()
    }

    /// Scores the [`candidate`](Self::candidate).
    pub fn validate(&self, with_metric: bool) -> Result<Validation> {
        self.with_weights(&self.candidate(), || self.family.validate(with_metric))
    }

    /// Takes the [`candidate`](Self::candidate) for the best weights if its `validation` says so, and then gives true.
    pub fn keep_if_best(&mut self, validation: &Validation) -> Result<bool> {
        let cost = match self.plan.settings.select {
            Select::Loss => Some(validation.loss),
            Select::Metric => validation.metric_cost,
            Select::Last => validation.loss.is_finite().then_some(-(self.counters.step as f64)),
        };
        let Some(cost) = cost else { return Ok(false) };
        if !cost.is_finite() || self.counters.best.as_ref().is_some_and(|best| best.cost <= cost) {
            self.counters.scores_since_best += 1;
            return Ok(false);
        }
        let finite = validation.all_values().into_iter().filter(|(_, value)| value.is_finite());
        let values = finite.map(|(name, value)| (name.into(), value)).collect();
        self.counters.best = Some(Best { step: self.counters.step, cost, values });
        self.counters.scores_since_best = 0;
        tensor_file::assign(&self.best, &self.candidate()).map(|()| true)
    }

    /// Whether early stopping has ended the run.
    pub fn out_of_patience(&self) -> bool {
        self.plan.settings.patience > 0 && self.counters.scores_since_best >= self.plan.settings.patience
    }

    pub fn encode_best(&self) -> Result<Vec<u8>> {
        tensor_file::encode_model(&self.best)
    }

    pub fn export_best(&self) -> Result<Option<Vec<u8>>> {
        self.with_weights(&self.best, || self.family.export())
    }

    /// The weights that are validated and delivered: the average, where there is one.
    fn candidate(&self) -> Tensors {
        let mut weights = self.family.weights().all();
        weights.extend(self.average.iter().map(|(name, tensor)| (name.clone(), tensor.shallow_clone())));
        weights
    }

    /// Lends `values` to the family for `work`, and leaves its weights as they were.
    fn with_weights<T>(&self, values: &Tensors, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _no_grad = tch::no_grad_guard();
        let weights = self.family.weights();
        let training = tensor_file::snapshot(&weights.all());
        weights.assign(values)?;
        let result = auricle_stage::catch_panic(work);
        weights.assign(&training)?;
        result?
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

    pub fn resume(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        self.restore(checkpoint)?;
        note!("resuming from step {}", self.counters.step);
        if let Some((_, size)) = self.counters.piece_size {
            note!("batches go in pieces of {size}, the size that fit before");
        }
        Ok(())
    }

    /// Gives every rank the first one's weights and counters, so that no other reads a checkpoint.
    pub fn follow_first_rank(&mut self, world: &World) -> Result<()> {
        if world.is_alone() {
            return Ok(());
        }
        let state = State { counters: self.counters.clone(), ..State::default() };
        let bytes = world.broadcast(checkpoint::encode(&state, &self.tensors())?)?;
        self.restore(&checkpoint::decode(&bytes, Path::new("the first worker's state"))?)
    }

    fn restore(&mut self, Checkpoint { path, state, tensors }: &Checkpoint) -> Result<()> {
        tensor_file::assign(&self.tensors(), tensors)
            .with_context(|| format!("{} is not of this run", path.display()))?;
        self.counters = Counters { schedule_steps: self.plan.settings.steps, ..state.counters.clone() };
        self.counters.piece_size.take_if(|(device, _)| *device != self.plan.device_name);
        Ok(())
    }
}
