//! Long recordings, which are cut into pieces, and their labels.

use auricle_corpus::{Part, SpanKind};

use crate::project::{Project, RATE, rows, sound};

/// Sound with a pause of 0.2 s around every multiple of 1.3 s.
fn speech(seconds: usize) -> Vec<f32> {
    let mut samples = sound("long", seconds * RATE);
    samples.iter_mut().enumerate().filter(|(n, _)| (n + 1600) % 20_800 < 3200).for_each(|(_, sample)| *sample = 0.0);
    samples
}

#[test]
fn pieces_end_in_pauses_add_up_and_share_out_the_spans() {
    let (project, samples) = (Project::new(), speech(9));
    project.audio("clean/talk", &samples);
    project.audio("noisy/talk", &[&[0.0; 50], &samples[..]].concat());
    project.write("rttm", "SPEAKER talk 1 0.5 5.0 <NA> <NA> anna <NA> <NA>\n");
    project.write("ctm", "talk 1 2.8 0.4 word\n");
    let flags = "--clean clean --noisy noisy --rttm rttm --ctm ctm --split train --set max_piece_s=2";
    let pieces = rows(&project.dataset("data", flags), &[Part::Train]);
    assert_eq!((pieces.len(), &*pieces[6].id), (7, "talk#00006"));
    assert!(pieces.iter().flat_map(|piece| &piece.samples).eq(&samples));
    assert!(
        pieces.iter().all(|piece| piece.noisy.as_ref() == Some(&piece.samples) && piece.samples[..400] == [0.0; 400])
    );
    let turns = pieces.iter().flat_map(|piece| piece.spans_of(SpanKind::Rttm));
    assert!((turns.map(|span| span.end_s - span.start_s).sum::<f64>() - 5.0).abs() < 1e-5);
    let word = pieces[2].spans_of(SpanKind::Ctm).next().unwrap();
    let before_s = (pieces[0].samples.len() + pieces[1].samples.len()) as f64 / RATE as f64;
    assert!((before_s + word.start_s - 2.8).abs() < 1e-5 && word.label == "word");
    assert_eq!(pieces[6].spans, Some(vec![]));
}

#[test]
fn no_piece_has_a_transcript_of_more_than_itself() {
    let project = Project::new();
    for (id, seconds) in [("beyond", 5), ("whole", 3), ("zz-too-long", 8)] {
        project.audio(&format!("speech/{id}"), &speech(seconds));
    }
    project.write("text", "beyond one\nwhole two\n");
    let limits =
        "--set max_piece_s=2 --set max_transcribed_s=4 --set max_recording_hours=0.002 --set max_rejected_share=0.5";
    let found =
        rows(&project.dataset("data", &format!("--speech speech --text text --split train {limits}")), &[Part::Train]);
    assert_eq!(found.iter().map(|row| row.text.as_deref()).collect::<Vec<_>>(), [None, None, None, None, Some("two")]);
    assert!(found[4].id == "whole" && found[4].samples == speech(3));
    assert_eq!(project.faults("data/mended.csv"), ["beyond transcript-dropped"]);
    assert_eq!(project.faults("data/rejected.csv"), ["zz-too-long too-long"]);
}

#[test]
fn a_late_fault_takes_the_early_pieces_with_it_and_no_id_comes_twice() {
    let project = Project::new();
    project.audio("speech/a", &speech(3));
    project.audio("speech/a#00001", &speech(1));
    project.audio("speech/bad", &[speech(5), vec![f32::NAN; RATE]].concat());
    let dataset =
        project.dataset("data", "--speech speech --split train --set max_piece_s=2 --set max_rejected_share=1");
    assert_eq!(dataset.table(Part::Train).entries().map(|entry| entry.id).collect::<Vec<_>>(), ["a#00000", "a#00001"]);
    assert_eq!(project.faults("data/rejected.csv"), ["a#00001 repeated-id", "bad non-finite"]);
    assert_eq!(project.files("data/train").len(), 1);
}

#[test]
fn the_pieces_of_a_noise_stay_together() {
    let project = Project::with_corpus(1, 3);
    (0..3).for_each(|n| project.audio(&format!("long/{n}"), &sound(&n.to_string(), 3 * RATE)));
    let dataset = project.dataset("data", "--speech speech --noise long --set max_noise_piece_s=2");
    for part in [Part::Noise, Part::ValidNoise, Part::TestNoise] {
        let pieces = rows(&dataset, &[part]);
        let kind = pieces[0].noise.as_ref().unwrap();
        assert_eq!(
            pieces.iter().map(|piece| piece.id.clone()).collect::<Vec<_>>(),
            [0, 1].map(|n| format!("{kind}#0000{n}"))
        );
    }
}
