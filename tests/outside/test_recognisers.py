"""The mapper's features are those of the recognisers that people own: Whisper's, and Kaldi's fbank."""

import importlib.util
import json
import shutil
import subprocess

import kaldi_native_fbank as knf
import kaldiio
import numpy as np
import pytest
import soundfile
from transformers import WhisperFeatureExtractor

RATE = 16_000
FBANK = ["--set=features.kind=fbank", "--set=features.bands=80"]


@pytest.fixture(scope="module")
def train(run, dataset, tiny_recipe):
    def train_mode(mode, out, *flags, data=dataset, expect=0):
        fixed = ["--data", data, "--out", out, "--recipe", tiny_recipe, "--threads", 1, "--device", "cpu"]
        return run("train-mimic", mode, *fixed, *flags, expect=expect)

    return train_mode


@pytest.fixture(scope="module")
def recordings(root, tmp_path_factory):
    """Speech in noise: a clip, and one that runs into Whisper's second window."""
    folder, rng = tmp_path_factory.mktemp("recordings"), np.random.default_rng(0)
    speech = np.concatenate([soundfile.read(path)[0] for path in sorted((root / "demo/speech/allison").iterdir())[:9]])
    for name, length in [("long", 33 * RATE + 77), ("short", 2 * RATE + 123)]:
        soundfile.write(folder / f"{name}.wav", 0.5 * np.resize(speech, length) + rng.normal(0, 0.003, length), RATE)
    return folder


@pytest.fixture(scope="module")
def for_whisper(train, whisper, tmp_path_factory):
    folder = tmp_path_factory.mktemp("whisper")
    train("actor", folder / "actor", "--critic", whisper)
    train("mimic", folder / "mimic", "--critic", whisper, "--actor", folder / "actor", "--steps", 20)
    return folder / "mimic"


@pytest.fixture(scope="module")
def auricle(binaries):
    spec = importlib.util.spec_from_file_location("auricle", binaries / "libauricle_python.so")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def read(path):
    return soundfile.read(path, dtype="float32")[0]


def assert_close(found, expected, tolerance):
    assert found.shape == expected.shape
    print(f"largest difference: {np.abs(found - expected).max():.1e}")
    np.testing.assert_allclose(found, expected, atol=tolerance, rtol=0)


def test_an_actor_learns_through_whisper_with_no_labels(for_whisper):
    best = json.loads((for_whisper / "manifest.json").read_text())["summary"]["best"]
    assert best["mimic"] < best["baseline_mimic"] and "agreement" not in best


def test_uncleaned_features_are_those_of_transformers(run, for_whisper, recordings, tmp_path):
    run("train-mimic", "map", recordings, tmp_path, "--model", for_whisper, "--bypass")
    short, long = (read(recordings / f"{name}.wav") for name in ("short", "long"))
    extractor = WhisperFeatureExtractor()
    expected = extractor([short, long[: 30 * RATE], long[30 * RATE :]], sampling_rate=RATE).input_features
    assert_close(np.load(tmp_path / "short.npy"), expected[:1], 1e-4)
    # At a cut, the frames hear both sides of it, where those of pieces that are cut first hear a mirror.
    assert_close(np.load(tmp_path / "long.npy")[..., 2:-1], expected[1:, :, 2:-1], 1e-4)


def test_infer_and_python_give_what_libtorch_does(run, auricle, for_whisper, recordings, tmp_path):
    run("train-mimic", "map", recordings, tmp_path / "libtorch", "--model", for_whisper)
    run("train-mimic", "map", recordings, tmp_path / "uncleaned", "--model", for_whisper, "--bypass")
    run("infer", "map", recordings, tmp_path / "infer", "--model", for_whisper)
    for name in ("short", "long"):
        expected = np.load(tmp_path / "libtorch" / f"{name}.npy")
        # One of Whisper's units is 40 dB.
        cuts_db = 40 * (np.load(tmp_path / "uncleaned" / f"{name}.npy") - expected)
        assert cuts_db.min() > -0.01 and 0.4 < cuts_db.max() < 6.01
        assert_close(np.load(tmp_path / "infer" / f"{name}.npy"), expected, 1e-4)
        samples = read(recordings / f"{name}.wav")
        for given in (samples, np.stack([samples, -samples], axis=1)):
            assert_close(auricle.Mapper(for_whisper).features(given, RATE), expected, 1e-4)


def test_wrong_uses_are_refused(run, auricle, train, whisper, for_whisper, recordings, tmp_path):
    assert "--model" in run("infer", "map", recordings, tmp_path / "a", expect=2).stderr
    assert ".npy" in run("infer", "map", recordings, tmp_path / "a.npy", "--model", for_whisper, expect=2).stderr
    assert "reads other features" in train("actor", tmp_path / "b", "--critic", whisper, *FBANK, expect=1).stderr
    assert "only to fbank" in train("actor", tmp_path / "c", "--set=features.full_scale=1", expect=2).stderr
    kaldiio.save_ark(str(tmp_path / "d.ark"), {"a": np.ones((9, 80), np.float32)})
    foreign = train("mimic", tmp_path / "d", "--critic", whisper, data=tmp_path / "d.ark", expect=2)
    assert "reads Whisper's features" in foreign.stderr
    with pytest.raises(ValueError, match=r"not \(frames, 80\)"):
        auricle.Mapper(for_whisper).map(np.zeros((80, 30)))


def test_a_denoiser_trains_through_whisper(run, dataset, tiny_recipe, whisper, tmp_path):
    run("train-gan", "--data", dataset, "--out", tmp_path, "--recipe", tiny_recipe, "--steps", 1, "--critic", whisper)
    lines = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    assert next(line["mimic"] for line in lines if line["split"] == "train") > 0


def test_make_takes_the_route_by_one_variable(make, small_corpus, tiny_recipe, tmp_path):
    inputs = {name.upper(): small_corpus / name for name in ("speech", "noise")}
    make("all", CRITIC="whisper", STAGES="mimic", BUILD=0, OUT=tmp_path, RECIPE=tiny_recipe, DEVICE="cpu", **inputs)
    assert {each.name for each in tmp_path.glob("[!.]*")} == {"data", "actor", "mimic", "report", "logs"}
    assert "whisper" in (tmp_path / "mimic/model.json").read_text()


def native_fbank(samples, snip_edges, high_hz):
    options = knf.FbankOptions()
    options.frame_opts.dither, options.frame_opts.snip_edges = 0, snip_edges
    options.mel_opts.num_bins, options.mel_opts.high_freq = 80, high_hz
    fbank = knf.OnlineFbank(options)
    fbank.accept_waveform(RATE, samples.tolist())
    fbank.input_finished()
    return np.array([fbank.get_frame(frame) for frame in range(fbank.num_frames_ready)])


@pytest.mark.parametrize(("snip_edges", "full_scale", "high_hz"), [(True, 32768, 8000), (False, 1, 7600)])
def test_fbank_is_kaldis(snip_edges, full_scale, high_hz, run, auricle, train, recordings, tmp_path):
    keys = {"snip_edges": json.dumps(snip_edges), "full_scale": full_scale, "high_hz": high_hz}
    model, clip = tmp_path / "actor", recordings / "short.wav"
    train("actor", model, *FBANK, *(f"--set=features.{key}={value}" for key, value in keys.items()))
    for name, flags in [("plain", ["--bypass"]), ("cleaned", [])]:
        run("train-mimic", "map", clip, tmp_path / f"{name}.ark", "--model", model, *flags)
    plain, cleaned = (kaldiio.load_scp(str(tmp_path / f"{name}.scp"))["short"] for name in ("plain", "cleaned"))
    assert_close(plain, native_fbank(read(clip) * full_scale, snip_edges, high_hz), 1e-3)

    run("infer", "map", clip, tmp_path / "cleaned.npy", "--model", model)
    assert_close(np.load(tmp_path / "cleaned.npy"), cleaned, 1e-3)
    assert_close(auricle.Mapper(model).map(plain), cleaned, 1e-3)


@pytest.mark.skipif(not shutil.which("compute-fbank-feats"), reason="Kaldi's programs are not on the PATH")
def test_kaldis_own_programs_are_on_both_ends(run, train, recordings, tmp_path):
    def kaldi(*words):
        subprocess.run(words, cwd=tmp_path, check=True, capture_output=True)

    clean = read(recordings / "long.wav")[: 30 * RATE].reshape(15, -1)
    for side, clips in [("clean", clean), ("noisy", clean + np.random.default_rng(1).normal(0, 0.02, clean.shape))]:
        (tmp_path / side).mkdir()
        paths = [tmp_path / side / f"u{number:02}.wav" for number in range(len(clips))]
        for path, clip in zip(paths, clips, strict=True):
            soundfile.write(path, clip, RATE)
        (tmp_path / f"{side}.scp").write_text("".join(f"{path.stem} {path}\n" for path in paths))
        kaldi("compute-fbank-feats", "--dither=0", "--num-mel-bins=80", f"scp:{side}.scp", f"ark:{side}.ark")

    model, stated = tmp_path / "actor", [*FBANK, f"--set=features.sample_rate={RATE}"]
    train("actor", model, "--noisy", tmp_path / "noisy.ark", *stated, data=tmp_path / "clean.ark")
    for name, source in [("audio", "noisy"), ("features", "noisy.ark")]:
        run("train-mimic", "map", tmp_path / source, tmp_path / name, "--model", model)
        kaldi("copy-feats", f"scp:{name}/feats.scp", f"ark,t:{name}.txt")
    from_audio, from_features = (
        dict(kaldiio.load_ark(str(tmp_path / f"{name}.txt"))) for name in ("audio", "features")
    )
    assert len(from_audio) == len(clean)
    for key, matrix in from_audio.items():
        assert_close(matrix, from_features[key], 5e-3)

    kaldi("compute-cmvn-stats", "scp:audio/feats.scp", "cmvn.mat")
    *sums, count = kaldiio.load_mat(str(tmp_path / "cmvn.mat"))[0]
    assert_close(np.array(sums) / count, np.concatenate(list(from_audio.values())).mean(0), 1e-3)
