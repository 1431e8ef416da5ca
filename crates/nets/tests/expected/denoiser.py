"""Writes denoiser.safetensors: the output of fixtures/denoiser-v1, from PyTorch and the model's two files alone.

Needs torch and safetensors, and spectra.safetensors for its input. Run it from anywhere.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

HERE = Path(__file__).resolve().parent
MODEL = HERE.parent / "fixtures" / "denoiser-v1"
WEIGHTS = load_file(MODEL / "model.safetensors")


def stack(layers: list[dict[str, Any]], name: str, x: Tensor) -> Tensor:
    for index, layer in enumerate(layers):
        x = apply(layer, f"{name}.{index}", x)
    return x


def apply(layer: dict[str, Any], name: str, x: Tensor) -> Tensor:
    """`x` is (time, bands, channels)."""
    own = {key.rpartition(".")[2]: value for key, value in WEIGHTS.items() if key.rpartition(".")[0] == name}
    match layer["kind"]:
        case "dense":
            return nn.functional.linear(x, own["weight"], own["bias"])
        case "lstm":
            lstm = nn.LSTM(x.shape[-1], layer["width"])
            lstm.load_state_dict({f"{key}_l0": value for key, value in own.items()})
            return torch.as_tensor(lstm(x)[0])
        case "norm":
            return nn.functional.layer_norm(x, x.shape[-1:], own["weight"], own["bias"])
        case "relu":
            return x.relu()
        case "residual":
            return x + stack(layer["layers"], name, x)
        case "contrast":
            ages = torch.arange(len(x))[:, None] - torch.arange(len(x))
            decays = (-ages / layer["frames"]).exp().tril()
            return torch.cat([x, 2 * (x - torch.einsum("ts,sbc->tbc", decays / decays.sum(1, keepdim=True), x))], -1)
        case "direct":
            output = stack(layer["layers"], name, x)
            return output + (x * own["weight"]).unflatten(-1, (-1, output.shape[-1])).sum(-2)
        case "bands":
            step = x.shape[-1] // layer["planes"] // layer["count"]
            planes = [nn.functional.pad(plane, (step // 2, step // 2)) for plane in x[:, 0].chunk(layer["planes"], -1)]
            bands = torch.cat([plane.unfold(-1, 2 * step, step) for plane in planes], -1)
            return stack(layer["layers"], name, bands).flatten(1)[:, None]
        case "band_bias":
            return x + own["bias"]
        case "across_bands":
            return stack(layer["layers"], name, x.flatten(1)[:, None]).view_as(x)
    raise ValueError(layer["kind"])


def main() -> None:
    network = json.loads((MODEL / "model.json").read_text())["network"]
    samples, window = load_file(HERE / "spectra.safetensors")["samples"][:4003], torch.hann_window(512).sqrt()
    points, knee = network["channels"], network["channels"] * 5 // 8 - 1
    places = np.concatenate([np.arange(knee), np.geomspace(knee, 256, points - knee)])
    spread = torch.from_numpy(np.stack([np.interp(np.arange(257), places, one) for one in np.eye(points)])).float()

    padded = nn.functional.pad(samples, (0, -len(samples) % 256))
    spectrum = torch.stft(padded, 512, 256, window=window, pad_mode="constant", return_complex=True).T
    level = (spectrum.abs().square() @ (spread / spread.sum(1, keepdim=True)).T + 1e-9).log() / 4 + 1
    with torch.no_grad():
        gains = stack(network["layers"], "generator", level[:, None])[:, 0].sigmoid() @ spread
    enhanced = torch.istft((spectrum * gains).T, 512, 256, window=window, length=len(samples))
    save_file({"enhanced": enhanced}, HERE / "denoiser.safetensors")


if __name__ == "__main__":
    main()
