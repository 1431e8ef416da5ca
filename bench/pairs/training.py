"""Each trainer, at its default settings, against its twin in PyTorch."""

import json
import time
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet
from numpy.typing import NDArray

from harness.audio import RATE_HZ, some_of, write_repeated
from harness.programs import Command, Process, auricle, peer, run, running
from harness.results import Row, by_turns, note
from pairs import AUDIO_RATE, Setting

# A turn is a launch, a warm-up and then the measured steps. Each of the two lasts so many steps and seconds at least.
WARM_UP = (4, 1.0)
MEASURED = (8, 5.0)
NEVER = 100_000_000


@dataclass
class Trainer:
    """A stage's command, its recipe section, its twin's module, and the floor of their ratio in speed."""

    command: list[str]
    section: str
    twin: str
    floor: float


@dataclass
class Turn:
    """What one side showed in one round."""

    launch_s: float
    speed: float
    pss_mb: float
    waiting_percent: float
    batch_speed: float


def dataset(setting: Setting) -> Path:
    if not setting.data:
        setting.data, text = setting.scratch / "data", setting.corpus / "text"
        flags = ["--speech", setting.corpus / "speech", "--noise", setting.corpus / "noise"]
        run(auricle("featurize", *flags, *(["--text", text] if text.exists() else []), "--out", setting.data))
    return setting.data


def levels(samples: NDArray[np.float32]) -> dict[str, Any]:
    """A row's power, and its stretches within 25 dB of its loud frames, joined across pauses under 0.2 s."""
    hop = RATE_HZ // 100
    powers = np.add.reduceat(samples**2, np.arange(0, len(samples), hop))
    loud = np.flatnonzero(powers >= np.quantile(powers, 0.9) / 10**2.5)
    stretches = np.split(loud, np.flatnonzero(np.diff(loud) > 20) + 1)
    speech = [[int(stretch[0]) * hop, int(stretch[-1]) * hop] for stretch in stretches]
    return {"power": float(powers.sum() / len(samples)), "speech": speech}


def decoded(setting: Setting) -> Path:
    """The dataset as `peers.corpus` reads it: a file of raw floats for each part and column, and a list of rows."""
    folder, data = setting.scratch / "decoded", dataset(setting)
    if folder.exists():
        return folder
    folder.mkdir()
    index = [json.loads(line) for line in (data / "index.jsonl").read_text().splitlines()[1:]]
    for part, columns in [("train", ["log_mel"]), ("noise", []), ("valid", ["log_mel", "noisy"])]:
        wanted, rows = {row["id"] for row in index if row["part"] == part}, []
        for shard in sorted({row["shard"] for row in index if row["part"] == part}):
            table = pyarrow.parquet.read_table(data / shard, columns=["id", "text", "samples", *columns])
            for at in (at for at, name in enumerate(table["id"].to_pylist()) if name in wanted):
                row = {"id": table["id"][at].as_py(), "text": table["text"][at].as_py()}
                for column in ("samples", *columns):
                    values = table[column][at].values
                    floats = (values.flatten() if column == "log_mel" else values).to_numpy()
                    with (folder / f"{part}.{column}").open("ab") as file:
                        row[column] = [file.tell() // 4, len(floats)]
                        floats.tofile(file)
                rows.append(row | levels(table["samples"][at].values.to_numpy()))
        (folder / f"{part}.json").write_text(json.dumps(sorted(rows, key=lambda row: row["id"])))
    return folder


class Steps:
    """Follows a run's metrics.jsonl as it grows."""

    def __init__(self, process: Process, path: Path) -> None:
        self.process, self.path, self.read_bytes = process, path, 0
        self.lines: list[dict[str, Any]] = []

    def wait(self, steps: int, seconds: float, poll_s: float = 0.02) -> None:
        """Returns as a step ends, once that many more steps and seconds have passed."""
        wanted, deadline = len(self.lines) + steps, time.perf_counter() + seconds
        while not (self.read() and len(self.lines) >= wanted and time.perf_counter() >= deadline):
            if self.process.child.poll() is not None:
                self.process.fail()
            time.sleep(poll_s)

    def read(self) -> bool:
        if not self.path.exists():
            return False
        with self.path.open("rb") as file:
            file.seek(self.read_bytes)
            whole = [line for line in file if line.endswith(b"\n")]
        self.read_bytes += sum(map(len, whole))
        new = [line for line in map(json.loads, whole) if line["split"] == "train"]
        assert not any("skipped" in line for line in new), "a step was skipped for a non-finite loss"
        self.lines += new
        return bool(new)


def turn(setting: Setting, command: Command, step_audio_s: Callable[[dict[str, Any]], float]) -> Turn:
    with setting.folder() as out, running([*command, "--out", out]) as process:
        steps = Steps(process, out / "metrics.jsonl")
        steps.wait(1, 0, poll_s=0.005)
        launch_s = setting.seconds(process.age_s(), process.cpu_s())
        steps.wait(WARM_UP[0], WARM_UP[1] * setting.size)
        first, cpu_s, batches_s, pss_mb = len(steps.lines), process.cpu_s(), process.cpu_s("batches"), 0.0
        for _ in range(MEASURED[0]):
            pss_mb = max(pss_mb, process.pss_mb())
            steps.wait(1, MEASURED[1] * setting.size / MEASURED[0])
        cpu_s, batches_s = process.cpu_s() - cpu_s, process.cpu_s("batches") - batches_s
    lines, wall_s = steps.lines[first:], steps.lines[-1]["elapsed_s"] - steps.lines[first - 1]["elapsed_s"]
    audio_s, waiting = sum(map(step_audio_s, lines)), sum(line["data_wait_s"] for line in lines) / wall_s
    return Turn(
        launch_s, audio_s / setting.seconds(wall_s, cpu_s), pss_mb, 100 * waiting, audio_s / max(batches_s, 0.01)
    )


def rows(name: str, trainer: Trainer, setting: Setting) -> Iterator[Row]:
    note(f"training the {name}")
    keys = [f"precision={setting.precision}", "valid_utterances=2", "select=loss"]
    # The twins take every row for clean speech, so the run that they must agree with does too.
    checked = ["--set=mix.max_background_db=0"] if trainer.twin in ("denoiser", "actor") else []
    stage = auricle(
        *trainer.command, "--data", dataset(setting), "--device", setting.device, "--threads", setting.cores
    )
    with setting.folder() as model:
        # This short run describes the network and the settings to the twin, which must then agree with it.
        run([*stage, "--steps", 4, "--out", model, *checked, *(f"--set={key}" for key in keys)])
        if trainer.twin == "detector":
            probe = write_repeated(model / "probe.wav", some_of(setting.corpus / "speech", 10), 10)
            run(auricle("train-vad", "detect", probe, model, "--model", model, "--device", "cpu"))
        recipe = tomllib.loads((model / "recipe.toml").read_text())[trainer.section]
        twin = peer("train", trainer.twin, model, decoded(setting), "--device", setting.device)
        prepared = json.loads(run([*twin, "--prepare", 1.5 * setting.size]).stdout)
        note(f"  {prepared['agreement']}; PyTorch's steps a second by workers and threads: {prepared['trials']}")

        def step_audio_s(line: dict[str, Any]) -> float:
            crops = recipe.get("mix") or recipe.get("scenes")
            return float(recipe["batch_size"] * (line["example_s"] if "example_s" in line else crops["length_s"]))

        quiet = [keys[0], *(f"intervals.{kind}_steps={NEVER}" for kind in ("save", "valid", "metric"))]
        sides = [[*stage, *(f"--set={key}" for key in quiet)], [*twin, "--loader", *prepared["best"]]]
        ours, theirs = by_turns(setting.rounds, *(partial(turn, setting, side, step_audio_s) for side in sides))

    def compared(work: str, unit: str, field: str, floor: float) -> Row:
        figures = [[getattr(each, field) for each in side] for side in (ours, theirs)]
        return Row(work, unit, figures[0], floor, "PyTorch", figures[1], less_is_better=field != "speed")

    yield compared(f"Training the {name}", AUDIO_RATE, "speed", trainer.floor)
    yield compared("– memory", "MB", "pss_mb", 2)
    yield compared("– from launch to the end of the first step", "s", "launch_s", 4)
    yield Row("– waiting for data", "% of a step", [each.waiting_percent for each in ours], 5, less_is_better=True)
    if name == "denoiser":
        yield Row("– making batches on one core", AUDIO_RATE, [each.batch_speed for each in ours], 1000)


TRAINERS = {
    "denoiser": Trainer(["train-gan"], "gan", "denoiser", 1.3),
    "detector": Trainer(["train-vad"], "vad", "detector", 1.3),
    "recogniser": Trainer(["train-ppg", "recognizer"], "recognizer", "recognizer", 1.05),
    "actor": Trainer(["train-mimic", "actor"], "actor", "actor", 1.05),
}
PARTS: dict[str, Callable[[Setting], Iterator[Row]]] = {
    name: partial(rows, name, trainer) for name, trainer in TRAINERS.items()
}
