use std::path::Path;

use tempfile::tempdir;

use crate::toy::{Run, checkpoint, checkpoint_path, log, model, steps_with, summary};

fn assert_same_updates(run: &Path, expected: &Path) {
    for (name, tensor) in model(run).iter().filter(|(name, _)| *name != "input.mean") {
        assert!(tensor.allclose(&model(expected)[name], 0.0, 1e-6, false), "{name}");
    }
}

#[test]
fn out_of_memory_halves_the_batch_for_the_same_update_and_remembers() {
    let (whole, split) = (tempdir().unwrap(), tempdir().unwrap());
    Run::new(2).train(whole.path()).unwrap();
    assert_eq!(Run { fits: 2, ..Run::new(2) }.train(split.path()).unwrap(), [6, 3, 2, 2, 2, 2, 2, 2]);
    assert_same_updates(split.path(), whole.path());
    assert_eq!(Run { fits: 2, ..Run::new(3) }.train(split.path()).unwrap(), [2; 6]);
}

#[test]
fn threads_that_share_a_batch_make_the_same_update_also_when_one_runs_out_of_memory() {
    let mut run = Run::new(2);
    run.settings.batch_size = 7;
    let whole = tempdir().unwrap();
    run.train(whole.path()).unwrap();
    // The shares are 2, 2 and 3, so only the last thread fails, and then all three take one example at a time.
    for (fits, pieces) in [(3, vec![2, 2, 2, 2, 3, 3]), (2, [vec![1; 14], vec![2, 2, 3]].concat())] {
        let shared = tempdir().unwrap();
        let mut tried = Run { piece_size: Some(4), fits, ..run.clone() }.train(shared.path()).unwrap();
        tried.sort_unstable();
        assert_eq!(tried, pieces);
        assert_same_updates(shared.path(), whole.path());
    }
}

#[test]
fn out_of_memory_on_one_example_fails_clearly() {
    let error = Run { fits: 0, ..Run::new(2) }.train(tempdir().unwrap().path()).unwrap_err().to_string();
    assert!(error.starts_with("step 1 ran out of memory on a single example") && !error.contains("frame #"), "{error}");
}

#[test]
fn a_non_finite_step_is_skipped_and_changes_nothing() {
    let (out, mut run) = (tempdir().unwrap(), Run { poisoned: 13..14, ..Run::new(4) });
    run.settings.intervals.save_steps = 1;
    run.train(out.path()).unwrap();
    assert_eq!(checkpoint(out.path(), 3), checkpoint(out.path(), 2));
    assert_ne!(checkpoint(out.path(), 4), checkpoint(out.path(), 3));
    assert_eq!(steps_with(&log(out.path(), "train"), "skipped"), [3]);
    assert_eq!(summary(out.path())["skipped_steps"], 1);
}

#[test]
fn a_run_of_non_finite_steps_stops_training_with_finite_checkpoints() {
    let (out, mut run) = (tempdir().unwrap(), Run { poisoned: 12..26, ..Run::new(20) });
    run.settings.max_bad_steps = 3;
    let error = run.train(out.path()).unwrap_err().to_string();
    assert!(
        error.starts_with("3 steps in a row, up to step 5,") && error.contains("from point-24, point-25."),
        "{error}"
    );
    assert!(checkpoint(out.path(), 4).values().all(|tensor| tensor.isfinite().all().int64_value(&[]) == 1));
    assert!(!checkpoint_path(out.path(), 5).exists() && !out.path().join("manifest.json").exists());
}
