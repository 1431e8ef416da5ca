"""What a family's twin gives the PyTorch loop."""

import json
import math
import tomllib
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from peers.corpus import Json

Batch = dict[str, Tensor]


class Twin(ABC):
    """The network, batches and losses of one of Auricle's runs, from its model.json and recipe.toml."""

    # What the names of the network's tensors start with in model.safetensors.
    scope: str
    network: nn.Module
    optimizer: Json

    def __init__(self, run: Path, corpus: Path, device: torch.device) -> None:
        self.run, self.corpus, self.device = run, corpus, device
        self.config: Json = json.loads((run / "model.json").read_text())["network"]
        (recipe,) = tomllib.loads((run / "recipe.toml").read_text()).values()
        self.recipe: Json = recipe

    @abstractmethod
    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        """A step's examples, on the host."""

    @abstractmethod
    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """The objective as `loss`, and whatever else the stage logs."""

    @abstractmethod
    def difference(self) -> tuple[str, float]:
        """With the run's weights loaded: what was compared with the stage's own result, and how far apart they are."""

    def loss_difference(self, loss: float) -> tuple[str, float]:
        theirs = json.loads((self.run / "manifest.json").read_text())["summary"]["best"]["loss"]
        return "validation loss", abs(loss / theirs - 1)


def mask(lengths: Tensor, width: int) -> Tensor:
    """`[batch, width]`: one before each length, and zero from there on."""
    return (torch.arange(width, device=lengths.device) < lengths[:, None]).float()


def window(stft: Json) -> Tensor:
    hann = torch.hann_window(stft["window_samples"])
    return {"hann": hann, "sqrt_hann": hann.sqrt()}[stft["window"]]


def mel_edges_hz(mel: Json) -> Tensor:
    """Where Slaney's triangles start, peak and end."""
    assert mel["scale"] == "slaney" and mel["low_hz"] == 0 and mel["power"]
    mels = torch.linspace(0, 15 + 27 * math.log(mel["high_hz"] / 1000, 6.4), mel["bands"] + 2, dtype=torch.double)
    return 1000 * torch.where(mels < 15, mels / 15, 6.4 ** ((mels - 15) / 27))


def triangles(edges: Tensor, at: Tensor) -> Tensor:
    """`[len(edges) - 2, len(at)]`: each peaks at one on an edge, and ends at the two beside it."""
    left, top, right = edges[:-2, None], edges[1:-1, None], edges[2:, None]
    return torch.minimum((at - left) / (top - left), (right - at) / (right - top)).clamp_min(0)


class LogMel:
    """Features of each whole window along the last axis."""

    def __init__(self, mel: Json) -> None:
        self.stft, self.offset, self.window = mel["stft"], mel["offset"], window(mel["stft"])
        self.hop, edges = self.stft["hop_samples"], mel_edges_hz(mel)
        hz = torch.fft.rfftfreq(self.stft["fft_samples"], 1 / mel["sample_rate"])
        # A row for each bin's real part, and one for its imaginary part.
        self.bank = (triangles(edges, hz).T * 2 / (edges[2:] - edges[:-2])).float().repeat_interleave(2, 0)

    def __call__(self, samples: Tensor) -> Tensor:
        bins = torch.fft.rfft(samples.unfold(-1, len(self.window), self.hop) * self.window, self.stft["fft_samples"])
        return (torch.view_as_real(bins).flatten(-2).square_() @ self.bank).add_(self.offset).log_()
