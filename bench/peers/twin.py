"""What a family's twin gives the PyTorch loop."""

import json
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
