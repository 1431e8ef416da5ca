//! Ids in files whose fields end at white space: RTTM, CTM and Kaldi's.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

/// A different key, with no white space, for each of some ids. [`crate::Labels::matcher`] reads them back.
#[derive(Debug, Clone, Default)]
pub struct Keys(HashMap<String, String>);

impl Keys {
    /// `take 2` becomes `take_2`, or `take%202` where another of `ids` would have that key too.
    pub fn new(ids: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let (mut spaced, mut taken) = (Vec::new(), HashSet::new());
        let mut uses = HashMap::<String, usize>::new();
        for id in ids {
            let id = id.as_ref();
            let key = underscored(id);
            if key != id {
                spaced.push(id.to_owned());
            } else if id.contains('%') {
                taken.insert(id.to_owned());
            }
            if key.contains('_') {
                *uses.entry(key.into_owned()).or_default() += 1;
            }
        }
        let mut keys = HashMap::new();
        for id in spaced {
            let short = underscored(&id).into_owned();
            let mut key = if uses[&short] == 1 { short } else { escaped(&id) };
            while !taken.insert(key.clone()) {
                key.push('%');
            }
            keys.insert(id, key);
        }
        Self(keys)
    }

    /// The key of one of the ids.
    pub fn get<'a>(&'a self, id: &'a str) -> Cow<'a, str> {
        self.0.get(id).map_or_else(|| underscored(id), Cow::from)
    }
}

pub(crate) fn underscored(id: &str) -> Cow<'_, str> {
    if id.contains(char::is_whitespace) { id.replace(char::is_whitespace, "_").into() } else { id.into() }
}

/// With white space as in a web address.
pub(crate) fn escaped(id: &str) -> String {
    let mut key = String::new();
    for character in id.chars() {
        if character.is_whitespace() {
            key.extend(character.to_string().bytes().map(|byte| format!("%{byte:02X}")));
        } else {
            key.push(character);
        }
    }
    key
}
