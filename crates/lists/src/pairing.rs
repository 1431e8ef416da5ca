//! Pairing two sources by id.

use crate::Entry;

/// Two sources, side by side. Every list is in id order.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Pairing {
    /// The entries that share an id.
    pub pairs: Vec<(Entry, Entry)>,
    /// Entries of the first source whose other side is missing.
    pub only_first: Vec<Entry>,
    /// Entries of the second source whose other side is missing.
    pub only_second: Vec<Entry>,
}

/// Pairs the entries of two listings, which are in id order. For packed ones, [`crate::Entries::find`] does it in place.
pub fn pair(first: impl IntoIterator<Item = Entry>, second: impl IntoIterator<Item = Entry>) -> Pairing {
    let mut pairing = Pairing::default();
    let mut second = second.into_iter().peekable();
    for entry in first {
        pairing.only_second.extend(std::iter::from_fn(|| second.next_if(|other| other.id < entry.id)));
        match second.next_if(|other| other.id == entry.id) {
            Some(other) => pairing.pairs.push((entry, other)),
            None => pairing.only_first.push(entry),
        }
    }
    pairing.only_second.extend(second);
    pairing
}
