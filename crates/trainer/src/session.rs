//! From flags to a running loop: the device, the ranks, the run's identity, and where to resume.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use auricle_model::WEIGHTS_FILE;
use auricle_stage::{Identity, StageDir, atomic, settings, threads, usage};
use auricle_tensors::{Backend, tensor_file};
use serde::Serialize;
use serde_json::Value;
use tch::Device;

use crate::batch::Loader;
use crate::device::{self, Chosen};
use crate::keeper::{Keeper, RECIPE_FILE};
use crate::lanes::Lanes;
use crate::learner::Learner;
use crate::ranks::{Placement, World};
use crate::retention::Checkpoints;
use crate::warm_start::WarmStart;
use crate::{Examples, Family, Precision, TrainArgs, TrainSettings, checkpoint, run};

/// What a stage asks to have trained.
pub struct Job {
    settings: TrainSettings,
    identity: Identity,
    recipe: String,
}

impl Job {
    /// `all` is the stage's whole recipe section, which has `settings` flattened into it.
    pub fn new(stage: &str, section: &str, all: &impl Serialize, settings: &TrainSettings) -> Result<Self> {
        let settings = settings.clone();
        let job = Self { settings, identity: Identity::new(stage, all)?, recipe: settings::to_recipe(section, all)? };
        // Epochs become steps once the data is known.
        Ok(job.ignoring("epochs").ignoring("intervals").ignoring("init.from"))
    }

    /// Leaves a dotted key, such as a path, out of the run's identity.
    #[must_use]
    pub fn ignoring(mut self, key: &str) -> Self {
        let (tables, name) = key.rsplit_once('.').unwrap_or(("", key));
        let table =
            tables.split_terminator('.').try_fold(&mut self.identity.settings, |table, part| table.get_mut(part));
        table
            .and_then(Value::as_object_mut)
            .and_then(|table| table.remove(name))
            .expect("the key is one of the settings");
        self
    }

    /// Adds the fingerprint of an input's content to the run's identity.
    #[must_use]
    pub fn input(self, role: &str, fingerprint: impl Into<String>) -> Self {
        Self { identity: self.identity.input(role, fingerprint), ..self }
    }
}

/// This process's place in a training: its device, threads and rank.
pub struct Session {
    args: TrainArgs,
    data: PathBuf,
    out: PathBuf,
    started: Instant,
    placement: Placement,
    device: Chosen,
    threads: usize,
    loader_threads: usize,
}

/// The first rank's findings in the run's directory.
struct Opened {
    dir: StageDir,
    schedule_steps: u64,
    checkpoint: Option<(PathBuf, Vec<u8>)>,
}

impl Session {
    /// Picks the device and sets libtorch up. Call it before any tensor is made.
    pub fn start(args: &TrainArgs) -> Result<Self> {
        let started = Instant::now();
        let (data, out) = args.data.clone().zip(args.out.clone()).ok_or_else(|| usage("give --data and --out"))?;
        let placement = Placement::find(args.workers, args.device)?;
        let device = device::choose(args.device, placement.local_rank, placement.local_size)?;
        let threads = threads::share(args.threads, placement.local_size);
        // libtorch's threads wait for each other after every operation, so they share no core with those that make
        // batches. Beside a GPU, that is nearly all of the host's work.
        let loader_threads = if device.device.is_cuda() { threads - 1 } else { threads / 4 }.max(1);
        auricle_tensors::init((threads - loader_threads).max(1));
        Ok(Self { args: args.clone(), data, out, started, placement, device, threads, loader_threads })
    }

    /// The `--data` directory.
    pub fn data(&self) -> &Path {
        &self.data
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

    /// Trains `family` to the end, from wherever the run in `--out` stands.
    pub fn train(&self, mut job: Job, family: &dyn Family, examples: &dyn Examples) -> Result<()> {
        let epoch_steps = job.settings.epoch_steps(examples.epoch_len());
        if job.settings.epochs > 0 {
            job.settings.steps = job.settings.epochs * epoch_steps;
            job.identity.settings["steps"] = job.settings.steps.into();
        }
        let (settings, ranks) = (&job.settings, self.placement.size as u64);
        if settings.batch_size < ranks {
            return Err(usage(format!(
                "batch_size is {}, too few for {ranks} workers: they share one batch",
                settings.batch_size
            )));
        }
        let lanes = match family.cpu_piece_size().filter(|_| !self.device().is_cuda()) {
            Some(size) => Lanes::start(self.threads, size.max(1), settings.batch_size.div_ceil(ranks) as usize)?,
            None => Lanes::SINGLE,
        };
        let warm_start = WarmStart::apply(&settings.init, family.weights())?;
        job.identity
            .inputs
            .extend(warm_start.fingerprint.clone().map(|fingerprint| ("initial weights".into(), fingerprint)));
        let world = World::join(&self.placement, &self.device, self.args.rank_timeout)?;
        world.check_same(&job.identity)?;

        let opened = if world.rank() == 0 { self.open(&job, family)? } else { None };
        let mut learner =
            Learner::new(family, settings, lanes, opened.as_ref().map_or(0, |opened| opened.schedule_steps));
        let stored = opened.as_ref().and_then(|opened| opened.checkpoint.as_ref());
        if let Some((path, bytes)) = stored {
            self.restore(&mut learner, bytes, path)?;
        }
        let resumed = stored.is_some();
        // The others take the first rank's state from it, so they never read the run's directory.
        if ranks > 1 {
            let first = opened.as_ref().map(|_| checkpoint::encode(&learner.state, &learner.tensors())).transpose()?;
            match world.broadcast(first.unwrap_or_default())? {
                bytes if bytes.is_empty() => return Ok(()),
                bytes if world.rank() > 0 => {
                    self.restore(&mut learner, &bytes, Path::new("the first worker's state"))?
                }
                _ => {}
            }
        } else if opened.is_none() {
            return Ok(());
        }

        let keeper = opened.map(|opened| {
            self.announce(&job, &learner, &warm_start, resumed);
            Keeper::start(opened.dir, &job.identity.stage, &self.device.name, epoch_steps, &mut learner, resumed)
        });
        let mut keeper = keeper.transpose()?;
        std::thread::scope(|scope| {
            let (size, rank) = (settings.batch_size, world.rank() as u64);
            let positions = move |step| step * size + rank * size / ranks..step * size + (rank + 1) * size / ranks;
            let threads = (self.loader_threads + usize::from(examples.are_costly())).min(self.threads);
            let mut loader =
                Loader::start(scope, examples, learner.state.step..settings.steps, positions, threads, self.device())?;
            let deadline = self.args.max_time.and_then(|limit| self.started.checked_add(limit));
            run::run(&mut learner, &mut loader, &world, keeper.as_mut(), deadline)
        })?;
        keeper.map_or(Ok(()), |keeper| keeper.finish(&mut learner, &warm_start))?;
        world.barrier();
        Ok(())
    }

    /// Locks the directory and finds the newest good checkpoint. `None` if the run is already complete.
    fn open(&self, job: &Job, family: &dyn Family) -> Result<Option<Opened>> {
        let (identity, schedule_steps) = self.continued_identity(job)?;
        let dir = StageDir::open(&self.out, identity, self.args.restart)?;
        let manifest = dir.completed()?;
        if let Some(summary) = manifest.as_ref().map(|manifest| &manifest.summary)
            && (summary["steps"].as_u64() >= Some(job.settings.steps) || summary["stopped_early"] == true)
        {
            dir.say_up_to_date();
            return Ok(None);
        }
        let (checkpoint, model) = (Checkpoints::open(dir.path()).newest()?, dir.path().join(WEIGHTS_FILE));
        if manifest.is_some() {
            let out = self.out.display();
            ensure!(
                checkpoint.is_some(),
                "{out} has no checkpoint left to continue from. Start a new run with --init-from {out}."
            );
            dir.withdraw()?;
        } else if checkpoint.is_none() && model.exists() {
            let aside = auricle_stage::set_aside(&model)?;
            eprintln!(
                "warning: no good checkpoint is left, so training starts again. The best model so far is {}.",
                aside.display()
            );
        }
        atomic::write(&dir.path().join(RECIPE_FILE), &job.recipe)?;
        family.description()?.write(dir.path())?;
        family.files()?.iter().try_for_each(|(name, bytes)| atomic::write(&dir.path().join(name), bytes))?;
        Ok(Some(Opened { dir, schedule_steps, checkpoint }))
    }

    /// A run that differs from the stored one only by more steps is the same run, with the schedule it started with.
    fn continued_identity(&self, job: &Job) -> Result<(Identity, u64)> {
        if let Some(stored) = auricle_stage::stored_identity(&self.out)?
            && let Some(first_steps) = stored.settings["steps"].as_u64().filter(|&steps| steps <= job.settings.steps)
        {
            let mut continued = job.identity.clone();
            continued.settings["steps"] = first_steps.into();
            if !self.args.restart || continued.differences(&stored).is_empty() {
                return Ok((continued, first_steps));
            }
        }
        Ok((job.identity.clone(), job.settings.steps))
    }

    fn restore(&self, learner: &mut Learner, bytes: &[u8], path: &Path) -> Result<()> {
        let (state, tensors) = checkpoint::decode(bytes, path)?;
        tensor_file::assign(&learner.tensors(), &tensors)
            .with_context(|| format!("{} is not of this run", path.display()))?;
        if let Some((_, size)) = state.piece_size.as_ref().filter(|(device, _)| *device == self.device.name) {
            learner.piece_size = *size;
        }
        learner.state = state;
        Ok(())
    }

    fn announce(&self, job: &Job, learner: &Learner, warm_start: &WarmStart, resumed: bool) {
        let (stage, parameters) = (&job.identity.stage, learner.family.weights().parameter_count(""));
        let (device, workers, threads) = (&self.device, self.placement.size, self.threads);
        let backend = learner.family.weights().backend();
        eprintln!(
            "{stage}: {parameters} parameters on {device}, with {backend}; workers: {workers}, threads each: {threads}"
        );
        if resumed {
            eprintln!("resuming from step {}", learner.state.step);
        } else {
            warm_start.report();
        }
        if learner.piece_size < job.settings.batch_size as usize {
            eprintln!("batches go in pieces of {}, the size that fit before", learner.piece_size);
        }
    }
}
