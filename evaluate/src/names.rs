//! Systems' names, from the paths that hold them.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use auricle_stage::usage;

use crate::scores::{BASELINES, CLEAN};

/// Names each `[NAME=]PATH`: as given, else by as many of the path's last parts as tell it from the others.
pub fn of_systems(arguments: &[PathBuf]) -> Result<Vec<(String, PathBuf)>> {
    let (candidates, paths): (Vec<_>, Vec<_>) = arguments.iter().map(|argument| candidates(argument)).unzip();
    let named = paths.into_iter().enumerate().map(|(place, path)| {
        let taken = |name: &&String| {
            let by_other = candidates.iter().enumerate().any(|(other, names)| other != place && names.contains(name));
            by_other || *name == CLEAN || BASELINES.contains(&name.as_str())
        };
        let name = candidates[place].iter().find(|name| !taken(name)).ok_or_else(|| {
            let shown = arguments[place].display();
            usage(format!("{shown} has no name of its own. Give each system once, or name it as NAME=PATH."))
        })?;
        Ok((name.clone(), path))
    });
    named.collect()
}

/// The possible names, shortest first, and the path.
fn candidates(argument: &Path) -> (Vec<String>, PathBuf) {
    let given = argument.to_str().and_then(|text| text.split_once('='));
    if let Some((name, path)) = given.filter(|(name, _)| !name.is_empty() && !name.contains('/') && !argument.exists())
    {
        return (vec![name.to_owned()], path.into());
    }
    // Links keep their own names; only `..` needs the file system.
    let full = if argument.ends_with("..") { argument.canonicalize() } else { std::path::absolute(argument) };
    let full = full.unwrap_or_else(|_| argument.to_owned());
    let full = if full.is_file() { full.with_extension("") } else { full };
    let parts = full.components().filter(|part| matches!(part, Component::Normal(_)));
    let parts: Vec<_> = parts.map(|part| part.as_os_str().to_string_lossy()).collect();
    ((0..parts.len()).rev().map(|first| parts[first..].join("-")).collect(), argument.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(arguments: &[&str]) -> Result<Vec<String>> {
        let arguments: Vec<PathBuf> = arguments.iter().map(PathBuf::from).collect();
        Ok(of_systems(&arguments)?.into_iter().map(|(name, _)| name).collect())
    }

    #[test]
    fn names_grow_until_they_differ() {
        let found = names(&["/x/gan/", "/x/a/out", "/x/b/out", "mine=/x/c", "/x/noisy", "/x/lr=3"]).unwrap();
        assert_eq!(found, ["gan", "a-out", "b-out", "mine", "x-noisy", "lr=3"]);
    }

    #[test]
    fn a_repeated_system_is_refused() {
        assert!(names(&["/x/a", "/x/a"]).unwrap_err().to_string().contains("NAME=PATH"));
    }
}
