"""Times the Python module beside pyrnnoise and Silero, block by block, and the LADSPA plug-in's slowest blocks.

CORPUS holds speech/ and noise/ at 16 kHz. Each peer is called in its quickest way from Python: pyrnnoise by
`process_mono_frame`, and Silero's model directly in ONNX Runtime. Exits with 1 if a figure misses its limit.
"""

import argparse
import ctypes
import importlib.util
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np
import soxr
from pyrnnoise import rnnoise

from harness.audio import RATE_HZ, some_of
from harness.programs import ROOT
from harness.results import Row, by_turns, report
from peers.streams import Samples, silero_inputs

BUILT = ROOT / "target/release"
FULL_BAND_HZ = 48_000
BLOCK_SAMPLES = FULL_BAND_HZ // 100
SPEED = "× real time"
POINTER = ctypes.c_void_p


def built_module() -> ModuleType:
    spec = importlib.util.spec_from_file_location("auricle", BUILT / "libauricle_python.so")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def speed(take: Callable[[Samples], object], blocks: Samples, seconds: float, clock: Callable[[], float]) -> float:
    started = clock()
    for block in blocks:
        take(block)
    return seconds / (clock() - started)


def silero(samples: Samples, seconds: float, clock: Callable[[], float]) -> float:
    session, frames = silero_inputs("silero_vad.onnx", samples)
    inputs = {"state": np.zeros((2, 1, 128), np.float32), "sr": np.array(RATE_HZ)}

    def take(frame: Samples) -> None:
        inputs["input"] = frame
        inputs["state"] = session.run(None, inputs)[1]

    return speed(take, frames[:, None], seconds, clock)


def on_threads(work: Callable[[], object], threads: int, seconds: float) -> float:
    """The speed of all threads together, when each does the work."""
    started = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        for job in [pool.submit(work) for _ in range(threads)]:
            job.result()
    return threads * seconds / (time.perf_counter() - started)


class Descriptor(ctypes.Structure):
    """The start of LADSPA's, in which the first eleven fields are as wide as pointers."""

    _fields_ = [
        ("description", POINTER * 11),
        ("instantiate", ctypes.CFUNCTYPE(POINTER, POINTER, ctypes.c_ulong)),
        ("connect_port", ctypes.CFUNCTYPE(None, POINTER, ctypes.c_ulong, POINTER)),
        ("activate", ctypes.CFUNCTYPE(None, POINTER)),
        ("run", ctypes.CFUNCTYPE(None, POINTER, ctypes.c_ulong)),
    ]


def slow_plugin_block_ms(blocks: Samples, clock: Callable[[], float]) -> float:
    """The time that 99.9% of blocks stay under."""
    find = ctypes.CDLL(str(BUILT / "libauricle_ladspa.so")).ladspa_descriptor
    find.argtypes, find.restype = [ctypes.c_ulong], ctypes.POINTER(Descriptor)
    plugin = find(0).contents
    handle = plugin.instantiate(ctypes.addressof(plugin), FULL_BAND_HZ)
    output, times_s = np.zeros_like(blocks[0]), []
    plugin.connect_port(handle, 1, output.ctypes.data)
    plugin.activate(handle)
    for block in blocks:
        plugin.connect_port(handle, 0, block.ctypes.data)
        started = clock()
        plugin.run(handle, len(block))
        times_s.append(clock() - started)
    return 1000 * float(np.quantile(times_s, 0.999))


def rows(corpus: Path, seconds: int, rounds: int, clock: Callable[[], float]) -> Iterator[Row]:
    speech, noise = (some_of(corpus / part, seconds) for part in ("speech", "noise"))
    narrow = speech + noise * np.float32(speech.std() / noise.std() / 10**0.5)
    narrow *= np.float32(0.5 / np.abs(narrow).max())
    blocks = soxr.resample(narrow, RATE_HZ, FULL_BAND_HZ).reshape(-1, BLOCK_SAMPLES)
    auricle = built_module()
    denoiser, detector = auricle.Denoiser(), auricle.Detector()

    def denoising() -> float:
        return speed(denoiser.stream(FULL_BAND_HZ).push, blocks, seconds, clock)

    def pyrnnoise() -> float:
        return speed(partial(rnnoise.process_mono_frame, rnnoise.create()), blocks, seconds, clock)

    ours, theirs = by_turns(rounds, denoising, pyrnnoise)
    yield Row("Denoising from Python, 10 ms blocks at 48 kHz", SPEED, ours, 3, "pyrnnoise", theirs)

    def detecting() -> float:
        return speed(detector.stream(RATE_HZ).push, narrow[: len(narrow) // 512 * 512].reshape(-1, 512), seconds, clock)

    ours, theirs = by_turns(rounds, detecting, partial(silero, narrow, seconds, clock))
    yield Row("Detecting from Python, 32 ms blocks at 16 kHz", SPEED, ours, 3, "Silero", theirs)

    works: dict[str, Callable[[], object]] = {
        "10 ms blocks": denoising,
        "whole recordings": partial(denoiser.enhance, blocks.ravel(), FULL_BAND_HZ),
    }
    for how, work in works.items():
        two, one = by_turns(rounds, *(partial(on_threads, work, threads, seconds) for threads in (2, 1)))
        yield Row(f"Denoising on two Python threads, {how}", SPEED, two, 1.8, "one thread", one)

    slow_ms = [slow_plugin_block_ms(blocks, clock) for _ in range(rounds)]
    yield Row("The plug-in, 99.9th percentile of 10 ms blocks", "ms", slow_ms, 2, less_is_better=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", default=ROOT / "demo", metavar="CORPUS")
    parser.add_argument("--seconds", type=int, default=120, help="the audio in each turn")
    parser.add_argument("--rounds", type=int, default=5, help="the turns that each side takes")
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall", help="threads always go by the wall")
    args = parser.parse_args()
    clock = time.perf_counter if args.clock == "wall" else time.thread_time
    return report(rows(args.corpus, args.seconds, args.rounds, clock))


if __name__ == "__main__":
    sys.exit(main())
