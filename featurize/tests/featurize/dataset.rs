//! Splits, mixtures, features and containers.

use std::collections::BTreeSet;

use auricle_corpus::shard::ShardReader;
use auricle_corpus::{FeatureSpec, FrontEnd, NoiseSplit, Part, SplitRule};
use auricle_signal::mel::MelConfig;
use auricle_signal::mix::power;

use crate::project::{Project, rows, sound};

#[test]
fn splits_share_nothing_lose_nothing_and_mixtures_have_their_snr() {
    let project = Project::with_corpus(6, 10);
    let dataset = project.dataset("data", "--speech speech --noise noise --set max_test=8 --set test_snr_db=[-5,20]");
    let summary = dataset.summary();
    assert_eq!((summary.split_by, summary.noise_split_by), (SplitRule::Speaker, Some(NoiseSplit::Recording)));
    assert_eq!(Part::ALL.map(|part| dataset.table(part).len()), [36, 4, 10, 8, 2, 4, 1, 1, 0, 0, 0]);
    assert_eq!(rows(&dataset, &Part::ALL).iter().map(|row| &row.id).collect::<BTreeSet<_>>().len(), 66);
    assert!(rows(&dataset, &Part::ALL).iter().all(|row| row.samples == sound(&row.id, row.samples.len())));

    let speakers =
        |parts: &[Part]| rows(&dataset, parts).iter().map(|row| row.speaker.clone()).collect::<BTreeSet<_>>();
    assert_eq!(speakers(&[Part::Train]), speakers(&[Part::Aside]));
    assert_eq!(
        [&[Part::Train][..], &[Part::Valid], &[Part::Test, Part::Spare]].map(|parts| speakers(parts).len()),
        [4, 1, 1]
    );
    assert_eq!(summary.speakers, 6);

    assert!(rows(&dataset, &[Part::Train, Part::Aside]).iter().all(|row| row.noisy.is_none()));
    for (part, noise) in [(Part::Valid, Part::ValidNoise), (Part::Test, Part::TestNoise)] {
        let own = dataset.table(noise).entry(0);
        for row in rows(&dataset, &[part]) {
            let added: Vec<f32> =
                row.noisy.as_ref().unwrap().iter().zip(&row.samples).map(|(sum, clean)| sum - clean).collect();
            assert!((10.0 * (power(&row.samples) / power(&added)).log10() - row.snr_db.unwrap()).abs() < 0.01);
            assert_eq!((row.noise_id.as_deref(), row.noise.as_deref()), (Some(own.id), own.id.split('/').next()));
        }
    }
    assert_eq!(rows(&dataset, &[Part::Test]).iter().filter(|row| row.snr_db == Some(-5.0)).count(), 4);
}

#[test]
fn few_speakers_are_split_by_utterance_and_no_noise_is_needed() {
    let project = Project::with_corpus(2, 10);
    assert!(project.exits(0, "--speech speech --out data").contains("split by utterance"));
    let dataset = project.dataset("data", "--speech speech");
    assert_eq!((dataset.summary().split_by, dataset.summary().noise_split_by), (SplitRule::Utterance, None));
    assert!(dataset.summary().warnings[0].contains("too few speakers"));
    assert_eq!([Part::Train, Part::Valid, Part::Test].map(|part| dataset.table(part).len()), [16, 2, 2]);
}

#[test]
fn a_forced_split_takes_everything() {
    let project = Project::with_corpus(2, 3);
    let dataset = project.dataset("data", "--speech speech --noise noise --split test --set max_test=1");
    assert_eq!(Part::ALL.map(|part| dataset.table(part).len()), [0, 0, 0, 6, 0, 0, 0, 6, 0, 0, 0]);
    let noises: BTreeSet<_> = rows(&dataset, &[Part::Test]).iter().map(|row| row.noise_id.clone().unwrap()).collect();
    assert_eq!(noises.len(), 6);
}

#[test]
fn the_fingerprint_follows_the_content_and_not_the_container() {
    let project = Project::with_corpus(2, 5);
    let made = |out: &str, flags: &str| project.dataset(out, &format!("--speech speech --noise noise {flags}"));
    let parquet = made("parquet", "--threads 1");
    for (out, flags) in [("a", "--format tfrecord"), ("b", "--format hdf5"), ("c", "--set features=[]")] {
        let other = made(out, flags);
        assert_eq!(other.fingerprint(), parquet.fingerprint());
        assert!(rows(&other, &Part::ALL) == rows(&parquet, &Part::ALL), "{flags}");
    }
    assert_ne!(made("d", "--seed 1").fingerprint(), parquet.fingerprint());
}

#[test]
fn stored_features_are_those_of_the_stored_samples() {
    let project = Project::with_corpus(1, 3);
    // So much noise that the clean side of a mixture is turned down.
    let flags = "--speech speech --noise noise --set features=['log_mel','stft'] --set valid_snr_db=[-30]";
    let (dataset, mel) = (project.dataset("data", flags), MelConfig::standard(16_000));
    let specs = [FeatureSpec::LogMel(mel), FeatureSpec::Stft(mel.stft)];
    assert_eq!(ShardReader::open(&project.path("data/valid/valid-00000.parquet")).unwrap().header().features, specs);
    for (table, front_end) in [Part::Train, Part::Valid]
        .into_iter()
        .flat_map(|part| specs.map(|spec| (part, spec)))
        .map(|(part, spec)| (dataset.table(part), FrontEnd::new(spec)))
    {
        assert!(table.features(0, &front_end).unwrap() == front_end.compute(&table.read(0).unwrap().samples));
    }
}
