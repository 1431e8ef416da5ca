//! Which part each row belongs to. It follows from hashes of names, never from their order or their shards.

use auricle_corpus::{NoiseSplit, Part, Sound, SplitRule};

use crate::copies::{self, Group};
use crate::key::{Key, runs, sorted_by};
use crate::settings::{Settings, Split};

/// A split stops taking speakers or recordings at its cap on rows, but not before it has this many.
const VARIED_GROUPS: usize = 10;

/// With fewer recordings than this, a split by utterance deals out their pieces.
const MIN_RECORDINGS: usize = 10;

/// Three splits need as many groups.
const MIN_GROUPS: usize = 3;

/// A speaker keeps aside at most one row in this many.
const ASIDE_ONE_IN: usize = 10;

/// How many of `groups` go to validation and to test. One always stays for training.
fn quotas(groups: usize, settings: &Settings) -> [usize; 2] {
    let mut free = groups.saturating_sub(1);
    [settings.valid_share, settings.test_share].map(|share| {
        let wanted = if share > 0.0 { ((groups as f64 * share).round() as usize).max(1) } else { 0 };
        let quota = wanted.min(free);
        free -= quota;
        quota
    })
}

/// The part of each row of speech.
pub fn speech(keys: &[Key], settings: &Settings) -> (Vec<Part>, SplitRule) {
    if let Some(split) = settings.split {
        return (vec![choose(split, Sound::Speech); keys.len()], SplitRule::Forced);
    }
    let mut parts = vec![Part::Train; keys.len()];
    let by_speaker = sorted_by(keys, |key| *key);
    let speakers = runs(keys, &by_speaker, |key| key.speaker);
    let rule = if let Some(mut known) = named_speakers(keys, &speakers, settings) {
        // Holding out a speaker who has much of the corpus would leave little to train on.
        known.sort_by_key(|rows| rows.len() * 3 > keys.len());
        hold_out(keys, &known, settings, &mut parts);
        SplitRule::Speaker
    } else {
        let by_recording = sorted_by(keys, |key| (key.recording, key.id));
        let recordings = copies::join(keys, &runs(keys, &by_recording, |key| key.recording));
        if recordings.len() >= MIN_RECORDINGS {
            hold_out(keys, &recordings, settings, &mut parts);
        } else {
            let by_id = sorted_by(keys, |key| key.id);
            hold_out(keys, &copies::join(keys, &runs(keys, &by_id, |key| key.id)), settings, &mut parts);
        }
        SplitRule::Utterance
    };
    for rows in speakers {
        let training: Vec<_> = rows.iter().filter(|&&row| parts[row as usize] == Part::Train).collect();
        let kept = settings.aside_per_speaker.min(training.len() / ASIDE_ONE_IN);
        training[..kept].iter().for_each(|&&row| parts[row as usize] = Part::Aside);
    }
    (parts, rule)
}

/// The groups for a split by speaker, if there can be one. Speakers who share audio are one group.
fn named_speakers<'a>(keys: &[Key], speakers: &[&'a [u32]], settings: &Settings) -> Option<Vec<Group<'a>>> {
    let is_named = |rows: &Group| keys[rows[0] as usize].known_speaker().is_some();
    let apart: Vec<Group> = speakers.iter().map(|&rows| rows.into()).filter(is_named).collect();
    if apart.len() < settings.min_speakers {
        return None;
    }
    // Rows with no speaker come first, so whoever shares audio with them stays in training too.
    let joined: Vec<Group> = copies::join(keys, speakers).into_iter().filter(is_named).collect();
    if joined.len() >= MIN_GROUPS {
        return Some(joined);
    }
    // A jingle in everybody's folder must not make them all one. But if they share most audio, their names mean nothing.
    (2 * copies::shared_by_speakers(keys) < keys.len()).then_some(apart)
}

/// Gives the first groups to validation and the next to test. Their rows beyond the caps are spare.
fn hold_out(keys: &[Key], groups: &[Group], settings: &Settings, parts: &mut [Part]) {
    let mut rest = groups.iter();
    let splits = [(Part::Valid, settings.max_valid), (Part::Test, settings.max_test)];
    for ((part, cap), quota) in splits.into_iter().zip(quotas(groups.len(), settings)) {
        let mut rows: Vec<u32> = Vec::new();
        for (taken, group) in rest.by_ref().take(quota).enumerate() {
            rows.extend_from_slice(group);
            if rows.len() >= cap && taken + 1 >= VARIED_GROUPS.min(cap) {
                break;
            }
        }
        rows.sort_unstable_by_key(|&row| keys[row as usize].id);
        for (rank, row) in rows.into_iter().enumerate() {
            parts[row as usize] = if rank < cap { part } else { Part::Spare };
        }
    }
}

/// The part of each row of noise or of rooms, whose `speaker` is its kind.
pub fn by_recording(keys: &[Key], sound: Sound, settings: &Settings) -> (Vec<Part>, NoiseSplit) {
    let [train_part, valid_part, test_part] = sound.parts();
    if let Some(split) = settings.split {
        return (vec![choose(split, sound); keys.len()], NoiseSplit::Forced);
    }
    let mut parts = vec![train_part; keys.len()];
    let needed = 1 + usize::from(settings.valid_share > 0.0) + usize::from(settings.test_share > 0.0);
    let by_recording = sorted_by(keys, |key| (key.recording, key.piece, key.id));
    let mut recordings = runs(keys, &by_recording, |key| key.recording);
    recordings.sort_by_key(|rows| keys[rows[0] as usize].speaker);
    let (mut groups, mut rule) = (copies::join(keys, &recordings), NoiseSplit::Recording);
    if groups.len() < needed {
        let pieces: Vec<_> = by_recording.chunks(1).collect();
        (groups, rule) = (copies::join(keys, &pieces), NoiseSplit::Piece);
    }
    if groups.len() < needed {
        return (parts, NoiseSplit::Shared);
    }
    let [valid, test] = quotas(groups.len(), settings);
    let (valid, test) = (valid.min(settings.max_valid), test.min(settings.max_test));
    // Even steps through recordings that are sorted by kind give each split its share of each kind.
    let held = valid + test;
    for step in 0..held {
        let part = if (step + 1) * test / held > step * test / held { test_part } else { valid_part };
        groups[(2 * step + 1) * groups.len() / (2 * held)].iter().for_each(|&row| parts[row as usize] = part);
    }
    (parts, rule)
}

fn choose(split: Split, sound: Sound) -> Part {
    let [train, valid, test] = sound.parts();
    match split {
        Split::Train => train,
        Split::Valid => valid,
        Split::Test => test,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use proptest::prelude::*;

    use super::*;

    /// A speaker for each size, with that many recordings of `pieces` pieces.
    fn keys(sizes: &[usize], pieces: u32) -> Vec<Key> {
        let names = sizes.iter().enumerate().flat_map(|(speaker, &size)| (0..size).map(move |n| (speaker, n)));
        let key = |speaker: usize, n, piece| {
            Key::new(0, &format!("{speaker}/{n}#{piece}"), &speaker.to_string(), &format!("{speaker}/{n}"), piece)
        };
        names.flat_map(|(speaker, n)| (0..pieces).map(move |piece| key(speaker, n, piece))).collect()
    }

    fn noise(keys: &[Key], settings: &Settings) -> (Vec<Part>, NoiseSplit) {
        by_recording(keys, Sound::Noise, settings)
    }

    fn groups(keys: &[Key], parts: &[Part], wanted: &[Part], group: fn(&Key) -> u64) -> BTreeSet<u64> {
        keys.iter().zip(parts).filter(|(_, part)| wanted.contains(part)).map(|(key, _)| group(key)).collect()
    }

    fn counts(parts: &[Part]) -> Vec<usize> {
        let all = Part::ALL.map(|part| parts.iter().filter(|&&found| found == part).count());
        all.into_iter().filter(|&count| count > 0).collect()
    }

    #[test]
    fn sizes_follow_the_shares_and_the_caps() {
        let settings = Settings::default();
        let sizes = |keys: &[Key]| counts(&speech(keys, &settings).0);
        assert_eq!(sizes(&keys(&[60; 20], 1)), [912, 48, 120, 120]);
        assert_eq!(sizes(&keys(&[100; 500], 1)), [46_560, 1440, 200, 500, 1300]);
        assert_eq!(sizes(&keys(&[1], 100)), [77, 3, 10, 10]);
        assert_eq!(sizes(&keys(&[1], 1)), [1]);
        assert_eq!(speech(&keys(&[90; 4], 1), &settings).1, SplitRule::Utterance);
    }

    #[test]
    fn a_dominant_speaker_stays_in_training() {
        for dominant in 0..6 {
            let mut sizes = [5; 6];
            sizes[dominant] = 500;
            assert_eq!(counts(&speech(&keys(&sizes, 1), &Settings::default()).0), [512, 3, 5, 5]);
        }
    }

    #[test]
    fn every_kind_of_noise_reaches_every_split() {
        let keys = keys(&[20; 5], 2);
        let (parts, _) = noise(&keys, &Settings::default());
        assert_eq!(counts(&parts), [160, 20, 20]);
        for part in [Part::Noise, Part::ValidNoise, Part::TestNoise] {
            assert_eq!(groups(&keys, &parts, &[part], |key| key.speaker).len(), 5);
        }
    }

    #[test]
    fn little_noise_is_split_by_piece_or_shared() {
        assert_eq!(noise(&keys(&[1], 3), &Settings::default()).1, NoiseSplit::Piece);
        assert_eq!(noise(&keys(&[2], 1), &Settings::default()), (vec![Part::Noise; 2], NoiseSplit::Shared));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn splits_are_disjoint_whatever_the_order(sizes in prop::collection::vec(1..30usize, 6..25), pieces in 1..4u32) {
            let (keys, settings) = (keys(&sizes, pieces), Settings::default());
            let reversed: Vec<Key> = keys.iter().rev().copied().collect();
            let check = |split: &dyn Fn(&[Key]) -> Vec<Part>, sets: [&[Part]; 3], group: fn(&Key) -> u64| {
                let [a, b, c] = sets.map(|wanted| groups(&keys, &split(&keys), wanted, group));
                let by_key = |keys: &[Key]| keys.iter().copied().zip(split(keys)).collect::<BTreeMap<_, _>>();
                let filled = [&a, &b, &c].iter().all(|set| !set.is_empty());
                filled && a.is_disjoint(&b) && a.is_disjoint(&c) && b.is_disjoint(&c) && by_key(&keys) == by_key(&reversed)
            };
            let sets: [&[Part]; 3] = [&[Part::Train, Part::Aside], &[Part::Valid], &[Part::Test]];
            let apart = check(&|keys| speech(keys, &settings).0, sets, |key| key.speaker);
            prop_assert!(apart);
            let sets: [&[Part]; 3] = [&[Part::Noise], &[Part::ValidNoise], &[Part::TestNoise]];
            let apart = check(&|keys| noise(keys, &settings).0, sets, |key| key.recording);
            prop_assert!(apart);
        }

        #[test]
        fn no_audio_is_in_two_splits(sizes in prop::collection::vec(1..30usize, 1..12), pieces in 1..3u32, copied in prop::collection::vec(any::<[usize; 2]>(), 0..40)) {
            let (mut keys, settings) = (keys(&sizes, pieces), Settings::default());
            for rows in copied {
                let [from, to] = rows.map(|row| row % keys.len());
                keys[to].audio = keys[from].audio;
            }
            let mut spoken = speech(&keys, &settings).0;
            copies::keep_in_one_split(&keys, &mut spoken);
            for parts in [spoken, noise(&keys, &settings).0] {
                let mut homes = BTreeMap::new();
                for (key, part) in keys.iter().zip(parts).filter(|(_, part)| *part != Part::Spare) {
                    prop_assert_eq!(*homes.entry(key.audio).or_insert(part), part);
                }
            }
        }
    }
}
