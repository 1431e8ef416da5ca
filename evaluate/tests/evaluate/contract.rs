use std::fs;

use crate::{BOTH, Corpus, IDS, speech};

#[test]
fn a_rerun_is_up_to_date_until_an_input_changes() {
    let corpus = Corpus::new();
    let command = format!("{BOTH} --metrics si_sdr --out out");
    corpus.run(&command, 0);
    let written = || fs::metadata(corpus.path("out/manifest.json")).unwrap().modified().unwrap();
    let first = written();
    assert_eq!(corpus.run(&format!("{command} --threads 1 --restart"), 0).stdout, "out is up to date\n");
    assert_eq!(written(), first);

    corpus.write(&format!("better/{}", IDS[1]), &speech(IDS[1], 0.006));
    assert!(corpus.run(&command, 2).stderr.contains("audio of better: its content changed"));
    corpus.run(&format!("{command} --restart"), 0);
    assert_ne!(corpus.text("out/scores.csv"), corpus.text("out.old-1/scores.csv"));
}

#[test]
fn a_stopped_run_goes_on_to_the_same_result() {
    let corpus = Corpus::new();
    // Reading the second output asks the stage to stop, once. Each read is logged.
    let stop = "mkdir stopped 2>/dev/null && kill -TERM $PPID;";
    let line = |id| format!("{id} {} echo {id} >>read; cat better/{id}.wav |\n", if id == IDS[1] { stop } else { "" });
    fs::write(corpus.path("wav.scp"), IDS.map(line).concat()).unwrap();
    let flags = "--clean clean --metrics stoi,si_sdr --set worst_cases=0";
    let command = format!("{flags} --enhanced better=wav.scp --allow-commands --threads 1 --out out");
    assert!(corpus.run(&command, 75).stderr.contains("2 of 4 utterances are scored"));
    assert!(!corpus.path("out/manifest.json").exists());
    corpus.run(&command, 0);
    assert_eq!(corpus.text("read").lines().collect::<Vec<_>>(), IDS);

    corpus.run(&format!("{flags} --enhanced better --threads 3 --out straight"), 0);
    assert_eq!(corpus.text("out/summary.json"), corpus.text("straight/summary.json"));
    assert!(!corpus.path("out/unfinished").exists());
}

#[test]
fn the_gate_holds_for_fresh_and_finished_runs() {
    let corpus = Corpus::new();
    let gate = |limits: &str, code| corpus.run(&format!("{BOTH} --metrics si_sdr --out out {limits}"), code);
    assert!(gate("--fail-under si_sdr=60", 1).stderr.contains("si_sdr of better is"));
    assert!(corpus.path("out/index.html").exists());
    assert!(gate("--fail-under si_sdr=20", 0).stdout.contains("passed"));
    gate("--fail-under noisy:si_sdr=20", 1);
    gate("--fail-over si_sdr=20", 1);
    gate("--fail-under stoi=0.5", 2);
    gate("--fail-under other:si_sdr=1", 2);

    fs::remove_file(corpus.path(&format!("better/{}.wav", IDS[0]))).unwrap();
    assert!(gate("--restart --fail-under si_sdr=20", 1).stderr.contains("leaves out 1"));
    gate("--fail-under si_sdr=20 --allow-left-out 1", 0);
}

#[test]
fn bad_settings_are_refused_before_any_work() {
    let corpus = Corpus::new();
    for (flags, hint) in [
        ("--metrics pesq", "pesq_wb"),
        ("--set allign=true", "evaluate.align"),
        ("--by room", "--conditions"),
        ("--metrics wer", "--text"),
    ] {
        let message = corpus.run(&format!("{BOTH} --out out {flags}"), 2).stderr;
        assert!(message.contains(hint), "{message}");
    }
    assert!(!corpus.path("out").exists());
}
