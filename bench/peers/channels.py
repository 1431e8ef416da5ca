"""Voices and lines, as Auricle's mixer draws them, in whole-array calls. libsndfile does the codings."""

import io
from dataclasses import dataclass, field

import numpy as np
import scipy.fft
import soundfile
import soxr
from numpy.random import Generator
from scipy import ndimage, signal

from peers.corpus import Json, Samples
from peers.sounds import RATE_HZ, gain_for, log_uniform, power

# Where the level is 3 dB down, and the slope beyond in decibels an octave: positive cuts the bass.
Edge = tuple[float, float]
HALF_TAPS = RATE_HZ // 50
FRAMES = signal.ShortTimeFFT.from_window("hann", RATE_HZ, 512, 384)


def fitted(samples: Samples, length: int) -> Samples:
    return samples[:length] if len(samples) >= length else np.pad(samples, (0, length - len(samples)))


def some_edges(rng: Generator) -> list[Edge]:
    bass = log_uniform(rng, 90, 800), log_uniform(rng, 6, 2000)
    treble = log_uniform(rng, 2000, RATE_HZ / 2), -log_uniform(rng, 6, 2000)
    return [[bass], [treble], [bass, treble]][rng.choice(3, p=[0.5, 0.3, 0.2])]


def within(edges: list[Edge], samples: Samples) -> Samples:
    if not edges:
        return samples
    hz, gains = np.maximum(scipy.fft.rfftfreq(1024, 1 / RATE_HZ), 1), np.ones(513)
    for edge_hz, slope_db in edges:
        gains /= np.sqrt(1 + 10 ** (np.clip(slope_db * np.log2(edge_hz / hz), -200, 200) / 10))
    taps = np.roll(scipy.fft.irfft(gains), HALF_TAPS)[: 2 * HALF_TAPS + 1] * np.hanning(2 * HALF_TAPS + 1)
    return np.asarray(signal.oaconvolve(samples, taps.astype(np.float32), "same"))


@dataclass
class Line:
    edges: list[Edge] = field(default_factory=list)
    rate_hz: int = RATE_HZ
    clipping: float = 1.0
    codings: list[str] = field(default_factory=list)

    def damage(self, samples: Samples) -> Samples:
        if self.clipping == 1 and not self.codings:
            return samples
        limit = self.clipping * np.abs(samples).max()
        sent = soxr.resample(samples, RATE_HZ, self.rate_hz, "LQ").clip(-limit, limit)
        for coding in self.codings:
            file = io.BytesIO()
            soundfile.write(file, sent, self.rate_hz, coding, format="WAV")
            sent = soundfile.read(io.BytesIO(file.getvalue()), len(sent), dtype="float32")[0]
        return fitted(soxr.resample(sent, self.rate_hz, RATE_HZ, "LQ"), len(samples))


def some_line(rng: Generator, settings: Json) -> Line:
    line, odds = Line(), 1
    if rng.random() < settings["telephone_share"]:
        line.edges.append((rng.uniform(120, 450), log_uniform(rng, 18, 2000)))
        line.edges.append((rng.uniform(2800, 3900), -log_uniform(rng, 60, 2000)))
        line.rate_hz, odds = 8000 if rng.random() < 0.6 else RATE_HZ, 8
    else:
        line.edges = some_edges(rng) if rng.random() < settings["band_edge_share"] else []
        if rng.random() < settings["lower_rate_share"]:
            line.rate_hz = int(rng.choice([8000, 8000, 11_025, 12_000]))
    if line.rate_hz < RATE_HZ:
        line.edges.append((rng.uniform(0.45, 0.495) * line.rate_hz, -3000))
    if rng.random() < odds * settings["codec_share"]:
        line.codings.append("GSM610")
    if rng.random() < odds * settings["companding_share"]:
        line.codings.append("ULAW" if rng.random() < 0.5 else "ALAW")
    if rng.random() < settings["clipping_share"]:
        line.clipping = log_uniform(rng, 0.15, 0.9)
    return line


def whispered(rng: Generator, samples: Samples) -> Samples:
    powers = np.abs(FRAMES.stft(samples)) ** 2
    width = round(log_uniform(rng, 130, 450) / FRAMES.delta_f)
    envelopes = ndimage.uniform_filter1d(powers, 2 * width, 0).clip(0) ** rng.uniform(0.9, 1.4)
    envelopes *= powers.sum(0) / (envelopes.sum(0) + 1e-30)
    breath = rng.standard_normal((*powers.shape, 2)).view(complex)[..., 0]
    whisper = FRAMES.istft(np.sqrt(envelopes) * breath, k1=len(samples)).astype(np.float32)
    return np.asarray(whisper * gain_for(power(whisper), power(samples), 0))


def drawn_out(rng: Generator, samples: Samples, factor: float) -> Samples:
    """Overlap-add of the pieces that continue each other best. Each choice needs the one before, so this is a loop."""
    hop, reach = int(rng.uniform(0.012, 0.035) * RATE_HZ), RATE_HZ // 125
    length, window = int(len(samples) * factor), np.hanning(2 * hop + 1)[:-1].astype(np.float32)
    padded, longer, start = np.pad(samples, (reach, 4 * hop + reach)), np.zeros(length + 2 * hop, np.float32), reach
    for at in range(0, length, hop):
        longer[at : at + 2 * hop] += padded[start : start + 2 * hop] * window
        place = int((at + hop) / factor)
        likeness = np.correlate(padded[place : place + 2 * reach + hop], padded[start + hop : start + 2 * hop])
        start = place + int(likeness.argmax())
    return longer[:length]
