//! No speaker and no audio is in two splits, or the user is told.

use std::collections::BTreeSet;

use auricle_corpus::{AudioId, Dataset, Part};

use crate::project::{Project, rows, sound};

const NAMES: [&str; 6] = ["anna", "boris", "carlo", "dana", "emil", "fay"];

/// Two recordings of each of six speakers, on each of two occasions.
fn corpus(path: impl Fn(usize, usize, usize) -> String) -> Project {
    let project = Project::new();
    for number in 0..24 {
        let id = path(number % 6, number / 6 % 2, number / 12);
        project.audio(&format!("speech/{id}"), &sound(&id, 1600));
    }
    project
}

fn audio(dataset: &Dataset, part: Part) -> BTreeSet<AudioId> {
    (0..dataset.table(part).len()).map(|row| dataset.table(part).audio_id(row).unwrap()).collect()
}

fn assert_apart(dataset: &Dataset, parts: [Part; 3]) {
    let [a, b, c] = parts.map(|part| audio(dataset, part));
    assert!(!b.is_empty() && !c.is_empty() && a.is_disjoint(&b) && a.is_disjoint(&c) && b.is_disjoint(&c));
}

#[test]
fn speakers_below_days_or_in_names_are_held_out_whole() {
    let by_day = corpus(|speaker, day, n| format!("day{day}/{}/{n}", NAMES[speaker]));
    let by_name = corpus(|speaker, day, n| format!("p22{speaker}_0{day}{n}"));
    for (project, expected) in [(by_day, "6, from the folders"), (by_name, "6, from the files' names")] {
        let printed = project.exits(0, "--speech speech --out data");
        assert!(printed.contains("split by speaker") && printed.contains(expected), "{printed}");
        let test = rows(&Dataset::open(project.path("data")).unwrap(), &[Part::Test]);
        assert!(test.len() == 4 && test.iter().all(|row| row.id.contains(&test[0].speaker)));
    }
}

#[test]
fn an_ambiguous_layout_is_said_to_be_so_with_a_flag_that_works() {
    let project = corpus(|speaker, place, n| format!("{}/{}/{n}", ["home", "studio"][place], NAMES[speaker]));
    let printed = project.exits(0, "--speech speech --out data");
    assert!(printed.contains("split by a guess") && printed.contains("`anna` is taken for the speaker"), "{printed}");
    let warning = Dataset::open(project.path("data")).unwrap().summary().warnings[0].clone();
    let flag = warning[warning.find("--set").unwrap()..].trim_end_matches('.').replace('\'', "");
    assert_eq!(project.dataset("other", &format!("--speech speech {flag}")).summary().speakers, 2);
}

#[test]
fn copies_stay_in_one_split_and_keep_their_id_in_any_dataset() {
    let project = Project::with_corpus(6, 2);
    for (speaker, n) in (0..6).flat_map(|speaker| [(speaker, 0), (speaker, 1)]) {
        project.audio(&format!("speech/again{speaker}/{n}"), &sound(&format!("s{speaker}/{n}"), 1600 + 100 * n));
    }
    for id in ["hum/0", "hum/1", "hum/2", "rain/0", "rain/1", "rain/2"] {
        project.audio(&format!("noise/again/{id}"), &sound(id, 3000));
    }
    let all: BTreeSet<_> =
        (0..12).map(|n| AudioId::of(&sound(&format!("s{}/{}", n / 2, n % 2), 1600 + n % 2 * 100))).collect();
    for (seed, min_speakers) in [(0, 6), (1, 6), (2, 99), (3, 99)] {
        // So much noise that the clean side of a mixture is turned down.
        let flags = format!("--seed {seed} --set min_speakers={min_speakers} --set test_snr_db=[-30]");
        let dataset = project.dataset(&format!("data{seed}"), &format!("--speech speech --noise noise {flags}"));
        let speech = [Part::Train, Part::Valid, Part::Test];
        assert_apart(&dataset, speech);
        assert_apart(&dataset, [Part::Noise, Part::ValidNoise, Part::TestNoise]);
        assert_eq!(rows(&dataset, &speech).iter().map(|row| AudioId::of(&row.samples)).collect::<BTreeSet<_>>(), all);
        assert!(dataset.table(Part::Spare).is_empty());
    }
}

#[test]
fn a_jingle_that_every_speaker_has_is_only_trained_on() {
    let project = Project::with_corpus(6, 2);
    (0..6).for_each(|speaker| project.audio(&format!("speech/s{speaker}/jingle"), &sound("jingle", 1600)));
    let printed = project.exits(0, "--speech speech --out data");
    assert!(printed.contains("split by speaker") && printed.contains("2 held-out row(s) are copies"), "{printed}");
    assert_apart(&Dataset::open(project.path("data")).unwrap(), [Part::Train, Part::Valid, Part::Test]);
}

#[test]
fn speakers_who_all_have_the_same_audio_are_split_by_utterance() {
    let project = Project::new();
    (0..18).for_each(|n| project.audio(&format!("speech/s{}/{n}", n / 3), &sound(&(n % 3).to_string(), 1600)));
    assert!(project.exits(0, "--speech speech --out data").contains("copied from speaker to speaker"));
    assert_apart(&Dataset::open(project.path("data")).unwrap(), [Part::Train, Part::Valid, Part::Test]);
}
