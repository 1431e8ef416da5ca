"""Runs programs, and measures their time and memory from outside."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
Command = Sequence[object]


def auricle(program: str, *arguments: object) -> Command:
    """The command line of a built stage."""
    return [ROOT / "target/release" / program, *arguments]


def peer(module: str, *arguments: object) -> Command:
    """The command line of a module of `peers`, in a process of its own."""
    return [sys.executable, "-m", f"peers.{module}", *arguments]


@dataclass
class Cost:
    """What one run of a program took, and what it printed."""

    wall_s: float
    cpu_s: float
    peak_mb: float
    stdout: str


class Process:
    """A running program, with its children."""

    def __init__(self, command: Command, output: Path) -> None:
        self.words, self.output, self.started = [*map(str, command)], output, time.perf_counter()
        with (output / "stdout").open("w") as stdout, (output / "stderr").open("w") as stderr:
            # A peer that could not keep its compiled modules would start several times slower than it does for users.
            modules = os.pathsep.join(filter(None, [str(ROOT / "bench"), os.environ.get("PYTHONPATH")]))
            environment = os.environ | {"PYTHONPATH": modules, "PYTHONDONTWRITEBYTECODE": ""}
            self.child = subprocess.Popen(self.words, stdout=stdout, stderr=stderr, env=environment, process_group=0)

    def age_s(self) -> float:
        return time.perf_counter() - self.started

    def fail(self) -> None:
        errors = (self.output / "stderr").read_text(errors="replace")[-3000:]
        sys.exit(f"{' '.join(self.words)} ended with {self.child.returncode}:\n{errors}")

    def family(self) -> list[Path]:
        """The /proc folders of the process and of all that it has started."""
        folders = [Path(f"/proc/{self.child.pid}")]
        for folder in folders:
            for task in folder.glob("task/*"):
                folders += [Path("/proc", pid) for pid in read(task / "children").split()]
        return folders

    def cpu_s(self, thread: str = "") -> float:
        """The processor time so far of all living threads, or of those with this name."""
        tasks = [task for folder in self.family() for task in folder.glob("task/*")]
        lines = [read(task / "stat") for task in tasks if not thread or read(task / "comm").strip() == thread]
        ticks = sum(int(count) for line in lines for count in line.rpartition(")")[2].split()[11:13])
        return ticks / os.sysconf("SC_CLK_TCK")

    def send(self, number: signal.Signals) -> None:
        os.killpg(self.child.pid, number)

    def pss_mb(self) -> float:
        """The PSS of all its processes, as if nothing else on the machine shared their libraries."""
        family = self.family()
        own = sum(megabytes(folder / "smaps_rollup", "Pss_Anon|Pss_Shmem") for folder in family)
        return own + max(megabytes(folder / "status", "RssFile") for folder in family)


def read(path: Path) -> str:
    """A file of /proc, which is empty once its process has ended."""
    try:
        return path.read_text()
    except OSError:
        return ""


def megabytes(path: Path, fields: str) -> float:
    return sum(map(int, re.findall(rf"^(?:{fields}):\s*(\d+) kB", read(path), re.MULTILINE))) * 1024 / 1e6


@contextlib.contextmanager
def running(command: Command) -> Iterator[Process]:
    """Starts a program, and ends it and its children with the block."""
    with tempfile.TemporaryDirectory() as output:
        process = Process(command, Path(output))
        try:
            yield process
        finally:
            if process.child.returncode is None:
                process.send(signal.SIGKILL)
                process.child.wait()


def run(command: Command) -> Cost:
    """Runs a program to its end. Its peak comes from /proc, since `ru_maxrss` starts at the size of this process."""
    with running(command) as process:
        pid, peak_mb = process.child.pid, 0.0
        while not (ended := os.wait4(pid, os.WNOHANG))[0]:
            peak_mb = megabytes(Path(f"/proc/{pid}/status"), "VmHWM") or peak_mb
            time.sleep(min(0.01, process.age_s() / 100))
        wall_s, (_, status, usage) = process.age_s(), ended
        process.child.returncode = os.waitstatus_to_exitcode(status)
        if process.child.returncode != 0:
            process.fail()
        return Cost(wall_s, usage.ru_utime + usage.ru_stime, peak_mb, (process.output / "stdout").read_text())


@contextlib.contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Within the block, new programs get the first `count` of this process's cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
