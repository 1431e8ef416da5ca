//! Files that all recordings share, and one file that the user names.

use auricle_stage::Stopped;

use super::*;
use crate::Joined;

/// Joins the inputs into `all.txt`, and lists their keys in `keys.txt`. It stops at an input that says `stop_at`.
fn join(toy: &Toy, dir: &Path, stop_at: &str) -> Result<usize> {
    let args = toy.args(dir);
    let mut run = Run::new("toy", &args, &toy.model)?;
    run.set_threads(1, |_| {});
    run.reads(&dir.join("given/keys.txt"));
    let worked = AtomicUsize::new(0);
    let work = |recording: &Recording, part: &Path| {
        let text = heard(recording)?;
        ensure!(text != stop_at, Stopped("a signal arrived".into()));
        worked.fetch_add(1, Ordering::Relaxed);
        fs::write(part, text)?;
        Ok(Warnings::new())
    };
    let names = ["all.txt", "keys.txt"];
    let joined = if args.out_is_file() { Joined::Named(&names) } else { Joined::InFolder(&names) };
    run.recordings_together(&Recordings::list(&args)?, joined, work, |parts, paths| {
        fs::write(&paths[0], parts.iter().map(|(_, part)| fs::read_to_string(part).unwrap()).collect::<String>())?;
        Ok(fs::write(&paths[1], parts.iter().map(|(recording, _)| &*recording.key).collect::<String>())?)
    })?;
    Ok(worked.into_inner())
}

#[test]
fn a_stopped_run_keeps_its_parts_and_a_finished_one_is_up_to_date() {
    for out in ["out", "out/all.txt"] {
        let dir = folder_with(&[("in/a.wav", "1"), ("in/b.wav", "2"), ("in/c.wav", "3")]);
        let dir = dir.path();
        let toy = Toy::new("in", out, &[]);
        assert!(join(&toy, dir, "3").unwrap_err().is::<Stopped>());
        assert!(!dir.join("out/all.txt").exists());
        put(dir, "in/a.wav", "4");
        assert_eq!([join(&toy, dir, "").unwrap(), join(&toy, dir, "").unwrap()], [2, 0]);
        assert_eq!([read(dir, "out/all.txt"), read(dir, "out/keys.txt")], ["423", "abc"]);
        assert_eq!(tree(&dir.join("out")).len(), 4, "only the lock and the record stay");
        fs::remove_file(dir.join("in/b.wav")).unwrap();
        join(&toy, dir, "").unwrap();
        assert_eq!(read(dir, "out/all.txt"), "43");
    }
}

#[test]
fn a_failure_is_reported_on_every_run_and_no_success_keeps_the_old_files() {
    let dir = folder_with(&[("in/a.wav", "1"), ("in/b.wav", "broken")]);
    let dir = dir.path();
    let toy = Toy::new("in", "out", &[]);
    for _ in 0..2 {
        assert!(join(&toy, dir, "").unwrap_err().to_string().starts_with("1 of the 2"));
    }
    put(dir, "in/a.wav", "broken");
    assert!(join(&toy, dir, "").is_err());
    assert_eq!(read(dir, "out/all.txt"), "1");
}

#[test]
fn joined_files_replace_no_input_no_file_of_the_users_and_no_other_sources_result() {
    let dir = folder_with(&[("in/a.wav", "1"), ("other/a.wav", "2"), ("given/keys.txt", ""), ("k/keys.txt", "mine")]);
    let dir = dir.path();
    assert_refused(dir, |dir| join(&Toy::new("in", "given", &[]).overwriting(), dir, ""), "is an input");
    for out in ["k", "k/all.txt"] {
        assert_refused(dir, |dir| join(&Toy::new("in", out, &[]), dir, ""), "keys.txt exists");
    }
    join(&Toy::new("in", "out", &[]), dir, "").unwrap();
    assert_refused(dir, |dir| join(&Toy::new("other", "out", &[]), dir, ""), "is the result of");
}

#[test]
fn a_named_file_is_replaced_whole_and_nothing_is_left_beside_it() {
    let dir = folder_with(&[("a.wav", "a"), ("b.wav", "old"), (".b.wav.auricle/partial/0/b.wav", "of a killed run")]);
    let dir = dir.path();
    let write = |out: &str, succeeds: bool| {
        let args = Toy::new("a.wav", out, &[]).args(dir);
        Run::new("toy", &args, &())?.one(Recordings::list(&args)?.single().unwrap(), |path| {
            fs::write(path, "new")?;
            ensure!(succeeds, "cannot write {}", path.display());
            Ok(Warnings::new())
        })
    };
    assert_refused(dir, |_| write("a.wav", true), "is an input");
    assert_eq!(write("b.wav", false).unwrap_err().to_string(), format!("cannot write {}/b.wav", dir.display()));
    assert!(tree(dir).values().eq(["a", "old"]));
    write("b.wav", true).unwrap();
    assert!(tree(dir).values().eq(["a", "new"]));
}
