use auricle_model::TrainingAudio;
use auricle_stage::{Stopped, Usage};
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

#[test]
fn only_optional_tensors_may_be_absent_or_surplus_and_the_family_checks_the_description() {
    for (theirs, ours, version, refusal) in [
        (None, Some("optional"), 1, None),
        (Some("optional"), None, 1, None),
        (None, Some("gain"), 1, Some("output.gain (not in the file)")),
        (Some("gain"), None, 1, Some("output.gain (only in the file)")),
        (None, None, 2, Some("it is of another version")),
    ] {
        let [first, second] = [(); 2].map(|()| tempdir().unwrap());
        Run { extra: theirs, ..Run::new(1) }.train(first.path()).unwrap();
        let mut run = Run { extra: ours, version, ..Run::new(1) };
        run.settings.init.from = Some(first.path().into());
        match refusal {
            None => drop(run.train(second.path()).unwrap()),
            Some(words) => assert!(format!("{:#}", run.train(second.path()).unwrap_err()).contains(words), "{words}"),
        }
    }
}

#[test]
fn a_run_that_starts_from_its_own_directory_trains_once_however_often_it_is_given() {
    let parent = tempdir().unwrap();
    let [own, apart] = ["own", "apart"].map(|name| parent.path().join(name));
    Run::new(4).train(&own).unwrap();
    let mut run = Run { flags: vec!["--restart"], ..Run::new(4) };
    run.settings.init.from = Some(own.clone());
    run.train(&apart).unwrap();

    let hurried = Run { flags: vec!["--restart", "--max-time", "0"], ..run.clone() };
    assert!(hurried.train(&own).unwrap_err().is::<Stopped>());
    assert_eq!(run.train(&own).unwrap().len(), 3);
    assert!(run.train(&own).unwrap().is_empty());
    assert_eq!(model(&own), model(&apart));

    Run { data: Some("more"), ..run }.train(&own).unwrap();
    assert_eq!(checkpoint(&own, 0)["model/output.bias"], model(&apart)["output.bias"]);
}

#[test]
fn the_record_of_training_audio_is_inherited() {
    let [first, second] = [(); 2].map(|()| tempdir().unwrap());
    let mut run = Run::new(1);
    run.train(first.path()).unwrap();
    std::fs::remove_file(first.path().join("manifest.json")).unwrap();
    TrainingAudio::of([7]).write(first.path()).unwrap();
    run.settings.init.from = Some(first.path().into());
    run.train(second.path()).unwrap();
    assert!(TrainingAudio::read(second.path()).unwrap().contains(7));
}
