//! TFRecord framing and `tf.train.Example`.

use auricle_corpus::tf_example::TfExample;
use auricle_corpus::tfrecord::{RecordError, RecordReader, write_record};
use proptest::prelude::*;

fn read_all(bytes: &[u8]) -> Result<Vec<Vec<u8>>, RecordError> {
    let mut reader = RecordReader::new(bytes, 0);
    std::iter::from_fn(|| reader.next_record().transpose()).collect()
}

#[test]
fn an_example_has_the_wire_format_of_its_schema() {
    let mut example = TfExample::default();
    example.set_integers("a", vec![1]);
    // Example.features { feature { key: "a" value { int64_list { value: [1] } } } }
    assert_eq!(example.to_record(), [0x0a, 12, 0x0a, 10, 0x0a, 1, b'a', 0x12, 5, 0x1a, 3, 0x0a, 1, 1]);
    example.set_bytes("b", "abcde");
    let back = TfExample::from_record(example.to_record()).unwrap();
    assert_eq!((back.integers("a"), back.bytes("b")), (Some(&[1][..]), Some(&b"abcde"[..])));
    assert_eq!(back.floats("a"), None);
}

#[test]
fn an_absurd_length_is_refused_before_any_allocation() {
    let length = (1u64 << 50).to_le_bytes();
    // A record that holds these bytes ends with their checksum, and so with a valid header.
    let mut file = Vec::new();
    write_record(&mut file, &length).unwrap();
    assert!(matches!(read_all(&file[12..]), Err(RecordError::TooLong(0, _))));
}

proptest! {
    #![proptest_config(crate::cases(256))]

    #[test]
    fn any_damage_is_found_at_its_record(
        records in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..40), 1..5),
        at: prop::sample::Index,
        flip in 1..=255u8,
    ) {
        let (mut file, mut starts) = (Vec::new(), Vec::new());
        for record in &records {
            starts.push(file.len() as u64);
            write_record(&mut file, record).unwrap();
        }
        prop_assert_eq!(&read_all(&file).unwrap(), &records);
        let at = at.index(file.len());
        let start = *starts.iter().rfind(|&&start| start <= at as u64).unwrap();
        if start < at as u64 {
            prop_assert!(matches!(read_all(&file[..at]), Err(RecordError::CutOff(offset)) if offset == start));
        }
        file[at] ^= flip;
        prop_assert!(matches!(read_all(&file), Err(RecordError::BadChecksum(offset)) if offset == start));
    }

    #[test]
    fn a_cut_example_is_refused(text in ".{1,40}", at: prop::sample::Index) {
        let mut example = TfExample::default();
        example.set_bytes("text", text);
        let record = example.to_record();
        prop_assert!(TfExample::from_record(record[..1 + at.index(record.len() - 1)].to_vec()).is_err());
    }
}
