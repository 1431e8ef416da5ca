use tempfile::tempdir;

use crate::toy::{Run, checkpoint, checkpoint_path, log, model, steps_with, summary};

#[test]
fn out_of_memory_halves_the_batch_for_the_same_update_and_remembers() {
    let (whole, split) = (tempdir().unwrap(), tempdir().unwrap());
    Run::new(2).train(whole.path()).unwrap();
    assert_eq!(Run { fits: 2, ..Run::new(2) }.train(split.path()).unwrap(), [6, 3, 2, 2, 2, 2, 2, 2]);
    for (name, tensor) in model(split.path()).iter().filter(|(name, _)| *name != "input.mean") {
        assert!(tensor.allclose(&model(whole.path())[name], 0.0, 1e-6, false), "{name}");
    }
    assert_eq!(Run { fits: 2, ..Run::new(3) }.train(split.path()).unwrap(), [2, 2, 2]);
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
