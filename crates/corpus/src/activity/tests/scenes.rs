use auricle_signal::mix::power;
use auricle_signal::stft::Stft;
use auricle_stage::{Identity, Manifest};
use tempfile::TempDir;

use super::labels::{RATE, voiced};
use crate::activity::{Scene, SceneSettings, Scenes};
use crate::index::{IndexRow, IndexWriter};
use crate::shard::{Format, Header, ShardWriter};
use crate::{Dataset, Part};

/// One utterance of three bursts, and no noise.
fn dataset(dir: &TempDir) -> Dataset {
    let (row, shard) = (voiced(3.0, &[[0.2, 0.9], [1.3, 1.9], [2.3, 2.8]], 0.0), "train.tfrecords".to_owned());
    let mut writer =
        ShardWriter::create(&dir.path().join(&shard), Format::Tfrecord, &Header::new(RATE, vec![])).unwrap();
    let (id, num_samples) = (row.id.clone(), row.samples.len() as u32);
    let address = writer.write(row, vec![]).unwrap();
    writer.close().unwrap();
    let mut index = IndexWriter::create(dir.path()).unwrap();
    index
        .push(&IndexRow { part: Part::Train, id, speaker: "s".into(), num_samples, shard, address, quality: None })
        .unwrap();
    index.commit().unwrap();
    let stored = Dataset::open(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/dataset-v1")).unwrap();
    let manifest = Manifest::new(Identity::new(Dataset::STAGE, &()).unwrap(), Default::default(), stored.summary());
    manifest.unwrap().write(dir.path()).unwrap();
    Dataset::open(dir.path()).unwrap()
}

fn scenes(count: u64, change: impl Fn(&mut SceneSettings)) -> Vec<Scene> {
    let (dir, mut settings) = (TempDir::new().unwrap(), SceneSettings::default());
    change(&mut settings);
    let dataset = dataset(&dir);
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

    let stft = Stft::new(auricle_signal::mel::MelConfig::standard(RATE).stft);
    let above_6_khz = |telephone_share: f32| -> f32 {
        let made = scenes(5, |settings| {
            (settings.mix.coloured_share, settings.mix.babble_share) = (1.0, 0.0);
            settings.telephone_share = telephone_share;
        });
        let spectra = made.iter().map(|scene| stft.forward(&scene.samples[..16_000]));
        spectra
            .map(|bins| {
                bins.chunks(257).skip(5).take(90).flat_map(|frame| &frame[192..]).map(|bin| bin.norm_sqr()).sum::<f32>()
            })
            .sum()
    };
    assert!(above_6_khz(1.0) < 1e-4 * above_6_khz(0.0));
}

#[test]
fn the_shortest_scenes_and_the_widest_changes_are_whole_and_finite() {
    let all = scenes(300, |settings| {
        (settings.mix.length_s, settings.mix.speed_change, settings.mix.room_share) = (0.1, 0.5, 0.5);
        (settings.noise_change_share, settings.mix.noise_shift_octaves, settings.mix.music_share) = (1.0, 1.0, 0.3);
    });
    assert!(all.iter().all(|scene| scene.samples.len() == 1600 && scene.samples.iter().all(|x| x.abs() <= 1.0)));
}
