use auricle_trainer::Select;
use tempfile::tempdir;

use crate::toy::{Run, checkpoint, checkpoint_path, log, model, steps_with, summary};

#[test]
fn the_model_is_the_best_one_whose_checkpoint_stays_and_patience_ends_the_run() {
    let (out, mut run) =
        (tempdir().unwrap(), Run { scripted: vec![5.0, 1.0, 2.0, f64::NAN, 3.0, 0.0], ..Run::new(20) });
    (run.settings.patience, run.settings.intervals.keep_last) = (3, 2);
    run.train(out.path()).unwrap();
    let summary = summary(out.path());
    assert_eq!(
        (&summary["best_step"], &summary["steps"], &summary["stopped_early"]),
        (&2.into(), &8.into(), &true.into())
    );
    assert_eq!(model(out.path())["output.bias"], checkpoint(out.path(), 2)["model/output.bias"]);
    assert_eq!((0..=8).filter(|&step| checkpoint_path(out.path(), step).exists()).collect::<Vec<_>>(), [2, 6, 8]);
}

#[test]
fn the_metric_has_its_own_interval_and_may_pick_the_model() {
    let (out, mut run) = (tempdir().unwrap(), Run { scripted: vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0], ..Run::new(7) });
    (run.settings.select, run.settings.intervals.metric_steps) = (Select::Metric, 3);
    run.train(out.path()).unwrap();
    assert_eq!(steps_with(&log(out.path(), "valid"), "loss"), [0, 2, 3, 4, 6, 7]);
    assert_eq!(steps_with(&log(out.path(), "valid"), "metric"), [0, 3, 6, 7]);
    assert_eq!(summary(out.path())["best_step"], 7);
}

#[test]
fn the_last_finite_weights_may_be_the_model_however_they_score() {
    let (out, mut run) = (tempdir().unwrap(), Run { scripted: vec![1.0, 2.0, 3.0, f64::NAN], ..Run::new(6) });
    run.settings.select = Select::Last;
    run.train(out.path()).unwrap();
    assert_eq!(summary(out.path())["best_step"], 4);
}

#[test]
fn with_averaging_the_model_is_the_average() {
    let (out, mut run) = (tempdir().unwrap(), Run::new(1));
    run.settings.average_decay = 0.1;
    run.train(out.path()).unwrap();
    let [first, second] = [0, 1].map(|step| checkpoint(out.path(), step).remove("model/output.weight").unwrap());
    assert!(model(out.path())["output.weight"].allclose(&(first * 0.1 + second * 0.9), 0.0, 1e-6, false));
}

#[test]
fn epochs_set_the_length_and_report_weighted_losses() {
    let (out, mut run) = (tempdir().unwrap(), Run::new(1000));
    (run.settings.epochs, run.settings.intervals.each_epoch) = (2, true);
    run.train(out.path()).unwrap();
    let (steps, epochs) = (log(out.path(), "train"), log(out.path(), "epoch"));
    assert_eq!(steps_with(&epochs, "duration_s"), [3, 6]);
    assert_eq!(steps_with(&log(out.path(), "valid"), "metric"), [0, 3, 6]);
    // The weights of positions 18 to 35 add up to 17, 13 and 17 in the three batches.
    let weighted: f64 =
        steps[3..].iter().zip([17.0, 13.0, 17.0]).map(|(line, count)| line["loss"].as_f64().unwrap() * count).sum();
    assert!((epochs[1]["loss"].as_f64().unwrap() - weighted / 47.0).abs() < 1e-5);
}

#[test]
fn random_weights_are_not_validated_unasked_even_under_a_time_limit_but_loaded_ones_are() {
    let ([free, limited, tuned], mut run) = ([(); 3].map(|()| tempdir().unwrap()), Run::new(4));
    run.settings.intervals.valid_at_start = false;
    run.train(free.path()).unwrap();
    Run { flags: vec!["--max-time", "1h"], ..run.clone() }.train(limited.path()).unwrap();
    run.settings.init.from = Some(free.path().into());
    run.train(tuned.path()).unwrap();
    assert_eq!(steps_with(&log(free.path(), "valid"), "loss"), [2, 4]);
    assert_eq!(steps_with(&log(limited.path(), "valid"), "loss"), [2, 4]);
    assert_eq!(model(limited.path()), model(free.path()));
    assert_eq!(steps_with(&log(tuned.path(), "valid"), "loss"), [0, 2, 4]);
}

#[test]
fn the_newest_checkpoints_the_best_and_the_plateaus_last_stay_and_others_by_age() {
    for (every_hours, expected) in [(4.0, vec![0, 7, 10, 12]), (1e-12, vec![0, 2, 4, 6, 7, 8, 10, 12])] {
        let (out, mut run) = (tempdir().unwrap(), Run { scripted: vec![0.0], ..Run::new(12) });
        (run.settings.intervals.keep_last, run.settings.intervals.keep_every_hours) = (2, every_hours);
        run.train(out.path()).unwrap();
        assert_eq!((0..=12).filter(|&step| checkpoint_path(out.path(), step).exists()).collect::<Vec<_>>(), expected);
    }
}
