//! Tables, and opening a dataset.

use std::fs;
use std::path::{Path, PathBuf};

use auricle_corpus::container::Format;
use auricle_corpus::index::IndexRow;
use auricle_corpus::shard::{Header, ShardWriter};
use auricle_corpus::{
    AudioId, Checksums, Dataset, Features, FrontEnd, Part, Shuffle, SplitRule, Table, TableBuilder, Utterance,
};
use tempfile::TempDir;

use crate::rows::{FORMATS, mel, row, write};

fn index_row(row: &Utterance, shard: &str, address: auricle_corpus::container::Address) -> IndexRow {
    let (id, speaker, num_samples) = (row.id.clone(), row.speaker.clone(), row.samples.len() as u32);
    let checksums = Some(Checksums::of(row, &[], &[]));
    IndexRow {
        part: Part::Train,
        id,
        speaker,
        num_samples,
        shard: shard.into(),
        address,
        quality: None,
        audio: None,
        checksums,
    }
}

/// The rows dealt out to shards in turn, in which they are not even in id order.
fn table(dir: &Path, format: Format, shards: usize, rows: &[Utterance]) -> Table {
    let mut builder = TableBuilder::default();
    for shard in 0..shards {
        let name = format!("{shard}-of-{shards}.{}", format.extension());
        let own: Vec<_> = rows.iter().rev().skip(shard).step_by(shards).cloned().collect();
        let addresses = write(&dir.join(&name), format, &[], &own);
        own.iter().zip(addresses).for_each(|(row, address)| builder.push(index_row(row, &name, address)));
    }
    builder.build(dir)
}

#[test]
fn shards_and_containers_change_nothing_that_is_read() {
    let (dir, rows) = (TempDir::new().unwrap(), (0..20).map(|n| row(n, 100 + 1500 * n, false)).collect::<Vec<_>>());
    let mut orders = Vec::new();
    for (format, shards) in FORMATS.into_iter().zip([7, 3, 1]) {
        let table = table(dir.path(), format, shards, &rows);
        std::thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| assert!((0..rows.len()).all(|n| *table.read(n).unwrap() == rows[n])));
            }
        });
        assert!((0..rows.len()).all(|n| table.transcript(n).unwrap() == rows[n].text));
        assert_eq!((table.len(), table.entry(3).length_samples, table.find(&rows[5].id)), (20, 4600, Some(5)));
        let shuffle = Shuffle::new(&table, 1, |length| length.div_ceil(8000));
        orders.push((0..200).map(|position| shuffle.at(position)).collect::<Vec<_>>());
    }
    assert!(orders[0] == orders[1] && orders[0] == orders[2]);
}

#[test]
fn an_excerpt_is_its_stretch_of_the_row_in_every_container() {
    for (format, paired) in FORMATS.into_iter().flat_map(|format| [(format, false), (format, true)]) {
        let dir = TempDir::new().unwrap();
        let rows: Vec<_> = (0..12).map(|n| row(n, 1 + 2048 * n + n % 2, paired)).collect();
        let table = table(dir.path(), format, 2, &rows);
        for (n, row) in rows.iter().enumerate() {
            let length = row.samples.len();
            for range in [0..length, length / 3..length / 2, length - 1..length, length..length] {
                let excerpt = table.excerpt(n, range.clone()).unwrap();
                assert_eq!(excerpt.samples, row.samples[range.clone()]);
                assert_eq!(excerpt.noisy.as_deref(), row.noisy.as_ref().map(|noisy| &noisy[range]));
                assert_eq!(excerpt.row_power, auricle_signal::mix::power(&row.samples));
            }
        }
    }
}

#[test]
fn a_later_excerpt_reads_only_its_own_blocks_and_checks_them() {
    // The second row pushes the first out of the cache of audio.
    let (dir, rows) = (TempDir::new().unwrap(), [row(0, 200_000, true), row(1, 2_100_000, true)]);
    let table = table(dir.path(), Format::Parquet, 2, &rows);
    assert!(table.excerpt(0, 0..10).is_ok() && table.read(1).is_ok());
    let shard = dir.path().join("1-of-2.parquet");
    let mut bytes = fs::read(&shard).unwrap();
    let amid_the_clean_side = bytes.len() / 4;
    bytes[amid_the_clean_side] ^= 1;
    fs::write(&shard, bytes).unwrap();
    assert_eq!(table.excerpt(0, 5000..9000).unwrap().samples, rows[0].samples[5000..9000]);
    let error = format!("{:#}", table.excerpt(0, 90_000..110_000).unwrap_err());
    assert!(error.contains("1-of-2.parquet") && error.contains("fails its checksum"), "{error}");
}

#[test]
fn features_are_read_where_the_settings_match_and_a_checksum_exists_and_else_computed() {
    let (dir, row) = (TempDir::new().unwrap(), row(0, 100, false));
    let stored = Features { width: 2, values: vec![1.0, 2.0] };
    let header = Header::new(16_000, vec![mel(2)]);
    let mut writer = ShardWriter::create(&dir.path().join("a.parquet"), Format::Parquet, &header).unwrap();
    let mut builder = TableBuilder::default();
    let entry = index_row(&row, "a.parquet", writer.write(row.clone(), vec![stored.clone()]).unwrap());
    let checksums = Some(Checksums::of(&row, &header.features, std::slice::from_ref(&stored)));
    builder.push(IndexRow { checksums, ..entry.clone() });
    let mut unchecked = TableBuilder::default();
    unchecked.push(IndexRow { checksums: None, ..entry });
    writer.close().unwrap();
    let (table, other) = (builder.build(dir.path()), FrontEnd::new(mel(3)));
    assert_eq!(table.features(0, &FrontEnd::new(mel(2))).unwrap(), stored);
    assert_eq!(table.features(0, &other).unwrap(), other.compute(&row.samples));
    let same = FrontEnd::new(mel(2));
    assert_eq!(unchecked.build(dir.path()).features(0, &same).unwrap(), same.compute(&row.samples));
}

fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/dataset-v1")
}

#[test]
fn a_version_1_dataset_still_opens() {
    let dataset = Dataset::open(fixture()).unwrap();
    assert_eq!((dataset.sample_rate(), dataset.summary().split_by), (16_000, SplitRule::Forced));
    let row = dataset.table(Part::Test).read(0).unwrap();
    assert_eq!((row.id.as_str(), &row.samples[..]), ("ramp", &[0.0, 0.25, 0.5, 0.75][..]));
    assert!(dataset.table(Part::Train).is_empty());
    assert_eq!(dataset.table(Part::Test).audio_id(0).unwrap(), AudioId::of(&row.samples));
}

#[test]
fn a_cut_shard_or_a_newer_or_changed_index_is_refused_on_opening() {
    type Change = fn(Vec<u8>) -> Vec<u8>;
    let newer: Change = |bytes| String::from_utf8(bytes).unwrap().replacen(":1", ":9", 1).into();
    let changed: Change = |bytes| String::from_utf8(bytes).unwrap().replace("unknown", "unknowN").into();
    let files = ["manifest.json", "index.jsonl", "rejected.csv", "mended.csv", "test/test-00000.parquet"];
    let cases: [(&str, Change, &str); 3] = [
        (files[4], |bytes| bytes[..100].to_vec(), "cut off at offset 100"),
        (files[1], newer, "format version 9"),
        (files[1], changed, "fails the checksum"),
    ];
    for (name, change, expected) in cases {
        let dir = TempDir::new().unwrap();
        fs::create_dir(dir.path().join("test")).unwrap();
        for file in files {
            let bytes = fs::read(fixture().join(file)).unwrap();
            fs::write(dir.path().join(file), if file == name { change(bytes) } else { bytes }).unwrap();
        }
        let error = format!("{:#}", Dataset::open(dir.path()).err().unwrap());
        assert!(error.contains(name) && error.contains(expected), "{error}");
    }
}
