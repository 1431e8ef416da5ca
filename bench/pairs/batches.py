"""What an example costs to make in a GPU's batch of 256, against a CPU's batch of 8."""

from collections.abc import Iterator

from harness.programs import ROOT, auricle, run
from harness.results import Row, note
from pairs import Setting
from pairs.datasets import dataset
from pairs.training import QUIET, turns

SIZES = (256, 8)
# The mimic actor's batches are the actor's.
FAMILIES = {
    "denoiser": "train-gan",
    "detector": "train-vad",
    "recogniser": "train-ppg recognizer",
    "synthesiser": "train-ppg synthesizer --recognizer",
    "critic": "train-mimic critic --aligner",
    "actor": "train-mimic actor",
}


def rows(setting: Setting) -> Iterator[Row]:
    # Only the threads that make batches are timed, so the networks are as small as they can be.
    fixed = ["--data", dataset(setting), "--recipe", ROOT / "bench/pairs/batches.toml", "--device", "cpu"]
    with setting.folder() as recognizer:
        run(auricle("train-ppg", "recognizer", *fixed, "--steps", 1, "--out", recognizer))
        for name, line in FAMILIES.items():
            note(f"the {name}'s batches")
            stage = [*auricle(*line.split()), *([recognizer] if "--" in line else []), *fixed, *QUIET]
            sides = turns(setting, [[*stage, f"--set=batch_size={size}"] for size in SIZES])
            large, small = (
                [1000 * turn.batch_threads_s / (size * len(turn.lines)) for turn in side]
                for size, side in zip(SIZES, sides, strict=True)
            )
            work = f"An example of the {name}'s, in a batch of {SIZES[0]}"
            yield Row(work, "ms", large, 1, f"a batch of {SIZES[1]}", small, less_is_better=True)
