//! `--keys`: a stage's settings with their meanings, as a recipe to copy from.

use anyhow::Result;
use serde::Serialize;

use crate::say;
use crate::settings::{leaves, to_value};

/// Prints a line for each key. Each of `glossaries` has lines of `name, name: meaning`, where a name is a whole key or
/// its last parts. The longest name that fits a key counts, and of equal ones the first.
pub fn print(section: &str, settings: &impl Serialize, glossaries: &[&str]) -> Result<()> {
    say!("[{section}]");
    for (key, value) in leaves(&to_value(settings)?) {
        let setting = match value.is_null() {
            true => format!("# {key} is unset"),
            false => format!("{key} = {}", toml::Value::try_from(value)?),
        };
        say!("{setting:<48} # {}", meaning(&key, glossaries).unwrap_or_default());
    }
    Ok(())
}

fn meaning<'a>(key: &str, glossaries: &[&'a str]) -> Option<&'a str> {
    let entries = || glossaries.iter().flat_map(|glossary| glossary.lines()).filter_map(|line| line.split_once(": "));
    let mut endings = std::iter::successors(Some(key), |name| Some(name.split_once('.')?.1));
    let entry = endings.find_map(|ending| entries().find(|(names, _)| names.split(", ").any(|name| name == ending)));
    entry.map(|(_, meaning)| meaning)
}

#[cfg(test)]
mod tests {
    use super::meaning;

    #[test]
    fn the_longest_name_that_ends_a_key_gives_its_meaning() {
        let glossaries = ["kind, size: of anything", "network.kind: of the network\nsize: unreached"];
        let found = ["network.kind", "a.b.size", "mankind"].map(|key| meaning(key, &glossaries));
        assert_eq!(found, [Some("of the network"), Some("of anything"), None]);
    }
}
