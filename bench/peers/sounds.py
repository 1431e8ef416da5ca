"""Filters, rooms and synthetic noise, as Auricle's augmentation has them, in whole-array NumPy and SciPy calls."""

import math
from collections.abc import Sequence

import numpy as np
import scipy.fft
import soxr
from numpy.random import Generator
from scipy.signal import sosfilt

from peers.corpus import Samples

RATE_HZ = 16_000
CYCLE = 1024
SINES = np.sin(2 * np.pi * np.outer(np.arange(1, 25), np.arange(CYCLE)) / CYCLE).astype(np.float32)
MAJOR_SCALE = [0, 2, 4, 5, 7, 9, 11, 12]
Biquad = list[float]


def gain(db: float) -> float:
    return math.pow(10, db / 20)


def power(samples: Samples) -> float:
    return float(samples @ samples) / max(len(samples), 1)


def gain_for(given: float, reference: float, db: float) -> float:
    return math.sqrt(reference / given) * gain(db) if given > 1e-14 else 0.0


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def at_speed(samples: Samples, ratio: float) -> Samples:
    return samples if ratio == 1 else np.asarray(soxr.resample(samples, round(200 * ratio), 200, "LQ"))


def biquad(frequency: float, numerator: Sequence[float], denominator: Sequence[float]) -> Biquad:
    """The bilinear transform of an analogue section, with s = j at that share of the sample rate."""
    k = math.tan(math.pi * frequency)
    warped = [
        [a * k * k + b * k + c, 2 * (a * k * k - c), a * k * k - b * k + c] for a, b, c in (numerator, denominator)
    ]
    return [value / warped[1][0] for value in warped[0] + warped[1]]


def bell(frequency: float, q: float, db: float) -> Biquad:
    return biquad(frequency, [1, gain(db / 2) / q, 1], [1, 1 / (gain(db / 2) * q), 1])


def filtered(sections: Sequence[Biquad], samples: Samples) -> Samples:
    return np.asarray(sosfilt(np.array(sections, np.float32), samples))


def equalised(rng: Generator, samples: Samples, most_db: float) -> Samples:
    root = gain(rng.uniform(-most_db, most_db) / 2)
    tilt = biquad(log_uniform(rng, 200 / RATE_HZ, 0.25), [1, 2 * root**0.5, root], [root, 2 * root**0.5, 1])
    places = [log_uniform(rng, 80 / RATE_HZ, 0.45) for _ in range(2)]
    bells = [bell(place, log_uniform(rng, 0.5, 2), rng.uniform(-most_db, most_db)) for place in places]
    return filtered([tilt, *bells], samples)


def white(rng: Generator, length: int) -> Samples:
    return rng.random(length, np.float32) * np.float32(2) - np.float32(1)


def coloured(rng: Generator, length: int, exponent: float) -> Samples:
    poles = 0.002 * 4.0 ** np.arange(4).reshape(2, 2)
    roots = np.exp(-2 * np.pi * np.stack([poles * 4 ** (exponent / 2), poles], 1))
    return filtered([[term for a, b in pair for term in (1, -a - b, a * b)] for pair in roots], white(rng, length))


def modulated(rng: Generator, samples: Samples, period: int, depth_db: float) -> Samples:
    levels = (10 ** (rng.uniform(-depth_db, depth_db, (len(samples) // period + 2, 1)) / 20)).astype(np.float32)
    ramps = levels[:-1] + np.diff(levels, axis=0) * np.linspace(0, 1, period, False, dtype=np.float32)
    return np.asarray(samples * ramps.ravel()[: len(samples)])


def room(rng: Generator, rt60_s: float) -> tuple[Samples, int]:
    """An impulse response, and the length of its early part. Its tail gets one low-pass, since no array call glides."""
    response, early = white(rng, int(0.75 * rt60_s * RATE_HZ)), int(0.05 * RATE_HZ)
    density = np.maximum((np.arange(early) / early) ** 2, 0.02)
    response[:early] *= (rng.random(early) < density) / np.sqrt(density)
    response[: int(rng.uniform(0.001, 0.008) * RATE_HZ)] = 0
    damping = rng.uniform(0.15, 0.45)
    response = filtered([[1 - damping, 0, 0, 1, -damping, 0]], response)
    response *= np.exp(np.arange(len(response), dtype=np.float32) * np.float32(-6.908 / (rt60_s * RATE_HZ)))
    response *= gain_for(power(response) * len(response), 1, -rng.uniform(-2, 12))
    response[0] = 1
    return response, early


def convolved(samples: Samples, *responses: Samples) -> list[Samples]:
    size = scipy.fft.next_fast_len(len(samples) + max(map(len, responses)), True)
    spectrum = scipy.fft.rfft(samples, size)
    return [scipy.fft.irfft(spectrum * scipy.fft.rfft(each, size), size)[: len(samples)] for each in responses]


def timbre(rng: Generator, highest: float) -> Samples:
    harmonics = np.arange(1, min(max(int(0.5 / highest), 1), 24) + 1)
    levels = rng.uniform(0.1, 1, len(harmonics)) / harmonics ** rng.uniform(0.5, 2)
    return np.asarray(levels.astype(np.float32) @ SINES[: len(harmonics)])


def play(into: Samples, sound: Samples, level: float, attack: float, ring: float) -> None:
    n = np.arange(len(into), dtype=np.float32)
    gate = np.minimum(np.minimum(n / attack, (len(into) - n) / 100), 1)
    into += sound[: len(into)] * gate * np.exp(n * (-1 / ring)) * level


def music(rng: Generator, length: int) -> Samples:
    sound, beat, key_hz = (
        np.zeros(length, np.float32),
        int(log_uniform(rng, 0.12, 0.6) * RATE_HZ),
        log_uniform(rng, 55, 110),
    )
    for _ in range(rng.integers(1, 4)):
        lowest, start = key_hz * 2 ** int(rng.integers(4)) / RATE_HZ, 0
        cycle, level = timbre(rng, 2 * lowest), rng.uniform(0.3, 1)
        attack, ring = log_uniform(rng, 0.002, 0.08) * RATE_HZ, log_uniform(rng, 0.08, 2) * RATE_HZ
        while start < length:
            note = sound[start : start + beat * rng.integers(1, 5)]
            stride = np.uint32(lowest * 2 ** (MAJOR_SCALE[rng.integers(8)] / 12) * 2**32)
            play(note, cycle.take(np.arange(len(note), dtype=np.uint32) * stride >> 22), level, attack, ring)
            start += len(note)
    if rng.random() < 0.6:
        drums = [coloured(rng, beat, exponent) for exponent in (rng.uniform(1, 2), rng.uniform(-0.5, 1))]
        ring = log_uniform(rng, 0.01, 0.12) * RATE_HZ
        for start in range(0, length, beat):
            drum = drums[rng.integers(2)]
            play(sound[start : start + beat], drum, gain_for(power(drum), 1, rng.uniform(-10, 4)), 1, ring)
    return sound


def machine(rng: Generator, length: int) -> Samples:
    sound, kind = coloured(rng, length, rng.uniform(0.5, 2)), rng.integers(3)
    sound *= gain_for(power(sound), 1, rng.uniform(-25, 0))
    if kind != 0:
        frequency, wander, stretch = log_uniform(rng, 25, 500) / RATE_HZ, log_uniform(rng, 2e-4, 1e-2), RATE_HZ // 100
        strides = frequency * 2**32 * np.cumprod(1 + rng.uniform(-wander, wander, length // stretch + 1))
        phases = strides.astype(np.uint32).repeat(stretch)[:length].cumsum(dtype=np.uint32)
        sound += timbre(rng, 1.3 * frequency).take(phases >> 22)
    if kind != 1:
        period, ring = log_uniform(rng, 0.04, 0.8) * RATE_HZ, log_uniform(rng, 0.002, 0.06) * RATE_HZ
        resonances = [bell(log_uniform(rng, 0.01, 0.4), 8, rng.uniform(0, 30)) for _ in range(3)]
        noise = filtered(resonances, coloured(rng, int(4 * ring), rng.uniform(-0.5, 1.5)))
        knock, unevenness, start = np.zeros_like(noise), max(rng.uniform(-0.9, 0.9), 0), int(rng.uniform(0, period))
        play(knock, noise, gain_for(power(noise), 1, 12), 1, ring)
        while start < length:
            sound[start : start + len(knock)] += knock[: length - start] * rng.uniform(0.3, 1)
            start += int(period * (1 + rng.uniform(-unevenness, unevenness)))
    return sound
