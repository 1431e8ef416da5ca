//! `--layout vad-patches`.

use std::fs;

use auricle_corpus::Dataset;
use auricle_corpus::activity::PatchSet;

use crate::project::Project;

const RUN: &str = "--speech speech --noise noise --layout vad-patches --format tfrecord --set patch_hop_s=2";

#[test]
fn shards_threads_and_repairs_give_the_same_patch_files() {
    let project = Project::with_corpus(6, 2);
    project.exits(0, &format!("{RUN} --threads 1 --out whole"));
    let files = project.files("whole");
    let names: Vec<_> = files.keys().filter(|name| name.contains('/')).collect();
    assert_eq!(names, ["test/test-00000.tfrecords", "train/train-00000.tfrecords", "valid/valid-00000.tfrecords"]);

    for shard in ["1/2", "0/2"] {
        project.exits(0, &format!("{RUN} --shard {shard} --out parts"));
    }
    project.exits(0, "--finish --out parts");
    assert!(project.exits(0, "--finish --out parts").contains("up to date"));
    fs::write(project.path("parts/valid/valid-00000.tfrecords"), "cut").unwrap();
    project.exits(0, &format!("{RUN} --out parts"));
    assert_eq!(project.files("parts"), files);
    assert!(Dataset::open(project.path("whole")).err().unwrap().to_string().contains("only train-vad reads"));
}

#[test]
fn patches_take_the_users_labels() {
    let project = Project::new();
    project.audio("speech/a", &crate::project::sound("a", 48_000));
    project.write("rttm", "SPEAKER a 1 0.5 1.0 <NA> <NA> s <NA> <NA>\n");
    project.exits(0, "--speech speech --rttm rttm --split valid --layout vad-patches --set patch_hop_s=0.1 --out data");
    let set = PatchSet::open(&project.path("data/valid")).unwrap();
    assert_eq!(set.patches().filter(|patch| patch.as_ref().unwrap().is_speech).count(), 10);
    assert!(!set.model_labelled() && set.count() > 30);
}
