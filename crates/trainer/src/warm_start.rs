//! Starting from stored weights, whole or in part, and freezing.

use std::collections::HashSet;

use anyhow::Result;
use auricle_model::WEIGHTS_FILE;
use auricle_stage::usage;
use auricle_tensors::tensor_file::{self, Tensors};
use auricle_tensors::{Role, Weights};
use regex::RegexSet;
use serde::Serialize;

use crate::InitSettings;

/// What was and wasn't loaded. It goes to the log and into the manifest.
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
}

impl WarmStart {
    /// Loads and freezes what `settings` say.
    pub fn apply(settings: &InitSettings, weights: &Weights) -> Result<Self> {
        let mut start = Self::default();
        if let Some(from) = &settings.from {
            let path = if from.is_dir() { from.join(WEIGHTS_FILE) } else { from.clone() };
            let stored = tensor_file::read(&path, |_| true)?;
            let chosen = start.choose(weights.all(), &stored, &settings.only)?;
            // A network that the file lacks altogether, such as a discriminator, starts fresh. A part of one is a misfit.
            let network = |name: &str| name.split('.').next().unwrap_or_default().to_owned();
            let in_file: HashSet<_> = stored.keys().map(|name| network(name)).collect();
            let misfit = start.not_loaded.iter().find(|name| in_file.contains(&network(name)));
            if chosen.is_empty() || (settings.only.is_empty() && misfit.is_some()) {
                return Err(usage(format!(
                    "{} does not fit this model; the first of {} tensors is {}. To load those that fit, set init.only = [\"*\"].",
                    path.display(),
                    start.not_loaded.len(),
                    misfit.or(start.not_loaded.first()).map_or("", String::as_str)
                )));
            }
            tensor_file::assign(&chosen, &stored)?;
            start.fingerprint = Some(tensor_file::fingerprint(&chosen));
            start.loaded = chosen.into_keys().collect();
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

    /// Prints the lists.
    pub fn report(&self) {
        let lists = [
            ("loaded", &self.loaded),
            ("not loaded", &self.not_loaded),
            ("unused", &self.unused),
            ("frozen", &self.frozen),
        ];
        for (label, names) in lists {
            names.iter().for_each(|name| eprintln!("{label}: {name}"));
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
