"""Each trainer, at its default settings, against its twin in PyTorch, eager and compiled."""

import contextlib
import json
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from harness.audio import some_of, write_repeated
from harness.programs import Command, auricle, peer, run
from harness.results import Row, by_turns, note
from harness.trainings import Turn, launched, warmed_up
from pairs import AUDIO_RATE, Setting
from pairs.datasets import dataset, decoded

QUIET = [f"--set=intervals.{kind}_steps=100000000" for kind in ("save", "valid", "metric")]
QUIET += ["--set=intervals.each_epoch=false", "--steps=100000000"]


@dataclass
class Trainer:
    """A stage's command, its recipe section, and its twin's module."""

    command: list[str]
    section: str
    twin: str


def stage(trainer: Trainer, setting: Setting) -> Command:
    flags = ["--data", dataset(setting), "--device", setting.device, "--threads", setting.cores]
    return auricle(*trainer.command, *flags, f"--set=precision={setting.precision}")


def checked_twin(trainer: Trainer, setting: Setting, model: Path) -> Command:
    """A short run in `model` describes the network and the settings to the twin, which must then agree with it."""
    keys = ["valid_utterances=2", "select=loss"]
    # The twins take every row for clean speech, so the run that they must agree with does too.
    keys += ["mix.max_background_db=0"] if trainer.twin in ("denoiser", "actor") else []
    run([*stage(trainer, setting), "--steps", 4, "--out", model, *(f"--set={key}" for key in keys)])
    if trainer.twin == "detector":
        probe = write_repeated(model / "probe.wav", some_of(setting.corpus / "speech", 10), 10)
        run(auricle("train-vad", "detect", probe, model, "--model", model, "--device", "cpu"))
    twin = peer("train", trainer.twin, model, decoded(setting), "--device", setting.device)
    prepared = json.loads(run([*twin, "--prepare", 1.5 * setting.size]).stdout)
    note(f"  {prepared['agreement']}; PyTorch's steps a second by workers and threads: {prepared['trials']}")
    return [*twin, "--loader", *prepared["best"]]


def launch_s(setting: Setting, command: Command) -> float:
    with setting.folder() as out, launched(command, out) as training:
        return setting.seconds(training.process.age_s(), training.process.cpu_s())


def turns(setting: Setting, commands: list[Command]) -> list[list[Turn]]:
    with contextlib.ExitStack() as stack:
        folders = [stack.enter_context(setting.folder()) for _ in commands]
        sides = [stack.enter_context(warmed_up(*each, setting.size)) for each in zip(commands, folders, strict=True)]
        return by_turns(setting.rounds, *(partial(side.turn, setting.size) for side in sides))


def rows(name: str, trainer: Trainer, setting: Setting) -> Iterator[Row]:
    note(f"training the {name}")
    with setting.folder() as model:
        own, twin = [*stage(trainer, setting), *QUIET], checked_twin(trainer, setting, model)
        recipe = tomllib.loads((model / "recipe.toml").read_text())[trainer.section]
        launches = by_turns(setting.rounds, *(partial(launch_s, setting, side) for side in (own, twin)))
        ours, *theirs = turns(setting, [own, twin] if setting.eager else [own, twin, [*twin, "--compile"]])

    def audio_s(turn: Turn) -> float:
        crops = recipe.get("mix") or recipe.get("scenes")
        return float(recipe["batch_size"] * sum(line.get("example_s") or crops["length_s"] for line in turn.lines))

    def speeds(side: list[Turn]) -> list[float]:
        return [audio_s(turn) / setting.seconds(turn.wall_s, turn.cpu_s) for turn in side]

    ways = dict(zip(["PyTorch, eager", "PyTorch, compiled"], map(speeds, theirs), strict=False))
    note("  " + "; ".join(f"{way}: {median(figures):,.0f}" for way, figures in ways.items()))
    fastest = max(ways, key=lambda way: median(ways[way]))
    yield Row(f"Training the {name}", AUDIO_RATE, speeds(ours), 2, fastest, ways[fastest])
    # Compiling takes memory and most of a minute, so in these two the eager twin is the better.
    sizes = [[turn.pss_mb for turn in side] for side in (ours, theirs[0])]
    yield Row("– memory", "MB", sizes[0], 2, "PyTorch, eager", sizes[1], less_is_better=True)
    yield Row("– launch and first step", "s", launches[0], 4, "PyTorch, eager", launches[1], less_is_better=True)
    waiting = [100 * sum(line["data_wait_s"] for line in turn.lines) / turn.wall_s for turn in ours]
    yield Row("– waiting for data", "% of a step", waiting, 5, less_is_better=True)
    if name == "denoiser":
        making = [audio_s(turn) / max(turn.batch_threads_s, 0.01) for turn in ours]
        yield Row("– making batches on one core", AUDIO_RATE, making, 1500)


TRAINERS = {
    "denoiser": Trainer(["train-gan"], "gan", "denoiser"),
    "detector": Trainer(["train-vad"], "vad", "detector"),
    "recogniser": Trainer(["train-ppg", "recognizer"], "recognizer", "recognizer"),
    "actor": Trainer(["train-mimic", "actor"], "actor", "actor"),
}
PARTS: dict[str, Callable[[Setting], Iterator[Row]]] = {
    name: partial(rows, name, trainer) for name, trainer in TRAINERS.items()
}
