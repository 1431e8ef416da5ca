"""The twin of `train-gan` in its regression phase."""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from peers.channels import fitted
from peers.corpus import Part, spread
from peers.layers import Stack
from peers.loudness import Loudness
from peers.mixer import Mixer
from peers.twin import Batch, Twin, mask, triangles, window

VALID_S = 8
OCTAVE_THIRDS = 15
FLOOR = 1e-9
# A spectrum is its real and its imaginary plane: PyTorch's complex kernels are slower, forwards and backwards.
Spectrum = tuple[Tensor, Tensor]


def power(spectrum: Spectrum) -> Tensor:
    return torch.addcmul(spectrum[0] * spectrum[0], spectrum[1], spectrum[1])


def warp(bins: int, points: int) -> Tensor:
    """`[points, bins]`: triangles that lie on the low bins, and then ever wider apart."""
    knee, index = points * 5 // 8 - 1, torch.arange(-1.0, points + 1)
    rising = knee * ((bins - 1) / knee) ** ((index - knee) / (points - 1 - knee))
    return triangles(torch.where(index <= knee, index, rising.maximum(index)), torch.arange(bins))


class Denoiser(Twin):
    scope = "generator"

    def __init__(self, run: Path, corpus: Path, device: torch.device) -> None:
        super().__init__(run, corpus, device)
        config, self.weights = self.config, self.recipe["loss"]
        assert config["mapping"] == "mask" and self.weights["waveform"] == 0, "only the default has a twin"
        self.network = self.stack = Stack(config["layers"], config["channels"])
        self.optimizer, self.mixer = self.recipe["optimizers"]["regression"], Mixer(corpus, self.recipe["mix"])
        self.fft, self.hop = config["stft"]["fft_samples"], config["stft"]["hop_samples"] * config["passes"]
        self.window, self.spread = (
            window(config["stft"]).to(device),
            warp(self.fft // 2 + 1, config["channels"]).to(device),
        )
        self.pool = (self.spread / self.spread.sum(1, keepdim=True)).T.contiguous()
        thirds = (3 * torch.log2(torch.fft.rfftfreq(self.fft, 1 / config["sample_rate"]) / 150)).round()
        self.thirds = (thirds[:, None] == torch.arange(OCTAVE_THIRDS)).float().to(device)
        self.segment = max(round(0.384 * config["sample_rate"] / self.hop), 3)
        self.loudness = Loudness(self.fft, self.hop, config["sample_rate"], device)

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        examples = [self.mixer.example(rng) for _ in range(self.recipe["batch_size"])]
        cleans, noisies, rates = zip(*examples, strict=True)
        clean, noisy = (np.stack([fitted(each, self.mixer.length) for each in side]) for side in (cleans, noisies))
        lengths = torch.tensor([len(pair[0]) for pair in examples])
        return {
            "clean": torch.from_numpy(clean),
            "noisy": torch.from_numpy(noisy),
            "lengths": lengths,
            "rates": torch.tensor(rates),
        }

    def analyse(self, samples: Tensor) -> Spectrum:
        width, lead = samples.shape[1], self.fft // 2
        after = (math.ceil((width + lead) / self.hop) - 1) * self.hop + lead - width
        bins = torch.fft.rfft(functional.pad(samples, (lead, after)).unfold(1, self.fft, self.hop) * self.window)
        return bins.real.contiguous(), bins.imag.contiguous()

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        lengths, noisy, target = batch["lengths"], self.analyse(batch["noisy"]), self.analyse(batch["clean"])
        if "rates" in batch:
            within = mask(batch["rates"] * self.fft // (2 * self.config["sample_rate"]) + 1, self.fft // 2 + 1)[:, None]
            noisy = noisy[0] * within, noisy[1] * within
        with torch.autocast(self.device.type, enabled=False):
            level = (power(noisy) @ self.pool + 1e-9).log() * 0.25 + 1
        logits = self.stack.batch_first(level)
        with torch.autocast(self.device.type, enabled=False):
            gains = logits.sigmoid() @ self.spread
            frames = (lengths + self.fft // 2 + self.hop - 1) // self.hop
            terms = self.terms((noisy[0] * gains, noisy[1] * gains), target, frames)
        terms["loss"] = terms["spectrum"] + self.weights["snr"] * terms["error_db"]
        for name in ("envelope", "loudness"):
            terms["loss"] = terms["loss"] + self.weights[name] * terms[name]
        return {name: (values * lengths).sum() / lengths.sum() for name, values in terms.items()}

    def terms(self, estimate: Spectrum, target: Spectrum, frames: Tensor) -> dict[str, Tensor]:
        """Each with one value for each example."""
        valid, powers = mask(frames, target[0].shape[1]), (power(estimate), power(target))

        def mean(values: Tensor) -> Tensor:
            return (values.mean(-1) * valid).sum(-1) / frames

        def error(ours: Tensor, theirs: Tensor) -> Tensor:
            return mean(functional.mse_loss(ours, theirs, reduction="none"))

        def compressed(spectrum: Spectrum, squares: Tensor) -> list[Tensor]:
            floored = squares + 1e-10
            gain = (floored.log() * ((self.weights["compression"] - 1) / 2)).exp()
            return [spectrum[0] * gain, spectrum[1] * gain, floored.sqrt() * gain]

        real, imaginary, magnitude = map(error, compressed(estimate, powers[0]), compressed(target, powers[1]))
        plain = error(estimate[0], target[0]) + error(estimate[1], target[1])
        return {
            "spectrum": self.weights["complex"] * (real + imaginary) + self.weights["magnitude"] * magnitude,
            "error_db": 10 * (plain / (mean(powers[1]) + 2.5e-4) + 1e-3).log10(),
            "envelope": self.envelope_error(powers, frames, valid),
            "loudness": self.loudness.error(powers, frames, valid),
        }

    def envelope_error(self, powers: tuple[Tensor, Tensor], frames: Tensor, valid: Tensor) -> Tensor:
        length, stride = self.segment, self.segment // 3
        envelopes = [(each @ self.thirds + FLOOR).sqrt() * valid[..., None] for each in powers]
        ours, theirs = (each.unfold(1, length, stride).contiguous() for each in envelopes)
        energy = theirs.square().sum((-1, -2)) * mask(
            (frames.clamp_min(length) - length) // stride + 1, theirs.shape[1]
        )
        weights = energy / (energy + energy.amax(1, keepdim=True) * 1e-3 + FLOOR)
        ours, theirs = (each - each.mean(-1, keepdim=True) for each in (ours, theirs))
        spreads = ((ours * ours).sum(-1) + FLOOR) * (theirs.square().sum(-1) + FLOOR)
        errors = 1 - ((ours * theirs).sum(-1) * spreads.rsqrt()).mean(-1)
        return torch.div((errors * weights).sum(-1), weights.sum(-1) + FLOOR)

    def difference(self) -> tuple[str, float]:
        valid, losses, lengths = Part(self.corpus, "valid"), [], []
        for row in spread(list(range(len(valid.rows))), self.recipe["valid_utterances"]):
            sides = (valid.read(row, side, count=VALID_S * self.config["sample_rate"]) for side in ("samples", "noisy"))
            clean, noisy = (torch.from_numpy(side)[None].to(self.device) for side in sides)
            lengths.append(clean.shape[1])
            batch = {"clean": clean, "noisy": noisy, "lengths": torch.tensor(lengths[-1:], device=self.device)}
            losses.append(self.losses(batch)["loss"].item())
        return self.loss_difference(float(np.average(losses, weights=lengths)))


TWIN = Denoiser
