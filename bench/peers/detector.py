"""The twin of `train-vad`. Its labels come ready with the corpus, whereas the stage works them out as it trains."""

import itertools
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from peers import sounds
from peers.channels import fitted
from peers.corpus import Samples
from peers.layers import Stack
from peers.mixer import Mixer, Plan, within_full_scale
from peers.sounds import RATE_HZ, log_uniform
from peers.twin import Batch, LogMel, Twin

FADE = np.linspace(0, 1, 64, False, dtype=np.float32)


class Detector(Twin):
    scope = "detector.layers"

    def __init__(self, run: Path, corpus: Path, device: torch.device) -> None:
        super().__init__(run, corpus, device)
        assert "layers" in self.config and self.recipe["l2"] == 0, "only the default has a twin"
        self.mel, self.scenes, self.optimizer = (
            LogMel(self.config["mel"]),
            self.recipe["scenes"],
            self.recipe["optimizer"],
        )
        self.network = self.stack = Stack(self.config["layers"], self.config["mel"]["bands"])
        self.mixer, self.hop = Mixer(corpus, self.scenes), self.mel.hop

    def arrange(self, rng: Generator, row: int, plan: Plan) -> tuple[Samples, Samples]:
        """Turns of the utterance with pauses between them, and a label for each hop."""
        settings, speech, length = self.scenes, self.mixer.speech, int(self.mixer.length / plan.slowness)
        track, labels = np.zeros(length, np.float32), np.zeros(self.mixer.length // self.hop + 1, np.float32)
        if rng.random() < settings["noise_only_share"]:
            return track, labels
        segments, available = speech.rows[row]["speech"], int(speech.lengths[row])
        cuts = [(before[1] + after[0]) // 2 for before, after in itertools.pairwise(segments)]
        ratio, start, at = plan.speed, int(rng.integers(available)), 0
        if rng.random() < 0.5:
            at = int(rng.uniform(0, min(settings["pause_s"][1], length / RATE_HZ)) * RATE_HZ)
            start = max((cut for cut in cuts if cut <= start), default=0)
        while at < length:
            end = next((cut for cut in cuts if cut > start and rng.random() < settings["pause_share"]), available)
            count = min(end - start, int((length - at) * ratio) + 1)
            turn = sounds.at_speed(speech.read(row, start=start, count=count), ratio)[: length - at]
            turn *= sounds.gain(rng.uniform(-1, 1) * settings["turn_level_db"])
            if len(turn) > 2 * len(FADE):
                turn[: len(FADE)] *= FADE
                turn[-len(FADE) :] *= FADE[::-1]
            track[at : at + len(turn)] = turn
            for segment in segments:
                places = (at + min(max(edge - start, 0), count) / ratio for edge in segment)
                first, last = (int(place * plan.slowness) // self.hop for place in places)
                labels[first:last] = 1
            at, start = at + len(turn) + int(log_uniform(rng, *settings["pause_s"]) * RATE_HZ), end % available
        return track, labels

    def scene(self, rng: Generator) -> tuple[Samples, Samples]:
        row, plan = self.mixer.speech.draw(rng), self.mixer.plan(rng)
        (samples, labels), speech_power = self.arrange(rng, row, plan), self.mixer.speech.rows[row]["power"]
        samples = fitted(self.mixer.spoken(rng, plan, samples), self.mixer.length)
        if plan.room:
            (samples,) = sounds.convolved(samples, plan.room[0])
        noisy = samples[int(plan.noise_start * len(samples)) :]
        change = [int(rng.integers(1, len(noisy)))] if rng.random() < self.scenes["noise_change_share"] else []
        for part in np.split(noisy, change):
            part += self.mixer.noise(rng, plan, len(part), speech_power)
        return plan.line.damage(within_full_scale(samples * self.mixer.level_gain(rng, speech_power))[0]), labels

    def features(self, samples: Samples) -> Tensor:
        lead = len(self.mel.window) - self.config["look_ahead_samples"]
        return self.mel(functional.pad(torch.from_numpy(samples), (lead, 0)))

    def batch(self, step: int, rng: Generator) -> Batch:
        samples, labels = zip(*(self.scene(rng) for _ in range(self.recipe["batch_size"])), strict=True)
        inputs = torch.stack([*map(self.features, samples)])
        return {"inputs": inputs, "labels": torch.from_numpy(np.stack(labels)[:, : inputs.shape[1]].copy())}

    def log_odds(self, inputs: Tensor) -> Tensor:
        return self.stack.batch_first((inputs - self.config["input_mean"]) / self.config["input_spread"]).squeeze(-1)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        log_odds, labels = self.log_odds(batch["inputs"]), batch["labels"]
        accuracy = ((log_odds >= 0) == labels).float().mean()
        return {"loss": functional.binary_cross_entropy_with_logits(log_odds, labels), "accuracy": accuracy}

    def difference(self) -> tuple[str, float]:
        """The validation scenes come from the stage's own random numbers, so one recording stands in for them."""
        samples = np.fromfile(self.run / "probe.wav", np.int16, offset=44).astype(np.float32) / np.float32(32768)
        ours = self.log_odds(self.features(samples)[None].to(self.device)).sigmoid()[0].cpu().numpy()
        theirs = np.loadtxt(self.run / "probe.csv", delimiter=",", skiprows=1)[: len(ours), 1]
        return "probabilities", float(np.abs(ours - theirs).max())


TWIN = Detector
