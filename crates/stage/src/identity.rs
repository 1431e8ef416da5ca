//! What makes two runs the same run.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A stage's own resolved settings and the fingerprints of its inputs' content. Never paths, devices or intervals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    /// The stage, such as `train-gan`.
    pub stage: String,
    /// The settings that decide the result.
    pub settings: Value,
    /// A fingerprint for each input, by its role.
    pub inputs: BTreeMap<String, String>,
}

impl Identity {
    /// An identity with no inputs yet.
    pub fn new(stage: &str, settings: &impl Serialize) -> Result<Self> {
        Ok(Self { stage: stage.into(), settings: crate::settings::to_value(settings)?, inputs: BTreeMap::new() })
    }

    /// Adds an input's fingerprint.
    #[must_use]
    pub fn input(mut self, role: &str, fingerprint: impl Into<String>) -> Self {
        self.inputs.insert(role.into(), fingerprint.into());
        self
    }

    /// A line for each way in which `self` differs from `old`.
    pub fn differences(&self, old: &Self) -> Vec<String> {
        let (was, now) = (crate::settings::leaves(&old.settings), crate::settings::leaves(&self.settings));
        let keys: BTreeSet<_> = was.keys().chain(now.keys()).collect();
        let show =
            |value: Option<&&Value>| value.filter(|value| !value.is_null()).map_or("unset".into(), |v| v.to_string());
        let settings = keys.into_iter().filter_map(|key| {
            let (was, now) = (show(was.get(key)), show(now.get(key)));
            (was != now).then(|| format!("{key}: was {was}, now {now}"))
        });
        let roles: BTreeSet<_> = old.inputs.keys().chain(self.inputs.keys()).collect();
        let inputs = roles.into_iter().filter_map(|role| match (old.inputs.get(role), self.inputs.get(role)) {
            (None, _) => Some(format!("{role}: is a new input")),
            (_, None) => Some(format!("{role}: is no longer an input")),
            (was, now) => (was != now).then(|| format!("{role}: its content changed")),
        });
        settings.chain(inputs).collect()
    }
}
