use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use auricle_signal::patch::{Patch, PatchConfig};
use proptest::prelude::*;
use tempfile::TempDir;

use crate::activity::{PatchHeader, PatchSet, PatchWriter};
use crate::container::Format;

const FORMATS: [Format; 3] = [Format::Parquet, Format::Tfrecord, Format::Hdf5];

/// Its first value is its number.
fn patch(number: usize) -> Patch {
    Patch { spectrogram: (number..).take(Patch::VALUES).map(|n| n as f32).collect(), is_speech: number % 3 == 1 }
}

fn write(path: &Path, format: Format, numbers: std::ops::Range<usize>) -> PathBuf {
    let path = path.with_extension(format.extension());
    let mut writer =
        PatchWriter::create(&path, format, &PatchHeader::new(PatchConfig::reference(16_000), true)).unwrap();
    numbers.for_each(|number| writer.write(patch(number)).unwrap());
    writer.close().unwrap();
    path
}

fn read(path: &Path) -> Result<Vec<Patch>> {
    PatchSet::open(path)?.patches().collect()
}

#[test]
fn every_file_is_read_and_each_epoch_has_every_patch_once_in_a_new_order() {
    let mut seen = Vec::new();
    for format in FORMATS {
        let dir = TempDir::new().unwrap();
        for (name, numbers) in [("a", 0..37), ("b", 37..37), ("c", 37..50), (".hidden", 0..1)] {
            write(&dir.path().join(name), format, numbers);
        }
        assert!(read(dir.path()).unwrap() == (0..50).map(patch).collect::<Vec<_>>(), "{format:?}");
        let set = PatchSet::open(dir.path()).unwrap();
        assert_eq!(
            (set.count(), set.front_end(), set.model_labelled()),
            (50, Some(PatchConfig::reference(16_000)), true)
        );
        let order = set.shuffled(1);
        let numbers: Vec<_> = (0..100).map(|position| order.at(position).unwrap().1.spectrogram[0] as usize).collect();
        assert_ne!(numbers[..50], numbers[50..]);
        for mut epoch in numbers.chunks(50).map(<[_]>::to_vec) {
            assert!(epoch.windows(2).filter(|pair| pair[0].abs_diff(pair[1]) == 1).count() < 10);
            epoch.sort_unstable();
            assert!(epoch.into_iter().eq(0..50));
        }
        seen.push((set.fingerprint().to_owned(), numbers));
    }
    assert!(seen[0] == seen[1] && seen[0] == seen[2]);
}

#[test]
fn damage_is_an_error_with_the_file_and_an_offset() {
    for format in FORMATS {
        let dir = TempDir::new().unwrap();
        let path = write(&dir.path().join("patches"), format, 0..20);
        let whole = fs::read(&path).unwrap();
        let (mut flipped, middle) = (whole.clone(), whole.len() / 2 + 20_000);
        flipped[middle] ^= 1;
        for (bytes, expected) in [(&flipped[..], "bad checksum"), (&whole[..middle], "cut off")] {
            fs::write(&path, bytes).unwrap();
            let error = format!("{:#}", read(dir.path()).unwrap_err());
            assert!([path.to_str().unwrap(), "offset", expected].iter().all(|part| error.contains(part)), "{error}");
        }
    }
}

#[test]
fn version_1_files_still_open_and_a_newer_one_is_refused() {
    for format in FORMATS {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/patches-v1");
        let path = path.with_extension(format.extension());
        assert!(read(&path).unwrap() == [patch(1)], "{format:?}");
        assert_eq!(PatchSet::open(&path).unwrap().front_end(), Some(PatchConfig::reference(16_000)));
    }
    let (dir, mut header) =
        (TempDir::new().unwrap(), serde_json::json!(PatchHeader::new(PatchConfig::reference(1), true)));
    header["format_version"] = 2.into();
    let path = dir.path().join("newer.tfrecords");
    let mut writer = PatchWriter::create(&path, Format::Tfrecord, &serde_json::from_value(header).unwrap()).unwrap();
    writer.write(patch(0)).and_then(|()| writer.close()).unwrap();
    assert!(format!("{:#}", read(&path).unwrap_err()).contains("format version 2"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 60,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_changed_byte_near_either_end_never_gives_other_patches(format in 0..2usize, at in -700..200isize, mask in 1..=255u8) {
        let dir = TempDir::new().unwrap();
        let path = write(&dir.path().join("patches"), FORMATS[format], 0..2);
        let mut bytes = fs::read(&path).unwrap();
        let at = at.rem_euclid(bytes.len() as isize) as usize;
        bytes[at] ^= mask;
        fs::write(&path, bytes).unwrap();
        prop_assert!(read(&path).ok().is_none_or(|found| found == [patch(0), patch(1)]));
    }
}
