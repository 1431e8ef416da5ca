//! Doubtful data is mended where that is safe, and else rejected with its reason.

use auricle_corpus::Part;

use crate::project::{Project, RATE, rows, sound, wav};

fn changed(mut samples: Vec<f32>, change: impl FnOnce(&mut [f32])) -> Vec<f32> {
    change(&mut samples);
    samples
}

#[test]
fn each_fault_has_its_verdict_and_too_many_rejects_fail_the_stage() {
    let (project, good) = (Project::new(), || sound("good", RATE));
    let cut = |name: &str| project.write(name, &wav(&good(), 1)[..20_000]);
    project.audio("speech/good", &good());
    project.audio("speech/short", &good()[..3]);
    project.audio("speech/quiet", &good().iter().map(|sample| sample / 300.0).collect::<Vec<_>>());
    project.audio("speech/empty", &[]);
    project.audio("speech/=silent", &[0.0; 100]);
    project.audio("speech/offset", &[0.5; 100]);
    project.audio("speech/one-nan", &changed(good(), |samples| samples[9] = f32::NAN));
    project.audio("speech/many-nan", &changed(good(), |samples| samples[..500].fill(f32::INFINITY)));
    project.audio("speech/bit-clipped", &changed(good(), |samples| samples[..100].fill(1.0)));
    project.audio("speech/clipped", &changed(good(), |samples| samples[..4000].fill(1.0)));
    project.audio("noise/clipped", &changed(good(), |samples| samples[..4000].fill(1.0)));
    project.audio("speech/integers", &good().iter().map(|sample| sample * 32_768.0).collect::<Vec<_>>());
    project.write(
        "speech/antiphase.wav",
        wav(&good().iter().flat_map(|&sample| [sample, -sample]).collect::<Vec<_>>(), 2),
    );
    project.write("speech/words.wav", "These are words, and no recording of them.");
    cut("speech/cut.wav");
    cut("speech/cut-with-text.wav");
    project.write("text", "cut-with-text all of this\n");

    let flags = "--speech speech --noise noise --text text --split train";
    let failure = project.exits(1, &format!("{flags} --out data"));
    assert!(failure.contains("8 of 16") && failure.contains("max_rejected_share"), "{failure}");
    assert!(!project.path("data/manifest.json").exists());
    let rejected = [
        "'=silent silent",
        "clipped clipped",
        "cut-with-text cut-off",
        "empty empty",
        "integers too-loud",
        "many-nan non-finite",
        "offset silent",
        "words not-audio",
    ];
    assert_eq!(project.faults("data/rejected.csv"), rejected);

    let summary = project.exits(0, &format!("{flags} --out data --set max_rejected_share=0.6"));
    assert!(summary.contains("rejected: 8 (") && summary.contains("2 silent"), "{summary}");
    assert_eq!(
        project.faults("data/mended.csv"),
        ["antiphase cancelling", "bit-clipped clipped", "clipped clipped", "cut cut-off", "one-nan non-finite"]
    );
    let dataset = project.dataset("data", flags);
    let kept = rows(&dataset, &[Part::Train]);
    assert_eq!(
        kept.iter().map(|row| &*row.id).collect::<Vec<_>>(),
        ["antiphase", "bit-clipped", "cut", "good", "one-nan", "quiet", "short"]
    );
    assert!(kept[0].samples == good());
    assert!(kept[4].samples == changed(good(), |samples| samples[9] = 0.0));

    let chosen = project.dataset("chosen", "--speech speech/antiphase.wav --set channel=0");
    assert!(rows(&chosen, &[Part::Train])[0].samples == good());
}

#[test]
fn pairs_are_lined_up_or_rejected() {
    let (project, clean) = (Project::new(), sound("clean", RATE));
    let noisy: Vec<f32> = clean.iter().zip(sound("noise", RATE)).map(|(clean, noise)| clean + noise).collect();
    let padded = |before: usize, after: usize| [&vec![0.0; before][..], &noisy, &vec![0.0; after]].concat();
    let sides = [
        ("early", noisy[70..].to_vec(), 70..RATE),
        ("exact", noisy.clone(), 0..RATE),
        ("inverted", noisy.iter().map(|sample| -sample).collect(), 0..RATE),
        ("late", padded(3000, 0), 0..RATE),
        ("late-same-length", padded(37, 0)[..RATE].to_vec(), 0..RATE - 37),
        ("longer", padded(0, 200), 0..RATE),
        ("much-longer", padded(0, RATE), 0..0),
        ("silent", vec![0.0; RATE], 0..0),
    ];
    for (id, side, _) in &sides {
        project.audio(&format!("clean/{id}"), &clean);
        project.audio(&format!("noisy/{id}"), side);
    }
    project.audio("clean/only-clean", &clean);
    project.audio("noisy/only-noisy", &noisy);
    let dataset = project.dataset("data", "--clean clean --noisy noisy --split test --set max_rejected_share=0.5");
    let rejected = ["much-longer pair-length", "only-clean missing-side", "only-noisy missing-side", "silent silent"];
    assert_eq!(project.faults("data/rejected.csv"), rejected);
    let mended = [
        "early pair-delay",
        "inverted pair-polarity",
        "late pair-delay",
        "late-same-length pair-delay",
        "longer pair-length",
    ];
    assert_eq!(project.faults("data/mended.csv"), mended);
    assert!(dataset.summary().paired && dataset.table(Part::Test).len() == 6);
    for (row, (id, _, kept)) in rows(&dataset, &[Part::Test]).iter().zip(sides) {
        assert!(
            row.id == id && row.samples == clean[kept.clone()] && row.noisy.as_deref() == Some(&noisy[kept]),
            "{id}"
        );
    }
}

#[test]
fn a_file_name_need_not_be_utf8() {
    use std::os::unix::ffi::OsStrExt;
    let project = Project::with_corpus(1, 1);
    let latin1 = project.path("speech").join(std::ffi::OsStr::from_bytes(b"caf\xe9.wav"));
    std::fs::rename(project.path("speech/s0/0.wav"), latin1).unwrap();
    assert!(rows(&project.dataset("data", "--speech speech"), &[Part::Train])[0].samples == sound("s0/0", 1600));
}

#[test]
fn ids_stay_text_and_write_nothing_outside() {
    let project = Project::with_corpus(1, 1);
    let ids = ["../../escape", "/absolute", "<b>$x 'y' \"z\"", "=1+1"];
    let line = |id: &str, file| serde_json::json!({"id": id, "audio_filepath": file}).to_string() + "\n";
    let lines = ids.map(|id| line(id, "speech/s0/0.wav")).concat() + &line("@gone", "gone.wav");
    project.write("list.jsonl", lines);
    let before = project.files("");
    let dataset = project.dataset("a/b/data", "--speech list.jsonl --split train");
    assert_eq!(dataset.table(Part::Train).entries().map(|entry| entry.id).collect::<Vec<_>>(), ids);
    assert_eq!(project.faults("a/b/data/rejected.csv"), ["'@gone missing"]);
    assert!(project.files("").keys().all(|name| name.starts_with("a/b/data/") || before.contains_key(name)));
}
