use std::fs;

use auricle_metrics as metrics;

use crate::{BOTH, Corpus, IDS, RATE, number, speech};

#[test]
#[cfg(feature = "pesq")]
fn each_column_holds_its_own_metric() {
    let corpus = Corpus::new();
    corpus.run(&format!("--clean clean/{}.wav --enhanced mine=better/{0}.wav --out out", IDS[0]), 0);
    let read = |folder| crate::samples_of(&corpus.path(&format!("{folder}/{}.wav", IDS[0])));
    let (clean, better) = (&read("clean"), &read("better"));
    let pesq = metrics::pesq_wb(clean, better, RATE).unwrap();
    let ratings = metrics::composite(clean, better, RATE, pesq).unwrap();
    let wanted = [
        ("pesq_wb", pesq),
        ("pesq_nb", metrics::pesq_nb(clean, better, RATE).unwrap()),
        ("stoi", metrics::stoi(clean, better, RATE).unwrap()),
        ("estoi", metrics::estoi(clean, better, RATE).unwrap()),
        ("si_sdr", metrics::si_sdr(clean, better).unwrap()),
        ("seg_snr", metrics::segmental_snr(clean, better, RATE).unwrap()),
        ("lsd", metrics::log_spectral_distance(clean, better, RATE).unwrap()),
        ("csig", ratings.csig),
        ("cbak", ratings.cbak),
        ("covl", ratings.covl),
    ];
    let (summary, row) = (corpus.summary("out"), &corpus.table("out/scores.csv")[0]);
    for (key, score) in wanted {
        assert!((row[key].parse::<f64>().unwrap() - score).abs() < 1e-5, "{key}");
        assert!((number(&summary["systems"]["mine"][key]["mean"]) - score).abs() < 1e-5, "{key}");
    }
    assert!(corpus.text("out/scores.csv").starts_with("system,id,pesq_wb,stoi,estoi,si_sdr,"));
    assert!(summary["metrics"]["pesq_wb"]["variant"].as_str().unwrap().contains("before Corrigendum 2"));
}

#[test]
fn differences_are_paired_overall_and_by_a_users_column() {
    let corpus = Corpus::new();
    for (folder, noise) in [("clean", 0.0), ("noisy", 0.05), ("better", 0.005)] {
        corpus.write(&format!("{folder}/fifth"), &speech("auth-incorrect", noise));
    }
    let rooms = format!("id,room\n{},hall\n{},hall\n{},car\n", IDS[0], IDS[1], IDS[2]);
    fs::write(corpus.path("rooms.csv"), rooms).unwrap();
    let printed = corpus.run(&format!("{BOTH} --metrics si_sdr,lsd --conditions rooms.csv --out out"), 0);
    let summary = corpus.summary("out");
    let width = |figure: &serde_json::Value| number(&figure["ci95"][1]) - number(&figure["ci95"][0]);
    let gain = &summary["differences"]["better"]["noisy"]["si_sdr"];
    assert!((number(&gain["mean"]) - 20.0).abs() < 0.05, "{gain}");
    assert!(width(gain) < 0.1 * width(&summary["systems"]["better"]["si_sdr"]));

    let rows = corpus.table("out/scores.csv");
    let in_hall = rows.iter().filter(|row| row["system"] == "better" && row["room"] == "hall");
    let sum: f64 = in_hall.map(|row| row["si_sdr"].parse::<f64>().unwrap()).sum();
    let by_room = &summary["groups"]["room"];
    assert!((number(&by_room["hall"]["systems"]["better"]["si_sdr"]["mean"]) - sum / 2.0).abs() < 1e-5);
    assert_eq!(by_room["(not given)"]["systems"]["noisy"]["lsd"]["count"], 2);

    let mean = format!("{:.2}", number(&summary["systems"]["better"]["si_sdr"]["mean"]));
    assert!(printed.stdout.contains(&mean));
    assert!(corpus.text("out/summary.md").contains(&format!("**{mean}**")));
    assert!(corpus.text("out/summary.tex").contains(&format!("\\textbf{{{mean}}}")));
    assert!(corpus.text("out/index.html").contains("value unclear\">+20.0"), "two utterances settle nothing");
    assert!(corpus.text("out/index.html").contains("<h1>better is better than noisy in SI-SDR</h1>"));
}

#[test]
fn a_constant_delay_is_reported_and_removed_on_request() {
    let corpus = Corpus::new();
    for id in IDS {
        corpus.write(&format!("late/{id}"), &[vec![0.0; 1_600], speech(id, 0.005)].concat());
        corpus.write(&format!("early/{id}"), &speech(id, 0.005)[3..]);
    }
    let systems = "--clean clean --enhanced better late early --metrics si_sdr";
    let printed = corpus.run(&format!("{systems} --out kept"), 0);
    assert!(
        printed.stderr.contains("4 of 4 outputs of late are late by 1600 samples (100.0 ms)"),
        "{}",
        printed.stderr
    );
    corpus.run(&format!("{systems} --align --out removed"), 0);

    let (kept, removed) = (corpus.summary("kept"), corpus.summary("removed"));
    assert_eq!(kept["delays"]["early"]["samples"], -3);
    assert!(kept["delays"]["better"].is_null());
    for system in ["late", "early"] {
        assert!(number(&kept["differences"][system]["better"]["si_sdr"]["mean"]) < -10.0);
        assert!(number(&removed["differences"][system]["better"]["si_sdr"]["mean"]).abs() < 0.01);
    }
}

#[test]
fn word_errors_are_pooled_over_words() {
    let corpus = Corpus::new();
    let model = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/expected/wav2vec2");
    std::os::unix::fs::symlink(model, corpus.path("tiny")).unwrap();
    let run = |out| {
        corpus
            .run(&format!("--clean clean --enhanced better --text text --recognizer tiny --metrics wer --out {out}"), 0)
    };
    fs::write(corpus.path("text"), IDS.map(|id| format!("{id} x\n")).concat()).unwrap();
    run("first");

    // The tiny model's own words become the transcripts: one as it is, one with three words more.
    let heard: Vec<String> = corpus.table("first/scores.csv").iter().map(|row| row["heard"].clone()).collect();
    let text = format!("{} {}.\n{} {} x y z\n", IDS[0], heard[0].to_lowercase(), IDS[1], heard[1]);
    fs::write(corpus.path("text"), text).unwrap();
    run("second");
    let words = heard[..2].iter().flat_map(|text| text.split_whitespace()).count() + 3;
    let wer = &corpus.summary("second")["systems"]["better"]["wer"];
    assert!(words > 3);
    assert_eq!((number(&wer["mean"]), number(&wer["left_out"])), (3.0 / words as f64, 2.0));
}

#[test]
fn without_a_recogniser_the_run_goes_on_unless_word_errors_are_asked_for() {
    let corpus = Corpus::new();
    fs::write(corpus.path("text"), format!("{} hello\n", IDS[0])).unwrap();
    let one = format!("--clean clean/{}.wav --enhanced better --text text --out out", IDS[0]);
    assert!(corpus.run(&format!("{one} --metrics wer"), 2).stderr.contains("make setup WER=1"));
    assert!(corpus.run(&one, 0).stderr.contains("make setup WER=1"));
    let better = &corpus.summary("out")["systems"]["better"];
    assert!(better["wer"].is_null() && number(&better["stoi"]["mean"]) > 0.9);
}

#[test]
fn a_transcript_that_cannot_fit_its_audio_is_a_listed_problem() {
    let corpus = Corpus::new();
    let model = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/expected/wav2vec2");
    std::os::unix::fs::symlink(model, corpus.path("tiny")).unwrap();
    fs::write(corpus.path("text"), format!("{} {}\n{} x\n", IDS[0], "word ".repeat(5000), IDS[1])).unwrap();
    corpus.run("--clean clean --enhanced better --text text --recognizer tiny --metrics wer --out out", 0);
    let problem = &corpus.table("out/problems.csv")[0];
    assert_eq!([&problem["id"], &problem["reason"]], [IDS[0], "long-transcript"]);
    assert_eq!(corpus.summary("out")["systems"]["better"]["wer"]["count"], 1);
}
