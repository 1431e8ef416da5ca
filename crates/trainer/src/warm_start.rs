//! Starting from stored weights, whole or in part, and freezing.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use auricle_model::{DESCRIPTION_FILE, Description, TrainingAudio, WEIGHTS_FILE};
use auricle_stage::{atomic, note, usage};
use auricle_tensors::tensor_file::{self, Tensors};
use auricle_tensors::{Role, Weights};
use regex::RegexSet;
use serde::Serialize;

use crate::{Family, InitSettings};

/// Where a run that starts from its own directory's model keeps that, since it is about to replace it.
const OWN_WEIGHTS_FILE: &str = "initial.safetensors";

/// The file of initial weights.
#[derive(Debug)]
pub struct WeightsFile {
    path: PathBuf,
    is_in_out: bool,
}

/// The file that `init.from` names. If the run in `out` began with that directory's model and now `goes_on`, it is
/// still that earlier model, and not what the run has made of it.
pub fn source(settings: &InitSettings, out: &Path, goes_on: bool) -> Option<WeightsFile> {
    let from = settings.from.as_ref()?;
    let path = if from.is_dir() { from.join(WEIGHTS_FILE) } else { from.clone() };
    let is_out = |dir: &Path| dir.canonicalize().is_ok_and(|dir| out.canonicalize().is_ok_and(|out| dir == out));
    let is_in_out = path.canonicalize().unwrap_or(path.clone()).ancestors().any(is_out);
    let kept = out.join(OWN_WEIGHTS_FILE);
    Some(WeightsFile { path: if is_in_out && goes_on && kept.exists() { kept } else { path }, is_in_out })
}

impl WeightsFile {
    /// The directory of the model whose weights these are, if they are a model's.
    fn model_dir(&self) -> Option<&Path> {
        self.path.parent().filter(|dir| self.path.ends_with(WEIGHTS_FILE) && dir.join(DESCRIPTION_FILE).exists())
    }
}

/// What was and wasn't loaded. The lists go to the log and into the manifest.
#[derive(Debug, Default, Serialize)]
pub struct WarmStart {
    loaded: Vec<String>,
    /// Each name with its reason.
    not_loaded: Vec<String>,
    /// In the file, but not in the model.
    unused: Vec<String>,
    frozen: Vec<String>,
    /// Of the loaded values.
    #[serde(skip)]
    pub fingerprint: Option<String>,
    /// What they were trained on.
    #[serde(skip)]
    pub audio: Option<TrainingAudio>,
    /// With the names of all its tensors.
    #[serde(skip)]
    file: Option<(WeightsFile, Vec<String>)>,
    #[serde(skip)]
    own_weights: Option<Vec<u8>>,
}

impl WarmStart {
    /// Loads those of the file's tensors that are wanted and fit, and freezes what `settings` say.
    pub fn apply(file: Option<WeightsFile>, settings: &InitSettings, weights: &Weights) -> Result<Self> {
        let mut start = Self::default();
        if let Some(file) = file {
            let stored = tensor_file::read(&file.path, |_| true)?;
            let chosen = start.choose(weights.all(), &stored, &settings.only)?;
            tensor_file::assign(&chosen, &stored)?;
            start.fingerprint = Some(tensor_file::fingerprint(&chosen));
            start.loaded = chosen.into_keys().collect();
            start.audio = Some(file.model_dir().map_or(Ok(TrainingAudio::unknown()), TrainingAudio::read)?);
            start.own_weights = file.is_in_out.then(|| tensor_file::encode_model(&stored)).transpose()?;
            start.file = Some((file, stored.into_keys().collect()));
        }
        let parameters = weights.with_role(Role::Parameter);
        let freeze = patterns("init.freeze", &settings.freeze, &parameters)?;
        for (name, tensor) in parameters.iter().filter(|(name, _)| freeze.is_match(name)) {
            let _ = tensor.set_requires_grad(false);
            start.frozen.push(name.clone());
        }
        if start.frozen.len() == parameters.len() {
            return Err(usage("init.freeze matches every tensor, which leaves nothing to train"));
        }
        Ok(start)
    }

    /// Refuses a file that gave nothing, or only a part where `init.only` asked for none.
    pub fn check_fit(&self, settings: &InitSettings, family: &impl Family) -> Result<()> {
        let Some((file, in_file)) = &self.file else { return Ok(()) };
        if !settings.only.is_empty() && !self.loaded.is_empty() {
            return Ok(());
        }
        // A network that one side lacks altogether, such as a discriminator, is no misfit. A part of one is.
        let in_model: Vec<_> = family.weights().all().into_keys().collect();
        let is_needed = |name: &str, others: &[String]| {
            !family.optional_tensors().iter().any(|prefix| name.starts_with(prefix))
                && others.iter().any(|other| other.split('.').next() == name.split('.').next())
        };
        let missing = self.not_loaded.iter().filter(|name| self.loaded.is_empty() || is_needed(name, in_file));
        let surplus = self.unused.iter().filter(|name| is_needed(name, &in_model));
        let misfits: Vec<_> =
            missing.cloned().chain(surplus.map(|name| format!("{name} (only in the file)"))).collect();
        if let Some(first) = misfits.first() {
            return Err(usage(format!(
                "{} does not fit this model; the first of {} tensors is {first}. To load those that fit, set init.only = [\"*\"].",
                file.path.display(),
                misfits.len()
            )));
        }
        let Some(dir) = file.model_dir() else { return Ok(()) };
        family.check_source(Description::read(dir)?).with_context(|| format!("cannot start from {}", dir.display()))
    }

    /// Keeps weights that came from the run's own directory, so that the same command still finds them.
    pub fn keep_own_weights(&self, out: &Path) -> Result<()> {
        self.own_weights.iter().try_for_each(|bytes| atomic::write(&out.join(OWN_WEIGHTS_FILE), bytes))
    }

    /// Prints the lists.
    pub fn report(&self) {
        let lists = [
            ("loaded", &self.loaded),
            ("not loaded", &self.not_loaded),
            ("unused", &self.unused),
            ("frozen", &self.frozen),
        ];
        for (label, names) in lists {
            names.iter().for_each(|name| note!("{label}: {name}"));
        }
    }

    fn choose(&mut self, mut model: Tensors, stored: &Tensors, only: &[String]) -> Result<Tensors> {
        let wanted = patterns("init.only", only, &model)?;
        self.unused = stored.keys().filter(|name| !model.contains_key(*name)).cloned().collect();
        model.retain(|name, tensor| {
            let reason = match stored.get(name) {
                _ if !only.is_empty() && !wanted.is_match(name) => "not matched by init.only".into(),
                None => "not in the file".into(),
                Some(value) if value.size() != tensor.size() => {
                    format!("{:?} in the file, {:?} here", value.size(), tensor.size())
                }
                Some(value) if value.isfinite().all().int64_value(&[]) == 0 => "not finite in the file".into(),
                Some(_) => return true,
            };
            self.not_loaded.push(format!("{name} ({reason})"));
            false
        });
        Ok(model)
    }
}

/// Compiles wildcard patterns. One that matches no tensor is surely a slip, so it is refused.
fn patterns(key: &str, patterns: &[String], tensors: &Tensors) -> Result<RegexSet> {
    let set =
        RegexSet::new(patterns.iter().map(|pattern| format!("^{}$", regex::escape(pattern).replace(r"\*", ".*"))))?;
    match (0..set.len()).find(|&index| !tensors.keys().any(|name| set.matches(name).matched(index))) {
        None => Ok(set),
        Some(index) => {
            let names = tensors.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            Err(usage(format!("{key}: `{}` matches no tensor. The model has: {names}", patterns[index])))
        }
    }
}
