use std::fs;
use std::path::Path;

use auricle_stage::{Stopped, Usage};
use tempfile::tempdir;

use crate::toy::{Run, checkpoint, checkpoint_path, log, model, steps_with, summary};

fn averaged(steps: u64) -> Run {
    let mut run = Run::new(steps);
    run.settings.average_decay = 0.9;
    run
}

#[test]
fn a_run_stopped_after_every_step_equals_an_undisturbed_one() {
    let (calm, stopped) = (tempdir().unwrap(), tempdir().unwrap());
    averaged(7).train(calm.path()).unwrap();
    let hurried = Run { flags: vec!["--max-time", "0"], ..averaged(7) };
    for _ in 0..6 {
        assert!(hurried.train(stopped.path()).unwrap_err().is::<Stopped>());
    }
    hurried.train(stopped.path()).unwrap();
    assert_eq!(checkpoint(stopped.path(), 7), checkpoint(calm.path(), 7));
    assert_eq!(steps_with(&log(stopped.path(), "train"), "loss"), [1, 2, 3, 4, 5, 6, 7]);
}

#[test]
fn a_damaged_checkpoint_is_set_aside_and_the_one_before_is_used() {
    let out = tempdir().unwrap();
    averaged(6).train(out.path()).unwrap();
    let (expected, newest) = (checkpoint(out.path(), 6), checkpoint_path(out.path(), 6));
    let mut bytes = fs::read(&newest).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&newest, &bytes).unwrap();
    fs::remove_file(out.path().join("manifest.json")).unwrap();

    assert_eq!(averaged(6).train(out.path()).unwrap().len(), 2);
    assert_eq!(checkpoint(out.path(), 6), expected);
    assert_eq!(fs::read(newest.with_extension("safetensors.old-1")).unwrap(), bytes);
    assert_eq!(steps_with(&log(out.path(), "train"), "loss"), [1, 2, 3, 4, 5, 6]);
    assert_eq!(steps_with(&log(out.path(), "valid"), "loss"), [0, 2, 4, 6]);
}

#[test]
fn more_steps_continue_the_run_on_its_first_schedule() {
    let out = tempdir().unwrap();
    let restarting = |steps| Run { flags: vec!["--restart"], ..Run::new(steps) };
    restarting(4).train(out.path()).unwrap();
    assert_eq!(restarting(6).train(out.path()).unwrap().len(), 2);
    assert!((log(out.path(), "train")[5]["learning_rate"].as_f64().unwrap() - 0.05 * 0.02).abs() < 1e-9);
    for steps in [4, 6] {
        assert!(restarting(steps).train(out.path()).unwrap().is_empty());
    }
    assert_eq!(summary(out.path())["steps"], 6);
}

#[test]
fn other_settings_are_another_run_but_other_intervals_are_not() {
    let out = tempdir().unwrap();
    Run::new(4).train(out.path()).unwrap();
    let mut run = Run::new(4);
    run.settings.intervals.save_steps = 3;
    assert!(run.train(out.path()).unwrap().is_empty());
    (run.settings.seed, run.settings.steps) = (1, 3);
    let error = run.train(out.path()).unwrap_err();
    assert!(error.is::<Usage>() && error.to_string().contains("seed: was 0, now 1\n  steps: was 4, now 3"), "{error}");
}

#[test]
fn a_finished_model_is_never_trained_over_when_its_checkpoints_are_gone() {
    let out = tempdir().unwrap();
    Run::new(2).train(out.path()).unwrap();
    fs::remove_dir_all(out.path().join("checkpoints")).unwrap();
    assert!(Run::new(4).train(out.path()).unwrap_err().to_string().contains("no checkpoint left"));
    assert_eq!(summary(out.path())["steps"], 2);
}

/// The fixture is what `averaged(2)` wrote in format version 1.
#[test]
fn a_stored_run_of_version_1_is_continued() {
    let (fixture, out) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/run-v1"), tempdir().unwrap());
    let fresh = tempdir().unwrap();
    averaged(2).train(fresh.path()).unwrap();
    assert!(std::process::Command::new("cp").arg("-rT").arg(fixture).arg(out.path()).status().unwrap().success());
    for dir in [&fresh, &out] {
        assert_eq!(averaged(4).train(dir.path()).unwrap().len(), 2);
    }
    for (name, tensor) in model(out.path()) {
        assert!(tensor.allclose(&model(fresh.path())[&name], 0.0, 1e-5, false), "{name}");
    }
}
