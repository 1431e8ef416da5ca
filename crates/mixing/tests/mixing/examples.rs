use auricle_corpus::{Dataset, Part, Utterance};
use auricle_mixing::{Example, MixSettings, Mixer};
use auricle_signal::mix::{peak, power};
use auricle_signal::passband::{Edge, Passband};

use crate::{RATE, dataset, energy_between, voiced};

fn speech() -> Utterance {
    voiced(1.5, &[[0.1, 0.6], [0.9, 1.4]], 1e-4)
}

/// Speech in coloured noise, and nothing else.
fn plain() -> MixSettings {
    let noise = MixSettings {
        coloured_share: 1.0,
        babble_share: 0.0,
        music_share: 0.0,
        machine_share: 0.0,
        ..MixSettings::default()
    };
    MixSettings { clean_share: 0.0, room_share: 0.0, speed_change: 0.0, length_s: 1.5, ..noise.without_channels() }
}

fn examples(dataset: &Dataset, settings: &MixSettings, count: u64) -> Vec<Example> {
    let mixer = Mixer::new(dataset, settings, 1).unwrap();
    (0..count).map(|position| mixer.example(position).unwrap()).collect()
}

fn noise_of(example: &Example) -> Vec<f32> {
    example.noisy.iter().zip(&example.clean).map(|(noisy, clean)| noisy - clean).collect()
}

fn snr_db(example: &Example) -> f32 {
    10.0 * (power(&example.clean) / power(&noise_of(example))).log10()
}

#[test]
fn with_everything_on_examples_are_aligned_finite_and_repeatable() {
    let blip = Utterance { samples: vec![0.1; 3], ..Utterance::default() };
    let (_dir, dataset) = dataset(vec![(Part::Train, speech()), (Part::Train, blip), (Part::Noise, speech())]);
    let settings = MixSettings {
        length_s: 0.2,
        room_share: 0.5,
        whisper_share: 0.3,
        drawl_share: 0.3,
        late_noise_share: 0.5,
        lower_rate_share: 0.5,
        telephone_share: 0.3,
        codec_share: 0.3,
        companding_share: 0.3,
        clipping_share: 0.3,
        ..MixSettings::default()
    };
    let all = examples(&dataset, &settings, 120);
    for Example { clean, noisy, .. } in &all {
        assert!(clean.len() == noisy.len() && (1..=3200).contains(&clean.len()));
        assert!(peak(clean) < 1.0 && peak(noisy) < 1.0);
    }
    assert_eq!(Mixer::new(&dataset, &settings, 1).unwrap().example(119).unwrap(), all[119]);
}

#[test]
fn the_snr_holds_within_a_telephones_band_which_the_target_shares() {
    let (_dir, dataset) = dataset(vec![(Part::Train, speech())]);
    let all = examples(&dataset, &MixSettings { telephone_share: 1.0, snr_db: [7.0; 2], ..plain() }, 10);
    for example in &all {
        assert!((snr_db(example) - 7.0).abs() < 0.1);
        for side in [&example.clean, &example.noisy] {
            assert!(energy_between(side, 6000.0, 8000.0) < 1e-4 * energy_between(side, 0.0, 8000.0));
        }
    }
    assert!(all.iter().any(|example| example.rate_hz == 8000) && all.iter().any(|example| example.rate_hz == RATE));
}

#[test]
fn clipping_and_each_coding_damage_the_input_alone_and_delay_nothing() {
    let (_dir, dataset) = dataset(vec![(Part::Train, speech())]);
    let quiet = MixSettings { clean_share: 1.0, level_db: [-20.0; 2], lower_rate_share: 0.5, ..plain() };
    for (settings, limits_db) in [
        (MixSettings { clipping_share: 1.0, ..quiet.clone() }, 1.0..70.0),
        (MixSettings { companding_share: 1.0, ..quiet.clone() }, 20.0..42.0),
        (MixSettings { codec_share: 1.0, ..quiet.clone() }, 5.0..25.0),
    ] {
        for example in examples(&dataset, &settings, 6) {
            assert!(limits_db.contains(&snr_db(&example)), "{} is not in {limits_db:?}", snr_db(&example));
        }
    }
}

#[test]
fn late_noise_follows_digital_silence() {
    let (_dir, dataset) = dataset(vec![(Part::Train, speech())]);
    let all = examples(&dataset, &MixSettings { late_noise_share: 1.0, ..plain() }, 10);
    assert!(all.iter().map(noise_of).all(|noise| peak(&noise[..400]) == 0.0 && peak(&noise[15_000..]) > 0.0));
    assert!(all.iter().any(|example| peak(&example.noisy[..400]) == 0.0));
}

#[test]
fn a_measured_rooms_late_echo_is_heard_and_is_no_part_of_the_target() {
    let mut response = vec![0.0; 4000];
    (response[10], response[3000]) = (1.0, 0.5);
    let room = Utterance { samples: response, ..Utterance::default() };
    let (_dir, dataset) = dataset(vec![(Part::Train, speech()), (Part::Room, room)]);
    let all = examples(&dataset, &MixSettings { room_share: 1.0, clean_share: 1.0, ..plain() }, 12);
    // The speech starts at sample 1,600, and its echo some 3,000 later. A simulated room's tail starts after 800.
    let measured = all.iter().filter(|example| peak(&noise_of(example)[..4000]) < 1e-3 * peak(&example.clean));
    assert!(measured.inspect(|example| assert!((5.0..9.0).contains(&snr_db(example)))).count() >= 5);
}

#[test]
fn noise_is_kept_to_the_band_that_the_speech_has() {
    let mut narrow = speech();
    Passband::new([Edge::nothing_above(3400.0)], RATE).apply(&mut narrow.samples);
    let (_dir, dataset) = dataset(vec![(Part::Train, narrow)]);
    let above = |match_band| -> f32 {
        let all = examples(&dataset, &MixSettings { match_band, ..plain() }, 4);
        all.iter().map(|example| energy_between(&example.noisy, 4500.0, 8000.0)).sum()
    };
    assert!(above(true) < 1e-3 * above(false));
    let band = Mixer::new(&dataset, &MixSettings::default(), 1).unwrap().band();
    assert!((3300.0..3800.0).contains(&band.high_hz.unwrap()), "{band:?}");
}

#[test]
fn noisy_rows_are_no_targets_and_a_noisy_corpus_is_refused() {
    let noisy = || (Part::Train, voiced(1.5, &[[0.1, 0.9]], 0.05));
    let (_dir, mixed) = dataset(vec![(Part::Train, speech()), noisy()]);
    assert!(examples(&mixed, &MixSettings::default(), 8).iter().all(|example| example.id == "0"));
    let (_dir, calls) = dataset(vec![(Part::Train, speech()), noisy(), noisy()]);
    let message = Mixer::new(&calls, &MixSettings::default(), 1).err().unwrap().to_string();
    assert!(message.starts_with("2 of the 3 train utterances"), "{message}");
    assert!(Mixer::new(&calls, &MixSettings { max_background_db: 0.0, ..MixSettings::default() }, 1).is_ok());
}

#[test]
fn both_sides_of_a_pair_change_alike_and_keys_that_cannot_apply_are_refused() {
    let doubled = Some(speech().samples.iter().map(|sample| 2.0 * sample).collect());
    let (_dir, pairs) = dataset(vec![(Part::Train, Utterance { noisy: doubled, ..speech() })]);
    let settings =
        MixSettings { drawl_share: 0.5, whisper_share: 0.5, band_edge_share: 0.5, speed_change: 0.2, ..plain() };
    assert!(examples(&pairs, &settings, 10).iter().all(|example| snr_db(example).abs() < 0.01));
    assert!(
        examples(&pairs, &MixSettings { room_share: 1.0, ..plain() }, 4)
            .iter()
            .all(|example| snr_db(example).abs() > 0.01)
    );

    let defaults = MixSettings::default();
    let refusal = |settings: MixSettings| {
        settings.refuse_for_pairs(&pairs, &defaults, "gan.mix").err().map(|error| error.to_string())
    };
    assert_eq!(refusal(MixSettings { room_share: 0.9, whisper_share: 0.0, ..defaults.clone() }), None);
    assert!(
        refusal(MixSettings { whisper_share: 0.5, ..defaults.clone() })
            .unwrap()
            .starts_with("gan.mix.whisper_share needs")
    );
}
