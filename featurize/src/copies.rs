//! Keeping identical audio in one split, whatever its copies are called.

use std::borrow::Cow;

use auricle_corpus::Part;

use crate::key::{Key, sorted_by};

/// The numbers of rows that go into a split together.
pub type Group<'a> = Cow<'a, [u32]>;

/// Each set of rows that have the same audio.
fn sets(keys: &[Key]) -> Vec<Vec<u32>> {
    let by_audio = sorted_by(keys, |key| key.audio);
    let alike = by_audio.chunk_by(|&a, &b| keys[a as usize].audio == keys[b as usize].audio);
    alike.filter(|rows| rows.len() > 1).map(<[u32]>::to_vec).collect()
}

/// How many rows have audio that another speaker has too.
pub fn shared_by_speakers(keys: &[Key]) -> usize {
    let speaker = |row: u32| keys[row as usize].speaker;
    let shared = sets(keys).into_iter().filter(|rows| rows.iter().any(|&row| speaker(row) != speaker(rows[0])));
    shared.map(|rows| rows.len()).sum()
}

/// Joins those of `groups`, which hold every row, that share audio. The earliest takes in the others.
pub fn join<'a>(keys: &[Key], groups: &[&'a [u32]]) -> Vec<Group<'a>> {
    let mut joined: Vec<Group> = groups.iter().map(|&rows| rows.into()).collect();
    let sets = sets(keys);
    if sets.is_empty() {
        return joined;
    }
    let mut group_of = vec![0; keys.len()];
    for (group, rows) in groups.iter().enumerate() {
        rows.iter().for_each(|&row| group_of[row as usize] = group);
    }
    // A disjoint-set forest, in which each group leads to an earlier one or to itself.
    let mut parents: Vec<usize> = (0..groups.len()).collect();
    for pair in sets.iter().flat_map(|rows| rows.windows(2)) {
        let [a, b] = [pair[0], pair[1]].map(|row| root(&mut parents, group_of[row as usize]));
        parents[a.max(b)] = a.min(b);
    }
    for group in 0..groups.len() {
        let first = root(&mut parents, group);
        if first != group {
            let rows = std::mem::take(&mut joined[group]);
            joined[first].to_mut().extend_from_slice(&rows);
        }
    }
    joined.retain(|rows| !rows.is_empty());
    joined
}

fn root(parents: &mut [usize], mut group: usize) -> usize {
    while parents[group] != group {
        parents[group] = parents[parents[group]];
        group = parents[group];
    }
    group
}

/// Settles the copies among rows of speech whose groups could not be joined, and gives how many it made spare.
/// Training keeps its own, else the test does. A row that is kept aside must be as new to a model as those.
pub fn keep_in_one_split(keys: &[Key], parts: &mut [Part]) -> usize {
    let mut spared = 0;
    for rows in sets(keys) {
        let has = |part: &Part| rows.iter().any(|&row| parts[row as usize] == *part);
        let Some(keeper) = [Part::Train, Part::Aside, Part::Test, Part::Valid].into_iter().find(has) else { continue };
        for row in rows {
            let part = &mut parts[row as usize];
            if *part == Part::Aside {
                *part = keeper;
            } else if ![keeper, Part::Spare].contains(part) {
                *part = Part::Spare;
                spared += 1;
            }
        }
    }
    spared
}
