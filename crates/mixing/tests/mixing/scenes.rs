use std::f32::consts::TAU;

use auricle_corpus::activity::Activity;
use auricle_corpus::{Part, Span, SpanKind, Utterance};
use auricle_mixing::{MixSettings, Scene, SceneSettings, Scenes};
use auricle_signal::mix::power;
use auricle_signal::patch::{PatchConfig, PatchFrontEnd};

use crate::{RATE, dataset, energy_between, voiced};

/// From one utterance of three bursts, and no recorded noise.
fn scenes(count: u64, change: impl Fn(&mut SceneSettings)) -> Vec<Scene> {
    let mut settings = SceneSettings::default();
    change(&mut settings);
    let (_dir, dataset) = dataset(vec![(Part::Train, voiced(3.0, &[[0.2, 0.9], [1.3, 1.9], [2.3, 2.8]], 0.0))]);
    let scenes = Scenes::new(&dataset, &settings, 1).unwrap();
    let made: Vec<_> = (0..count).map(|position| scenes.scene(position).unwrap()).collect();
    assert!(Scenes::new(&dataset, &settings, 1).unwrap().scene(count - 1).unwrap() == made[count as usize - 1]);
    made
}

/// The samples that are labelled `speech`.
fn labelled(scene: &Scene, speech: bool) -> Vec<f32> {
    (0..scene.samples.len()).filter(|&n| scene.activity.is_speech(n) == speech).map(|n| scene.samples[n]).collect()
}

#[test]
fn labels_follow_the_speech_through_cuts_and_changes_of_speed() {
    let all = scenes(60, |settings| {
        settings.mix = settings.mix.without_channels();
        (settings.mix.clean_share, settings.mix.room_share, settings.mix.music_share) = (1.0, 0.0, 0.0);
        settings.mix.speed_change = 0.4;
    });
    for scene in &all {
        assert!(scene.samples.len() == 96_000 && power(&labelled(scene, false)) < 1e-10);
        for segment in scene.activity.segments.iter().filter(|segment| segment.len() > 4000) {
            let level = power(&scene.samples[segment.clone()]);
            assert!(power(&scene.samples[segment.start + 1400..][..400]) > 0.5 * level);
            assert!(power(&scene.samples[segment.end - 1800..][..400]) > 0.5 * level);
        }
    }
    let levels: Vec<_> = all.iter().map(|scene| power(&labelled(scene, true))).collect();
    assert!(levels.contains(&0.0) && levels.iter().any(|&level| level > 0.01));
    assert!(levels.iter().any(|&level| level > 0.0 && level < 1e-4));
    let long_pause =
        |scene: &Scene| scene.activity.segments.windows(2).any(|pair| pair[1].start > pair[0].end + 32_000);
    assert!(all.iter().any(long_pause));
}

#[test]
fn music_fills_the_pauses_and_a_telephone_takes_the_top_away() {
    let music = scenes(5, |settings| {
        (settings.mix.music_share, settings.mix.clean_share, settings.noise_only_share) = (1.0, 0.0, 1.0);
    });
    assert!(music.iter().all(|scene| scene.activity.segments.is_empty() && power(&scene.samples) > 1e-8));

    let above_6_khz = |telephone_share: f32| -> f32 {
        let made = scenes(5, |settings| {
            (settings.mix.coloured_share, settings.mix.babble_share) = (1.0, 0.0);
            settings.mix = MixSettings { telephone_share, ..settings.mix.without_channels() };
        });
        made.iter().map(|scene| energy_between(&scene.samples, 6000.0, 8000.0)).sum()
    };
    assert!(above_6_khz(1.0) < 1e-4 * above_6_khz(0.0));
}

#[test]
fn labels_follow_speech_that_is_drawn_out() {
    let all = scenes(20, |settings| {
        settings.mix =
            MixSettings { drawl_share: 1.0, clean_share: 1.0, room_share: 0.0, ..settings.mix.without_channels() };
    });
    let pooled = |speech| power(&all.iter().flat_map(|scene| labelled(scene, speech)).collect::<Vec<_>>());
    assert!(pooled(false) < 0.02 * pooled(true));
    assert!(all.iter().flat_map(|scene| &scene.activity.segments).any(|segment| segment.len() > 2 * RATE as usize));
}

#[test]
fn noisy_speech_trains_a_detector_only_with_labels_of_its_own() {
    let noisy = voiced(3.0, &[[0.5, 2.0]], 0.05);
    let spans = Some(vec![Span { kind: SpanKind::Rttm, start_s: 0.5, end_s: 2.0, label: "a".into() }]);
    let (_dir, with_labels) = dataset(vec![(Part::Train, Utterance { spans, ..noisy.clone() })]);
    assert!(Scenes::new(&with_labels, &SceneSettings::default(), 1).is_ok());
    let (_dir, without) = dataset(vec![(Part::Train, noisy)]);
    let message = Scenes::new(&without, &SceneSettings::default(), 1).err().unwrap().to_string();
    assert!(message.contains("not clean speech") && message.contains("--rttm"), "{message}");
}

#[test]
fn the_shortest_scenes_and_the_widest_changes_are_whole_and_finite() {
    let all = scenes(300, |settings| {
        (settings.mix.length_s, settings.mix.speed_change, settings.mix.room_share) = (0.1, 0.5, 0.5);
        (settings.noise_change_share, settings.mix.noise_shift_octaves, settings.mix.music_share) = (1.0, 1.0, 0.3);
    });
    assert!(all.iter().all(|scene| scene.samples.len() == 1600 && scene.samples.iter().all(|x| x.abs() <= 1.0)));
}

#[test]
fn a_held_out_scene_keeps_all_speech_under_its_labels_and_the_noise_in_its_pauses() {
    let clean = voiced(5.0, &[[0.3, 1.0], [1.5, 2.0], [2.5, 3.0], [3.5, 4.7]], 0.0);
    let noisy = Some(clean.samples.iter().map(|x| x + 0.125).collect());
    let row = Utterance { noisy, snr_db: Some(5.0), ..clean.clone() };
    let scene = Scene::held_out(&row, RATE);
    assert_eq!(scene, Scene::held_out(&row, RATE));
    assert_eq!((scene.snr_db, scene.activity.segments.len()), (Some(5.0), 4));
    assert!(scene.samples.len() > 6 * RATE as usize);
    let (speech, pauses): (Vec<_>, Vec<_>) = (0..scene.samples.len()).partition(|&n| scene.activity.is_speech(n));
    assert!(pauses.iter().all(|&n| (scene.samples[n] - 0.125).abs() < 1e-6));
    let energy: f32 = speech.iter().map(|&n| (scene.samples[n] - 0.125).powi(2)).sum();
    assert!((energy / (power(&clean.samples) * clean.samples.len() as f32) - 1.0).abs() < 1e-3);
}

#[test]
fn a_patch_has_a_tones_power_and_phase_and_its_middles_label() {
    let samples = (0..9000).map(|n| (TAU * (n % 16) as f32 / 16.0 + 1.0).cos()).collect();
    let activity = Activity { segments: vec![0..10, 4096..4097], model_labelled: false };
    let scene = Scene { id: String::new(), samples, activity, snr_db: None };
    let front_end = PatchFrontEnd::new(PatchConfig::reference(16_000));
    assert_eq!(scene.patch_starts(&front_end), 0..809);
    let patch = scene.patch(&front_end, 0);
    assert_eq!((patch.spectrogram.len(), patch.is_speech, scene.patch(&front_end, 1).is_speech), (10_752, true, false));
    // A symmetric Hann window of 512 sums to 255.5, and a cosine puts half of that into its bin.
    let [power, phase] = patch.spectrogram.as_chunks().0[20 * 256 + 32];
    assert!((power.sqrt() - 127.75).abs() < 0.01 && (phase - 1.0).abs() < 1e-3, "{power} {phase}");
}
