"""`evaluate enhance` with no clean audio, and on the whole band."""

import csv
import json

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly


def scores(out, system):
    with (out / "scores.csv").open() as file:
        return {row["id"]: row for row in csv.DictReader(file) if row["system"] == system}


def write(folder, name, samples, rate=16_000):
    folder.mkdir(exist_ok=True)
    soundfile.write(folder / f"{name}.wav", samples, rate, "FLOAT")


@pytest.fixture(scope="module")
def speech(root):
    return 0.5 * soundfile.read(root / "demo/speech/allison/agent-alreadyon.ogg")[0]


def test_dnsmos_equals_speechmos(run, root, tmp_path):
    expected = list(json.loads((root / "evaluate/tests/expected/dnsmos.json").read_text()).items())
    for number, (name, _) in enumerate(expected):
        write(tmp_path / "in", number, soundfile.read(root / "demo" / name)[0].clip(-1, 1))
    sources = ["--clean", tmp_path / "in", "--enhanced", f"same={tmp_path / 'in'}", "--set", "worst_cases=0"]
    run("evaluate", "enhance", *sources, "--metrics", ",".join(expected[0][1]), "--out", tmp_path / "out")
    found = scores(tmp_path / "out", "same")
    for number, (_, ratings) in enumerate(expected):
        assert {key: float(found[str(number)][key]) for key in ratings} == pytest.approx(ratings, abs=0.002)


def test_lost_speech_is_counted_and_gated_and_a_lower_level_is_no_loss(run, speech, tmp_path):
    noisy = speech + 0.01 * np.random.default_rng(0).standard_normal(len(speech))
    first_half = np.where(np.arange(len(speech)) < len(speech) // 2, speech, 0.02 * speech)
    for folder, samples in [("noisy", noisy), ("quiet", 0.05 * speech), ("halved", first_half)]:
        write(tmp_path / folder, "a", samples)
    sources = ["--noisy", tmp_path / "noisy", "--enhanced", tmp_path / "quiet", tmp_path / "halved"]
    command = ["evaluate", "enhance", *sources, "--metrics", "speech_lost", "--out", tmp_path / "out"]
    assert "halved" in run(*command, "--fail-over", "speech_lost=0.1", expect=1).stderr
    lost = {system: float(scores(tmp_path / "out", system)["a"]["speech_lost"]) for system in ("quiet", "halved")}
    assert lost["quiet"] < 0.02 and 0.35 < lost["halved"] < 0.6
    assert "needs clean references" in run(*command, "--metrics", "stoi", expect=2).stderr


def test_a_deleted_top_band_shows_at_the_audios_own_rate(run, speech, tmp_path):
    rng = np.random.default_rng(0)
    low = resample_poly(speech, 3, 1)
    clean = low + 0.3 * np.abs(low) * rng.standard_normal(len(low))
    high = np.fft.rfftfreq(len(clean), 1 / 48_000) >= 8000
    outputs = {
        "narrow": np.fft.irfft(np.fft.rfft(clean) * ~high, len(clean)),
        "noisy": clean + 0.002 * rng.standard_normal(len(low)),
    }
    for folder, samples in {"clean": clean, **outputs}.items():
        write(tmp_path / folder, "wide", samples, 48_000)
        write(tmp_path / folder, "plain", speech + (folder != "clean") * 0.001 * rng.standard_normal(len(speech)))
    sources = ["--clean", tmp_path / "clean", "--noisy", tmp_path / "noisy", "--enhanced", tmp_path / "narrow"]
    run("evaluate", "enhance", *sources, "--metrics", "high_sdr", "--out", tmp_path / "out")
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    for system, samples in outputs.items():
        wanted, error = (np.sum(np.abs(np.fft.rfft(part)[high]) ** 2) for part in (clean, samples - clean))
        expected = 10 * np.log10(wanted / (error + 1e-6 * wanted))
        assert summary["systems"][system]["high_sdr"]["mean"] == pytest.approx(expected, abs=1e-3)
    assert abs(summary["systems"]["narrow"]["high_sdr"]["mean"]) < 0.01
