"""The twin of `train-mimic actor`: a perceptron from noisy log-mel frames with their context to clean ones."""

import itertools
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from peers.channels import fitted
from peers.corpus import Json, Part, Samples, spread
from peers.mixer import Mixer
from peers.twin import Batch, LogMel, Twin, mask

VALID_FRAMES = 2000


class Network(nn.Module):
    def __init__(self, sizes: Json, bands: int) -> None:
        super().__init__()
        widths = [(2 * sizes["context"] + 1) * bands, *[sizes["width"]] * sizes["layers"]]
        self.hidden = nn.ModuleList(itertools.starmap(nn.Linear, itertools.pairwise(widths)))
        self.output, self.context, self.leak = nn.Linear(widths[-1], bands), sizes["context"], sizes["leak"]
        # The stage fits these to a sample at its launch. They change no step's time.
        self.mean, self.deviation = nn.Buffer(torch.full([bands], -9.0)), nn.Buffer(torch.full([bands], 4.0))

    def forward(self, noisy: Tensor, frames: Tensor) -> Tensor:
        (batch, width, _), device = noisy.shape, noisy.device
        rows = torch.arange(width, device=device)[:, None] + torch.arange(
            -self.context, self.context + 1, device=device
        )
        rows = (
            rows.minimum(frames[:, None, None] - 1).clamp_min(0)
            + width * torch.arange(batch, device=device)[:, None, None]
        )
        x = ((noisy - self.mean) / self.deviation).flatten(0, 1).index_select(0, rows.flatten()).view(batch * width, -1)
        for layer in self.hidden:
            x = functional.leaky_relu_(layer(x), self.leak)
        return noisy.addcmul(self.output(x).float().view_as(noisy), self.deviation)


class Actor(Twin):
    scope = "actor"

    def __init__(self, run: Path, corpus: Path, device: torch.device) -> None:
        super().__init__(run, corpus, device)
        config, recipe = self.config, self.recipe
        assert config["residual"] and recipe["dropout"] == recipe["l2_weight"] == 0, "only the default has a twin"
        self.network, self.optimizer = Network(config["network"], config["features"]["width"]), recipe["optimizer"]
        self.mixer, self.mel = Mixer(corpus, recipe["mix"]), LogMel(config["features"]["mel"])

    def features(self, samples: Samples) -> Tensor:
        centred = self.mel.stft["padding"] == "zeros"
        return self.mel(functional.pad(torch.from_numpy(samples), [len(self.mel.window) // 2 * centred] * 2))

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        examples = [self.mixer.example(rng) for _ in range(self.recipe["batch_size"])]
        cleans, noisies, _ = zip(*examples, strict=True)
        sides = (np.stack([fitted(each, self.mixer.length) for each in side]) for side in (cleans, noisies))
        clean, noisy = map(self.features, sides)
        frames = [clean.shape[1] - (self.mixer.length - len(pair[0])) // self.mel.hop for pair in examples]
        return {"clean": clean, "noisy": noisy, "frames": torch.tensor(frames)}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        clean, frames = batch["clean"], batch["frames"]
        errors = functional.mse_loss(self.network(batch["noisy"], frames), clean, reduction="none").sum(-1)
        return {"loss": (errors * mask(frames, clean.shape[1])).sum() / (frames.sum() * clean.shape[2])}

    def difference(self) -> tuple[str, float]:
        valid, losses, frames = Part(self.corpus, "valid"), [], []
        for row in spread(list(range(len(valid.rows))), self.recipe["valid_utterances"]):
            clean, noisy = (self.features(valid.read(row, side))[None, :VALID_FRAMES] for side in ("samples", "noisy"))
            frames.append(clean.shape[1])
            batch = {"clean": clean, "noisy": noisy, "frames": torch.tensor(frames[-1:])}
            losses.append(self.losses({name: each.to(self.device) for name, each in batch.items()})["loss"].item())
        return self.loss_difference(float(np.average(losses, weights=frames)))


TWIN = Actor
