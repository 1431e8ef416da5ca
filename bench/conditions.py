"""Scores a denoiser and a detector beside RNNoise, DeepFilterNet3 and Silero, in each of several conditions.

Each folder in SETS is one condition. With clean/ and noisy/ it tests denoisers against references; with speech.rttm
beside its audio, detectors; and with audio alone, denoisers by DNSMOS. Prints Markdown tables.
"""

import argparse
import contextlib
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import numpy.typing as npt
import soundfile
import soxr
from pesq import pesq
from pystoi import stoi
from sklearn.metrics import f1_score, roc_auc_score
from speechmos import dnsmos

from harness.audio import recordings
from harness.programs import auricle, run
from peers import streams
from peers.streams import Samples

WIDE_HZ = 16_000
GRID_S = 0.01
Denoiser = Callable[[Path], Samples]
# The times of a detector's outputs, and their probabilities.
Detector = Callable[[Path], tuple[Samples, Samples]]
# By title, then by condition, then by system.
Tables = dict[str, dict[str, dict[str, str]]]


def read(path: Path, rate_hz: int | None = None) -> Samples:
    samples, own_hz = soundfile.read(path, dtype="float32")
    return np.asarray(soxr.resample(samples, own_hz, rate_hz) if rate_hz and rate_hz != own_hz else samples)


def peer_denoiser(name: str) -> Denoiser:
    """At its own rate, with its delay removed."""

    def clean(path: Path) -> Samples:
        info, delay = soundfile.info(path), streams.DELAY_SAMPLES[name]
        made = streams.SYSTEMS[name](np.pad(read(path, streams.FULL_HZ), (0, 4 * delay)))[delay:]
        return np.asarray(soxr.resample(made, streams.FULL_HZ, info.samplerate)[: info.frames])

    return clean


def silero(path: Path) -> tuple[Samples, Samples]:
    probabilities = streams.silero(read(path, WIDE_HZ)).ravel()
    return ((np.arange(len(probabilities)) + 0.5) * 512 / WIDE_HZ).astype(np.float32), probabilities


def ratio_db(wanted: npt.ArrayLike, error: npt.ArrayLike) -> float:
    energy = float(np.sum(np.abs(wanted) ** 2))
    return float(10 * np.log10(energy / (np.sum(np.abs(error) ** 2) + 1e-6 * energy)))


def against_reference(clean: Samples, made: Samples, rate_hz: int) -> list[float]:
    """PESQ, STOI, SI-SDR and, above 16 kHz, the SDR from 8 kHz up."""
    if rate_hz < WIDE_HZ:
        quality = pesq(rate_hz, clean, made, "nb")
    else:
        quality = pesq(WIDE_HZ, *(soxr.resample(side, rate_hz, WIDE_HZ) for side in (clean, made)), "wb")
    centred, estimate = clean - clean.mean(), made - made.mean()
    target = centred * (centred @ estimate) / (centred @ centred)
    scores = [quality, stoi(clean, made, rate_hz), ratio_db(target, estimate - target)]
    if rate_hz > WIDE_HZ:
        high = np.fft.rfftfreq(len(clean), 1 / rate_hz) >= WIDE_HZ / 2
        scores.append(ratio_db(np.fft.rfft(clean)[high], np.fft.rfft(made - clean)[high]))
    return scores


def score_pairs(folder: Path, denoiser: Denoiser) -> dict[str, str]:
    cleans = {path.stem: path for path in recordings(folder / "clean")}
    rows = [
        against_reference(read(cleans[path.stem]), denoiser(path), soundfile.info(path).samplerate)
        for path in recordings(folder / "noisy")
    ]
    quality, intelligibility, sdr_db, *high_db = np.mean(rows, 0)
    cells = {"PESQ / STOI / SI-SDR": f"{quality:.2f} / {intelligibility:.3f} / {sdr_db:.1f}"}
    return cells | ({"SDR above 8 kHz, dB": f"{high_db[0]:.1f}"} if high_db else {})


def score_alone(folder: Path, denoiser: Denoiser) -> dict[str, str]:
    rows = []
    for path in recordings(folder):
        made = soxr.resample(denoiser(path), soundfile.info(path).samplerate, WIDE_HZ)
        scores = dnsmos.run(made.clip(-1, 1), WIDE_HZ)
        rows.append([scores[name] for name in ("sig_mos", "bak_mos", "ovrl_mos")])
    return {"DNSMOS: speech / background / overall": " / ".join(f"{mean:.2f}" for mean in np.mean(rows, 0))}


def score_detection(folder: Path, detector: Detector) -> dict[str, str]:
    turns = [line.split() for line in (folder / "speech.rttm").read_text().splitlines()]
    labels, scores = [], []
    for path in recordings(folder):
        grid = np.arange(GRID_S / 2, soundfile.info(path).duration, GRID_S)
        spans = [(float(turn[3]), float(turn[3]) + float(turn[4])) for turn in turns if turn[1] == path.stem]
        labels += [any(start <= time < end for start, end in spans) for time in grid]
        scores += list(np.interp(grid, *detector(path)))
    return {"ROC-AUC / F1": f"{roc_auc_score(labels, scores):.3f} / {f1_score(labels, np.array(scores) >= 0.5):.3f}"}


def print_tables(tables: Tables) -> None:
    for title, rows in tables.items():
        systems = list(next(iter(rows.values())))
        print(f"\n| {title} | {' | '.join(systems)} |\n{'|---' * (len(systems) + 1)}|")
        for condition, cells in rows.items():
            print(f"| `{condition}` | {' | '.join(cells.values())} |")


def measure(scratch: Path) -> Tables:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, metavar="SETS")
    parser.add_argument("--denoiser", type=Path, help="a model, in place of the built-in one")
    parser.add_argument("--detector", type=Path, help="likewise")
    parser.add_argument("--without-peers", action="store_true", help="score Auricle alone")
    args = parser.parse_args()

    def infer(task: str, path: Path, name: str, model: Path | None) -> Path:
        run(auricle("infer", task, path, scratch / name, "--overwrite", *(["--model", model] if model else [])))
        return scratch / name

    def our_detector(path: Path) -> tuple[Samples, Samples]:
        rows = np.loadtxt(infer("vad", path, "out.csv", args.detector), np.float32, delimiter=",", skiprows=1)
        return rows[:, 0], rows[:, 1]

    denoisers: dict[str, Denoiser] = {"Auricle": lambda path: read(infer("enhance", path, "out.wav", args.denoiser))}
    detectors: dict[str, Detector] = {"Auricle": our_detector}
    if not args.without_peers:
        peers = {"DeepFilterNet3": peer_denoiser("deepfilternet"), "RNNoise": peer_denoiser("rnnoise")}
        denoisers = {"Unprocessed": read, **denoisers, **peers}
        detectors["Silero"] = silero

    tables: Tables = defaultdict(lambda: defaultdict(dict))
    for folder in sorted(path for path in args.sets.iterdir() if path.is_dir()):
        if (folder / "speech.rttm").exists():
            results = {name: score_detection(folder, detector) for name, detector in detectors.items()}
        else:
            score = score_pairs if (folder / "clean").is_dir() else score_alone
            results = {name: score(folder, denoiser) for name, denoiser in denoisers.items()}
        for system, cells in results.items():
            for title, cell in cells.items():
                tables[title][folder.name][system] = cell
    return tables


if __name__ == "__main__":
    # The peers print their times, which are no part of these tables.
    with tempfile.TemporaryDirectory() as temporary, contextlib.redirect_stdout(sys.stderr):
        measured = measure(Path(temporary))
    print_tables(measured)
