"""Measures how the time and the peak memory of `featurize`, and the peak memory of training, grow with the corpus.

CORPUS holds speech/ and noise/. A few WAV files are cut from its speech, and links to them make corpora of 10 and 100
hours, of 10,000 and 100,000 short files, and of one three-hour file. At full size this needs 45 GB under --scratch.
Exits with 1 if time grows more than 11-fold, memory more than 1.3-fold, or featurize takes 500 MB.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

BINARIES = Path(__file__).resolve().parents[1] / "target/release"
RATE_HZ = 16_000
LONG_S = 300
SHORT_S = 1
SPEAKERS = 100
MAX_TIME_GROWTH = 11
MAX_MEMORY_GROWTH = 1.3
MAX_FEATURIZE_MB = 500


@dataclass
class Cost:
    """What one run of a program took."""

    seconds: float
    cpu_seconds: float
    peak_mb: float


def children_cpu_seconds() -> float:
    """The processor time of all programs run so far."""
    times = os.times()
    return times.children_user + times.children_system


def measure(program: str, *arguments: object) -> Cost:
    """Runs a program. Its peak comes from /proc, since `ru_maxrss` starts at the size of the parent process."""
    start, cpu_start, peak_kb = time.perf_counter(), children_cpu_seconds(), 0
    with subprocess.Popen([BINARIES / program, *map(str, arguments)], stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text()):
                peak_kb = int(found[1])
            time.sleep(0.01)
    if child.returncode != 0:
        sys.exit(f"{program} ended with {child.returncode}")
    return Cost(time.perf_counter() - start, children_cpu_seconds() - cpu_start, peak_kb * 1024 / 1e6)


def some_speech(folder: Path) -> NDArray[np.int16]:
    """LONG_S seconds of the folder's first files. Their rate does not matter here."""
    parts: list[NDArray[np.int16]] = []
    for file in sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".wav", ".flac", ".ogg")):
        parts.append(soundfile.read(file, dtype="int16", always_2d=True)[0][:, 0])
        if sum(map(len, parts)) >= LONG_S * RATE_HZ:
            break
    return np.resize(np.concatenate(parts), LONG_S * RATE_HZ)


def link_corpus(folder: Path, speech: NDArray[np.int16], seconds: int, files: int) -> Path:
    """Makes `files` links, of SPEAKERS speakers, to one recording of `seconds`."""
    recording = folder / "recording.wav"
    with soundfile.SoundFile(recording, "w", RATE_HZ, 1, "PCM_16") as out:
        for start in range(0, seconds, LONG_S):
            out.write(speech[: (seconds - start) * RATE_HZ])
    for number in range(files):
        link = folder / "speech" / f"speaker{number % SPEAKERS:03}" / f"{number:07}.wav"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(recording)
    return folder / "speech"


def run_case(args: argparse.Namespace, speech: NDArray[np.int16], seconds: int, files: int) -> dict[str, Cost]:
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
        times = f"{cost.seconds:8.1f} s ({cost.cpu_seconds:6.1f} s of CPU)"
        print(f"{size}  {program:<10}{times}{cost.peak_mb:8.1f} MB", flush=True)
    return costs


def within(name: str, value: float, limit: float) -> bool:
    """Prints a figure beside its limit."""
    print(f"{name:<36}{value:8.2f}  (at most {limit}){'' if value <= limit else '  FAILED'}", flush=True)
    return value <= limit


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

    speech, verdicts, peaks_mb = some_speech(args.corpus / "speech"), [], []
    for name, seconds, files in [("hours", LONG_S, 10 * 3600 // LONG_S), ("files", SHORT_S, 10_000)]:
        if args.only not in (None, name):
            continue
        small, large = (run_case(args, speech, seconds, max(2, round(files * args.size)) * n) for n in (1, 10))
        growth = large["featurize"].seconds / small["featurize"].seconds
        verdicts.append(within(f"10 x the {name}: featurize time", growth, MAX_TIME_GROWTH))
        for program in small:
            growth = large[program].peak_mb / small[program].peak_mb
            verdicts.append(within(f"10 x the {name}: {program} memory", growth, MAX_MEMORY_GROWTH))
        peaks_mb += [small["featurize"].peak_mb, large["featurize"].peak_mb]
    if args.only in (None, "one-file"):
        peaks_mb.append(run_case(args, speech, round(3 * 3600 * args.size), 1)["featurize"].peak_mb)
    verdicts.append(within("featurize's highest peak, in MB", max(peaks_mb), MAX_FEATURIZE_MB))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
