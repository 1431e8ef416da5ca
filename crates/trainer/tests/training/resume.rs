use std::fs;
use std::path::Path;

use auricle_stage::{Stopped, Usage};
use tempfile::{TempDir, tempdir};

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

fn assert_same_run(out: &Path, expected: &Path) {
    let losses =
        |dir, split| Vec::from_iter(log(dir, split).iter().map(|line| (line["step"].clone(), line["loss"].clone())));
    assert_eq!(model(out), model(expected));
    assert_eq!(losses(out, "train"), losses(expected, "train"));
    assert_eq!(losses(out, "valid"), losses(expected, "valid"));
}

#[test]
fn trial_runs_leave_the_real_one_as_it_is_afresh_and_their_models_are_kept() {
    let [fresh, continued] = [(); 2].map(|()| tempdir().unwrap());
    let run = |steps| {
        let mut run = Run { flags: vec!["--restart"], ..averaged(steps) };
        (run.settings.intervals.valid_at_start, run.settings.intervals.keep_last) = (false, 2);
        run
    };
    run(41).train(fresh.path()).unwrap();
    let mut trials = Vec::new();
    // Each goes on from the end of the plateau before it: steps 0, 3 and 15.
    for (steps, made) in [(1, 1), (5, 5), (25, 22), (41, 26)] {
        assert_eq!(run(steps).train(continued.path()).unwrap().len(), made);
        trials.push((format!("after-{steps}-steps"), model(continued.path())));
    }
    assert_same_run(continued.path(), fresh.path());
    for (name, trial) in &trials[..3] {
        assert_eq!(&model(&continued.path().join(name)), trial);
    }
    assert!(run(5).train(continued.path()).unwrap().is_empty());
    assert_eq!(summary(continued.path())["steps"], 41);
}

#[test]
fn an_unfinished_run_may_be_lengthened_but_never_cut_back_to_a_shorter_one() {
    let [fresh, out] = [(); 2].map(|()| tempdir().unwrap());
    Run::new(2).train(out.path()).unwrap();
    for _ in 0..7 {
        assert!(Run { flags: vec!["--max-time", "0"], ..Run::new(10) }.train(out.path()).unwrap_err().is::<Stopped>());
    }
    let error = Run::new(9).train(out.path()).unwrap_err();
    assert!(error.is::<Usage>() && error.to_string().contains("is at step 8 of 10"), "{error}");
    assert_eq!(Run::new(20).train(out.path()).unwrap().len(), 14);
    Run::new(20).train(fresh.path()).unwrap();
    assert_same_run(out.path(), fresh.path());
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

/// What `averaged(2)` wrote in the first release.
fn first_releases_run() -> TempDir {
    let (fixture, dir) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/run-v1"), tempdir().unwrap());
    let copied = std::process::Command::new("cp").arg("-r").arg(fixture).arg(dir.path().join("run")).status();
    assert!(copied.unwrap().success());
    dir
}

#[test]
fn a_run_of_the_first_release_goes_on_under_its_defaults_and_its_cosine_is_stretched() {
    let (stored, fresh) = (first_releases_run(), tempdir().unwrap());
    let out = &stored.path().join("run");
    let with = |flags: &[&'static str], steps| Run { flags: flags.into(), ..averaged(steps) };
    assert!(with(&["--restart"], 2).train(out).unwrap().is_empty());
    let error = with(&["--set", "optimizer.weight_decay=0"], 2).train(out).unwrap_err().to_string();
    assert!(error.contains("different run:\n  optimizer.weight_decay: was unset, now 0.0\nGive"), "{error}");

    assert_eq!(with(&["--restart"], 4).train(out).unwrap().len(), 2);
    assert!((log(out, "train")[2]["learning_rate"].as_f64().unwrap() - 0.05 * 0.51).abs() < 1e-8);
    for steps in [2, 4] {
        with(&["--set", "optimizer.decay=cosine"], steps).train(fresh.path()).unwrap();
    }
    for (name, tensor) in model(out) {
        assert!(tensor.allclose(&model(fresh.path())[&name], 0.0, 1e-5, false), "{name}");
    }
    assert!(averaged(4).train(fresh.path()).unwrap_err().is::<Usage>());
}

#[test]
fn a_run_that_replaces_one_of_the_first_release_has_todays_defaults() {
    let (stored, fresh) = (first_releases_run(), tempdir().unwrap());
    let run = Run { flags: vec!["--restart"], data: Some("other"), ..averaged(6) };
    for out in [&stored.path().join("run"), fresh.path()] {
        assert_eq!(run.train(out).unwrap().len(), 6);
    }
    assert_same_run(&stored.path().join("run"), fresh.path());
}
