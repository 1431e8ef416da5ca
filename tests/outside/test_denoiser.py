"""The denoiser across sample rates, with a recipe's own layers, and on speech that is no clean target."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from safetensors.numpy import load_file

BRIEF = ["--steps", 2, "--threads", 1, "--set", "batch_size=2", "--set", "valid_utterances=2"]
BRIEF += ["--set", "mix.length_s=0.5"]
CONV = '[{kind="residual", layers=[{kind="conv", width=128, frames=3}, {kind="leaky_relu", leak=0.1}]}]'


@pytest.fixture(scope="module")
def rewritten(run, small_corpus, tmp_path_factory):
    """`rewritten(change, rate)` is a dataset of the corpus's speech after `change`, stored and featurized at `rate`."""

    def make_dataset(change, rate):
        folder = tmp_path_factory.mktemp("rewritten")
        for path in (small_corpus / "speech").rglob("*.ogg"):
            out = folder / "speech" / path.parent.name / f"{path.stem}.wav"
            out.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(out, change(soundfile.read(path)[0]), rate)
        sources = ["--speech", folder / "speech", "--noise", small_corpus / "noise"]
        run("featurize", *sources, "--set", f"sample_rate={rate}", "--out", folder / "data")
        return folder / "data"

    return make_dataset


def network(model):
    return json.loads((model / "model.json").read_text())["network"]


def energy_above(path, hz):
    samples, rate = soundfile.read(path)
    return (np.abs(np.fft.rfft(samples)[np.fft.rfftfreq(len(samples), 1 / rate) > hz]) ** 2).sum()


def test_the_shipped_weights_start_a_model_at_another_rate_and_other_frames_are_refused(run, root, dataset, tmp_path):
    flags = ["--data", dataset, "--init-from", root / "pretrained" / "denoiser", *BRIEF]
    run("train-gan", *flags, "--out", tmp_path / "tuned")
    assert network(tmp_path / "tuned")["sample_rate"] == 16_000
    assert not any("upper" in name for name in load_file(tmp_path / "tuned" / "model.safetensors"))
    refused = run("train-gan", *flags, "--out", tmp_path / "other", "--set", "network.window_ms=40", expect=1)
    assert "network.window_ms = 32" in refused.stderr


def test_full_band_speech_gets_layers_for_the_upper_band(run, rewritten, tmp_path):
    # Holding each sample three times leaves images of the speech up to 24 kHz.
    run("train-gan", "--data", rewritten(lambda speech: speech.repeat(3), 48_000), *BRIEF, "--out", tmp_path)
    assert network(tmp_path)["upper"] and network(tmp_path)["axis_rate"] == 16_000


def test_a_band_that_the_speech_never_had_is_not_deleted(run, rewritten, tmp_path):
    def narrow(speech):
        bins = np.fft.rfft(speech)
        return np.fft.irfft(bins * (np.fft.rfftfreq(len(speech), 1 / 16_000) < 3400), len(speech))

    model = tmp_path / "gan"
    run("train-gan", "--data", rewritten(narrow, 16_000), *BRIEF, "--out", model)
    assert 3000 < network(model)["high_hz"] < 4000
    soundfile.write(tmp_path / "in.wav", np.random.default_rng(0).normal(0, 0.1, 16_000), 16_000)
    run("infer", "enhance", tmp_path / "in.wav", tmp_path / "out.wav", "--model", model)
    above, whole = (energy_above(tmp_path / "out.wav", hz) / energy_above(tmp_path / "in.wav", hz) for hz in (4500, 0))
    assert 0.5 < above / whole < 2


@pytest.mark.parametrize("program", ["train-gan", "train-vad"])
def test_noisy_recordings_are_not_taken_for_clean_speech(run, rewritten, tmp_path, program):
    rng = np.random.default_rng(0)
    data = rewritten(lambda speech: 0.5 * (speech + rng.normal(0, speech.std() / 4, len(speech))), 16_000)
    refused = run(program, "--data", data, "--steps", 2, "--out", tmp_path / "model", expect=1)
    assert str(data) in refused.stderr and "not clean speech" in refused.stderr


def test_a_recipes_own_layers_with_look_ahead_train_export_and_stay_aligned(run, root, dataset, tmp_path):
    model, keys = tmp_path / "gan", [f"network.layers={CONV}", "network.look_ahead_ms=32", "network.filter_frames=2"]
    run("train-gan", "--data", dataset, *BRIEF, *(f"--set={key}" for key in keys), "--out", model)
    assert network(model)["layers"][0]["kind"] == "residual"
    speech = sorted((root / "demo" / "speech").rglob("*.ogg"))[0]
    run("infer", "enhance", speech, tmp_path / "out.wav", "--model", model)
    given, made = soundfile.read(speech)[0], soundfile.read(tmp_path / "out.wav")[0]
    assert len(made) == len(given) and np.corrcoef(given, made)[0, 1] > 0.9


def test_layers_that_do_not_fit_are_refused_before_training(run, dataset, tmp_path):
    layers = 'network.layers=[{kind="dense", width=7}]'
    refused = run("train-gan", "--data", dataset, *BRIEF, "--set", layers, "--out", tmp_path / "gan", expect=2)
    assert "gives 7 channels, and must give 128" in refused.stderr


def test_a_stored_model_of_version_2_still_cleans_alike_and_starts_a_training(run, dataset, tmp_path):
    stored = Path(__file__).with_name("fixtures") / "denoiser-v2"
    run("infer", "enhance", stored / "in.wav", tmp_path / "out.wav", "--model", stored, "--float")
    assert np.abs(soundfile.read(tmp_path / "out.wav")[0] - soundfile.read(stored / "out.wav")[0]).max() < 1e-4
    flags = ["--data", dataset, "--recipe", stored / "network.toml", "--init-from", stored, *BRIEF]
    run("train-gan", *flags, "--out", tmp_path / "tuned")
    assert network(tmp_path / "tuned")["filter"] == network(stored)["filter"]
