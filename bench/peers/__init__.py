"""The other side of each pair. Each runs in a process of its own, and nothing here imports the harness."""

import contextlib
import json
import os
import time
from collections.abc import Iterator


@contextlib.contextmanager
def timed() -> Iterator[None]:
    """Prints the time of the block, with that of the children that end in it, for the harness to read."""
    wall_s, cpu_s = time.perf_counter(), sum(os.times()[:4])
    yield
    print(json.dumps({"wall_s": time.perf_counter() - wall_s, "cpu_s": sum(os.times()[:4]) - cpu_s}))
