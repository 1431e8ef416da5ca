//! Ways in which ordinary use could lose a file, or leave a stale result.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::time::SystemTime;

use auricle_stage::atomic::write_error;

use super::*;

#[test]
fn another_recording_with_the_same_id_neither_passes_for_done_nor_replaces_the_result() {
    let dir = folder_with(&[("monday/take1.wav", "monday"), ("tuesday/take1.wav", "tuesday")]);
    let dir = dir.path();
    assert_eq!(Toy::new("monday", "cleaned", &["wav"]).run(dir).unwrap(), 1);
    let tuesday = Toy::new("tuesday", "cleaned", &["wav"]);
    assert_refused(dir, |dir| tuesday.run(dir), "monday/take1.wav");
    tuesday.overwriting().run(dir).unwrap();
    assert_eq!(read(dir, "cleaned/take1.wav"), "model 0 on tuesday");
    assert_refused(dir, |dir| Toy { model: 1, ..tuesday }.run(dir), "another model");
}

#[test]
fn content_decides_what_is_done_and_times_and_places_do_not() {
    let dir = folder_with(&[("in/a.wav", "one"), ("in/b.wav", "two")]);
    let dir = dir.path();
    let toy = Toy::new("in", "out", &["wav"]);
    assert_eq!(toy.run(dir).unwrap(), 2);
    put(dir, "in/a.wav", "one");
    put(dir, "in/b.wav", "TWO");
    File::open(dir.join("in/b.wav")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(toy.run(dir).unwrap(), 1);
    assert_eq!(read(dir, "out/b.wav"), "model 0 on TWO");

    fs::rename(dir.join("in"), dir.join("moved")).unwrap();
    let toy = Toy::new("moved", "out", &["wav"]);
    assert_eq!(toy.run(dir).unwrap(), 0);
    put(dir, "moved/a.wav", "ONE");
    fs::remove_file(dir.join("out/b.wav")).unwrap();
    assert_eq!(toy.run(dir).unwrap(), 2);
    assert_eq!(toy.run(dir).unwrap(), 0);
    assert_eq!(read(dir, "out/.auricle/results.jsonl").lines().count(), 2);
}

#[test]
fn an_edited_segments_file_is_noticed() {
    let dir = folder_with(&[("k/r.wav", "talk"), ("k/wav.scp", "r r.wav\n"), ("k/segments", "a r 0 1\nb r 1 2\n")]);
    let dir = dir.path();
    let toy = Toy::new("k", "out", &["wav"]);
    assert_eq!(toy.run(dir).unwrap(), 2);
    put(dir, "k/segments", "a r 0 1\nb r 1 4\n");
    assert_eq!(toy.run(dir).unwrap(), 1);
    assert_eq!(read(dir, "out/b.wav"), "model 0 on 3 s of talk");
}

#[test]
fn a_users_file_is_neither_replaced_nor_taken_for_a_result() {
    let dir = folder_with(&[("bob/001.wav", "bob"), ("anna/001.wav", "anna"), ("rec/a.wav", "a")]);
    let dir = dir.path();
    assert_refused(dir, |dir| Toy::new("bob", "anna", &["wav"]).run(dir), "anna/001.wav exists");
    let labels = Toy::new("rec", "rec", &["txt"]);
    labels.run(dir).unwrap();
    put(dir, "rec/b.wav", "b");
    put(dir, "rec/b.txt", "a transcript");
    assert_refused(dir, |dir| labels.run(dir), "b.txt exists");
    assert_eq!(labels.overwriting().run(dir).unwrap(), 1);
}

#[test]
fn a_file_that_appears_during_the_work_is_kept() {
    let dir = folder_with(&[("in/a.wav", "a")]);
    let intrude = |_: &[PathBuf]| Ok(fs::write(dir.path().join("in/a.txt"), "mine")?);
    assert!(Toy::new("in", "in", &["txt"]).run_with(dir.path(), intrude).is_err());
    assert_eq!(read(dir.path(), "in/a.txt"), "mine");
}

#[test]
fn a_corrected_result_is_kept_and_the_other_recordings_go_on() {
    let dir = folder_with(&[("in/a.wav", "a")]);
    let dir = dir.path();
    let toy = Toy::new("in", "out", &["txt"]);
    toy.run(dir).unwrap();
    put(dir, "out/a.txt", "corrected");
    put(dir, "in/b.wav", "b");
    assert!(toy.run(dir).unwrap_err().to_string().starts_with("1 of the 2"));
    assert_eq!([read(dir, "out/a.txt"), read(dir, "out/b.txt")], ["corrected", "model 0 on b"]);
}

#[test]
fn no_input_is_replaced_even_a_rejected_one() {
    let dir = folder_with(&[
        ("r/x.flac", "flac"),
        ("r/x.wav", "wav"),
        ("l/list.csv", "id,path\nlist,../r/x.flac\n"),
        ("bad.csv", "id,path,start\nx,r/x.flac,0\ny,r/x.wav,soon\n"),
    ]);
    let dir = dir.path();
    assert_refused(dir, |dir| Toy::new("r", "r", &["wav"]).overwriting().run(dir), "x.wav is an input");
    assert_refused(dir, |dir| Toy::new("l/list.csv", "l", &["csv"]).overwriting().run(dir), "list.csv is an input");
    assert_refused(dir, |dir| Toy::new("bad.csv", "r", &["wav"]).overwriting().run(dir), "a rejected line");
    fs::hard_link(dir.join("r/x.flac"), dir.join("l/x.wav")).unwrap();
    assert_refused(dir, |dir| Toy::new("r/x.flac", "l", &["wav"]).overwriting().run(dir), "is an input");
}

#[test]
fn within_the_input_only_results_are_left_out() {
    let dir = folder_with(&[("r/a.wav", "a"), ("r/sub/b.wav", "b"), ("s/x.flac", "x"), ("s/y.wma", "y")]);
    let dir = dir.path();
    let toy = Toy::new("r", "r/sub", &["wav", "cuts/"]);
    assert_eq!([toy.run(dir).unwrap(), toy.run(dir).unwrap()], [2, 0]);
    assert_eq!(read(dir, "r/sub/sub/b.wav"), "model 0 on b");

    // Each result has its recording's id, and one of them sorts before it.
    let beside = Toy::new("s", "s", &["wav"]);
    assert_eq!([beside.run(dir).unwrap(), beside.run(dir).unwrap()], [2, 0]);
    put(dir, "s/y.wma", "edited");
    assert_eq!(beside.run(dir).unwrap(), 1);
    assert_eq!(read(dir, "s/y.wav"), "model 0 on edited");
}

#[test]
fn new_cuts_replace_all_old_ones_and_no_other_file() {
    let dir = folder_with(&[("in/a.wav", "12")]);
    let dir = dir.path();
    let toy = Toy::new("in", "out", &["cuts/"]);
    toy.run(dir).unwrap();
    put(dir, "out/a.cuts/1.txt", "a transcript");
    assert_eq!(toy.run(dir).unwrap(), 0);
    put(dir, "in/a.wav", "23");
    toy.run(dir).unwrap();
    assert!(tree(&dir.join("out/a.cuts")).keys().eq(["1.txt", "2.wav", "3.wav"]));
}

#[test]
fn keys_are_distinct_and_a_changed_key_renews_the_result() {
    let dir = folder_with(&[("in/take 2.wav", "a")]);
    let dir = dir.path();
    let toy = Toy::new("in", "out", &["rttm"]);
    let keys = || Recordings::list(&toy.args(dir)).unwrap().found.into_iter().map(|found| found.key);
    assert!(keys().eq(["take_2"]));
    toy.run(dir).unwrap();
    put(dir, "in/take_2.wav", "b");
    assert!(keys().eq(["take%202", "take_2"]));
    assert_eq!(toy.run(dir).unwrap(), 2);
}

#[test]
fn a_second_writer_is_refused() {
    let dir = folder_with(&[("in/a.wav", "a")]);
    let toy = Toy::new("in", "out", &["wav"]);
    let second = |_: &[PathBuf]| {
        assert!(toy.run(dir.path()).unwrap_err().to_string().contains("another process is writing"));
        Ok(())
    };
    toy.run_with(dir.path(), second).unwrap();
    assert_eq!(read(dir.path(), "out/a.wav"), "model 0 on a");
}

#[test]
fn a_full_disk_ends_the_run_and_names_the_result() {
    let dir = folder_with(&[("in/a.wav", "a"), ("in/b.wav", "b")]);
    let attempts = AtomicUsize::new(0);
    let full = |paths: &[PathBuf]| {
        attempts.fetch_add(1, Ordering::Relaxed);
        Err(write_error(&paths[0], ErrorKind::StorageFull.into()))
    };
    let error = Toy::new("in", "out", &["wav"]).run_with(dir.path(), full).unwrap_err().to_string();
    assert!(error.contains("out/a.wav") && error.contains("make room"), "{error}");
    assert_eq!(attempts.into_inner(), 1);
    assert!(!dir.path().join("out").exists());
}

#[test]
fn recordings_share_the_threads() {
    let dir = folder_with(&[("in/a.wav", "a"), ("in/b.wav", "b")]);
    let args = Toy::new("in", "out", &[]).args(dir.path());
    let mut run = Run::new("toy", &args, &()).unwrap();
    run.set_threads(5, |share| assert_eq!(share, 2));
    let both_at_work = std::sync::Barrier::new(2);
    let work = |_: &Recording, paths: &[PathBuf]| {
        both_at_work.wait();
        fs::write(&paths[0], format!("{:?}", std::thread::current().id()))?;
        Ok(Warnings::new())
    };
    run.each(Recordings::list(&args).unwrap(), |recording| vec![recording.result_name("txt")], work).unwrap();
    assert_ne!(read(dir.path(), "out/a.txt"), read(dir.path(), "out/b.txt"));
}

#[test]
fn a_record_of_version_1_is_read_even_with_a_torn_end_and_a_newer_one_is_refused() {
    let stored = include_str!("results-v1.jsonl");
    let torn = format!("{stored}{}", &stored[..40]);
    let dir = folder_with(&[("in/a.wav", "a"), ("out/a.wav", "model 0 on a"), ("out/.auricle/results.jsonl", &torn)]);
    let dir = dir.path();
    let toy = Toy::new("in", "out", &["wav"]);
    assert_eq!([toy.run(dir).unwrap(), toy.run(dir).unwrap()], [0, 0]);
    put(dir, "out/.auricle/results.jsonl", "{\"format_version\": 2}\n");
    assert!(toy.run(dir).unwrap_err().to_string().contains("format version 2"));
}
