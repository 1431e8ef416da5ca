"""The parts of speed.py. Each sets a stage against its peers, and gives rows of the table."""

import contextlib
import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.programs import Command, run

AUDIO_RATE = "× real time"


@dataclass
class Setting:
    """speed.py's flags."""

    corpus: Path
    scratch: Path
    data: Path | None
    rounds: int
    size: float
    cores: int
    device: str
    precision: str
    clock: str
    eager: bool

    @contextlib.contextmanager
    def folder(self) -> Iterator[Path]:
        """A new folder, which goes with the block."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            yield Path(name)

    def seconds(self, wall_s: float, cpu_s: float) -> float:
        return wall_s if self.clock == "wall" else cpu_s

    def time_whole(self, command: Command) -> float:
        """The time of a whole command, from its launch."""
        cost = run(command)
        return self.seconds(cost.wall_s, cost.cpu_s)

    def time_within(self, command: Command) -> float:
        """The time that a peer reports for its work alone, with no start of Python and no imports."""
        return self.seconds(**json.loads(run(command).stdout.splitlines()[-1]))
