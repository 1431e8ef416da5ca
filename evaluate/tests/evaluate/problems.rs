use std::fs;

use crate::{BOTH, Corpus, IDS, number, speech};

#[test]
fn bad_outputs_are_listed_and_left_out_for_every_system() {
    let corpus = Corpus::new();
    let (clean, good) = (speech(IDS[0], 0.0), speech(IDS[0], 0.005));
    for id in ["missing", "silent", "half", "broken", "nearly", "brief", "mute"] {
        corpus.write(&format!("clean/{id}"), &clean);
        corpus.write(&format!("noisy/{id}"), &good);
    }
    corpus.write("better/silent", &vec![0.0; clean.len()]);
    corpus.write("better/half", &good[..16_000]);
    fs::write(corpus.path("better/broken.wav"), "not audio").unwrap();
    corpus.write("better/nearly", &good[..clean.len() - 100]);
    for (folder, samples) in [("clean", &clean), ("noisy", &good), ("better", &good)] {
        corpus.write(&format!("{folder}/brief"), &samples[8_000..12_000]);
    }
    corpus.write("clean/mute", &vec![0.0; clean.len()]);
    corpus.write("better/mute", &good);
    corpus.write("better/spare", &good);
    corpus.write(&format!("better/{}", IDS[0]), &good.iter().map(|sample| -sample).collect::<Vec<_>>());
    let printed = corpus.run(&format!("{BOTH} --metrics stoi,si_sdr --out out"), 0);

    let problems = corpus.table("out/problems.csv");
    let own = problems.iter().filter(|row| row["system"] == "better");
    let own: Vec<String> = own.map(|row| format!("{} {} {}", row["id"], row["reason"], row["left_out"])).collect();
    let wanted = [
        "agent-alreadyon inverted false",
        "brief too-short true",
        "broken not-audio true",
        "half wrong-length true",
        "missing missing true",
        "mute reference-silent true",
        "nearly padded false",
        "silent silent true",
        "spare no-reference true",
    ];
    assert_eq!(own, wanted);

    let systems = &corpus.summary("out")["systems"];
    let counts =
        |system: &str, key: &str| ["count", "left_out", "unscored"].map(|it| number(&systems[system][key][it]));
    assert_eq!(counts("better", "stoi"), [5.0, 6.0, 6.0]);
    assert_eq!(counts("noisy", "stoi"), [5.0, 6.0, 2.0]);
    assert_eq!(counts("noisy", "si_sdr"), [6.0, 5.0, 1.0]);
    assert!(printed.stdout.contains("5 (6 left out)"));

    let rows = corpus.table("out/scores.csv");
    let shared =
        rows.iter().filter(|row| row["system"] == "noisy" && (IDS.contains(&&*row["id"]) || row["id"] == "nearly"));
    let sum: f64 = shared.map(|row| row["stoi"].parse::<f64>().unwrap()).sum();
    assert!((number(&systems["noisy"]["stoi"]["mean"]) - sum / 5.0).abs() < 1e-5);
    assert_eq!(rows.len(), 2 * 11);
}

#[test]
fn a_run_with_nothing_to_score_fails_with_the_cause() {
    let corpus = Corpus::new();
    corpus.write("renamed/other", &speech(IDS[0], 0.0));
    let message = corpus.run("--clean clean --enhanced renamed --out out", 2).stderr;
    assert!(message.contains("`other`") && message.contains(IDS[0]), "{message}");

    corpus.write(&format!("mute/{}", IDS[0]), &[0.0; 32_000]);
    assert!(corpus.run("--clean clean --enhanced mute --out out", 1).stderr.contains("the output is silent"));
    assert!(!corpus.path("out/manifest.json").exists());
}

#[test]
fn no_text_of_the_users_becomes_a_formula() {
    let corpus = Corpus::new();
    let id = "=1+1 \"$x\", <b>";
    corpus.write(&format!("odd/{id}"), &speech(IDS[0], 0.0));
    corpus.write(&format!("@sum/{id}"), &speech(IDS[0], 0.9));
    fs::write(corpus.path("about.csv"), "id,+note,snr_db,si_sdr\n\"=1+1 \"\"$x\"\", <b>\",-2+3,-5,high\n").unwrap();
    corpus.run("--clean odd --enhanced @sum --conditions about.csv --metrics si_sdr --out out", 0);
    let row = &corpus.table("out/scores.csv")[0];
    let cells = ["system", "id", "'+note", "snr_db", "condition_si_sdr"].map(|column| row[column].as_str());
    assert_eq!(cells, ["'@sum", &format!("'{id}"), "'-2+3", "-5", "high"]);
    assert!(row["si_sdr"].parse::<f64>().unwrap() < 0.0);
}
