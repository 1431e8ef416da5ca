"""Compares `evaluate enhance` with PyPI's pesq and pystoi: each utterance's scores, and the time that they take.

CORPUS holds clean/ and noisy/, with mono files at 16 kHz. Both sides get the same files and the same number of cores.
Python's time leaves out its start and imports; Auricle's is the whole command, with its delay search, intervals and
report. Exits with 1 if a score is outside its tolerance, or if Auricle is less than 4 times as fast. Narrow-band
PESQ is compared, but not timed.
"""

import argparse
import csv
import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

# One process a core is the quickest way to run the packages; BLAS threads on top would only slow them.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import soundfile
from pesq import pesq
from pystoi import stoi

from harness.programs import auricle, run
from harness.results import Row, by_turns, report

TOLERANCES = {"pesq_wb": 0.001, "stoi": 0.001, "estoi": 0.001, "si_sdr": 0.01, "pesq_nb": 0.001}
TIMED = ["pesq_wb", "stoi", "estoi", "si_sdr"]
LEAST_SPEED_UP = 4

# By system, id and metric.
Scores = dict[tuple[str, str, str], float]


def score_pair(clean_path: Path, output_path: Path, metrics: list[str]) -> list[float]:
    (clean, rate), (output, _) = soundfile.read(clean_path), soundfile.read(output_path)

    def si_sdr() -> float:
        reference, estimate = clean - clean.mean(), output - output.mean()
        projection = np.dot(reference, estimate) / np.dot(reference, reference) * reference
        return float(20 * np.log10(np.linalg.norm(projection) / np.linalg.norm(estimate - projection)))

    measures: dict[str, Callable[[], float]] = {
        "pesq_wb": lambda: pesq(rate, clean, output, "wb"),
        "pesq_nb": lambda: pesq(rate, clean, output, "nb"),
        "stoi": lambda: stoi(clean, output, rate),
        "estoi": lambda: stoi(clean, output, rate, extended=True),
        "si_sdr": si_sdr,
    }
    return [measures[metric]() for metric in metrics]


def with_python(clean: Path, systems: dict[str, Path], metrics: list[str], cores: int) -> Scores:
    references = {path.stem: path for path in clean.iterdir()}
    with ProcessPoolExecutor(cores, get_context("fork")) as pool:
        jobs = {
            (name, path.stem): pool.submit(score_pair, references[path.stem], path, metrics)
            for name, folder in systems.items()
            for path in folder.glob("[!.]*")
        }
    return {(*key, metric): job.result()[place] for key, job in jobs.items() for place, metric in enumerate(metrics)}


def with_auricle(clean: Path, systems: dict[str, Path], metrics: list[str], cores: int) -> Scores:
    with tempfile.TemporaryDirectory() as out:
        named = [f"{name}={folder}" for name, folder in systems.items()]
        flags = ["--metrics", ",".join(metrics), "--threads", str(cores), "--out", out]
        run(auricle("evaluate", "enhance", "--clean", clean, "--enhanced", *named, *flags))
        with (Path(out) / "scores.csv").open(newline="") as table:
            rows = list(csv.DictReader(table))
    return {(row["system"], row["id"], metric): float(row[metric]) for row in rows for metric in metrics}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--enhanced", type=Path, help="a denoiser's output for noisy/, to compare as well")
    parser.add_argument("--cores", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    systems = {"input": arguments.corpus / "noisy"} | ({"enhanced": arguments.enhanced} if arguments.enhanced else {})

    clean, cores = arguments.corpus / "clean", arguments.cores

    def seconds(side: Callable[[Path, dict[str, Path], list[str], int], Scores], scores: Scores) -> float:
        started = time.perf_counter()
        scores.update(side(clean, systems, TIMED, cores))
        return time.perf_counter() - started

    python, ours = (side(clean, systems, ["pesq_nb"], cores) for side in (with_python, with_auricle))
    times = by_turns(arguments.rounds, lambda: seconds(with_auricle, ours), lambda: seconds(with_python, python))
    row = Row(f"Scoring on {cores} cores", "s", times[0], LEAST_SPEED_UP, "pesq, pystoi", times[1], less_is_better=True)
    status = report([row])

    assert python.keys() == ours.keys(), "the two sides scored different files"
    agreed = True
    for metric, tolerance in TOLERANCES.items():
        differences = [abs(ours[key] - score) for key, score in python.items() if key[2] == metric]
        outside = sum(not difference <= tolerance for difference in differences)
        print(f"{metric}: {outside} of {len(differences)} differ by over {tolerance}; at most {max(differences):.1e}")
        agreed &= outside == 0
    sys.exit(status if agreed else 1)


if __name__ == "__main__":
    main()
