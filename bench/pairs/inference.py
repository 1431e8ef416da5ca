"""infer against RNNoise, DeepFilterNet3 and Silero on one thread, and its memory on a long recording."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soxr

from harness.audio import RATE_HZ, some_of, write_repeated
from harness.programs import Command, auricle, on_cores, peer, run
from harness.results import Row, by_turns, note
from pairs import AUDIO_RATE, Setting

LONG_S = 3 * 3600
MOST_MB = 100
# Every side hears the same minute of audio, repeated so often that its turn takes a few seconds.
LOOP_S = 60
# The rate that the peers work at.
RATES_HZ = {"enhance": 48_000, "vad": RATE_HZ}


def recording(setting: Setting, folder: Path, seconds: int, rate_hz: int) -> Path:
    """Speech with noise 10 dB below it."""
    speech, noise = (some_of(setting.corpus / part, LOOP_S) for part in ("speech", "noise"))
    mixture = speech + noise * np.float32(speech.std() / noise.std() / 10**0.5)
    return write_repeated(folder / f"{seconds}.wav", soxr.resample(mixture, RATE_HZ, rate_hz), seconds, rate_hz)


def infer(task: str, audio: Path, out: Path) -> Command:
    return auricle("infer", task, audio, out / ("out.wav" if task == "enhance" else "out.csv"), "--threads", 1)


def speeds(
    task: str, work: str, ours_s: int, peers: list[tuple[str, str, int, float]], setting: Setting
) -> Iterator[Row]:
    """Each peer is its name in the table, its name in `peers.streams`, the length of its audio, and the floor."""
    note(f"infer {task}")
    with setting.folder() as folder, on_cores(1):

        def side(name: str | None, full_s: int) -> Callable[[], float]:
            seconds = max(round(full_s * setting.size), 1)
            audio = recording(setting, folder, seconds, RATES_HZ[task])

            def speed() -> float:
                if name:
                    return seconds / setting.time_within(peer("streams", name, audio))
                with setting.folder() as out:
                    return seconds / setting.time_whole(infer(task, audio, out))

            return speed

        sides = [side(name, seconds) for _, name, seconds, _ in peers]
        ours, *theirs = by_turns(setting.rounds, side(None, ours_s), *sides)
    for (title, _, _, floor), figures in zip(peers, theirs, strict=True):
        yield Row(f"{work} on one thread", AUDIO_RATE, ours, floor, title, figures)


def memory(setting: Setting) -> Iterator[Row]:
    note("infer on a long recording")
    with setting.folder() as folder:
        seconds = round(LONG_S * setting.size)
        audio = recording(setting, folder, seconds, RATES_HZ["enhance"])
        for task in ("enhance", "vad"):
            peak_mb = run(infer(task, audio, folder)).peak_mb
            yield Row(
                f"`infer {task}` on {seconds / 3600:.2g} hours", "peak MB", [peak_mb], MOST_MB, less_is_better=True
            )


DENOISERS = [("RNNoise", "rnnoise", 60, 4.0), ("DeepFilterNet3", "deepfilternet", 60, 6.0)]
DETECTORS = [
    ("Silero, a frame a call", "silero", 300, 2.0),
    ("Silero, 512 frames a call", "silero-sequence", 1800, 2.0),
]
PARTS: dict[str, Callable[[Setting], Iterator[Row]]] = {
    "enhance": partial(speeds, "enhance", "Denoising 48 kHz", 300, DENOISERS),
    "vad": partial(speeds, "vad", "Detecting speech", 1800, DETECTORS),
    "long": memory,
}
