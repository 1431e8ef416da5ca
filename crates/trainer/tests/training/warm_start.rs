use auricle_stage::Usage;
use serde_json::json;
use tempfile::tempdir;

use crate::toy::{Run, checkpoint, model, summary};

#[test]
fn a_whole_model_starts_a_run() {
    let (first, second, mut run) = (tempdir().unwrap(), tempdir().unwrap(), Run::new(4));
    run.train(first.path()).unwrap();
    run.settings.init.from = Some(first.path().into());
    run.train(second.path()).unwrap();
    let start = checkpoint(second.path(), 0);
    assert!(model(first.path()).iter().all(|(name, tensor)| start[&format!("model/{name}")] == *tensor));
}

#[test]
fn a_part_is_loaded_listed_and_frozen() {
    let (first, second) = (tempdir().unwrap(), tempdir().unwrap());
    Run::new(4).train(first.path()).unwrap();
    let mut wider = Run { outputs: 2, ..Run::new(4) };
    wider.settings.init.from = Some(first.path().join("model.safetensors"));
    let error = wider.train(second.path()).unwrap_err();
    assert!(error.is::<Usage>() && error.to_string().contains("output.bias ([1] in the file, [2] here)"), "{error}");

    (wider.settings.init.only, wider.settings.init.freeze) =
        (vec!["hidden.*".into(), "*.bias".into()], vec!["hidden.weight".into()]);
    wider.train(second.path()).unwrap();
    let (before, after, lists) =
        (model(first.path()), model(second.path()), &summary(second.path())["initial_weights"]);
    assert_eq!(after["hidden.weight"], before["hidden.weight"]);
    assert_ne!(after["hidden.bias"], before["hidden.bias"]);
    assert_eq!(
        (&lists["loaded"], &lists["frozen"]),
        (&json!(["hidden.bias", "hidden.weight"]), &json!(["hidden.weight"]))
    );
    assert_eq!(lists["not_loaded"][2], "output.weight (not matched by init.only)");
}

#[test]
fn a_pattern_that_matches_nothing_is_refused() {
    let mut run = Run::new(2);
    run.settings.init.freeze = vec!["hiden.*".into()];
    assert!(run.train(tempdir().unwrap().path()).unwrap_err().to_string().contains("`hiden.*` matches no tensor"));
}
