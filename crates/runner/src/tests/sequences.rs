//! Over any sequence of runs, kills, edits and added files, no file of the user's changes, and each result is that of
//! its present input.

use std::process::Command;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

const CHILD_VARIABLE: &str = "AURICLE_TEST_KILLED_RUN";
const SOURCES: [&str; 2] = ["monday", "tuesday"];
const OUTS: [&str; 3] = ["out", "monday", "monday/clean"];
const IDS: [&str; 2] = ["a", "sub/b"];
const KINDS: [&[&str]; 3] = [&["wav"], &["txt", "cuts/"], &["cuts/", "wav", "txt"]];

#[derive(Clone, Debug)]
enum Step {
    Run(Toy),
    /// At this crash point.
    Kill(Toy, isize),
    /// The user adds or edits a file.
    Write(String),
    Remove(String),
}

/// The steps of one sequence mostly repeat one command, as a user's do.
fn steps() -> impl Strategy<Value = Vec<Step>> {
    (select(&OUTS[..]), select(&KINDS[..])).prop_flat_map(|(out, kinds)| {
        let rarely = || prop::bool::weighted(0.15);
        let toy = move || {
            (rarely(), rarely(), rarely()).prop_map(move |(other_source, other_model, overwrite)| Toy {
                model: other_model.into(),
                overwrite,
                ..Toy::new(SOURCES[usize::from(other_source)], out, kinds)
            })
        };
        let file = |folders: Vec<&'static str>, ends: &'static [&str]| {
            (select(folders), select(&IDS[..]), select(ends))
                .prop_map(|(folder, id, end)| format!("{folder}/{id}.{end}"))
        };
        let in_out = || file(vec![out], &["wav", "txt", "cuts/1.wav", "cuts/notes.txt"]);
        let step = prop_oneof![
            5 => toy().prop_map(Step::Run),
            4 => (toy(), 0..14_isize).prop_map(|(toy, at)| Step::Kill(toy, at)),
            4 => file(SOURCES.into(), &["flac"]).prop_map(Step::Write),
            1 => in_out().prop_map(Step::Write),
            1 => in_out().prop_map(Step::Remove),
        ];
        prop::collection::vec(step, 4..14)
    })
}

/// The process that [`kill`] starts.
#[test]
#[ignore = "it is part of another test"]
fn killed_run() {
    let Ok(given) = std::env::var(CHILD_VARIABLE) else { return };
    let (toy, dir, fuse): (Toy, PathBuf, isize) = serde_json::from_str(&given).unwrap();
    FUSE.store(fuse, Ordering::Relaxed);
    std::process::exit(toy.run(&dir).is_err().into());
}

/// Gives whether the run succeeded before that crash point.
fn kill(toy: &Toy, dir: &Path, fuse: isize) -> bool {
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--ignored", "killed_run"]).env(CHILD_VARIABLE, serde_json::to_string(&(toy, dir, fuse)).unwrap());
    let status = child.output().unwrap().status;
    assert!(matches!(status.code(), Some(0 | 1 | CRASHED)));
    status.success()
}

/// What the user has written, and the runs have had no leave to replace.
type Own = BTreeMap<String, String>;

/// The user's recordings in a folder, by id.
fn recordings<'a>(own: &'a Own, source: &str) -> impl Iterator<Item = (&'a str, &'a String)> {
    own.iter().filter_map(move |(name, text)| {
        let name = name.strip_prefix(source)?.strip_prefix('/')?;
        Some((name.strip_suffix(".flac").or(name.strip_suffix(".wav"))?, text))
    })
}

fn check_results(toy: &Toy, dir: &Path, own: &Own) {
    for (id, input) in recordings(own, &toy.source) {
        for extension in &toy.extensions {
            let name = format!("{}/{id}.{extension}", toy.out);
            let mut found = tree(&dir.join(&name));
            found.retain(|name, _| name.ends_with(".wav"));
            if !extension.ends_with('/') {
                found.insert(String::new(), read(dir, &name));
            }
            assert_eq!(found, toy.results(extension, input), "{name}");
        }
    }
    assert!(!dir.join(&toy.out).join(".auricle/partial").exists());
    assert_eq!(toy.run(dir).unwrap(), 0);
}

fn play(steps: &[Step]) {
    let first = [("monday/a.flac", "01"), ("monday/sub/b.flac", "02"), ("tuesday/a.flac", "03")];
    let dir = folder_with(&first);
    let dir = dir.path();
    let mut own: Own = first.iter().map(|&(name, text)| (name.into(), text.into())).collect();
    // With one command alone, and nothing of the user's in its way, every run must succeed.
    let mut is_plain = true;
    for (number, step) in steps.iter().enumerate() {
        match step {
            Step::Write(name) => {
                own.insert(name.clone(), format!("{}", 10 + number));
                put(dir, name, &own[name]);
                is_plain &= name.ends_with(".flac") || name.ends_with("notes.txt");
            }
            Step::Remove(name) => {
                own.remove(name);
                let _ = fs::remove_file(dir.join(name));
            }
            Step::Run(toy) | Step::Kill(toy, _) => {
                is_plain &= toy.model == 0 && toy.source == SOURCES[0];
                let succeeded = match step {
                    Step::Kill(_, fuse) => kill(toy, dir, *fuse),
                    _ => toy.run(dir).inspect_err(|error| assert!(!is_plain, "{error:#}")).is_ok(),
                };
                let now = tree(dir);
                own.retain(|name, text| {
                    let is_input = name.starts_with(&toy.source) && !name.ends_with(".txt");
                    let may_go = toy.overwrite && !is_input && !name.ends_with(".flac") && !name.ends_with("notes.txt");
                    let is_intact = now.get(name) == Some(text);
                    assert!(is_intact || may_go, "step {number} changed {name}");
                    is_intact
                });
                if succeeded {
                    check_results(toy, dir, &own);
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(16),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_file_of_the_users_changes_and_each_result_is_that_of_its_present_input(steps in steps()) {
        play(&steps);
    }
}

#[test]
fn a_run_that_is_killed_at_any_point_is_finished_by_the_next() {
    let toy = Toy::new("monday", "monday/clean", KINDS[2]);
    for fuse in 0..14 {
        let edit = Step::Write("monday/a.flac".into());
        let killed = Step::Kill(toy.clone(), fuse);
        play(&[killed.clone(), Step::Run(toy.clone()), edit.clone(), killed, edit, Step::Run(toy.clone())]);
    }
}
