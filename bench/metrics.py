"""Compares `evaluate enhance` with PyPI's pesq and pystoi: each utterance's scores, and the time that they take.

CORPUS holds clean/ and noisy/, with mono files at 16 kHz. Both sides get the same files and the same number of cores.
Python's time leaves out its start and imports; Auricle's is the whole command, with its delay search, intervals and
report. Exits with 1 if wide-band PESQ, STOI, extended STOI or SI-SDR is outside its tolerance, or if Auricle is less
than 2.5 times as fast. Narrow-band PESQ is only reported: the Rust crate is known to differ on a few files.
"""

import argparse
import csv
import os
import resource
import subprocess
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

EVALUATE = Path(__file__).resolve().parents[1] / "target/release/evaluate"
TOLERANCES = {"pesq_wb": 0.001, "stoi": 0.001, "estoi": 0.001, "si_sdr": 0.01, "pesq_nb": 0.001}
TIMED = ["pesq_wb", "stoi", "estoi", "si_sdr"]
LEAST_SPEED_UP = 2.5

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
            for path in folder.iterdir()
        }
    return {(*key, metric): job.result()[place] for key, job in jobs.items() for place, metric in enumerate(metrics)}


def with_auricle(clean: Path, systems: dict[str, Path], metrics: list[str], cores: int) -> Scores:
    with tempfile.TemporaryDirectory() as out:
        named = [f"{name}={folder}" for name, folder in systems.items()]
        flags = ["--metrics", ",".join(metrics), "--threads", str(cores), "--out", out]
        command = [str(EVALUATE), "enhance", "--clean", str(clean), "--enhanced", *named, *flags]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        with (Path(out) / "scores.csv").open(newline="") as table:
            rows = list(csv.DictReader(table))
    return {(row["system"], row["id"], metric): float(row[metric]) for row in rows for metric in metrics}


def clocks() -> tuple[float, float]:
    """The time of day, and the CPU time of all finished child processes."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter(), usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--enhanced", type=Path, help="a denoiser's output for noisy/, to compare as well")
    parser.add_argument("--cores", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    systems = {"input": arguments.corpus / "noisy"} | ({"enhanced": arguments.enhanced} if arguments.enhanced else {})

    results, costs = [], []
    for name, side in [("Python", with_python), ("Auricle", with_auricle)]:
        start = clocks()
        scores = side(arguments.corpus / "clean", systems, TIMED, arguments.cores)
        wall_s, cpu_s = np.subtract(clocks(), start)
        print(f"{name}: {wall_s:.1f} s, and {cpu_s:.1f} s of CPU time, on {arguments.cores} cores")
        costs.append((wall_s, cpu_s))
        results.append(scores | side(arguments.corpus / "clean", systems, ["pesq_nb"], arguments.cores))
    speed_up, cpu_speed_up = np.divide(costs[0], costs[1])
    print(f"Auricle is {speed_up:.2f} times as fast; by CPU time, {cpu_speed_up:.2f} times")

    python, auricle = results
    assert python.keys() == auricle.keys(), "the two sides scored different files"
    agreed = True
    for metric, tolerance in TOLERANCES.items():
        differences = [abs(auricle[key] - score) for key, score in python.items() if key[2] == metric]
        outside = sum(not difference <= tolerance for difference in differences)
        print(f"{metric}: {outside} of {len(differences)} differ by over {tolerance}; at most {max(differences):.1e}")
        agreed &= outside == 0 or metric not in TIMED
    sys.exit(0 if agreed and speed_up >= LEAST_SPEED_UP else 1)


if __name__ == "__main__":
    main()
