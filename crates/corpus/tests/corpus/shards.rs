//! Every container behind the one interface.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use auricle_corpus::container::{Address, Format};
use auricle_corpus::shard::ShardReader;
use auricle_corpus::{FeatureSpec, FrontEnd, Utterance};
use auricle_signal::mel::MelConfig;
use proptest::prelude::*;
use tempfile::TempDir;

use crate::rows::{FORMATS, mel, row, write};

fn read(path: &Path, addresses: &[Address]) -> Result<Vec<Utterance>> {
    let reader = ShardReader::open(path)?;
    let row = |at: &Address| Ok(reader.read_group(at.group)?.get(at.row as usize).cloned().unwrap_or_default());
    addresses.iter().map(row).collect()
}

struct Small {
    path: PathBuf,
    rows: Vec<Utterance>,
    addresses: Vec<Address>,
    bytes: Vec<u8>,
    _dir: TempDir,
}

fn small(format: Format) -> Small {
    let (dir, rows) = (TempDir::new().unwrap(), (0..3).map(|number| row(number, 40, true)).collect::<Vec<_>>());
    let path = dir.path().join("small").with_extension(format.extension());
    let addresses = write(&path, format, &[mel(4)], &rows);
    Small { bytes: fs::read(&path).unwrap(), path, rows, addresses, _dir: dir }
}

#[test]
fn rows_and_features_come_back_exactly() {
    let specs = [mel(20), FeatureSpec::Stft(MelConfig::standard(16_000).stft)];
    for (format, paired) in FORMATS.into_iter().flat_map(|format| [(format, false), (format, true)]) {
        let dir = TempDir::new().unwrap();
        let path = dir.path().join("shard").with_extension(format.extension());
        // Several rows in a group, and a row that spans pages and chunks.
        let lengths = [1, 700, 300_000, 140_000, 33];
        let rows: Vec<_> = lengths.iter().enumerate().map(|(number, &length)| row(number, length, paired)).collect();
        let addresses = write(&path, format, &specs, &rows);
        assert!(read(&path, &addresses).unwrap() == rows, "{format:?}");
        let reader = ShardReader::open(&path).unwrap();
        for ((row, &address), spec) in rows.iter().zip(&addresses).flat_map(|row| specs.map(|spec| (row, spec))) {
            assert!(reader.read_features(address, &spec).unwrap() == Some(FrontEnd::new(spec).compute(&row.samples)));
        }
        assert_eq!(reader.read_features(addresses[0], &mel(21)).unwrap(), None);
    }
}

#[test]
fn version_1_files_still_open() {
    for format in FORMATS {
        let path =
            Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/shard-v1").with_extension(format.extension());
        let reader = ShardReader::open(&path).unwrap();
        assert_eq!(reader.header().sample_rate, 16_000);
        assert_eq!(reader.read_group(0).unwrap(), [row(2, 40, true)]);
    }
}

#[test]
fn a_newer_version_is_refused_by_name() {
    let Small { path, mut bytes, _dir, .. } = small(Format::Parquet);
    let old = b"\"format_version\":1";
    let at = bytes.windows(old.len()).position(|window| window == old).unwrap();
    bytes[at + old.len() - 1] = b'7';
    fs::write(&path, bytes).unwrap();
    let error = format!("{:#}", ShardReader::open(&path).err().unwrap());
    assert!(error.contains("format version 7"), "{error}");
}

#[test]
fn damage_names_the_file_and_the_offset() {
    for format in FORMATS {
        let Small { path, rows, addresses, bytes, _dir } = small(format);
        let audio: Vec<u8> = rows[2].samples.iter().flat_map(|sample| sample.to_le_bytes()).collect();
        let mut flipped = bytes.clone();
        flipped[bytes.windows(audio.len()).position(|window| window == audio).unwrap() + 9] ^= 1;
        for (damaged, cause) in [(&flipped[..], "checksum"), (&bytes[..bytes.len() - 9], "cut off")] {
            fs::write(&path, damaged).unwrap();
            let error = format!("{:#}", read(&path, &addresses).unwrap_err());
            assert!([path.to_str().unwrap(), "offset ", cause].iter().all(|part| error.contains(part)), "{error}");
        }
    }
}

proptest! {
    #![proptest_config(crate::cases(400))]

    /// HDF5 is left out: its own library parses it, in C.
    #[test]
    fn a_damaged_shard_gives_an_error_or_the_right_audio(format in 0..2usize, at: prop::sample::Index, byte: u8, cut: bool) {
        let Small { path, rows, addresses, mut bytes, _dir } = small(FORMATS[format]);
        let at = at.index(bytes.len());
        if cut { bytes.truncate(at) } else { bytes[at] = byte }
        fs::write(&path, bytes).unwrap();
        if let Ok(found) = read(&path, &addresses) {
            prop_assert!(!cut && found.iter().zip(&rows).all(|(a, b)| a.samples == b.samples && a.noisy == b.noisy));
        }
    }
}
