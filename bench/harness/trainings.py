"""Measuring trainings while they run. Each is launched once, and stands frozen between its turns."""

import contextlib
import json
import signal
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.programs import Command, Process, running

# Each of the two lasts so many steps and seconds at least. The warm-up comes before every turn, and is not measured.
WARM_UP = (3, 0.5)
MEASURED = (8, 6.0)


@dataclass
class Turn:
    """The steps of one turn, as the log has them, and what they cost."""

    lines: list[dict[str, Any]]
    wall_s: float
    cpu_s: float
    batch_threads_s: float
    pss_mb: float


class Training:
    """Follows a run's metrics.jsonl as it grows."""

    def __init__(self, process: Process, path: Path) -> None:
        self.process, self.path, self.read_bytes = process, path, 0
        self.lines: list[dict[str, Any]] = []

    def wait(self, steps: int, seconds: float, poll_s: float = 0.02) -> None:
        """Returns as a step ends, once that many more steps and seconds have passed."""
        wanted, deadline = len(self.lines) + steps, time.perf_counter() + seconds
        while not (self.read() and len(self.lines) >= wanted and time.perf_counter() >= deadline):
            if self.process.child.poll() is not None:
                self.process.fail()
            time.sleep(poll_s)

    def read(self) -> bool:
        if not self.path.exists():
            return False
        with self.path.open("rb") as file:
            file.seek(self.read_bytes)
            whole = [line for line in file if line.endswith(b"\n")]
        self.read_bytes += sum(map(len, whole))
        new = [line for line in map(json.loads, whole) if line["split"] == "train"]
        assert not any("skipped" in line for line in new), "a step was skipped for a non-finite loss"
        self.lines += new
        return bool(new)

    def turn(self, size: float) -> Turn:
        process = self.process
        process.send(signal.SIGCONT)
        self.wait(WARM_UP[0], WARM_UP[1] * size)
        first, cpu_s, batches_s, pss_mb = len(self.lines), process.cpu_s(), process.cpu_s("batches"), 0.0
        for _ in range(MEASURED[0]):
            pss_mb = max(pss_mb, process.pss_mb())
            self.wait(1, MEASURED[1] * size / MEASURED[0])
        cpu_s, batches_s = process.cpu_s() - cpu_s, process.cpu_s("batches") - batches_s
        process.send(signal.SIGSTOP)
        wall_s = self.lines[-1]["elapsed_s"] - self.lines[first - 1]["elapsed_s"]
        return Turn(self.lines[first:], wall_s, cpu_s, batches_s, pss_mb)


@contextlib.contextmanager
def launched(command: Command, out: Path) -> Iterator[Training]:
    """Gives the training as its first step ends."""
    with running([*command, "--out", out]) as process:
        training = Training(process, out / "metrics.jsonl")
        training.wait(1, 0, poll_s=0.005)
        yield training


@contextlib.contextmanager
def warmed_up(command: Command, out: Path, size: float) -> Iterator[Training]:
    """Gives the training frozen, with its caches filled and its kernels compiled."""
    with launched(command, out) as training:
        training.turn(size / 2)
        yield training
