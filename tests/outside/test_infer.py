"""`infer` as a user runs it, and its models as libtorch and ONNX Runtime run them."""

import io
import json
import os
import shutil
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
import soundfile
from scipy.signal import resample_poly

RATE = 16000


def read(path):
    return soundfile.read(path, dtype="float32")[0]


def snr_db(clean, estimate):
    return 10 * np.log10(np.sum(clean**2) / np.sum((clean - estimate) ** 2))


def table(path):
    return np.loadtxt(path, delimiter=",", skiprows=1)


@pytest.fixture(scope="module")
def speech(root):
    """Two prompts, each after a pause of 1.5 s."""
    pause = np.zeros(3 * RATE // 2, np.float32)
    first, second = (read(path)[: 2 * RATE] for path in sorted((root / "demo/speech/allison").iterdir())[:2])
    return 0.5 * np.concatenate([pause, first, pause, second])


@pytest.fixture(scope="module")
def noisy(speech, tmp_path_factory):
    noise = np.random.default_rng(1).normal(0, 0.4 * speech.std(), len(speech))
    path = tmp_path_factory.mktemp("audio") / "a talk.wav"
    soundfile.write(path, speech + noise, RATE)
    return path


@pytest.fixture(scope="module")
def models(root, run, dataset, tiny_recipe, tmp_path_factory):
    """The shipped models, and fresh ones of other shapes."""
    found = {"denoiser": root / "pretrained/denoiser", "detector": root / "pretrained/detector"}
    for name, line in {
        "mask": "train-gan --set network.points=40 --set network.window_ms=20 --set network.hop_ms=7",
        "spectrum": "train-gan --set network.mapping=spectrum --set network.window=hann",
        "early": "train-vad --set causal.look_ahead_ms=10 --set causal.window_ms=32 --set causal.contrast_ms=0",
    }.items():
        found[name] = tmp_path_factory.mktemp("models") / name
        run(*line.split(), "--data", dataset, "--out", found[name], "--recipe", tiny_recipe, "--device", "cpu")
    return found


def by_onnx_runtime(model):
    """The metadata's network, and a function from all frames' inputs to their outputs."""
    onnx.checker.check_model(model / "model.onnx", full_check=True)
    session = onnxruntime.InferenceSession(model / "model.onnx")
    description = json.loads(session.get_modelmeta().custom_metadata_map["auricle"])
    assert description == json.loads((model / "model.json").read_text())
    first, *states = session.get_inputs()

    def stream(frames):
        values = {state.name: np.zeros(state.shape, np.float32) for state in states}
        for frame in frames:
            inputs = {first.name: frame.astype(np.float32), **values}
            output, *after = session.run([session.get_outputs()[0].name, *(f"next_{name}" for name in values)], inputs)
            values = dict(zip(values, after, strict=True))
            yield output

    return description["network"], stream


def hann(length):
    return np.hanning(length + 1)[:-1]


@pytest.mark.parametrize("name", ["denoiser", "mask", "spectrum"])
def test_enhanced_audio_is_that_of_onnx_runtime(run, models, noisy, tmp_path, name):
    network, stream = by_onnx_runtime(models[name])
    samples = resample_poly(read(noisy), network["sample_rate"], RATE)
    soundfile.write(tmp_path / "in.wav", samples, network["sample_rate"], "FLOAT")
    run("infer", "enhance", tmp_path / "in.wav", tmp_path / "out.wav", "--model", models[name], "--float")
    size, hop = network["stft"]["fft_samples"], network["stft"]["hop_samples"]
    window = hann(size) ** (0.5 if network["stft"]["window"] == "sqrt_hann" else 1)
    padded = np.pad(samples, (size // 2, size))
    spectra = np.fft.rfft(np.lib.stride_tricks.sliding_window_view(padded, size)[::hop] * window)
    total, weight = np.zeros((2, len(padded)))
    for at, (re, im) in enumerate(stream(np.stack([spectra.real, spectra.imag], 1))):
        total[at * hop :][:size] += np.fft.irfft(re + 1j * im) * window
        weight[at * hop :][:size] += window**2
    expected = total[size // 2 : -size] / weight[size // 2 : -size]
    assert np.abs(read(tmp_path / "out.wav") - expected).max() < 1e-4 < 0.1 * np.abs(expected).max()


def slaney_bank(bands, size):
    knee, step = 15, np.log(6.4) / 27
    mels = np.linspace(0, knee + np.log(RATE / 2000) / step, bands + 2)
    edges = np.where(mels < knee, mels * 200 / 3, 1000 * np.exp((mels - knee) * step))
    triangles = [np.interp(np.fft.rfftfreq(size, 1 / RATE), edges[at : at + 3], [0, 1, 0]) for at in range(bands)]
    return np.stack(triangles, 1) * 2 / (edges[2:] - edges[:-2])


@pytest.mark.parametrize("name", ["detector", "early"])
def test_probabilities_are_those_of_libtorch_and_onnx_runtime(run, models, noisy, tmp_path, name):
    run("infer", "vad", noisy, tmp_path / "ours", "--model", models[name] / "model.onnx")
    run("train-vad", "detect", noisy, tmp_path / "libtorch", "--model", models[name], "--device", "cpu")
    ours, libtorch = (table(tmp_path / folder / "a talk.csv") for folder in ("ours", "libtorch"))
    assert np.abs(ours - libtorch).max() < 1e-4 < 0.1 * ours[:, 1].std()

    network, stream = by_onnx_runtime(models[name])
    mel, stft, ahead = network["mel"], network["mel"]["stft"], network["look_ahead_samples"]
    padded = np.pad(read(noisy), (stft["window_samples"] - ahead, ahead))
    frames = np.lib.stride_tricks.sliding_window_view(padded, stft["window_samples"])[:: stft["hop_samples"]]
    power = np.abs(np.fft.rfft(frames * hann(stft["window_samples"]), stft["fft_samples"])) ** 2
    features = np.log(power @ slaney_bank(mel["bands"], stft["fft_samples"]) + mel["offset"])
    assert np.abs(ours[:, 1] - np.ravel(list(stream(features[:, None])))).max() < 1e-4


def test_it_links_no_libtorch_and_the_shipped_models_are_small(root, binaries):
    assert "torch" not in subprocess.check_output(["ldd", binaries / "infer"], text=True).replace(str(root), "")
    assert 1e6 < sum(path.stat().st_size for path in (root / "pretrained").rglob("*")) < 5e6


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_the_output_keeps_length_alignment_rate_and_channels(run, speech, noisy, tmp_path, rate):
    clean, left = (resample_poly(samples, rate, RATE)[:-7] for samples in (speech, read(noisy)))
    soundfile.write(tmp_path / "in.flac", np.stack([left, 0 * left], 1), rate)
    run("infer", "enhance", tmp_path / "in.flac", tmp_path / "out.wav")
    output, found_rate = soundfile.read(tmp_path / "out.wav")
    assert (output.shape, found_rate) == ((len(left), 2), rate)
    assert snr_db(clean, output[:, 0]) > snr_db(clean, left) + 3
    assert snr_db(clean, output[:, 0]) > max(snr_db(clean, np.roll(output[:, 0], shift)) for shift in (-1, 1))
    assert not output[:, 1].any()


def test_the_attenuation_limit_holds_over_the_whole_band(run, tmp_path):
    noise = np.random.default_rng(2).normal(0, 0.03, 96000)
    soundfile.write(tmp_path / "in.wav", noise, 48000)
    levels = []
    for flags in ([], ["--attenuation-limit", 12], ["--attenuation-limit", 0]):
        run("infer", "enhance", tmp_path / "in.wav", tmp_path / "out.wav", *flags)
        levels.append(20 * np.log10(read(tmp_path / "out.wav")[48000:].std() / 0.03 + 1e-9))
    assert levels[0] < -25 and abs(levels[1] + 12) < 0.5
    assert (read(tmp_path / "out.wav") == read(tmp_path / "in.wav")).all()


def test_silence_stays_silent_and_a_bad_sample_spoils_nothing(run, models, noisy, tmp_path):
    soundfile.write(tmp_path / "silence.wav", np.zeros(1), RATE)
    run("infer", "enhance", tmp_path / "silence.wav", tmp_path / "out.wav", "--model", models["spectrum"], "--float")
    assert read(tmp_path / "out.wav").tolist() == [0]
    samples = read(noisy)
    samples[100:103] = np.nan, np.inf, 1e30
    soundfile.write(tmp_path / "bad.wav", samples, RATE, "FLOAT")
    run("infer", "enhance", tmp_path / "bad.wav", tmp_path / "out.wav", "--float")
    assert 0.01 < read(tmp_path / "out.wav").std() < samples[103:].std()


def test_a_pipe_gives_what_a_file_does(run, binaries, noisy, tmp_path):
    run("infer", "enhance", noisy, tmp_path / "out.wav")
    run("infer", "vad", noisy, tmp_path / "out.csv")
    audio, text = (
        subprocess.check_output([binaries / "infer", command, "-", "-"], input=noisy.read_bytes())
        for command in ("enhance", "vad")
    )
    assert (read(io.BytesIO(audio)) == read(tmp_path / "out.wav")).all()
    assert text == (tmp_path / "out.csv").read_bytes()


def test_a_folder_keeps_its_tree_skips_what_is_done_and_names_what_is_broken(run, noisy, tmp_path):
    for name in ("a/x.WAV", "b/c/x.1.wav"):
        (tmp_path / name).parent.mkdir(parents=True)
        shutil.copy(noisy, tmp_path / name)
    (tmp_path / "broken.wav").write_bytes(b"RIFF")
    out = tmp_path / "clean"
    first = run("infer", "enhance", tmp_path, out, expect=1)
    assert "broken.wav" in first.stderr and "2 done" in first.stdout
    (tmp_path / "broken.wav").unlink()
    assert "0 done, 2 up to date" in run("infer", "enhance", tmp_path, out).stdout
    os.utime(tmp_path / "b/c/x.1.wav")
    soundfile.write(tmp_path / "a/x.WAV", read(noisy)[::-1], RATE)
    os.utime(tmp_path / "a/x.WAV", (1, 1))
    assert "1 done, 1 up to date" in run("infer", "enhance", tmp_path, out).stdout
    assert "--overwrite" in run("infer", "enhance", tmp_path, out, "--float", expect=2).stderr
    assert "2 done" in run("infer", "enhance", tmp_path, out, "--float", "--overwrite").stdout
    assert sorted(str(path.relative_to(out)) for path in out.rglob("*.wav")) == ["a/x.wav", "b/c/x.1.wav"]


def test_no_input_or_other_file_of_the_users_is_overwritten(run, noisy, tmp_path):
    shutil.copy(noisy, tmp_path / "x.wav")
    (tmp_path / "link.wav").symlink_to("x.wav")
    (tmp_path / "x.txt").write_text("a transcript")
    for source, out in [("x.wav", "x.wav"), ("link.wav", "x.wav"), ("x.wav", "link.wav"), ("x.wav", "."), (".", ".")]:
        result = run("infer", "enhance", tmp_path / source, tmp_path / out, "--overwrite", expect=2)
        assert "is an input" in result.stderr
    run("infer", "vad", tmp_path / "x.wav", tmp_path)
    assert "x.txt exists" in run("infer", "vad", tmp_path / "x.wav", tmp_path, "--format", "audacity", expect=2).stderr
    assert (tmp_path / "x.wav").read_bytes() == noisy.read_bytes()
    assert (tmp_path / "x.txt").read_text() == "a transcript"


def test_every_segment_format_says_the_same_and_finds_the_speech(run, noisy, tmp_path):
    run("infer", "vad", noisy, tmp_path, "--format", "rttm,kaldi,audacity,json,audio", "--min-pause", 0.8)
    segments = json.loads((tmp_path / "a talk.json").read_text())["segments"]
    spans = np.array([[segment["start_s"], segment["end_s"]] for segment in segments])
    assert spans.shape == (2, 2) and np.abs(spans - [[1.5, 3.5], [5, 7]]).max() < 0.5
    assert np.allclose(np.loadtxt(tmp_path / "a talk.rttm", usecols=(3, 4)).cumsum(1), spans)
    assert np.allclose(np.loadtxt(tmp_path / "a talk.segments", usecols=(2, 3)), spans)
    assert np.allclose(np.loadtxt(tmp_path / "a talk.txt", usecols=(0, 1)), spans)
    for cut, (start, end) in zip(sorted((tmp_path / "a talk.cuts").iterdir()), spans, strict=True):
        assert (read(cut) == read(noisy)[round(start * RATE) : round(end * RATE)]).all()

    # The Kaldi list, as input: each of its parts is cleaned alone.
    (tmp_path / "wav.scp").write_text(f"a_talk {noisy}\n")
    (tmp_path / "a talk.segments").rename(tmp_path / "segments")
    run("infer", "enhance", tmp_path, tmp_path / "parts")
    lengths = [len(read(part)) / RATE for part in sorted((tmp_path / "parts").glob("*.wav"))]
    assert np.allclose(lengths, spans[:, 1] - spans[:, 0])


def test_a_wrong_model_is_refused_by_name(run, root, models, noisy, tmp_path):
    whole = (models["mask"] / "model.onnx").read_bytes()
    # Version 1 has no checksum, so its text can be changed.
    first = (root / "crates/nets/tests/fixtures/denoiser-v1/model.onnx").read_bytes()
    for content, cause in [
        (first.replace(b'"format_version":1', b'"format_version":7'), "format version 7"),
        (first.replace(b'"hop_samples":256', b'"hop_samples":999'), "don't fit its graph"),
        (whole[: len(whole) // 2], "not a whole ONNX file"),
        (whole[:9000] + bytes(4096) + whole[13096:], "damaged"),
        ((models["early"] / "model.onnx").read_bytes(), "holds a detector"),
    ]:
        (tmp_path / "model.onnx").write_bytes(content)
        error = run("infer", "enhance", noisy, tmp_path / "out.wav", "--model", tmp_path, expect=1).stderr
        assert cause in error and str(tmp_path / "model.onnx") in error
    assert not (tmp_path / "out.wav").exists()


@pytest.mark.parametrize(("program", "name"), [("train-gan", "denoiser"), ("train-vad", "detector")])
def test_a_shipped_model_starts_a_fine_tuning_with_the_default_network(run, models, dataset, tmp_path, program, name):
    flags = ["--steps", 1, "--set", "batch_size=1", "--set", "valid_utterances=2", "--device", "cpu"]
    # The shipped denoiser has no discriminator, which must not stand in the way.
    flags += ["--set", "phases.gan_steps=2"] if name == "denoiser" else []
    run(program, "--data", dataset, "--out", tmp_path / "run", "--init-from", models[name], *flags)
    tuned, shipped = (json.loads((model / "model.json").read_text()) for model in (tmp_path / "run", models[name]))
    assert tuned["network"]["layers"] == shipped["network"]["layers"]
    first = json.loads((tmp_path / "run/metrics.jsonl").read_text().splitlines()[0])
    assert first["step"] == 0 and (first["si_sdr"] > 8 if name == "denoiser" else first["roc_auc"] > 0.9)
