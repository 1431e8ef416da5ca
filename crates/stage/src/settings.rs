//! Settings: defaults, then the recipe's section, then `--set`. All are checked before any work.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::ops::{Bound, RangeBounds};
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::sections::Sections;
use crate::{note, text, usage};

/// An unknown key is answered with all keys, if there are no more than this.
const FEW_KEYS: usize = 10;
/// One minus the share of a name's letters that must be edited.
const LEAST_SIMILARITY: f64 = 0.6;

/// A stage's settings. The default value, serialised, is the list of valid keys: so skip no field, and use plain
/// structs rather than enums with data. An `Option` is a key that may be left unset.
pub trait Settings: Serialize + DeserializeOwned + Default {
    /// States the valid ranges.
    fn check(&self, checks: &mut Checks);
}

/// The flags that change settings.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct RecipeArgs {
    /// A TOML recipe, with a section for each stage
    #[arg(long, value_name = "FILE")]
    pub recipe: Option<PathBuf>,
    /// Overrides one key of this stage's section; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

impl RecipeArgs {
    /// The settings of the stage whose recipe section is `section`.
    pub fn load<T: Settings>(&self, section: &str) -> Result<T> {
        self.load_over(section, &T::default())
    }

    /// Like [`load`](Self::load), from other defaults.
    pub fn load_over<T: Settings>(&self, section: &str, defaults: &T) -> Result<T> {
        let mut tree = to_value(defaults)?;
        if let Some(path) = &self.recipe {
            let recipe = text::read(path).map_err(|error| usage(format!("{error:#}")))?;
            let sections = Sections::new(section);
            let has_section = apply_recipe::<T>(&mut tree, &recipe, section, &sections)
                .map_err(|cause| usage(format!("{}: {cause}", path.display())))?;
            if !has_section && !sections.are_all_known() {
                note!("{} has no section [{section}], so it sets nothing for this stage", path.display());
            }
        }
        for assignment in &self.set {
            apply_assignment::<T>(&mut tree, assignment, section)
                .map_err(|cause| usage(format!("--set {assignment}: {cause}")))?;
        }
        let settings: T = serde_json::from_value(tree)?;
        let mut checks = Checks { prefix: format!("{section}."), faults: Vec::new() };
        settings.check(&mut checks);
        if checks.faults.is_empty() { Ok(settings) } else { Err(usage(checks.faults.join("; "))) }
    }
}

/// Collects the settings that are out of range.
///
/// `garde` would take as many lines, one for each key. But its ranges let `nan` pass, which TOML can state; they have no
/// open ends; and its messages leave out the value.
pub struct Checks {
    prefix: String,
    faults: Vec<String>,
}

impl Checks {
    /// Requires `value` to lie in `range`.
    pub fn range<T: PartialOrd + Debug>(&mut self, key: &str, value: T, range: impl RangeBounds<T>) {
        let limit = |bound: Bound<&T>, closed: &str, open: &str| match bound {
            Bound::Included(limit) => Some(format!("{closed} {limit:?}")),
            Bound::Excluded(limit) => Some(format!("{open} {limit:?}")),
            Bound::Unbounded => None,
        };
        let limits = [limit(range.start_bound(), "at least", "above"), limit(range.end_bound(), "at most", "below")];
        let limits = limits.into_iter().flatten().collect::<Vec<_>>().join(" and ");
        self.require(key, range.contains(&value), &format!("must be {limits}, not {value:?}"));
    }

    /// Requires `holds`; `rule` goes on from the key's name, as in "must be even".
    pub fn require(&mut self, key: &str, holds: bool, rule: &str) {
        if !holds {
            self.faults.push(format!("{}{key} {rule}", self.prefix));
        }
    }

    /// Runs the checks of the table `key`.
    pub fn table(&mut self, key: &str, check: impl FnOnce(&mut Self)) {
        let outer = self.prefix.len();
        self.prefix += &format!("{key}.");
        check(self);
        self.prefix.truncate(outer);
    }
}

/// Resolved settings as a recipe that gives them again.
pub fn to_recipe(section: &str, settings: &impl Serialize) -> Result<String> {
    Ok(toml::to_string(&BTreeMap::from([(section, settings)]))?)
}

/// A value as JSON. It goes through text so that an `f32` reads as it was typed: 0.1, not 0.10000000149.
pub fn to_value(value: &impl Serialize) -> Result<Value> {
    Ok(serde_json::from_str(&serde_json::to_string(value)?)?)
}

/// Every value that is not a table, by its dotted key.
pub fn leaves(tree: &Value) -> BTreeMap<String, &Value> {
    let mut found = BTreeMap::new();
    for (key, value) in tree.as_object().into_iter().flatten() {
        if value.is_object() {
            found.extend(leaves(value).into_iter().map(|(rest, leaf)| (format!("{key}.{rest}"), leaf)));
        } else {
            found.insert(key.clone(), value);
        }
    }
    found
}

/// Gives whether the recipe has the section.
fn apply_recipe<T: Settings>(
    tree: &mut Value,
    recipe: &str,
    section: &str,
    sections: &Sections,
) -> Result<bool, String> {
    let recipe: toml::Table = recipe.parse().map_err(|error: toml::de::Error| {
        let line = recipe.as_bytes()[..error.span().map_or(0, |span| span.start)].iter().filter(|&&byte| byte == b'\n');
        format!("line {} is not TOML: {}", line.count() + 1, error.message())
    })?;
    let mut has_section = false;
    for (name, table) in recipe {
        if !table.is_table() {
            return Err(format!("`{name}` stands outside any section; put it under one, such as [{section}]"));
        }
        let lower = name.to_lowercase();
        if let Some(meant) = sections.meant_by(&lower) {
            return Err(format!("unknown section [{name}]; the nearest is [{meant}]"));
        }
        if let Some(all) = sections.all_if_lacking(&lower) {
            return Err(format!("unknown section [{name}]; the sections are: {all}"));
        }
        if lower == section {
            let table = serde_json::to_value(table).map_err(|error| error.to_string())?;
            leaves(&table).into_iter().try_for_each(|(key, value)| assign::<T>(tree, section, &key, value.clone()))?;
            has_section = true;
        }
    }
    Ok(has_section)
}

fn apply_assignment<T: Settings>(tree: &mut Value, assignment: &str, section: &str) -> Result<(), String> {
    let (key, text) = assignment.split_once('=').ok_or("expected KEY=VALUE")?;
    let (key, text) = (key.trim(), text.trim());
    let key = key.strip_prefix(&format!("{section}.")).unwrap_or(key);
    let typed = text.parse::<toml::Value>().ok().and_then(|value| serde_json::to_value(value).ok());
    // Strings need no quotes, even where they look like numbers.
    let as_string = |tree: &mut Value| assign::<T>(tree, section, key, text.into());
    match typed {
        Some(value) => assign::<T>(tree, section, key, value).or_else(|error| as_string(tree).map_err(|_| error)),
        None => as_string(tree),
    }
}

/// Sets one key, and tries the whole at once so that a wrong type is blamed on that key.
fn assign<T: Settings>(tree: &mut Value, section: &str, key: &str, value: Value) -> Result<(), String> {
    let mut changed = tree.clone();
    let slot = key.split('.').try_fold(&mut changed, |table, part| table.get_mut(part.to_lowercase()));
    let Some(slot) = slot.filter(|slot| !slot.is_object()) else {
        let known = leaves(tree);
        return Err(match nearest(key, known.keys().map(String::as_str)) {
            Some(nearest) => format!("unknown key `{section}.{key}`; the nearest is `{section}.{nearest}`"),
            None if known.len() <= FEW_KEYS => {
                format!("unknown key `{section}.{key}`; the keys are {:?}", known.keys())
            }
            None => format!("unknown key `{section}.{key}`; --keys lists the keys"),
        });
    };
    // TOML has no null: only its `inf` and `nan` arrive as one.
    if value.is_null() {
        return Err(format!("{section}.{key} must be finite"));
    }
    *slot = value;
    T::deserialize(&changed).map_err(|error| format!("{section}.{key}: {error}"))?;
    *tree = changed;
    Ok(())
}

/// The closest name, by the whole dotted key or by its last part, so that a key in the wrong table is found too. There is
/// none unless its last part is nearly the same, or has the wrong one as a word.
fn nearest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let last = |key: &str| key.rsplit('.').next().unwrap_or_default().to_lowercase();
    let similarity = strsim::normalized_damerau_levenshtein;
    let is_near = |key: &&str| {
        let (own, other) = (last(wrong), last(key));
        similarity(&own, &other) >= LEAST_SIMILARITY || other.split('_').any(|word| word == own)
    };
    let likeness = |key: &str| 2.0 * similarity(&last(wrong), &last(key)) + similarity(wrong, key);
    known.into_iter().filter(is_near).max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde::Deserialize;

    use super::*;
    use crate::Usage;

    #[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
    struct Example {
        steps: u32,
        name: Option<String>,
        optimizer: Optimizer,
    }

    #[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
    struct Optimizer {
        learning_rate: f32,
    }

    impl Settings for Example {
        fn check(&self, checks: &mut Checks) {
            checks.table("optimizer", |checks| checks.range("learning_rate", self.optimizer.learning_rate, 0.0..1.0));
        }
    }

    fn load(recipe: impl AsRef<[u8]>, set: &[&str]) -> Result<Example> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, recipe).unwrap();
        RecipeArgs { recipe: Some(file.path().into()), set: set.iter().map(|&s| s.into()).collect() }.load("gan")
    }

    #[test]
    fn flags_beat_the_recipe_and_the_result_is_a_recipe() {
        let recipe = "\u{feff}[GAN]\r\nSteps = 3\r\noptimizer.learning_rate = 0.1\r\n[featurize]\r\nother = 1\r\n";
        let settings = load(recipe, &["gan.steps=5", "name=12"]).unwrap();
        assert_eq!(
            settings,
            Example { steps: 5, name: Some("12".into()), optimizer: Optimizer { learning_rate: 0.1 } }
        );
        assert_eq!(load(to_recipe("gan", &settings).unwrap(), &[]).unwrap(), settings);
    }

    #[test]
    fn faults_are_usage_errors_that_name_the_key() {
        for (recipe, set, expected) in [
            ("[gan]\nlearning_rat = 1", "steps=1", "the nearest is `gan.optimizer.learning_rate`"),
            ("[gna]\nsteps = 1", "steps=1", "the nearest is [gan]"),
            ("steps = 1", "steps=1", "outside any section"),
            ("[gan]\n\nsteps = ", "steps=1", "line 3"),
            ("", "steps=-1", "gan.steps: invalid value"),
            ("", "optimizer.learning_rate=nan", "must be finite"),
            (
                "",
                "optimizer.learning_rate=2",
                "gan.optimizer.learning_rate must be at least 0.0 and below 1.0, not 2.0",
            ),
        ] {
            let error = load(recipe, &[set]).unwrap_err();
            assert!(error.is::<Usage>() && error.to_string().contains(expected), "{error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_damaged_recipe_loads_or_is_a_usage_error(at in 0..40usize, byte: u8, keep in 0..48usize) {
            let mut recipe = b"[gan]\nsteps = 3\noptimizer.learning_rate = 0.1\n".to_vec();
            recipe[at] = byte;
            recipe.truncate(keep);
            prop_assert!(load(recipe, &[]).err().is_none_or(|error| error.is::<Usage>()));
        }
    }
}
