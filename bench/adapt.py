"""Runs `make adapt` on three made-up places, and scores the result against the clean sides that it never saw.

CORPUS has speech/ and music/, with audio that the shipped models did not train on. Prints a Markdown table.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from harness.programs import ROOT, auricle, run
from places import PLACES, Material, Place

RECORDINGS, RECORDING_S = 20, 30
TESTS, TEST_S = 24, 10


def record(place: Place, material: Material, folder: Path, count: int, seconds: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    for side in ("clean", "noisy"):
        (folder / side).mkdir(parents=True)
    for number in range(count):
        clean, noisy = place.scene(material, seconds, rng)
        level = min(10 ** (rng.uniform(-30, -22) / 20) / noisy.std(), 0.9 / abs(noisy).max())
        soundfile.write(folder / "clean" / f"{number:02}.wav", level * clean, place.rate_hz)
        soundfile.write(folder / "noisy" / f"{number:02}.wav", level * noisy, place.rate_hz, place.coding)


def summary(report: Path) -> Any:
    return json.loads((report / "summary.json").read_text())


def gain(report: Path, metric: str) -> Any:
    return summary(report)["differences"]["adapted"]["shipped"][metric]


def row(name: str, folder: Path) -> str:
    out, test, truth = folder / "adapted", folder / "test", folder / "truth"
    cost = run(["make", "-C", ROOT, "adapt", "BUILD=0", f"RECORDINGS={folder}/given/noisy", f"OUT={out}"])
    rate_hz = PLACES[name].rate_hz
    pesq = "pesq_wb" if rate_hz >= 16_000 else "pesq_nb"
    sides = ["--clean", test / "clean", "--noisy", test / "noisy", "--set", f"sample_rate={rate_hz}"]
    models = ["--model", f"shipped={ROOT}/pretrained/denoiser", f"adapted={out}/tuned"]
    run(auricle("evaluate", "enhance", *sides, *models, "--metrics", f"{pesq},stoi", "--out", truth, "--restart"))
    cells = [
        name,
        *(f"{summary(truth)['systems'][system][pesq]['mean']:.2f}" for system in ("noisy", "shipped", "adapted")),
        "{:+.2f} ({:+.2f} to {:+.2f})".format(gain(truth, pesq)["mean"], *gain(truth, pesq)["ci95"]),
        f"{gain(truth, 'stoi')['mean']:+.3f}",
        f"{gain(out / 'remixed', 'pesq_wb')['mean']:+.2f}",
        f"{gain(out / 'report', 'dnsmos_ovrl')['mean']:+.2f}",
        summary(out / "report")["choice"]["system"],
        f"{cost.cpu_s / 60:.1f}",
    ]
    return f"| {' | '.join(cells)} |"


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, metavar="CORPUS")
    parser.add_argument("--places", nargs="+", choices=PLACES, default=list(PLACES))
    parser.add_argument("--seed", type=int, default=0, help="of the recordings; another gives a set to tune on")
    parser.add_argument("--keep", type=Path, default=scratch, help="a folder for the recordings and the runs")
    args = parser.parse_args()
    given, unseen = Material.halves(args.corpus)

    print(
        "| Place | Input's PESQ | Shipped | Adapted | Gain in PESQ | In STOI | Remixed | DNSMOS | Verdict | CPU, min |"
    )
    print("|---" * 10 + "|")
    for name in args.places:
        folder = args.keep.resolve() / name
        if not folder.exists():
            record(PLACES[name], given, folder / "given", RECORDINGS, RECORDING_S, 2 * args.seed)
            record(PLACES[name], unseen, folder / "test", TESTS, TEST_S, 2 * args.seed + 1)
        print(row(name, folder), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
