"""Test audio, cut from a corpus."""

from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

RATE_HZ = 16_000


def recordings(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("*") if file.suffix.lower() in (".wav", ".flac", ".ogg", ".opus"))


def some_of(folder: Path, seconds: int) -> NDArray[np.float32]:
    """The start of files from all over the folder, end to end. They are taken to be at RATE_HZ."""
    files, parts = recordings(folder), list[NDArray[np.float32]]()
    for index in np.random.default_rng(0).permutation(len(files)):
        parts.append(soundfile.read(files[index], 20 * RATE_HZ, dtype="float32", always_2d=True)[0][:, 0])
        if sum(map(len, parts)) >= seconds * RATE_HZ:
            break
    return np.resize(np.concatenate(parts), seconds * RATE_HZ)


def write_repeated(path: Path, samples: NDArray[np.float32], seconds: int, rate_hz: int = RATE_HZ) -> Path:
    """A 16-bit WAV file of that length, which holds `samples` again and again."""
    integers = (np.clip(samples, -1, 1) * 32767).astype(np.int16)
    with soundfile.SoundFile(path, "w", rate_hz, 1, "PCM_16") as out:
        for start in range(0, seconds * rate_hz, len(integers)):
            out.write(integers[: seconds * rate_hz - start])
    return path
