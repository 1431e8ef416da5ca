//! The three ways to run: everything, one shard, or the finish.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, bail};
use auricle_corpus::Dataset;
use auricle_stage::{Identity, Lock, Manifest, StageDir, atomic, say, threads, usage, versioned};
use rayon::prelude::*;

use crate::args::Args;
use crate::array::Shard;
use crate::encode;
use crate::finish::{AUDIO_INPUT, finish};
use crate::holds::Holds;
use crate::inputs::Inputs;
use crate::labels::LabelFiles;
use crate::queue::Queue;
use crate::settings::{Layout, Settings};
use crate::stamp::{self, Stamp};
use crate::upgrade;
use crate::words::Words;
use crate::work::{self, Plan, Work};

const SHARD_LOCK_PREFIX: &str = ".shard-";

pub fn run(args: &Args) -> Result<()> {
    if args.keys {
        let settings = args.settings(&Settings::default())?;
        return auricle_stage::keys::print("featurize", &settings, &[include_str!("../keys.txt")]);
    }
    let shard = args.shard.as_deref().map(|text| Shard::parse(text, |name| std::env::var(name).ok())).transpose()?;
    // As a worker, this thread reuses the memory that listing has freed; other threads have heaps of their own.
    rayon::ThreadPoolBuilder::new().num_threads(threads::count(args.threads)).use_current_thread().build_global()?;
    let words = Words::new(args.lexicon.as_deref())?;
    let speech = match args.speech_source() {
        Some(speech) => speech,
        None if args.holds => return Holds::of_dataset(&args.out).map(|holds| holds.print()),
        None => return finish_alone(args, words),
    };
    let settings = args.settings(&Settings::default())?;
    if let Some((flag, path)) = args.paths().find(|(_, path)| !path.exists()) {
        return Err(usage(format!("--{flag}: there is no file or folder {}", path.display())));
    }
    let labels = LabelFiles::read(args)?;
    let inputs = Inputs::list(speech, args, &labels, &settings)?;
    if args.holds {
        inputs.holds(args).print();
        return Ok(());
    }
    let identity = identity(&settings, inputs.fingerprints.clone())?;
    let (out, work) = (args.out.as_path(), Work::new(&args.out, &identity)?);

    let gate = shard.map(|_| wait_for_turn(out)).transpose()?;
    let Some(dir) = open_unfinished(args, &identity, &inputs, shard.unwrap_or(Shard::WHOLE), &settings)? else {
        return Ok(());
    };
    let _shard_lock = lock_shard(out, shard)?;
    let earlier = versioned::read_json::<Plan>(&Work::plan_path(out), work::VERSION).ok();
    let shards = shard.map(|shard| shard.count).or(earlier.map(|plan| plan.shards)).unwrap_or(1);
    let plan = inputs.plan(identity, &settings, shards);
    atomic::write_json(&Work::plan_path(out), &plan)?;

    // Other shards may go ahead now. A whole run keeps the directory to itself.
    let _dir = shard.is_none().then_some(dir);
    drop(gate);

    let own = (0..inputs.units()).filter(|&unit| !args.finish && shard.is_none_or(|shard| shard.owns(unit)));
    let queue = Queue::new(out, &inputs, own, |unit| work.done(unit, settings.format).is_some())?;
    drop(inputs);
    drop(labels);
    encode::all(&queue, &work, &settings)?;
    let Some(shard) = shard else { return finish(out, &plan, &work, &settings, words) };
    let state = if queue.units.is_empty() { "up to date" } else { "done" };
    say!("shard {shard} of {} is {state}; run featurize --finish after all shards", out.display());
    Ok(())
}

/// `--finish` with no inputs: the shards have left all that it needs.
fn finish_alone(args: &Args, words: Words) -> Result<()> {
    let (out, plan_path) = (args.out.as_path(), Work::plan_path(&args.out));
    if out.join(Manifest::FILE).exists() {
        if let Some(name) = stamp::damaged_output(out, &Dataset::whole_manifest(out)?) {
            bail!("{} is damaged. Run featurize with its inputs to remake it.", out.join(name).display());
        }
        say!("{} is up to date", out.display());
        return Ok(());
    }
    let plan: Plan = match upgrade::old_plan(out) {
        Some(plan) => plan,
        None if plan_path.exists() => versioned::read_json(&plan_path, work::VERSION)?,
        None => bail!("no shard has written to {}. Run featurize with --shard I/N first.", out.display()),
    };
    let settings = args.settings(&plan.settings)?;
    // With no inputs there is nothing to start again from, so other settings are refused even under --restart.
    let _dir = StageDir::open(out, identity(&settings, plan.identity.inputs.clone())?, false)?;
    lock_shard(out, None)?;
    upgrade::adopt(out)?;
    finish(out, &plan, &Work::new(out, &plan.identity)?, &settings, words)
}

fn identity(settings: &Settings, inputs: BTreeMap<String, String>) -> Result<Identity> {
    let mut identity = Identity { inputs, ..Identity::new(Dataset::STAGE, settings)? };
    // It changes no row. Left out, it can be raised after a failure without decoding everything again.
    identity.settings.as_object_mut().and_then(|keys| keys.remove("max_rejected_share"));
    if settings.layout == Layout::Utterances {
        identity.settings.as_object_mut().and_then(|keys| keys.remove("patch_hop_s"));
    }
    Ok(identity)
}

/// Opens the directory for this run; `None` if it is up to date.
fn open_unfinished(
    args: &Args,
    identity: &Identity,
    inputs: &Inputs,
    shard: Shard,
    settings: &Settings,
) -> Result<Option<StageDir>> {
    let (out, work) = (args.out.as_path(), Work::new(&args.out, identity)?);
    let dir = StageDir::open(out, identity.clone(), args.restart)?;
    upgrade::adopt(out)?;
    let unchanged = match dir.completed_unless(|manifest| stamp::damaged_output(out, manifest))? {
        Some(manifest) if finished_from(&manifest, out, inputs)? => {
            work.remove()?;
            dir.say_up_to_date();
            return Ok(None);
        }
        Some(_) => false,
        None => {
            let own = (0..inputs.units()).into_par_iter().filter(|&unit| shard.owns(unit));
            let done = own.filter_map(|unit| Some((unit, work.done(unit, settings.format)?.stamp)));
            let same = done.map(|(unit, old)| anyhow::Ok(old.renewed(&inputs.files(unit))?.content == old.content));
            same.try_reduce(|| true, |a, b| Ok(a && b))?
        }
    };
    if unchanged {
        return Ok(Some(dir));
    }
    dir.displace(&format!("{AUDIO_INPUT}: its content changed"), args.restart).map(Some)
}

/// Whether a finished dataset was made from the audio that the files hold now.
fn finished_from(manifest: &Manifest, out: &Path, inputs: &Inputs) -> Result<bool> {
    let kept = stamp::kept(out).unwrap_or_default();
    let renew = |unit| {
        kept.get(unit).map_or_else(|| Stamp::of(&inputs.files(unit)), |old: &Stamp| old.renewed(&inputs.files(unit)))
    };
    let now: Vec<Stamp> = (0..inputs.units()).into_par_iter().map(renew).collect::<Result<_>>()?;
    let same = manifest.identity.inputs.get(AUDIO_INPUT) == Some(&stamp::combined(&now));
    if same && now != kept {
        stamp::keep(out, now)?;
    }
    Ok(same)
}

/// The tasks of an array start together, and each needs the directory to itself for a moment.
fn wait_for_turn(out: &Path) -> Result<Lock> {
    let inode = || out.metadata().map(|found| found.ino()).ok();
    loop {
        fs::create_dir_all(out).with_context(|| format!("cannot make the directory {}", out.display()))?;
        let (before, turn) = (inode(), Lock::wait(&out.join(".turn"))?);
        // The task before may have moved the directory aside, and this lock with it.
        if before == inode() {
            return Ok(turn);
        }
    }
}

/// Takes the shard's lock, and makes sure that only other shards of the same array are running; for `None`, none at all.
fn lock_shard(out: &Path, shard: Option<Shard>) -> Result<Option<Lock>> {
    let names = fs::read_dir(out)?.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
    for name in names {
        let Some((index, count)) = name.strip_prefix(SHARD_LOCK_PREFIX).and_then(|rest| rest.split_once("-of-")) else {
            continue;
        };
        if shard.is_none_or(|shard| shard.count.to_string() != count) {
            let _free = Lock::acquire(&out.join(&name), &format!("shard {index}/{count} of {}", out.display()))?;
            fs::remove_file(out.join(&name))?;
        }
    }
    let lock = |shard: Shard| {
        let path = out.join(format!("{SHARD_LOCK_PREFIX}{}-of-{}", shard.index, shard.count));
        Lock::acquire(&path, &format!("shard {shard} of {}", out.display()))
    };
    shard.map(lock).transpose()
}
