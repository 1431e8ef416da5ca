"""The causal layer kinds of model.json, with the tensor names that Auricle gives them."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from peers.corpus import Json


class Stack(nn.Module):
    """Layers in sequence, on `[time, batch × bands, channels]`."""

    def __init__(self, configs: Sequence[Json], inputs: int, bands: int = 1) -> None:
        super().__init__()
        self.layers, self.width = list[nn.Module](), inputs
        for index, config in enumerate(configs):
            layer, self.width = build(config, self.width, bands)
            self.layers.append(layer)
            self.add_module(str(index), layer)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            x = layer(x)
        return x

    def batch_first(self, x: Tensor) -> Tensor:
        return self.forward(x.transpose(0, 1).contiguous()).transpose(0, 1).float()


class Lstm(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, width)

    def forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.lstm(x)[0]
        return output


class Residual(Stack):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class Contrast(nn.Module):
    """The running mean is one matrix product, and its matrix is kept while the length stays."""

    def __init__(self, frames: float) -> None:
        super().__init__()
        self.frames, self.shares = frames, torch.empty(0)

    def forward(self, x: Tensor) -> Tensor:
        if len(self.shares) != len(x):
            now = torch.arange(len(x), device=x.device)
            decays = ((now - now[:, None]).clamp_max(0) / self.frames).exp().tril()
            self.shares = decays / decays.sum(1, keepdim=True)
        with torch.autocast(x.device.type, enabled=False):
            return torch.cat([x, 2 * (x - (self.shares @ x.flatten(1)).view_as(x))], -1)


class Direct(Stack):
    def __init__(self, configs: Sequence[Json], inputs: int, bands: int) -> None:
        super().__init__(configs, inputs, bands)
        self.weight = nn.Parameter(torch.full([inputs], 0.75))

    def forward(self, x: Tensor) -> Tensor:
        output = super().forward(x).to(x.dtype)
        for plane, weight in zip(x.chunk(x.shape[2] // self.width, -1), self.weight.view(-1, self.width), strict=True):
            output = output.addcmul(plane, weight)
        return output


class Bands(Stack):
    def __init__(self, config: Json, inputs: int) -> None:
        super().__init__(config["layers"], 2 * inputs // config["count"], config["count"])
        self.count, self.planes = config["count"], config["planes"]

    def forward(self, x: Tensor) -> Tensor:
        frames, rows, step = len(x), x.shape[1], x.shape[2] // self.planes // self.count
        planes = functional.pad(x.view(frames, rows, self.planes, -1), (step // 2, step - step // 2))
        windows = planes.unfold(3, 2 * step, step).transpose(2, 3).reshape(frames, rows * self.count, -1)
        return super().forward(windows).reshape(frames, rows, -1)


class BandBias(nn.Module):
    def __init__(self, bands: int, width: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(bands, width))

    def forward(self, x: Tensor) -> Tensor:
        return (x.view(len(x), -1, *self.bias.shape) + self.bias).view_as(x)


class AcrossBands(Stack):
    def __init__(self, configs: Sequence[Json], inputs: int, bands: int) -> None:
        super().__init__(configs, bands * inputs)
        self.count = bands

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.reshape(len(x), x.shape[1] // self.count, -1)).reshape(len(x), x.shape[1], -1)


def build(config: Json, inputs: int, bands: int) -> tuple[nn.Module, int]:
    """The layer, and its output's width."""
    match config["kind"]:
        case "dense":
            return nn.Linear(inputs, config["width"]), config["width"]
        case "lstm":
            return Lstm(inputs, config["width"]), config["width"]
        case "norm":
            return nn.LayerNorm(inputs), inputs
        case "relu":
            return nn.ReLU(), inputs
        case "residual":
            return Residual(config["layers"], inputs, bands), inputs
        case "contrast":
            return Contrast(config["frames"]), 2 * inputs
        case "direct":
            return (direct := Direct(config["layers"], inputs, bands)), direct.width
        case "bands":
            return (banded := Bands(config, inputs)), banded.count * banded.width
        case "band_bias":
            return BandBias(bands, inputs), inputs
        case "across_bands":
            return (across := AcrossBands(config["layers"], inputs, bands)), across.width // bands
    raise ValueError(f"the layer kind {config['kind']} has no twin")
