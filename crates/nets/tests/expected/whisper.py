"""Writes whisper.safetensors: some of what leaves each block of whisper-tiny's encoder in transformers.

The input is a formula that the test repeats. Needs torch, safetensors and transformers. Run it from anywhere.
"""

from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import WhisperModel

BANDS, FRAMES, KEPT_STEPS = 80, 3000, [0, 1, 749, 1499]


def main() -> None:
    encoder = WhisperModel.from_pretrained("openai/whisper-tiny").encoder.eval()
    frames, bands = torch.arange(FRAMES, dtype=torch.double), torch.arange(BANDS, dtype=torch.double)[:, None]
    features = (0.7 * torch.sin(0.05 * frames + 0.3 * bands) * torch.cos(0.011 * frames)).float()
    outputs: list[torch.Tensor] = []
    for block in encoder.layers:
        block.register_forward_hook(lambda _block, _inputs, output: outputs.append(output[0]))
    with torch.no_grad():
        encoder(features[None])
    kept = torch.stack([output.view(FRAMES // 2, -1)[KEPT_STEPS] for output in outputs])
    save_file({"blocks": kept}, Path(__file__).with_suffix(".safetensors"))


if __name__ == "__main__":
    main()
