use std::path::Path;

use auricle_engine::ModelFile;
use auricle_nets::vad::Detector;
use tch::Device;

use crate::{SHORT, expected};

/// `detections.csv` is what `train-vad detect` wrote when the model was stored.
#[test]
fn a_stored_detector_of_version_1_still_gives_its_probabilities() {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/detector-v1");
    let samples = Vec::try_from(expected()["samples"].narrow(0, 0, SHORT)).unwrap();
    let detections = Detector::load(&dir, Device::Cpu).unwrap().detect(&samples).unwrap();
    let (exported, mut streamed) =
        (auricle_engine::Detector::new(&ModelFile::read(&dir).unwrap()).unwrap(), Vec::new());
    let mut stream = exported.stream().unwrap();
    stream.push(&samples, &mut streamed).and_then(|()| stream.finish(&mut streamed)).unwrap();
    let stored = std::fs::read_to_string(dir.join("detections.csv")).unwrap();
    assert_eq!([detections.len(), streamed.len()], [stored.lines().count() - 1; 2]);
    for (detection, line) in [detections, streamed].iter().flat_map(|found| found.iter().zip(stored.lines().skip(1))) {
        let (time_s, speech_prob) = line.split_once(',').unwrap();
        assert!((detection.time_s - time_s.parse::<f64>().unwrap()).abs() < 1e-4, "{line}");
        assert!((detection.speech_prob - speech_prob.parse::<f32>().unwrap()).abs() < 1e-4, "{line}");
    }
}
