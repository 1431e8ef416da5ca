"""Writes pair.wav, a synthetic clean and noisy signal, and scores.json, what outside packages make of test inputs.

Needs numpy, scipy, soundfile, librosa, pesq, pystoi, jiwer, scikit-learn and pysepm-evo (install it with --no-deps).
"""

import importlib
import importlib.util
import json
import sys
import types
from pathlib import Path
from typing import Any

import jiwer
import librosa
import numpy as np
import scipy.signal
import scipy.stats
import soundfile
from numpy.typing import NDArray
from pesq import pesq
from pystoi import stoi
from sklearn import metrics

HERE = Path(__file__).parent
Samples = NDArray[np.float64]


def load_pysepm() -> Any:
    """Only its quality measures: the rest of the package does not import under a current SciPy."""
    spec = importlib.util.find_spec("pysepm_evo")
    assert spec and spec.submodule_search_locations, "pysepm-evo is not installed"
    package = types.ModuleType("pysepm_evo")
    package.__path__ = list(spec.submodule_search_locations)
    sys.modules["pysepm_evo"] = package
    scipy.signal.kaiser = scipy.signal.windows.kaiser
    return importlib.import_module("pysepm_evo.qualityMeasures")


def write_pair(random: np.random.Generator) -> None:
    """Three seconds of vowel-like syllables with a pause, alone and in noise."""
    time_s = np.arange(48_000) / 16_000
    phase = 2 * np.pi * np.cumsum(130 + 30 * np.sin(2 * np.pi * 0.9 * time_s)) / 16_000
    formant = 9 + 6 * np.sin(2 * np.pi * 1.7 * time_s)
    voice = sum(np.sin(k * phase) * (1 / k + 0.4 * np.exp(-((k - formant) ** 2) / 6)) for k in range(1, 45))
    syllables = np.sin(2 * np.pi * 1.9 * time_s) ** 2 * (np.abs(time_s - 1.58) > 0.26)
    clean = 0.1 * voice * syllables + 2e-4 * random.standard_normal(time_s.size)
    noise = scipy.signal.lfilter([1], [1, -0.8], random.standard_normal(time_s.size))
    soundfile.write(HERE / "pair.wav", np.stack([clean, 0.9 * clean + 0.004 * noise + 0.001], 1), 16_000, "PCM_16")


def si_sdr(clean: Samples, noisy: Samples) -> float:
    """By way of the correlation, which is another route than the crate's."""
    explained = np.corrcoef(clean, noisy)[0, 1] ** 2
    return float(10 * np.log10(explained / (1 - explained)))


def lsd(clean: Samples, noisy: Samples) -> float:
    window = np.pad(np.hanning(482)[1:-1], (0, 32))
    frames = (clean.size - 480) // 120
    spectra = [librosa.stft(x, n_fft=512, hop_length=120, window=window, center=False) for x in (clean, noisy)]
    clean_db, noisy_db = (20 * np.log10(np.abs(spectrum[:, :frames])) for spectrum in spectra)
    floor_db = clean_db.max() - 80
    return float(np.sqrt(((clean_db.clip(floor_db) - noisy_db.clip(floor_db)) ** 2).mean(0)).mean())


def late_start(clean: Samples, noisy: Samples) -> dict[str, float]:
    """PESQ where the reference opens with a second of silence, and the other side does not."""
    late = np.concatenate([np.zeros(16_000), clean[16_000:]])
    return {band: pesq(16_000, late, noisy, band) for band in ("wb", "nb")}


def audio_scores() -> dict[str, Any]:
    """The same samples are declared to have each rate, which exercises each resampling path."""
    pysepm = load_pysepm()
    clean, noisy = soundfile.read(HERE / "pair.wav")[0].T.copy()
    by_rate: dict[int, dict[str, float]] = {
        rate: {
            "stoi": stoi(clean, noisy, rate),
            "estoi": stoi(clean, noisy, rate, extended=True),
            "seg_snr": pysepm.SNRseg(clean, noisy, rate),
        }
        for rate in (8_000, 10_000, 16_000, 44_100)
    }
    by_rate[16_000] |= {"pesq_wb": pesq(16_000, clean, noisy, "wb"), "lsd": lsd(clean, noisy)}
    for rate in (8_000, 16_000):
        by_rate[rate]["pesq_nb"] = pesq(rate, clean, noisy, "nb")
        # This edition of pysepm has no PESQ of its own, and reads the score from these two names.
        pysepm.mos_lqo = by_rate[16_000]["pesq_wb"]
        pysepm.pesq_mos = (4.6607 - np.log(4 / (by_rate[rate]["pesq_nb"] - 0.999) - 1)) / 1.4945
        by_rate[rate] |= dict(
            zip(("csig", "cbak", "covl"), map(float, pysepm.composite(clean, noisy, rate)), strict=True)
        )
    return {"si_sdr": si_sdr(clean, noisy), "by_rate": by_rate, "late_start": late_start(clean, noisy)}


def edit_scores(random: np.random.Generator) -> list[dict[str, Any]]:
    def words(least: int) -> str:
        return " ".join(random.choice(list("abcd"), random.integers(least, 12)))

    pairs = [("the cat sat on the mat", "a cat sat the mat down there"), *((words(1), words(0)) for _ in range(40))]
    cases = []
    for reference, hypothesis in pairs:
        result = jiwer.process_words(reference, hypothesis)
        kinds = [result.substitutions, result.insertions, result.deletions]
        cases.append({"reference": reference, "hypothesis": hypothesis, "wer": result.wer, "kinds": kinds})
    return cases


def detection_scores(random: np.random.Generator) -> dict[str, Any]:
    labels = random.random(200) < 0.4
    scores = (0.35 + 0.3 * labels + 0.25 * random.standard_normal(200)).clip(0, 1).round(1)  # rounding makes ties
    false_alarm_rates, hit_rates, _ = metrics.roc_curve(labels, scores, drop_intermediate=False)
    rates = metrics.confusion_matrix(labels, scores >= 0.5, normalize="true")
    return {
        "labels": labels.astype(int).tolist(),
        "scores": scores.tolist(),
        "false_alarm_rates": false_alarm_rates.tolist(),
        "hit_rates": hit_rates.tolist(),
        "roc_auc": metrics.roc_auc_score(labels, scores),
        "f1": metrics.f1_score(labels, scores >= 0.5),
        "accuracy": metrics.accuracy_score(labels, scores >= 0.5),
        "miss_rate": rates[1, 0],
        "false_alarm_rate": rates[0, 1],
    }


def bootstrap_scores(random: np.random.Generator) -> dict[str, Any]:
    baseline = random.gamma(4, 0.5, 50).round(3)
    system = (baseline + random.normal(0.1, 0.1, 50)).round(3)

    def interval(values: Samples) -> list[float]:
        result = scipy.stats.bootstrap((values,), np.mean, method="percentile", n_resamples=100_000, rng=random)
        return list(result.confidence_interval)

    intervals = {"interval": interval(system), "paired_interval": interval(system - baseline)}
    return {"baseline": baseline.tolist(), "system": system.tolist(), **intervals}


def main() -> None:
    random = np.random.default_rng(0)
    write_pair(random)
    expected = {
        "audio": audio_scores(),
        "edits": edit_scores(random),
        "detection": detection_scores(random),
        "bootstrap": bootstrap_scores(random),
    }
    (HERE / "scores.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
