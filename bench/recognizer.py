"""Checks the pretrained recogniser of `evaluate` on real speech: logits against transformers, errors against jiwer.

CORPUS holds clean/ and noisy/, with mono files at 16 kHz, and `text`, with lines of an id and its words in upper case
without punctuation. The shortest utterances are used. Exits with 1 on any disagreement.
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import jiwer

from harness.programs import ROOT, auricle, run


def check_logits(recognizer: Path, audio: list[Path], scratch: Path) -> None:
    """The logits never leave the program, so an ignored unit test does the comparing."""
    script = ROOT / "evaluate/tests/expected/wav2vec2.py"
    subprocess.run([sys.executable, script, "--model", recognizer, "--out", scratch, "--audio", *audio], check=True)
    test = ["cargo", "test", "-q", "--release", "--workspace", "--bin", "evaluate", "--", "--ignored"]
    environment = os.environ | {"RECOGNIZER": str(recognizer.resolve()), "EXPECTED": str(scratch)}
    subprocess.run([*test, "--nocapture"], cwd=ROOT, env=environment, check=True)


def check_error_rates(recognizer: Path, text: Path, scratch: Path) -> None:
    flags: list[str | Path] = ["--text", text, "--recognizer", recognizer, "--metrics", "wer", "--out", scratch / "out"]
    sources: list[str | Path] = ["--clean", scratch / "clean", "--enhanced", f"input={scratch / 'noisy'}"]
    run(auricle("evaluate", "enhance", *sources, *flags))
    said = dict(line.split(maxsplit=1) for line in text.read_text().splitlines())
    with (scratch / "out/scores.csv").open(newline="") as table:
        rows = list(csv.DictReader(table))
    worst = max(abs(float(row["wer"]) - jiwer.wer(said[row["id"]], row["heard"])) for row in rows)
    ours = json.loads((scratch / "out/summary.json").read_text())["systems"]["input"]["wer"]["mean"]
    theirs = jiwer.wer([said[row["id"]] for row in rows], [row["heard"] for row in rows])
    print(f"WER {ours:.6f}, and {theirs:.6f} by jiwer; no utterance's differs by more than {worst:.1e}")
    if worst > 1e-6 or abs(ours - theirs) > 1e-9:
        sys.exit("the error rates differ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("recognizer", type=Path, help="the folder of facebook/wav2vec2-base-960h")
    parser.add_argument("--utterances", type=int, default=4)
    arguments = parser.parse_args()
    by_size = sorted((arguments.corpus / "clean").iterdir(), key=lambda path: path.stat().st_size)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for side in ("clean", "noisy"):
            (scratch / side).mkdir()
            for path in by_size[: arguments.utterances]:
                shutil.copyfile(arguments.corpus / side / path.name, scratch / side / path.name)
        check_logits(arguments.recognizer, sorted(scratch.glob("*/*")), scratch)
        check_error_rates(arguments.recognizer, arguments.corpus / "text", scratch)


if __name__ == "__main__":
    main()
