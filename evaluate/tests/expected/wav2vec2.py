"""Writes what `transformers` makes of some audio: expected.safetensors (input and logits) and expected.json (texts).

With no arguments it first makes a tiny seeded wav2vec2 model, and puts everything in wav2vec2/ beside this script.
Needs torch, transformers, safetensors and soundfile.
"""

import argparse
import json
import string
from pathlib import Path

import numpy as np
import soundfile
import torch
import transformers
from numpy.typing import NDArray
from safetensors.torch import save_file

RATE = 16_000


def write_tiny_model(folder: Path) -> None:
    tokens = ["<pad>", "<s>", "</s>", "<unk>", "|", *string.ascii_uppercase[:5]]
    config = transformers.Wav2Vec2Config(
        vocab_size=len(tokens),
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=24,
        conv_dim=[8] * 7,
        num_conv_pos_embeddings=8,
        num_conv_pos_embedding_groups=2,
    )
    torch.manual_seed(3)
    model = transformers.Wav2Vec2ForCTC(config)
    with torch.no_grad():
        # The usual start has zero biases and unit gains, which would hide a tensor that is never applied.
        for parameter in model.parameters():
            parameter.add_(0.2 * torch.randn_like(parameter))
        # With these, the output has word breaks and blanks as well as letters.
        logits = model.eval()(torch.randn(1, RATE)).logits[0]
        model.lm_head.bias -= logits.mean(0)
        model.lm_head.bias[1:4] -= 10
    model.save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(tokens)}) + "\n")


def write_expected(model_folder: Path, signals: list[NDArray[np.float32]], out: Path) -> None:
    model = transformers.Wav2Vec2ForCTC.from_pretrained(model_folder).eval()
    extractor = transformers.Wav2Vec2FeatureExtractor.from_pretrained(model_folder)
    tokenizer = transformers.Wav2Vec2CTCTokenizer(model_folder / "vocab.json")
    tensors: dict[str, torch.Tensor] = {}
    texts = []
    for case, samples in enumerate(signals):
        normalised = extractor(samples, sampling_rate=RATE, return_tensors="pt").input_values
        with torch.no_grad():
            logits = model(normalised).logits[0]
        named = {"samples": torch.from_numpy(samples), "input": normalised[0], "logits": logits}
        tensors |= {f"{name}.{case}": tensor for name, tensor in named.items()}
        texts.append(" ".join(tokenizer.decode(logits.argmax(-1)).split()))
    save_file(tensors, out / "expected.safetensors")
    (out / "expected.json").write_text(json.dumps(texts) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="a pretrained model's folder, in place of the tiny one")
    parser.add_argument("--audio", type=Path, nargs="+", help="mono files at 16 kHz, for that model")
    parser.add_argument("--out", type=Path, default=Path(__file__).with_name("wav2vec2"))
    arguments = parser.parse_args()
    if arguments.model:
        signals = [soundfile.read(path, dtype="float32")[0] for path in arguments.audio]
    else:
        write_tiny_model(arguments.out)
        signals = [np.random.default_rng(0).normal(0.05, 0.1, 9_001).astype(np.float32)]
    write_expected(arguments.model or arguments.out, signals, arguments.out)


if __name__ == "__main__":
    main()
