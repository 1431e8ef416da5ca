"""Runs every check, whichever fail, and writes one Markdown report: `report.py DEMO REPORT`."""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import checks
import timings
from trial import TRAINERS, Failed, Skipped, Trial

# What is left of eight minutes after unpacking and the last check's ending.
LIMIT_S = 450


def listed(trial: Trial) -> Iterator[tuple[str, Callable[[], str]]]:
    """In order of worth, since time may run out."""
    yield "libtorch and the driver", partial(checks.libraries, trial)
    yield "`featurize`", partial(checks.dataset, trial)
    for precision in ("f32", "bf16"):
        for name in TRAINERS:
            yield f"`{name}` in {precision}, against the CPU", partial(checks.agreement, trial, name, precision)
    yield "Running out of GPU memory", partial(checks.out_of_memory, trial)
    yield "Resuming across devices", partial(checks.resuming, trial)
    yield "Several workers", partial(checks.workers, trial)
    yield "Applying models", partial(checks.applying, trial)
    for name in timings.SEVEN:
        yield f"Speed of `{name}`", partial(timings.alone, trial, name)
    for part in timings.TWINS:
        yield f"The {part} beside PyTorch", partial(timings.beside_twin, trial, part)


def outcome(check: Callable[[], str]) -> tuple[str, str]:
    try:
        return "ok", check()
    except Skipped as reason:
        return "skipped", str(reason)
    except Failed as reason:
        return "FAILED", str(reason)
    except Exception as error:  # A program that wrote the wrong files must not end the other checks.
        return "FAILED", repr(error)


def main() -> int:
    demo, report = map(Path, sys.argv[1:])
    started = time.monotonic()
    trial = Trial(demo, os.environ.get("DEVICE") or "auto", started + LIMIT_S)
    results = Counter[str]()
    with report.open("w", encoding="utf-8") as file:

        def write(line: str) -> None:
            for out in (file, sys.stdout):
                print(line, file=out, flush=True)

        write(f"# Auricle on {trial.device}\n\n| Check | Result | Found |\n|---|---|---|")
        for title, check in listed(trial):
            result, found = outcome(check)
            results[result] += 1
            cell = " ".join(found.split()).replace("|", "&#124;").replace("<", "&lt;")
            write(f"| {title} | {result} | {cell} |")
        counts = ", ".join(f"{count} {result}" for result, count in results.items())
        write(f"\n{counts}, in {time.monotonic() - started:.0f} s.")
    print(f"The report is {report.resolve()}")
    return 1 if results["FAILED"] else 0


if __name__ == "__main__":
    sys.exit(main())
