"""Three made-up places, each with a noise and a channel of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import numpy.typing as npt
import soundfile
import soxr
from scipy import signal

from harness.audio import recordings

Samples = npt.NDArray[np.float64]
Random = np.random.Generator


@dataclass
class Material:
    """Files to make scenes of."""

    speech: list[Path]
    music: list[Path]

    @classmethod
    def halves(cls, corpus: Path) -> tuple[Self, Self]:
        """Two that share no line of speech. They share the music, as a café's days do."""
        speech, music = recordings(corpus / "speech"), recordings(corpus / "music")
        return cls(speech[::2], music), cls(speech[1::2], music)


def unit(samples: Samples) -> Samples:
    return np.asarray(samples / (samples.std() + 1e-9))


def drawn(files: list[Path], rate_hz: int, rng: Random) -> Samples:
    samples, own_hz = soundfile.read(files[rng.integers(len(files))], always_2d=True)
    return unit(soxr.resample(samples.mean(1), own_hz, rate_hz)) if len(samples) else np.zeros(1)


def talk(material: Material, length: int, rate_hz: int, rng: Random) -> Samples:
    parts: list[Samples] = []
    while sum(map(len, parts)) < length:
        parts += [np.zeros(int(rng.uniform(0.2, 1.6) * rate_hz)), drawn(material.speech, rate_hz, rng)]
    return np.concatenate(parts)[:length]


def hiss(length: int, pole: float, rng: Random) -> Samples:
    return unit(signal.lfilter([1], [1, -pole], rng.standard_normal(length)))


def tone(length: int, cycles_per_sample: float, levels: Samples, wander: float, rng: Random) -> Samples:
    """Harmonics at these levels, whose pitch wanders by this share."""
    drift = np.interp(np.arange(length), np.linspace(0, length, 12), rng.standard_normal(12))
    phase = 2 * np.pi * np.cumsum(cycles_per_sample * (1 + wander * drift))
    harmonics = [level * np.sin((index + 1) * phase + rng.uniform(0, 7)) for index, level in enumerate(levels)]
    return unit(np.sum(harmonics, 0))


def strikes(length: int, rate_hz: int, modes_hz: list[int], each_s: float, rng: Random) -> Samples:
    time_s = np.arange(rate_hz // 3) / rate_hz
    ring = np.sum([np.sin(2 * np.pi * hz * time_s) * np.exp(-time_s * hz / 120) for hz in modes_hz], 0)
    hits = (rng.random(length) < 1 / (each_s * rate_hz)) * rng.uniform(0.3, 1, length)
    return unit(signal.fftconvolve(hits, ring)[:length])


def room(rate_hz: int, rt60_s: float, tail: float, rng: Random) -> Samples:
    time_s = np.arange(int(rt60_s * rate_hz)) / rate_hz
    response = hiss(len(time_s), 0.4, rng) * 10 ** (-3 * time_s / rt60_s) * (time_s > 0.004)
    return np.asarray(np.r_[1, tail * response / np.linalg.norm(response)])


def line_noise(_: Material, length: int, rate_hz: int, rng: Random) -> Samples:
    levels = np.random.default_rng(50).uniform(0.2, 1, 66) * np.tile([1, 0.35], 33) / np.arange(1, 67) ** 0.6
    return tone(length, 50 / rate_hz, levels, 0.0005, rng) + 0.3 * hiss(length, 0.3, rng)


def workshop_noise(_: Material, length: int, rate_hz: int, rng: Random) -> Samples:
    lathe = tone(
        length, 147 / rate_hz, np.random.default_rng(147).uniform(0.1, 1, 24) / np.arange(1, 25) ** 0.7, 0.01, rng
    )
    saw = tone(length, 1210 / rate_hz, np.array([1, 0.5, 0.4, 0.2]), 0.03, rng)
    is_sawing = np.interp(np.arange(length), np.arange(0, length, rate_hz), rng.random(-(-length // rate_hz)) < 0.4)
    hammer = strikes(length, rate_hz, [830, 1910, 2740, 4300], 0.8, rng)
    return np.asarray(lathe + 0.8 * saw * is_sawing + 0.7 * hammer + 0.6 * hiss(length, 0.9, rng))


def cafe_noise(material: Material, length: int, rate_hz: int, rng: Random) -> Samples:
    piece = drawn(material.music, rate_hz, rng)
    music = unit(np.resize(np.roll(piece, rng.integers(len(piece))), length))
    guests = unit(np.sum([talk(material, length, rate_hz, rng) for _ in range(12)], 0))
    return music + 0.25 * guests + 0.25 * strikes(length, rate_hz, [2900, 4150, 6100], 2.0, rng)


@dataclass
class Place:
    """How its recordings are made."""

    rate_hz: int
    coding: str
    noise: Callable[[Material, int, int, Random], Samples]
    rt60_s: float = 0.0
    # The reverberation's amplitude, beside the direct sound's.
    tail: float = 0.0
    band_hz: tuple[int, int] | None = None

    def scene(self, material: Material, seconds: int, rng: Random) -> tuple[Samples, Samples]:
        """The clean side, with 50 ms of reflections, and what is heard at an SNR of 3 to 15 dB."""
        length = seconds * self.rate_hz
        clean = heard = talk(material, length, self.rate_hz, rng)
        noise = self.noise(material, length, self.rate_hz, rng)
        if self.rt60_s:
            near, far = (room(self.rate_hz, self.rt60_s, tail, rng) for tail in (self.tail, 2.0))
            clean, heard = (signal.fftconvolve(clean, part)[:length] for part in (near[: self.rate_hz // 20], near))
            noise = signal.fftconvolve(noise, far)[:length]
        if self.band_hz:
            taps = signal.firwin(self.rate_hz // 40 + 1, self.band_hz, pass_zero=False, fs=self.rate_hz)
            clean, heard, noise = (signal.fftconvolve(part, taps, "same") for part in (clean, heard, noise))
        return clean, heard + unit(noise) * heard.std() * 10 ** (-rng.uniform(3, 15) / 20)


PLACES = {
    "call": Place(8000, "ULAW", line_noise, band_hz=(300, 3400)),
    "workshop": Place(16_000, "PCM_16", workshop_noise, rt60_s=0.7, tail=0.5),
    "cafe": Place(16_000, "PCM_16", cafe_noise, rt60_s=0.4, tail=0.3),
}
