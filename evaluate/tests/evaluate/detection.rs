//! `evaluate vad`, on recordings of two seconds whose figures can be worked out by hand.

use std::fs;
use std::ops::Range;

use serde_json::Value;

use crate::{Corpus, IDS, number};

const BASE: &str = "--rttm speech.rttm --out out --scores";

impl Corpus {
    /// Speech from 0.5 to 1.5 s in the first `count` recordings.
    fn label(&self, count: usize) {
        let line = |id: &&str| format!("SPEAKER {id} 1 0.5 1.0 <NA> <NA> anna <NA> <NA>\n");
        fs::write(self.path("speech.rttm"), IDS[..count].iter().map(line).collect::<String>()).unwrap();
    }

    /// A score at the centre of each of 200 frames: `high` within `found`, and else `low`.
    fn detect(&self, system: &str, id: &str, found: Range<usize>, [low, high]: [f64; 2]) {
        let row = |frame| format!("{}.5e-2,{}\n", frame, if found.contains(&frame) { high } else { low });
        fs::create_dir_all(self.path(system)).unwrap();
        let rows: String = (0..200).map(row).collect();
        fs::write(self.path(&format!("{system}/{id}.csv")), format!("time_s,speech_prob\n{rows}")).unwrap();
    }
}

#[track_caller]
fn assert_means(figures: &Value, wanted: &[(&str, f64)]) {
    for (metric, mean) in wanted {
        assert!((number(&figures[metric]["mean"]) - mean).abs() < 1e-9, "{metric}: {}", figures[metric]);
    }
}

#[test]
fn a_late_detector_has_its_delays_and_rates() {
    let corpus = Corpus::new();
    corpus.label(4);
    IDS.iter().for_each(|id| corpus.detect("late", id, 55..170, [0.1, 0.9]));
    corpus.command("vad", &format!("{BASE} late"), 0);
    let summary = corpus.summary("out");
    let rates = [("f1", 190.0 / 215.0), ("miss_rate", 0.05), ("false_alarm_rate", 0.2)];
    assert_means(&summary["systems"]["late"], &rates);
    assert_means(&summary["systems"]["late"], &[("onset_delay_ms", 50.0), ("offset_delay_ms", 200.0)]);
    assert_eq!(summary["model_labelled"], false);
    assert!(!corpus.text("out/index.html").contains("model-labelled"));
}

#[test]
fn roc_auc_pools_frames_overall_and_within_each_group() {
    let corpus = Corpus::new();
    corpus.label(4);
    // Each recording alone is ranked perfectly, but the first one's speech scores under the others' noise.
    for (id, levels) in IDS.iter().zip([[0.1, 0.2], [0.3, 0.9], [0.3, 0.9], [0.3, 0.9]]) {
        corpus.detect("uneven", id, 50..150, levels);
        corpus.detect("even", id, 50..150, [0.3, 0.9]);
    }
    let snrs = IDS.iter().zip([0, 0, 10, 10]).map(|(id, snr_db)| format!("{id},{snr_db}\n"));
    fs::write(corpus.path("about.csv"), format!("id,snr_db\n{}", snrs.collect::<String>())).unwrap();
    corpus.command("vad", &format!("{BASE} even uneven --conditions about.csv"), 0);

    let summary = corpus.summary("out");
    assert!(corpus.table("out/scores.csv").iter().all(|row| row["roc_auc"] == "1.000000"));
    assert_means(&summary["systems"]["uneven"], &[("roc_auc", 13.0 / 16.0)]);
    assert_means(&summary["differences"]["uneven"]["even"], &[("roc_auc", -3.0 / 16.0)]);
    assert_means(&summary["groups"]["snr_db"]["0"]["systems"]["uneven"], &[("roc_auc", 0.75)]);
    assert_means(&summary["groups"]["snr_db"]["10"]["systems"]["uneven"], &[("roc_auc", 1.0)]);
    // A draw has the first recording twice at worst, and at best not at all. Draws use a slightly coarser curve.
    let interval = &summary["systems"]["uneven"]["roc_auc"]["ci95"];
    assert!((number(&interval[0]) - 0.75).abs() < 1e-4 && (number(&interval[1]) - 1.0).abs() < 1e-4, "{interval}");
}

#[test]
fn missing_broken_and_cut_off_files_are_listed_and_fail_a_gate() {
    let corpus = Corpus::new();
    corpus.label(4);
    corpus.detect("mine", IDS[0], 50..150, [0.0, 1.0]);
    fs::write(corpus.path(&format!("mine/{}.csv", IDS[1])), "time_s,speech_prob\n0,0.5\n2,nan\n").unwrap();
    fs::write(corpus.path(&format!("mine/{}.csv", IDS[2])), "time_s,speech_prob\n0,0.5\n0.1,0.5\n").unwrap();
    let printed = corpus.command("vad", &format!("{BASE} mine --fail-under roc_auc=0.9"), 1);
    assert!(printed.stderr.contains("leaves out 3 of the utterances"), "{}", printed.stderr);
    let problems = corpus.table("out/problems.csv");
    let reasons: Vec<_> = problems.iter().map(|row| (&*row["id"], &*row["reason"])).collect();
    assert_eq!(reasons, [(IDS[1], "bad-scores"), (IDS[2], "wrong-length"), (IDS[3], "missing")]);
    assert!(problems[0]["detail"].contains(&format!("{}.csv:3", IDS[1])));

    corpus.detect("other", "unheard-of", 0..0, [0.0, 1.0]);
    assert!(corpus.command("vad", &format!("{BASE} other"), 2).stderr.contains("`unheard-of`"));
}

#[test]
fn audio_adds_a_baseline_and_a_recording_without_turns_has_no_speech() {
    let corpus = Corpus::new();
    corpus.label(3);
    IDS.iter().for_each(|id| corpus.detect("mine", id, 50..150, [0.0, 1.0]));
    // The limit is one that the baseline misses.
    let arguments = format!("{BASE} mine --audio noisy --model-labelled --fail-under f1=0.85");
    corpus.command("vad", &arguments, 0);
    let summary = corpus.summary("out");
    assert_means(&summary["systems"]["mine"], &[("roc_auc", 0.9), ("f1", 6.0 / 7.0), ("false_alarm_rate", 0.2)]);
    assert!(number(&summary["systems"]["frame-energy"]["f1"]["mean"]) < 0.85);
    assert_eq!(summary["systems"]["mine"]["roc_auc"]["count"], 4);
    assert!(corpus.text("out/index.html").split("</header>").next().unwrap().contains("model-labelled"));

    assert!(corpus.command("vad", &arguments, 0).stdout.contains("up to date"));
    corpus.detect("mine", IDS[0], 60..150, [0.0, 1.0]);
    assert!(corpus.command("vad", &arguments, 2).stderr.contains("scores of mine"));
}
