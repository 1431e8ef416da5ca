"""Speech and noise, mixed afresh under the recipe's keys, as `auricle_mixing` does it."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from peers import channels, sounds
from peers.channels import Edge, Line, fitted
from peers.corpus import Json, Part, Samples
from peers.sounds import RATE_HZ, at_speed, equalised, gain_for, log_uniform, power


def within_full_scale(*signals: Samples) -> list[Samples]:
    peak = max(float(np.abs(signal).max()) for signal in signals)
    return [signal * (0.99 / peak) for signal in signals] if peak > 0.99 else list(signals)


@dataclass
class Plan:
    """What becomes of one stretch of speech."""

    speed: float
    whispers: bool
    slowness: float
    speech_edges: list[Edge]
    room: tuple[Samples, int] | None
    noise_start: float
    line: Line


class Mixer:
    def __init__(self, corpus: Path, settings: Json) -> None:
        self.speech, self.noises, self.settings = Part(corpus, "train"), Part(corpus, "noise"), settings
        self.length = int(settings["length_s"] * RATE_HZ)

    def plan(self, rng: Generator) -> Plan:
        settings, voice = self.settings, rng.random()
        line = channels.some_line(rng, settings)
        drawls = 0 <= voice - settings["whisper_share"] < settings["drawl_share"]
        in_room = rng.random() < settings["room_share"]
        return Plan(
            speed=1 + rng.uniform(-1, 1) * settings["speed_change"],
            whispers=voice < settings["whisper_share"],
            slowness=log_uniform(rng, 1.6, 8) if drawls else 1,
            speech_edges=line.edges
            + (channels.some_edges(rng) if rng.random() < settings["speech_edge_share"] else []),
            room=sounds.room(rng, float(rng.uniform(*settings["rt60_s"]))) if in_room else None,
            noise_start=rng.uniform(0.02, 0.6) if rng.random() < settings["late_noise_share"] else 0,
            line=line,
        )

    def spoken(self, rng: Generator, plan: Plan, speech: Samples) -> Samples:
        """In the plan's voice and colour."""
        if plan.whispers:
            speech = channels.whispered(rng, speech)
        elif plan.slowness > 1:
            speech = channels.drawn_out(rng, speech, plan.slowness)
        # The offset keeps the filters out of the slow denormal range, as in the stage.
        speech = equalised(rng, speech[: self.length] + np.float32(1e-20), self.settings["equalizer_db"])
        return channels.within(plan.speech_edges, speech)

    def example(self, rng: Generator) -> tuple[Samples, Samples, int]:
        """Clean, noisy, and the rate that they stand for. One from a short utterance is shorter than `length`."""
        row, plan = self.speech.draw(rng), self.plan(rng)
        wanted = math.ceil(self.length * plan.speed / plan.slowness)
        start = int(rng.integers(max(self.speech.lengths[row] - wanted, 0) + 1))
        clean = self.spoken(rng, plan, at_speed(self.speech.read(row, start=start, count=wanted), plan.speed))
        noisy = clean.copy()
        if room := plan.room:
            clean, noisy = sounds.convolved(clean, room[0][: room[1]], room[0])
        speech_power = max(power(clean), 0.1 * self.speech.rows[row]["power"])
        late = int(plan.noise_start * len(clean))
        if rng.random() < 0.6:
            clean[:late] = noisy[:late] = 0
        noisy[late:] += self.noise(rng, plan, len(clean) - late, speech_power)
        gain = self.level_gain(rng, speech_power)
        clean, noisy = within_full_scale(clean * gain, noisy * gain)
        return clean, plan.line.damage(noisy), plan.line.rate_hz

    def level_gain(self, rng: Generator, speech_power: float) -> float:
        return gain_for(speech_power, 1, float(rng.uniform(*self.settings["level_db"])))

    def noise(self, rng: Generator, plan: Plan, length: int, speech_power: float) -> Samples:
        if rng.random() < self.settings["clean_share"]:
            return np.zeros(length, np.float32)
        noise = self.one_noise(rng, length)
        if rng.random() < self.settings["second_noise_share"]:
            second = self.one_noise(rng, length)
            noise = noise + second * gain_for(power(second), power(noise), rng.uniform(-15, 0))
        noise = channels.within(plan.line.edges, equalised(rng, noise, 2 * self.settings["equalizer_db"]))
        limits_db = self.settings["high_snr_db" if rng.random() < self.settings["high_snr_share"] else "snr_db"]
        return noise * gain_for(power(noise), speech_power, -float(rng.uniform(*limits_db)))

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
