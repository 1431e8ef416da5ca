//! The stage contract: shards, reruns, identity, stops and usage.

use std::fs::{self, File};
use std::io::Read;
use std::process::{Command, Stdio};

use auricle_corpus::{Dataset, FeatureSpec, FrontEnd, Part};
use auricle_signal::mel::MelConfig;

use crate::project::{Project, rows, sound};

const INPUTS: &str = "--speech speech --noise noise";

#[test]
fn seven_shards_at_once_and_in_any_order_give_the_bytes_of_one_run() {
    let project = Project::with_corpus(6, 6);
    for format in ["parquet", "hdf5"] {
        let shard = |index: usize| format!("{INPUTS} --format {format} --out {format}-7 --shard {index}/7 --restart");
        let finish = format!("--finish --out {format}-7");
        project.exits(0, &format!("{INPUTS} --format {format} --out {format}-1 --threads 1"));
        let running =
            [6, 0, 3, 1, 4].map(|index| project.command(&shard(index)).stdout(Stdio::null()).spawn().unwrap());
        assert!(running.map(|mut child| child.wait().unwrap().success()) == [true; 5]);
        assert!(project.exits(1, &finish).contains(": 2/7, 5/7."));
        assert!(project.exits(0, &shard(3)).contains("up to date"));
        project.exits(0, &shard(5));
        let mut task = project.command(&shard(2).replace("2/7", "auto/7"));
        assert!(task.env("JOB_COMPLETION_INDEX", "2").output().unwrap().status.success());
        project.exits(0, &finish);
        assert_eq!(project.files(&format!("{format}-7")), project.files(&format!("{format}-1")));
        assert!([finish, shard(1)].iter().all(|again| project.exits(0, again).contains("up to date")));
    }
}

#[test]
fn a_rerun_is_up_to_date_until_content_or_settings_change() {
    let project = Project::with_corpus(2, 3);
    let command = format!("{INPUTS} --out data");
    project.exits(0, &command);
    let written = || project.path("data/manifest.json").metadata().unwrap().modified().unwrap();
    let (first, files) = (written(), project.files("data"));

    // Neither a file's times nor its path are content.
    project.audio("speech/s0/0", &sound("s0/0", 1600));
    fs::rename(project.path("noise"), project.path("moved")).unwrap();
    assert!(project.exits(0, "--speech speech --noise moved --out data --restart --threads 1").contains("up to date"));
    assert_eq!(written(), first);
    fs::rename(project.path("moved"), project.path("noise")).unwrap();

    fs::remove_file(project.path("data/train/train-00000.parquet")).unwrap();
    assert!(project.exits(0, &command).contains("made again"));
    assert_eq!(project.files("data"), files);

    assert!(
        project.exits(2, &format!("{command} --set sample_rate=8000")).contains("sample_rate: was 16000, now 8000")
    );
    project.audio("speech/s0/0", &sound("as long as before", 1600));
    assert!(project.exits(2, &command).contains("content changed"));
    project.exits(0, &format!("{command} --restart"));
    assert_eq!(project.files("data.old-1"), files);
    assert_ne!(project.files("data"), files);
    assert!(project.exits(0, &command).contains("up to date"));
}

#[test]
fn audio_that_changes_between_shards_is_noticed() {
    let project = Project::with_corpus(2, 2);
    project.exits(0, &format!("{INPUTS} --out data --shard 0/2"));
    project.audio("speech/s0/0", &sound("as long as before", 1600));
    assert!(project.exits(2, &format!("{INPUTS} --out data")).contains("content changed"));
}

#[test]
fn a_stopped_or_killed_run_resumes_to_the_same_bytes_and_keeps_a_second_writer_out() {
    let project = Project::with_corpus(1, 5);
    // While `pause` exists, the fourth recording's command reports in on one pipe and then waits on another.
    let wait = "if [ -e pause ]; then echo > arrived; read line < proceed; fi; ";
    let line = |n: usize| format!("u{n} {}cat speech/s0/{n}.wav |\n", if n == 3 { wait } else { "" });
    project.write("wav.scp", (0..5).map(line).collect::<String>());
    assert!(
        Command::new("mkfifo").args(["arrived", "proceed"].map(|name| project.path(name))).status().unwrap().success()
    );
    let inputs = "--speech wav.scp --noise noise --allow-commands --threads 1";
    project.exits(0, &format!("{inputs} --out whole"));
    for (signal, flags, code) in [("USR1", "", Some(75)), ("KILL", " --shard 0/1", None)] {
        let command = format!("{inputs} --out {signal}");
        project.write("pause", "");
        let mut child = project.command(&format!("{command}{flags}")).stderr(Stdio::null()).spawn().unwrap();
        File::open(project.path("arrived")).unwrap().read_to_end(&mut Vec::new()).unwrap();
        fs::remove_file(project.path("pause")).unwrap();
        for second in [command.clone(), format!("{command} --shard 0/1"), format!("--finish --out {signal}")] {
            assert!(project.exits(1, &second).contains("another process"));
        }
        assert!(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap().success());
        project.write("proceed", "\n");
        assert_eq!(child.wait().unwrap().code(), code);
        assert!(!project.path(signal).join("manifest.json").exists());
        project.exits(0, &command);
        assert_eq!(project.files(signal), project.files("whole"));
    }
}

#[test]
fn a_failed_write_is_named_and_leaves_a_run_that_resumes() {
    let project = Project::new();
    project.audio("speech/a", &sound("a", 100_000));
    for format in ["parquet", "tfrecord", "hdf5"] {
        let arguments = format!("--speech speech --format {format}");
        let script = format!("ulimit -f 100; exec \"$0\" {arguments} --out {format}");
        let mut limited = Command::new("sh");
        limited.args(["-c", &script, env!("CARGO_BIN_EXE_featurize")]).current_dir(project.path(""));
        let output = limited.output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && error.contains("file too large. What was saved"), "{error}");
        assert!(rows(&project.dataset(format, &arguments), &[Part::Train])[0].samples == sound("a", 100_000));
    }
}

#[test]
fn bad_usage_is_refused_before_any_work() {
    let project = Project::with_corpus(1, 1);
    project.write("wav.scp", "a cat speech/s0/0.wav |\n");
    for (arguments, expected) in [
        ("--speech speech --set sample_rat=8000", "`featurize.sample_rate`"),
        ("--speech speech --set valid_share=0.9", "featurize.valid_share must be"),
        ("--speech speech --set window_ms=500 --set hop_ms=1", "hop_ms must be at least 1/32 of window_ms"),
        ("--speech speech --shard 7/7", "from 0"),
        ("--speech nowhere", "nowhere"),
        ("--speech wav.scp", "--allow-commands"),
        ("--clean speech", "--noisy"),
    ] {
        assert!(project.exits(2, &format!("{arguments} --out data")).contains(expected), "{arguments}");
        assert!(!project.path("data").exists());
    }
}

#[test]
fn a_folder_of_the_users_named_work_is_left_alone() {
    let project = Project::with_corpus(1, 2);
    project.exits(0, "--speech speech --out data");
    for name in ["notes.txt", "plan.json", "00000/record.json"] {
        project.write(&format!("data/work/{name}"), "mine");
    }
    let mine = project.files("data/work");
    assert!(project.exits(0, "--speech speech --out data").contains("up to date"));
    fs::remove_file(project.path("data/index.jsonl")).unwrap();
    assert!(project.exits(0, "--speech speech --out data").contains("made again"));
    assert_eq!(project.files("data/work"), mine);
}

#[test]
fn damage_that_keeps_a_size_is_never_read_and_is_remade() {
    let project = Project::new();
    project.audio("speech/a", &sound("a", 16_000));
    project.write("speech/a.txt", "in other words");
    let front_end = FrontEnd::new(FeatureSpec::LogMel(MelConfig::standard(16_000)));
    let log_mel = front_end.compute(&sound("a", 16_000)).values;
    let bytes = |values: &[f32]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>();
    for (format, extension) in [("parquet", "parquet"), ("tfrecord", "tfrecords"), ("hdf5", "hdf5")] {
        let command = format!("--speech speech --format {format} --out {format} --restart");
        project.exits(0, &command);
        let (files, shard) = (project.files(format), format!("{format}/train/train-00000.{extension}"));
        for content in [bytes(&log_mel[800..880]), bytes(&sound("a", 100)), b"other words".into()] {
            let mut damaged = fs::read(project.path(&shard)).unwrap();
            let at = damaged.windows(content.len()).position(|found| found == content).unwrap();
            damaged[at..at + content.len()].fill(b' ');
            project.write(&shard, damaged);

            let dataset = Dataset::open(project.path(format)).unwrap();
            let table = dataset.table(Part::Train);
            let error = table.features(0, &front_end).and(table.transcript(0)).and(table.read(0)).err().unwrap();
            assert!(error.to_string().contains(&shard) && error.to_string().contains("run featurize again"), "{error}");
            assert!(project.exits(1, &format!("--finish --out {format}")).contains("is damaged"));
            assert!(project.exits(0, &command).contains("made again"));
            assert_eq!(project.files(format), files);
        }
    }
    project.write("parquet/manifest.json", "{\"format_ver");
    assert!(project.exits(0, "--speech speech --out parquet --restart").contains("made again"));
    assert_eq!(Dataset::open(project.path("parquet")).unwrap().table(Part::Train).len(), 1);
}

#[test]
fn a_closed_log_and_absurd_threads_cost_nothing() {
    let project = Project::with_corpus(1, 2);
    for _made_then_up_to_date in 0..2 {
        let (reader, log) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = project.command("--speech speech --out data --threads 100000");
        assert!(command.stdout(log.try_clone().unwrap()).stderr(log).status().unwrap().success());
    }
    assert_eq!(rows(&Dataset::open(project.path("data")).unwrap(), &Part::ALL).len(), 2);
}

#[test]
fn what_the_first_release_left_unfinished_is_finished_without_decoding_again() {
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/unfinished-v1/.");
    for arguments in ["--finish", "--speech speech --set features=[]"] {
        let project = Project::new();
        assert!(Command::new("cp").args(["-r", fixture]).arg(project.path("")).status().unwrap().success());
        project.write("data/work/notes.txt", "mine");
        let dataset = project.dataset("data", arguments);
        // That release measured nothing, so these rows are its own.
        assert_eq!(dataset.summary().quality, None);
        let fresh = project.dataset("fresh", "--speech speech --set features=[]");
        assert_eq!(dataset.fingerprint(), fresh.fingerprint());
        assert_eq!(project.files("data/work").into_keys().collect::<Vec<_>>(), ["notes.txt"]);
    }
}
