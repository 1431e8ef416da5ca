"""Measures how the time and the peak memory of `featurize`, and the peak memory of training, grow with the corpus.

CORPUS holds speech/ and noise/. A few WAV files are cut from its speech, and links to them make corpora of 10 and 100
hours, of 10,000 and 100,000 short files, and of one three-hour file. At full size this needs 45 GB under --scratch.
Exits with 1 if time grows more than 11-fold, memory more than 1.3-fold, or featurize takes 500 MB.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from harness.audio import some_of, write_repeated
from harness.programs import Cost, auricle, run
from harness.results import Row, report

LONG_S = 300
SHORT_S = 1
SPEAKERS = 100
MAX_TIME_GROWTH = 11
MAX_MEMORY_GROWTH = 1.3
MAX_FEATURIZE_MB = 500


def measure(program: str, *arguments: object) -> Cost:
    return run(auricle(program, *arguments))


def link_corpus(folder: Path, speech: NDArray[np.float32], seconds: int, files: int) -> Path:
    """Makes `files` links, of SPEAKERS speakers, to a recording of `seconds` for each: copies would share a split."""
    recordings = [
        write_repeated(folder / f"{speaker}.wav", np.roll(speech, 997 * speaker), seconds)
        for speaker in range(min(files, SPEAKERS))
    ]
    for number in range(files):
        link = folder / "speech" / f"speaker{number % SPEAKERS:03}" / f"{number:07}.wav"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(recordings[number % SPEAKERS])
    return folder / "speech"


def run_case(args: argparse.Namespace, speech: NDArray[np.float32], seconds: int, files: int) -> dict[str, Cost]:
    """Featurizes one corpus, trains on it, and removes it."""
    with tempfile.TemporaryDirectory(dir=args.scratch) as name:
        folder = Path(name).resolve()
        source, data = link_corpus(folder, speech, seconds, files), folder / "data"
        costs = {"featurize": measure("featurize", "--speech", source, "--noise", args.corpus / "noise", "--out", data)}
        if args.train_steps and files > 1:
            costs["train-gan"] = measure(
                "train-gan", "--data", data, "--out", folder / "gan", "--steps", args.train_steps
            )
    for program, cost in costs.items():
        size = f"{files:>7,} x {seconds:>6,} s = {files * seconds / 3600:5.1f} h"
        times = f"{cost.wall_s:8.1f} s ({cost.cpu_s:6.1f} s of CPU)"
        print(f"{size}  {program:<10}{times}{cost.peak_mb:8.1f} MB", flush=True)
    return costs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, metavar="CORPUS")
    parser.add_argument("--scratch", type=Path, default=Path(tempfile.gettempdir()), help="where the data goes")
    parser.add_argument("--size", type=float, default=1.0, help="scales every corpus; the limits are meant for 1")
    parser.add_argument("--train-steps", type=int, default=100, help="0 leaves training out")
    parser.add_argument("--only", choices=["hours", "files", "one-file"], help="runs one of the three")
    args = parser.parse_args()
    if args.only in (None, "hours") and shutil.disk_usage(args.scratch).free < 45e9 * args.size:
        sys.exit(f"{args.scratch} has less than {45 * args.size:.0f} GB free; choose another --scratch or --size")

    speech, rows, peaks_mb = some_of(args.corpus / "speech", LONG_S), [], []
    for name, seconds, files in [("hours", LONG_S, 10 * 3600 // LONG_S), ("files", SHORT_S, 10_000)]:
        if args.only not in (None, name):
            continue
        small, large = (run_case(args, speech, seconds, max(2, round(files * args.size)) * n) for n in (1, 10))
        growth = large["featurize"].wall_s / small["featurize"].wall_s
        rows.append(Row(f"10 × the {name}: featurize time", "×", [growth], MAX_TIME_GROWTH, less_is_better=True))
        for program in small:
            growth = large[program].peak_mb / small[program].peak_mb
            rows.append(
                Row(f"10 × the {name}: {program} memory", "×", [growth], MAX_MEMORY_GROWTH, less_is_better=True)
            )
        peaks_mb += [small["featurize"].peak_mb, large["featurize"].peak_mb]
    if args.only in (None, "one-file"):
        peaks_mb.append(run_case(args, speech, round(3 * 3600 * args.size), 1)["featurize"].peak_mb)
    rows.append(Row("featurize's highest peak", "MB", [max(peaks_mb)], MAX_FEATURIZE_MB, less_is_better=True))
    return report(rows)


if __name__ == "__main__":
    sys.exit(main())
