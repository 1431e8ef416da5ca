use super::*;

fn tiny() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/expected/wav2vec2")
}

/// Checks a model against `expected.safetensors` and `expected.json`, as `tests/expected/wav2vec2.py` writes them.
fn assert_matches_transformers(model: &Path, expected: &Path, tolerance: f64) {
    let recognizer = Recognizer::load(model).unwrap();
    let tensors = tensor_file::read(&expected.join("expected.safetensors"), |_| true).unwrap();
    let texts: Vec<String> = read_json(&expected.join("expected.json")).unwrap();
    assert!(!texts.is_empty());
    for (case, text) in texts.iter().enumerate() {
        let stored = |name: &str| &tensors[&format!("{name}.{case}")];
        let [samples, input] = ["samples", "input"].map(|name| Vec::<f32>::try_from(stored(name)).unwrap());
        assert!(standardised(&samples) == input, "utterance {case} is normalised to other values");
        let logits = recognizer.logits(&samples, PIECE_FRAMES).unwrap();
        assert_eq!(logits.size(), stored("logits").size());
        let distance = (logits - stored("logits")).abs().max().double_value(&[]);
        println!("utterance {case}: the logits differ by at most {distance:.1e}");
        assert!(distance < tolerance);
        assert_eq!(&recognizer.transcribe(&samples, 16_000).unwrap(), text);
    }
}

#[test]
fn a_tiny_seeded_model_matches_transformers() {
    assert_matches_transformers(&tiny(), &tiny(), 1e-5);
}

#[test]
#[ignore = "needs the pretrained weights; bench/recognizer.py runs it"]
fn the_pretrained_model_matches_transformers() {
    let folder = |name| PathBuf::from(std::env::var_os(name).unwrap());
    assert_matches_transformers(&folder("RECOGNIZER"), &folder("EXPECTED"), 1e-3);
}

#[test]
fn pieces_join_up_frame_for_frame() {
    let recognizer = Recognizer::load(&tiny()).unwrap();
    // Under 100 frames, so each piece's context is the whole signal, and only the cutting can differ.
    let samples: Vec<f32> = (0..31_000).map(|n| (n as f32 * 0.01).powi(2).sin()).collect();
    let (whole, pieces) =
        (recognizer.logits(&samples, PIECE_FRAMES).unwrap(), recognizer.logits(&samples, 25).unwrap());
    assert!(whole.allclose(&pieces, 1e-5, 1e-5, false));
    assert_eq!(recognizer.logits(&samples.repeat(5), 150).unwrap().size()[0], (155_000 - 400) / 320 + 1);
}

#[test]
fn another_layout_is_refused_by_file() {
    let dir = tempfile::tempdir().unwrap();
    let config = std::fs::read_to_string(tiny().join(CONFIG)).unwrap();
    std::fs::write(dir.path().join(CONFIG), config.replace("\"group\"", "\"layer\"")).unwrap();
    let message = format!("{:#}", Recognizer::load(dir.path()).err().unwrap());
    assert!(message.contains("config.json") && message.contains("base layout"), "{message}");
}

#[test]
fn case_and_punctuation_are_no_errors() {
    assert_eq!(words("'It’s twenty-one,' she said..."), ["IT'S", "TWENTY", "ONE", "SHE", "SAID"]);
}
