//! Rows and shards for the tests.

use std::path::Path;

use auricle_corpus::container::{Address, Format};
use auricle_corpus::shard::{Header, ShardWriter};
use auricle_corpus::{FeatureSpec, FrontEnd, Span, SpanKind, Utterance};
use auricle_signal::mel::MelConfig;

pub const FORMATS: [Format; 3] = [Format::Parquet, Format::Tfrecord, Format::Hdf5];

pub fn mel(bands: usize) -> FeatureSpec {
    FeatureSpec::LogMel(MelConfig { bands, ..MelConfig::standard(16_000) })
}

/// A row whose fields vary with its number. Its samples are exact in any arithmetic.
pub fn row(number: usize, length: usize, paired: bool) -> Utterance {
    let signal = |step: usize| (0..length).map(|n| ((n * step + number) % 256) as f32 / 256.0 - 0.5).collect();
    let span = |kind, label: &str| Span { kind, start_s: 0.001, end_s: 0.002, label: label.into() };
    let spans = [None, Some(vec![]), Some(vec![span(SpanKind::Rttm, "é"), span(SpanKind::Ctm, "AH")])];
    Utterance {
        id: format!("=<語> \"{number:03}\""),
        speaker: format!("speaker {}", number % 2),
        samples: signal(7),
        noisy: paired.then(|| signal(11)),
        noise: paired.then(|| "rain".into()),
        noise_id: paired.then(|| "rain/1".into()),
        snr_db: paired.then_some(number as f32),
        text: number.is_multiple_of(2).then(|| "a, b\nc".into()),
        spans: spans[number % 3].clone(),
    }
}

pub fn write(path: &Path, format: Format, specs: &[FeatureSpec], rows: &[Utterance]) -> Vec<Address> {
    let mut writer = ShardWriter::create(path, format, &Header::new(16_000, specs.to_vec())).unwrap();
    let features = |row: &Utterance| specs.iter().map(|&spec| FrontEnd::new(spec).compute(&row.samples)).collect();
    let addresses = rows.iter().map(|row| writer.write(row.clone(), features(row)).unwrap()).collect();
    writer.close().unwrap();
    addresses
}
