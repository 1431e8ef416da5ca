//! Tables that kaldiio wrote (`expected/tables.py`), whole and damaged, and our own.

use std::path::{Path, PathBuf};

use anyhow::Result;
use auricle_kaldi::{Alignment, Matrix, Table, Value, Writer, names_features};
use proptest::prelude::*;

const FILES: [&str; 9] =
    ["float.ark", "double.ark", "text.ark", "cm.ark", "cm2.ark", "cm3.ark", "binary.ali", "text.ali", "binary.ali.gz"];

fn expected(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/expected").join(name)
}

fn open<V: Value>(path: impl Into<PathBuf>) -> Result<Table<V>> {
    Table::open(&[path.into()], |_| {})
}

fn all<V: Value>(name: &str, content: impl AsRef<[u8]>) -> Result<Vec<V>> {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join(name), content).unwrap();
    let table = open(dir.path().join(name))?;
    table.entries().iter().map(|entry| table.read(entry)).collect()
}

#[test]
fn matrices_of_every_form_read_as_kaldiio_reads_them() {
    let lines = std::fs::read_to_string(expected("matrices.txt")).unwrap();
    assert_eq!(lines.lines().count(), 16);
    for line in lines.lines() {
        let words: Vec<_> = line.split(' ').collect();
        let table = open::<Matrix>(expected(words[0])).unwrap();
        let Matrix { columns, values } = table.read(table.find(words[1]).unwrap()).unwrap();
        assert_eq!((columns, values.len()), (words[2].parse().unwrap(), words.len() - 3), "{line}");
        assert!(values.iter().zip(&words[3..]).all(|(a, b)| (a - b.parse::<f32>().unwrap()).abs() < 1e-5), "{line}");
    }
}

#[test]
fn alignments_of_every_form_are_the_same() {
    let wanted = [Alignment(vec![3]), Alignment(vec![0, 7, 7, 70_000])];
    for name in &FILES[6..] {
        assert_eq!(all::<Alignment>("a", std::fs::read(expected(name)).unwrap()).unwrap(), wanted, "{name}");
    }
    assert_eq!(all::<Alignment>("a", "\u{feff}b 0 7 7 70000 \r\n\r\na\t3").unwrap(), wanted);
    assert_eq!(all::<Alignment>("a", "a\nb 1\n").unwrap(), [Alignment(vec![]), Alignment(vec![1])]);
}

#[test]
fn a_fingerprint_follows_the_values_and_not_their_form() {
    let of = |name: &str| open::<Matrix>(expected(name)).unwrap().fingerprint();
    let prefixed = open::<Matrix>(format!("ark,s,cs:{}", expected("double.ark").display())).unwrap();
    assert!(of("float.ark") == of("float.scp") && of("float.ark") == prefixed.fingerprint());
    assert_ne!(of("float.ark"), of("cm.ark"));
    assert!(names_features(&expected("float.scp")) && !names_features(&expected("matrices.txt")));
}

#[test]
fn what_is_written_is_kaldiios_archive_byte_for_byte() {
    let (dir, table) = (tempfile::tempdir().unwrap(), open::<Matrix>(expected("float.ark")).unwrap());
    let [archive, script] = ["x.ark", "x.scp"].map(|name| dir.path().join(name));
    let mut writer = Writer::create(&archive, 3).unwrap();
    for entry in table.entries().iter().rev() {
        let bytes: Vec<u8> = table.read(entry).unwrap().values.iter().flat_map(|value| value.to_le_bytes()).collect();
        writer.append(&entry.key, &bytes[..], bytes.len() as u64).unwrap();
    }
    assert!(writer.append(&table.entries()[0].key, &[0; 12][..], 12).is_err());
    std::fs::write(&script, writer.finish(&archive).unwrap()).unwrap();
    assert_eq!(std::fs::read(&archive).unwrap(), std::fs::read(expected("float.ark")).unwrap());
    assert!(std::fs::read_to_string(&script).unwrap().lines().is_sorted());
    assert_eq!(open::<Matrix>(script).unwrap().fingerprint(), table.fingerprint());
}

#[test]
fn faults_name_the_file_the_utterance_and_the_cause() {
    let ranged = format!("u {}:4[0:1,0:3]", expected("float.ark").display());
    for (name, content, wanted) in [
        ("a.ark", "u [\n1 2\n3 ]\n", "it has rows of 2 and of 1"),
        ("a.ark", "u [\n1 2\n3 nan ]\n", "frame 1 holds a value that is not finite"),
        ("a.ark", "u [\n1 2\n", "cannot read u at offset 2"),
        ("a.ark", "u \0BFM \x04\x7f\x7f\x7f\x7f\x04\x7f\x7f\x7f\x7f", "it is cut off"),
        ("a.ark", "u 1 2 3\n", "it is not a matrix"),
        ("a.ark", "u [ 1 ]\nu [ 2 ]\n", "u is listed twice"),
        ("a.ark", "", "is empty"),
        ("a.scp", "\nu copy-feats x - |", "line 2: it is a command"),
        ("a.scp", "u absent.ark:3", "cannot read absent.ark"),
        ("a.scp", &ranged, "outside its 12 rows and 3 columns"),
    ] {
        let message = format!("{:#}", all::<Matrix>(name, content).unwrap_err());
        assert!(message.contains(name) && message.contains(wanted), "{message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_archive_is_read_or_refused(file in 0..FILES.len(), at in 0..60usize, byte: u8, keep in 1..400usize) {
        let mut bytes = std::fs::read(expected(FILES[file])).unwrap();
        bytes.truncate(keep);
        let at = at % bytes.len();
        bytes[at] = byte;
        let _ = all::<Alignment>("a", &bytes);
        for matrix in all::<Matrix>("a", &bytes).unwrap_or_default() {
            prop_assert_eq!(matrix.shape().iter().product::<usize>(), matrix.values.len());
        }
    }

    #[test]
    fn any_range_is_within_the_matrix_or_refused(range in "[0-9]{0,2}:?[0-9]{0,2},?[0-3]?:?[0-3]?") {
        let line = format!("u {}:4[{range}]", expected("float.ark").display());
        for matrix in all::<Matrix>("a.scp", line).unwrap_or_default() {
            prop_assert!((1..=12).contains(&matrix.shape()[0]) && (1..=3).contains(&matrix.columns));
        }
    }
}
