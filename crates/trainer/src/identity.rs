//! What makes a command the same run as the one that its `--out` holds.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use auricle_stage::{Identity, settings, stored_identity};
use serde_json::Value;

use crate::Section;

/// The runs that lack this key began under [`Section::first_defaults`].
const DEFAULTS_KEY: &str = "defaults_version";
const DEFAULTS_VERSION: u32 = 2;

const INITIAL_WEIGHTS: &str = "initial weights";

/// A run's settings, with its length in steps, and the fingerprints of what it reads.
#[derive(Clone)]
pub struct RunIdentity<S> {
    pub section: S,
    pub inputs: BTreeMap<String, String>,
    pub initial_weights: Option<String>,
}

impl<S: Section> RunIdentity<S> {
    /// As `run.json` holds it.
    pub fn to_stored(&self) -> Result<Identity> {
        let mut inputs = self.inputs.clone();
        inputs.extend(self.initial_weights.clone().map(|fingerprint| (INITIAL_WEIGHTS.into(), fingerprint)));
        Ok(Identity { stage: S::STAGE.into(), settings: deciding_keys(self.section.clone())?, inputs })
    }
}

/// The settings that decide the result.
fn deciding_keys(mut section: impl Section) -> Result<Value> {
    section.train_mut().init.from = None;
    let mut keys = settings::to_value(&section.without_paths())?;
    keys[DEFAULTS_KEY] = DEFAULTS_VERSION.into();
    if let Some(keys) = keys.as_object_mut() {
        keys.retain(|key, _| key != "epochs" && key != "intervals");
    }
    Ok(keys)
}

/// The run that a directory holds, finished or not.
pub struct StoredRun {
    identity: Identity,
    /// The first release's defaults, if the run began under them.
    first_defaults: Option<Value>,
}

impl StoredRun {
    /// Another stage's directory and a damaged one give `None`: locking them reports that.
    pub fn find<S: Section>(out: &Path, defaults: &S) -> Result<Option<Self>> {
        let identity = stored_identity(out).ok().flatten();
        let Some(identity) = identity.filter(|identity| identity.stage == S::STAGE) else { return Ok(None) };
        let is_first = identity.settings.get(DEFAULTS_KEY).is_none();
        let first_defaults = is_first.then(|| deciding_keys(defaults.clone().first_defaults())).transpose()?;
        Ok(Some(Self { identity, first_defaults }))
    }

    pub fn has_first_defaults(&self) -> bool {
        self.first_defaults.is_some()
    }

    pub fn initial_weights(&self) -> Option<String> {
        self.identity.inputs.get(INITIAL_WEIGHTS).cloned()
    }

    /// Whether `run` is this one, perhaps with more steps.
    pub fn is<S: Section>(&self, run: &RunIdentity<S>) -> Result<bool> {
        Ok(self.as_continued_by(run)?.differences(&self.identity).is_empty())
    }

    /// What `run` would have stored when this one began: with no more steps than that, and no key that came later.
    pub fn as_continued_by<S: Section>(&self, run: &RunIdentity<S>) -> Result<Identity> {
        let mut run = run.clone();
        let steps = &mut run.section.train_mut().steps;
        *steps = self.identity.settings["steps"].as_u64().map_or(*steps, |first_steps| first_steps.min(*steps));
        let mut identity = run.to_stored()?;
        if let Some(defaults) = &self.first_defaults {
            drop_later_keys(&mut identity.settings, &self.identity.settings, defaults);
        }
        Ok(identity)
    }
}

/// Drops each key that `stored` lacks, if it has the value that it had in effect then.
fn drop_later_keys(keys: &mut Value, stored: &Value, first_defaults: &Value) {
    let Some(table) = keys.as_object_mut() else { return };
    table.retain(|key, value| stored.get(key).is_some() || *value != first_defaults[key]);
    for (key, value) in table {
        drop_later_keys(value, &stored[key], &first_defaults[key]);
    }
}
