//! From a stage's flags to the loop: the settings, the device, the ranks, and where the run stands.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use auricle_corpus::Dataset;
use auricle_stage::{Identity, StageDir, keys, note, settings, threads, usage};
use auricle_tensors::Backend;
use tch::Device;

use crate::device::{self, Chosen};
use crate::directory::RunDirectory;
use crate::identity::{RunIdentity, StoredRun};
use crate::lanes::Lanes;
use crate::learner::Learner;
use crate::loader::{self, Loader};
use crate::opening::{self, Opened};
use crate::ranks::{Placement, World};
use crate::run::Run;
use crate::schedule::plateau_end;
use crate::settings::Plan;
use crate::warm_start::{self, WarmStart};
use crate::{Decay, Examples, Family, Inputs, Precision, Section, TrainArgs, TrainSettings};

/// A training stage's `main`. `stage` gets the checked settings, builds its family, and calls [`Session::train`].
pub fn train<S: Section>(args: &TrainArgs, defaults: &S, stage: impl Fn(&Session, S) -> Result<()>) -> Result<()> {
    if args.check_device {
        return device::check(args.device);
    }
    if args.keys {
        return keys::print(S::NAME, &args.settings(defaults)?, &[S::KEYS, &[include_str!("../keys.txt")]].concat());
    }
    let mut session = Session::start(args)?;
    session.stored = StoredRun::find(&session.out, defaults)?;
    if session.has_first_defaults() {
        match stage(&session, args.settings(&defaults.clone().first_defaults())?) {
            // Only the stage's inputs could show that this is another run, to which today's defaults apply.
            Err(error) if error.is::<AnotherRun>() => session.stored = None,
            outcome => return outcome,
        }
    }
    stage(&session, args.settings(defaults)?)
}

#[derive(Debug, thiserror::Error)]
#[error("the directory holds another run")]
struct AnotherRun;

/// This process's place in a training: its device, threads and rank.
pub struct Session<'a> {
    args: &'a TrainArgs,
    data: PathBuf,
    out: PathBuf,
    stored: Option<StoredRun>,
    started: Instant,
    placement: Placement,
    device: Chosen,
    threads: usize,
    loader_threads: usize,
}

impl<'a> Session<'a> {
    fn start(args: &'a TrainArgs) -> Result<Self> {
        let started = Instant::now();
        let (data, out) = args.data.clone().zip(args.out.clone()).ok_or_else(|| usage("give --data and --out"))?;
        let placement = Placement::find(args.workers, args.device)?;
        let device = device::choose(args.device, placement.local_rank, placement.local_size)?;
        let threads = threads::share(args.threads, placement.cpu_sharers);
        // libtorch's threads wait for each other after every operation, so they share no core with those that make
        // batches. Beside a GPU, that is nearly all of the host's work.
        let loader_threads = if device.device.is_cuda() { threads - 1 } else { threads / 4 }.max(1);
        auricle_tensors::init((threads - loader_threads).max(1));
        Ok(Self { args, data, out, stored: None, started, placement, device, threads, loader_threads })
    }

    /// The `--data` directory.
    pub fn data(&self) -> &Path {
        &self.data
    }

    /// The dataset there, with the validation split of `--valid-data` if that is given.
    pub fn dataset(&self) -> Result<Dataset> {
        let mut dataset = Dataset::open(&self.data)?;
        if let Some(dir) = &self.args.valid_data {
            dataset.take_validation_of(Dataset::open(dir)?)?;
        }
        Ok(dataset)
    }

    /// Where the model goes.
    pub fn device(&self) -> Device {
        self.device.device
    }

    /// What a model that trains with these settings runs on. The kernels have no bf16.
    pub fn backend(&self, settings: &TrainSettings) -> Backend {
        match settings.precision {
            Precision::F32 => self.device().into(),
            Precision::Bf16 => Backend::Libtorch(self.device()),
        }
    }

    /// This process's CPU threads.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Whether the first release began this run. It must go on even with settings that a new run is refused.
    pub fn has_first_defaults(&self) -> bool {
        self.stored.as_ref().is_some_and(StoredRun::has_first_defaults)
    }

    /// Trains `family` to the end, from wherever the run in `--out` stands.
    pub fn train<F: Family>(
        &self,
        section: &impl Section,
        inputs: &Inputs,
        family: &F,
        examples: &impl Examples<Batch = F::Batch>,
    ) -> Result<()> {
        if self.args.valid_data.is_some() && !inputs.has_dataset() {
            return Err(usage("--valid-data goes with a dataset from featurize; for other data, pass --valid"));
        }
        let plan = &self.plan(section, family, examples.epoch_len())?;
        let batch_size = plan.settings.batch_size;
        loader::check_batch_size(examples, batch_size, self.placement.size as u64)?;
        let (identity, warm_start) = self.identify(section, plan, inputs, family)?;
        let mut learner = Learner::new(family, plan, self.lanes(family, batch_size)?);
        let world = &World::join(&self.placement, &self.device, self.args.rank_timeout)?;
        world.check_same(&identity)?;

        let open = || opening::open(StageDir::open(&self.out, identity, self.args.restart)?, plan);
        let opened = (world.rank() == 0).then(open).transpose()?;
        if world.any(matches!(opened, Some(Opened::Done)))? {
            world.part();
            return Ok(());
        }
        let directory = match opened {
            Some(Opened::Fresh(dir)) => {
                self.announce(plan, family, world);
                warm_start.report();
                Some(RunDirectory::new(dir, plan, &warm_start, None)?)
            }
            Some(Opened::Resumed(dir, checkpoint)) => {
                self.announce(plan, family, world);
                learner.resume(&checkpoint)?;
                Some(RunDirectory::new(dir, plan, &warm_start, Some(&checkpoint.state))?)
            }
            Some(Opened::Done) | None => None,
        };
        if let Some(directory) = &directory {
            directory.describe(family, inputs)?;
        }
        learner.follow_first_rank(world)?;

        let share = world.share(batch_size);
        let steps = learner.counters().step..plan.settings.steps;
        let positions = steps.map(move |step| step * batch_size + share.start..step * batch_size + share.end);
        let threads = (self.loader_threads + usize::from(examples.are_costly())).min(self.threads);
        let deadline = self.args.max_time.and_then(|limit| self.started.checked_add(limit));
        std::thread::scope(|scope| {
            let loader = Loader::start(scope, examples, positions, threads, self.device())?;
            Run { plan, world, loader, learner, directory, deadline }.run()
        })
    }

    fn plan<S: Section>(&self, section: &S, family: &impl Family, epoch_len: u64) -> Result<Plan> {
        let mut settings = section.clone().train_mut().clone();
        let epoch_steps = settings.epoch_steps(epoch_len);
        if settings.epochs > 0 {
            settings.steps = settings.epochs * epoch_steps;
        }
        let has_plateau = family.optimizers().iter().any(|spec| spec.settings.fall().decay == Decay::Plateau);
        Ok(Plan {
            stage: S::STAGE,
            recipe: settings::to_recipe(S::NAME, section)?,
            device_name: self.device.name.clone(),
            plateau_end: has_plateau.then(|| plateau_end(settings.steps)),
            epoch_steps,
            settings,
        })
    }

    /// Loads the initial weights, which complete the identity under which `--out` is opened.
    fn identify(
        &self,
        section: &impl Section,
        plan: &Plan,
        inputs: &Inputs,
        family: &impl Family,
    ) -> Result<(Identity, WarmStart)> {
        let initial_weights = self.stored.as_ref().and_then(StoredRun::initial_weights);
        let mut run = RunIdentity { section: section.clone(), inputs: inputs.fingerprints.clone(), initial_weights };
        run.section.train_mut().steps = plan.settings.steps;
        let is_stored = |run: &_| self.stored.as_ref().map_or(Ok(false), |stored| stored.is(run));

        let source = warm_start::source(&plan.settings.init, &self.out, is_stored(&run)?);
        let warm_start = WarmStart::apply(source, &plan.settings.init, family.weights())?;
        run.initial_weights = warm_start.fingerprint.clone();
        let goes_on = is_stored(&run)?;
        let identity = match &self.stored {
            Some(stored) if goes_on || !self.args.restart => stored.as_continued_by(&run)?,
            Some(stored) if stored.has_first_defaults() => return Err(AnotherRun.into()),
            _ => run.to_stored()?,
        };
        if !goes_on {
            warm_start.check_fit(&plan.settings.init, family)?;
        }
        Ok((identity, warm_start))
    }

    fn lanes(&self, family: &impl Family, batch_size: u64) -> Result<Lanes> {
        match family.cpu_piece_size().filter(|_| !self.device().is_cuda()) {
            Some(size) => Lanes::start(self.threads, size.max(1), (batch_size as usize).div_ceil(self.placement.size)),
            None => Ok(Lanes::SINGLE),
        }
    }

    fn announce(&self, plan: &Plan, family: &impl Family, world: &World) {
        let weights = family.weights();
        note!(
            "{}: {} parameters on {}, in {}, with {}\nthreads for each worker: {}; {world}",
            plan.stage,
            weights.parameter_count(""),
            self.device,
            plan.settings.precision.name_on(self.device()),
            weights.backend(),
            self.threads
        );
    }
}
