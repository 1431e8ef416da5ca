"""Speech and noise, mixed afresh under the recipe's keys, as `auricle_corpus::examples` does it."""

import math
from pathlib import Path

import numpy as np
from numpy.random import Generator

from peers import sounds
from peers.corpus import Json, Part, Samples
from peers.sounds import RATE_HZ, at_speed, equalised, gain_for, log_uniform, power


def fitted(samples: Samples, length: int) -> Samples:
    return samples[:length] if len(samples) >= length else np.pad(samples, (0, length - len(samples)))


def within_full_scale(*signals: Samples) -> list[Samples]:
    peak = max(float(np.abs(signal).max()) for signal in signals)
    return [signal * (0.99 / peak) for signal in signals] if peak > 0.99 else list(signals)


class Mixer:
    def __init__(self, corpus: Path, settings: Json) -> None:
        self.speech, self.noises, self.settings = Part(corpus, "train"), Part(corpus, "noise"), settings
        self.length = int(settings["length_s"] * RATE_HZ)

    def example(self, rng: Generator) -> list[Samples]:
        """Clean and noisy. One from a short utterance is shorter than `length`."""
        row, ratio = self.speech.draw(rng), self.speed_ratio(rng)
        wanted = math.ceil(self.length * ratio)
        crop = self.speech.read(
            row, start=int(rng.integers(max(self.speech.lengths[row] - wanted, 0) + 1)), count=wanted
        )
        clean = noisy = equalised(rng, at_speed(crop, ratio)[: self.length], self.settings["equalizer_db"])
        if room := self.room(rng):
            clean, noisy = sounds.convolved(clean, room[0][: room[1]], room[0])
        speech_power = max(power(clean), 0.1 * self.speech.rows[row]["power"])
        noisy, gain = noisy + self.noise(rng, len(clean), speech_power), self.level_gain(rng, speech_power)
        return within_full_scale(clean * gain, noisy * gain)

    def speed_ratio(self, rng: Generator) -> float:
        return 1 + rng.uniform(-1, 1) * float(self.settings["speed_change"])

    def level_gain(self, rng: Generator, speech_power: float) -> float:
        return gain_for(speech_power, 1, float(rng.uniform(*self.settings["level_db"])))

    def room(self, rng: Generator) -> tuple[Samples, int] | None:
        wanted = rng.random() < self.settings["room_share"]
        return sounds.room(rng, float(rng.uniform(*self.settings["rt60_s"]))) if wanted else None

    def noise(self, rng: Generator, length: int, speech_power: float) -> Samples:
        if rng.random() < self.settings["clean_share"]:
            return np.zeros(length, np.float32)
        noise = self.one_noise(rng, length)
        if rng.random() < self.settings["second_noise_share"]:
            second = self.one_noise(rng, length)
            noise = noise + second * gain_for(power(second), power(noise), rng.uniform(-15, 0))
        noise = equalised(rng, noise, 2 * self.settings["equalizer_db"])
        return noise * gain_for(power(noise), speech_power, -float(rng.uniform(*self.settings["snr_db"])))

    def one_noise(self, rng: Generator, length: int) -> Samples:
        draw = rng.random()
        kinds = {"babble": self.babble, "music": sounds.music, "machine": sounds.machine, "coloured": self.coloured}
        for kind, make in kinds.items():
            if (draw := draw - self.settings[f"{kind}_share"]) < 0:
                return make(rng, length)
        ratio = 2 ** (rng.uniform(-1, 1) * self.settings["noise_shift_octaves"]) if rng.random() < 0.5 else 1
        noise = fitted(at_speed(self.noises.anywhere(rng, math.ceil(length * ratio) + 1), ratio), length)
        return noise[::-1].copy() if rng.random() < 0.2 else noise

    def babble(self, rng: Generator, length: int) -> Samples:
        voices = np.stack([self.speech.anywhere(rng, length) for _ in range(rng.integers(5, 11))])
        gains = [gain_for(power(voice), 1, rng.uniform(-4, 0)) for voice in voices]
        return np.asarray(np.array(gains, np.float32) @ voices)

    def coloured(self, rng: Generator, length: int) -> Samples:
        noise, period = sounds.coloured(rng, length, rng.uniform(-0.5, 2)), int(log_uniform(rng, 0.05, 2) * RATE_HZ)
        return sounds.modulated(rng, noise, period, max(rng.uniform(-6, 9), 0))
