"""Times Auricle beside PyTorch, Lhotse, RNNoise, DeepFilterNet3 and Silero, by turns on the same cores and data.

CORPUS holds speech/ and noise/ at 16 kHz, and `text` unless the speech carries its transcripts. Prints a Markdown
table, and exits with 1 if a figure misses its limit. docs/results.md has the method.
"""

import argparse
import itertools
import os
import platform
import re
import sys
import tempfile
from pathlib import Path

from harness.programs import ROOT, on_cores
from harness.results import report
from pairs import Setting, batches, features, inference, training

PARTS = {"featurize": features.rows, **training.PARTS, "batches": batches.rows, **inference.PARTS}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", default=ROOT / "demo", metavar="CORPUS")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run")
    parser.add_argument("--rounds", type=int, default=5, help="the turns that each side takes")
    parser.add_argument("--size", type=float, default=1.0, help="scales each turn's length; the limits are meant for 1")
    parser.add_argument("--cores", type=int, default=len(os.sched_getaffinity(0)), help="for training and featurize")
    parser.add_argument("--device", default="cpu", help="for training: cpu, cuda or cuda:N")
    parser.add_argument("--precision", choices=["f32", "bf16"], default="f32", help="for training, on both sides")
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall", help="cpu suits one core of a busy machine")
    parser.add_argument("--eager", action="store_true", help="leave torch.compile out, which takes minutes")
    parser.add_argument("--data", type=Path, help="what featurize has already made of CORPUS")
    parser.add_argument("--scratch", type=Path, help="where the working files go")
    args = parser.parse_args()
    for folder in (args.corpus / "speech", args.corpus / "noise"):
        if not folder.is_dir():
            parser.error(f"there is no folder {folder}")
    if args.rounds < 1 or args.size <= 0 or not 1 <= args.cores <= len(os.sched_getaffinity(0)):
        parser.error("--rounds, --size and --cores must be above 0, and --cores no more than this process has")

    with tempfile.TemporaryDirectory(dir=args.scratch) as scratch, on_cores(args.cores):
        args.scratch = Path(scratch)
        setting = Setting(**{name: value for name, value in vars(args).items() if name != "only"})
        status = report(itertools.chain.from_iterable(PARTS[part](setting) for part in args.only))
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{model[1] if model else platform.machine()}; cores: {args.cores}"
    print(f"\n{machine}; training on {args.device} in {args.precision}; rounds: {args.rounds}; {args.clock} clock.")
    return status


if __name__ == "__main__":
    sys.exit(main())
