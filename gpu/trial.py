"""Running the bundle's programs, and reading what they write. Only the standard library is needed."""

import array
import contextlib
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = ROOT / "target/release"
STEPS = 4
# No command but a benchmark's needs this long, so one that hangs leaves time for the others.
PATIENCE_S = 90.0

# `{name}` is the directory of an earlier run. The last two have layers that no default network has.
TRAINERS = {
    "gan": "train-gan",
    "vad": "train-vad",
    "recognizer": "train-ppg recognizer",
    "synthesizer": "train-ppg synthesizer --recognizer {recognizer}",
    "critic": "train-mimic critic --aligner {recognizer}",
    "actor": "train-mimic actor",
    "mimic": "train-mimic mimic --critic {critic} --actor {actor}",
    "vad-cnn": "train-vad --set network=cnn --set batch_size=2",
    "recognizer-cbhg": "train-ppg recognizer --set network.kind=prenet_cbhg",
}


class Failed(Exception):
    """The check found a fault."""


class Skipped(Exception):
    """The check can't be made on this machine."""


def require(holds: bool, fault: str) -> None:
    if not holds:
        raise Failed(fault)


def end_session(leader: int) -> None:
    """Kills all that a command started. The benchmark's trainings have process groups of their own, and never end."""
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(ProcessLookupError):
            if os.getsid(int(entry.name)) == leader:
                os.kill(int(entry.name), signal.SIGKILL)


class Trial:
    """The device under test, the deadline, and the runs so far."""

    def __init__(self, demo: Path, device: str, deadline: float) -> None:
        self.demo, self.deadline, self.data = demo, deadline, ROOT / "data"
        self.device = device
        if device == "auto":
            # A GPU that is visible but unusable makes this fail, and is then tested, so that the report says why.
            found = self.finish([PROGRAMS / "train-gan", "--check-device"])
            self.device = "cpu" if "would run on the CPU" in found.stdout else "cuda"

    def need_gpu(self) -> None:
        if self.device == "cpu":
            raise Skipped("it needs a GPU")

    def finish(
        self, command: Sequence[object], variables: Mapping[str, str] | None = None, patience_s: float = PATIENCE_S
    ) -> subprocess.CompletedProcess[str]:
        words, left_s = [*map(str, command)], self.deadline - time.monotonic()
        if left_s < 5:
            raise Skipped("the eight minutes are over")
        pipe, environment = subprocess.PIPE, {**os.environ, **(variables or {})}
        with subprocess.Popen(
            words, stdout=pipe, stderr=pipe, text=True, env=environment, start_new_session=True
        ) as run:
            try:
                stdout, stderr = run.communicate(timeout=min(patience_s, left_s))
            except subprocess.TimeoutExpired:
                end_session(run.pid)
                if left_s < patience_s:
                    raise Skipped("the eight minutes are over") from None
                raise Failed(f"{Path(words[0]).name} did not end within {patience_s:.0f} s") from None
        return subprocess.CompletedProcess(words, run.returncode, stdout, stderr)

    def run(self, program: str, *arguments: object, code: int = 0, variables: Mapping[str, str] | None = None) -> str:
        """Gives what the program printed."""
        ended = self.finish([PROGRAMS / program, *arguments], variables)
        require(ended.returncode == code, f"{program} ended with {ended.returncode}: {ended.stderr[-600:]}")
        warnings = [line for line in ended.stderr.splitlines() if line.startswith("[W")]
        require(not warnings, f"libtorch gave {len(warnings)} warnings: {''.join(warnings[:1])}")
        return ended.stdout + ended.stderr

    def train(
        self,
        name: str,
        out: Path,
        *flags: object,
        recipe: Path = ROOT / "gpu/checks.toml",
        earlier: Callable[[str], Path] | None = None,
        code: int = 0,
        variables: Mapping[str, str] | None = None,
    ) -> str:
        """`earlier` gives the runs that this one builds on, where those are not the references."""
        earlier = earlier or self.reference
        words = [str(earlier(word[1:-1])) if word[0] == "{" else word for word in TRAINERS[name].split()]
        fixed = ["--data", self.data, "--out", out, "--recipe", recipe]
        return self.run(words[0], *words[1:], *fixed, *flags, code=code, variables=variables)

    def reference(self, name: str) -> Path:
        """The trainer's run on one thread of the CPU, in single precision."""
        out = ROOT / "reference" / name
        if not (out / "manifest.json").exists():
            self.train(name, out, "--steps", STEPS, "--device", "cpu", "--threads", 1)
        return out


def steps(run: Path) -> list[dict[str, Any]]:
    lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    return [line for line in lines if line["split"] == "train"]


def tensors(path: Path) -> dict[str, "array.array[float]"]:
    """The values of a safetensors file, which must all be in single precision."""
    stored = path.read_bytes()
    start = 8 + int.from_bytes(stored[:8], "little")
    found = {}
    for name, entry in json.loads(stored[8:start]).items():
        if name != "__metadata__":
            require(entry["dtype"] == "F32", f"{name} is stored as {entry['dtype']}")
            first, end = entry["data_offsets"]
            found[name] = array.array("f", stored[start + first : start + end])
    return found
