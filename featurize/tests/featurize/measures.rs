//! Rooms, and what is measured of the speech.

use auricle_corpus::{Part, Sound};
use auricle_signal::mix;
use auricle_signal::passband::{Edge, Passband};

use crate::project::{Project, RATE, rows, sound};

#[test]
fn rooms_are_split_like_noise_and_a_recording_of_hum_is_none() {
    let project = Project::with_corpus(2, 8);
    for room in 0..10 {
        let decaying = (0..).zip(sound(&room.to_string(), 2000)).map(|(n, sample)| sample * 0.995f32.powi(n));
        project.audio(&format!("rooms/{room}"), &decaying.collect::<Vec<_>>());
    }
    project.audio("rooms/hum", &sound("hum", 2000));
    let dataset = project.dataset("data", "--speech speech --noise noise --rooms rooms");
    assert_eq!(Sound::Room.parts().map(|part| dataset.table(part).len()), [8, 1, 1]);
    assert_eq!(project.faults("data/rejected.csv"), ["hum no-response"]);
    assert!(rows(&dataset, &Sound::Room.parts()).iter().all(|row| row.samples.len() == 2000));
    assert!(project.exits(1, "--speech speech --rooms noise --out other").contains("no room is left"));
}

#[test]
fn the_summary_gives_the_true_bandwidth_and_counts_noisy_speech() {
    let project = Project::new();
    for (name, noise_gain) in [("a", 0.001), ("b", 0.001), ("noisy", 0.3)] {
        let mut call = sound(name, 3 * RATE);
        call[RATE..2 * RATE].fill(0.0);
        mix::add(&mut call, &sound("hiss", 3 * RATE), noise_gain);
        Passband::new([Edge::nothing_above(3400.0)], RATE as u32).apply(&mut call);
        project.audio(&format!("speech/{name}"), &call);
    }
    let printed = project.exits(0, "--speech speech --split train --out data");
    for expected in ["true bandwidth: 3.", "background: -5", "1 row(s) of speech have a background", "ends by 3."] {
        assert!(printed.contains(expected), "{printed}");
    }
    let dataset = project.dataset("data", "--speech speech --split train");
    let noisy = dataset.table(Part::Train).quality(2, RATE as u32).unwrap();
    assert!((noisy.background_db + 9.5).abs() < 3.0, "{noisy:?}");
}
