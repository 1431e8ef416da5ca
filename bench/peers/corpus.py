"""The twins' data, decoded beforehand to raw floats. A read takes only what it needs, and nothing is kept in memory."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]
Json = dict[str, Any]


class Part:
    """The training speech, the noise or the validation pairs, in id order."""

    def __init__(self, folder: Path, name: str) -> None:
        self.rows: list[Json] = json.loads((folder / f"{name}.json").read_text())
        self.files = {file.suffix[1:]: os.open(file, os.O_RDONLY) for file in folder.glob(f"{name}.*")}
        self.lengths = np.array([row["samples"][1] for row in self.rows])
        self.ends = np.cumsum(self.lengths)

    def draw(self, rng: np.random.Generator) -> int:
        """A row, with a chance in proportion to its length."""
        return int(np.searchsorted(self.ends, rng.integers(self.ends[-1]), side="right"))

    def read(self, row: int, column: str = "samples", start: int = 0, count: int | None = None) -> Samples:
        offset, length = self.rows[row][column]
        values = np.empty(length - start if count is None else min(count, length - start), np.float32)
        os.preadv(self.files[column], [values.data], 4 * (offset + start))
        return values

    def anywhere(self, rng: np.random.Generator, count: int) -> Samples:
        """`count` samples from a random place, going round to the row's beginning as often as needed."""
        row = self.draw(rng)
        first = self.read(row, start=int(rng.integers(self.lengths[row])), count=count)
        if len(first) == count:
            return first
        return np.concatenate([first, np.resize(self.read(row, count=count - len(first)), count - len(first))])


def spread(items: list[int], count: int) -> list[int]:
    """The rows that a stage validates on."""
    count = min(count, len(items))
    return [items[index * len(items) // count] for index in range(count)]
