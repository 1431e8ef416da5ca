"""Writes spectra.safetensors: what PyTorch, librosa and transformers make of two seconds of demo speech.

Needs torch, librosa, soundfile, safetensors and transformers. Run it from anywhere.
"""

from pathlib import Path

import librosa
import numpy as np
import soundfile
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from transformers import WhisperFeatureExtractor, WhisperModel

HERE = Path(__file__).resolve().parent
RATE = 16000


def speech() -> Tensor:
    """Long enough for two VGGish patches, and of a length that is no multiple of any hop."""
    files = sorted((HERE.parents[3] / "demo" / "speech" / "allison").iterdir())
    samples, _ = soundfile.read(max(files, key=lambda file: file.stat().st_size), dtype="float32")
    return torch.from_numpy(samples[8000:39_231].copy())


def transforms(short: Tensor) -> dict[str, Tensor]:
    """A transform, and the inverse of a spectrum that no signal has, for each framing that the project uses."""
    results = {}
    for name, fft, length, hop, window, mode in [
        ("sqrt_hann", 512, 512, 256, torch.hann_window(512).sqrt(), "constant"),
        ("short_window", 512, 400, 160, torch.hann_window(400), "reflect"),
    ]:
        spectrum = torch.stft(short, fft, hop, length, window, pad_mode=mode, return_complex=True)
        results[f"{name}.stft"] = torch.view_as_real(spectrum.T)
        gains = (torch.arange(spectrum.shape[0]) % 3 / 2)[:, None]
        results[f"{name}.inverse"] = torch.istft(spectrum * gains, fft, hop, length, window, length=len(short))
    mel = librosa.feature.melspectrogram(
        y=short.numpy(), sr=RATE, n_fft=512, win_length=400, hop_length=160, n_mels=80, pad_mode="constant"
    )
    return results | {"log_mel": torch.from_numpy(np.log(mel + 1e-10).T)}


def whisper(samples: Tensor) -> dict[str, Tensor]:
    extractor = WhisperFeatureExtractor.from_pretrained("openai/whisper-tiny")
    encoder = WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    batch = extractor(samples.numpy(), sampling_rate=RATE, return_tensors="pt", return_attention_mask=True)
    features = batch.input_features[:, :, : int(batch.attention_mask.sum())]
    hidden = nn.functional.gelu(encoder.conv2(nn.functional.gelu(encoder.conv1(features))))
    return {"whisper.features": features[0], "whisper.embedding": hidden[0].mean(-1)}


def seeded(like: Tensor) -> Tensor:
    """Values that the Rust test can make again, since 72 million are too many to store."""
    index = torch.arange(like.numel())
    uniform = (index * index % 1_000_003 * 7919 + index * 104_729) % 65_521 / 32_760.0 - 1.0
    scale: float = (6.0 * like.shape[0] / like.numel()) ** 0.5 if like.dim() > 1 else 0.1
    return (uniform * scale).view_as(like)


def vggish(samples: Tensor) -> dict[str, Tensor]:
    frames = samples.double().unfold(0, 400, 160) * torch.hann_window(400, dtype=torch.float64)
    bin_mels = torch.from_numpy(librosa.hz_to_mel(np.linspace(0, 8000, 257), htk=True))[:, None]
    low, high = librosa.hz_to_mel(np.array([125.0, 7500.0]), htk=True)
    edges = torch.from_numpy(np.linspace(low, high, 66))
    bank = (1 - (bin_mels - edges[1:-1]).abs() / (edges[1] - edges[0])).clamp(min=0)
    log_mel = (torch.fft.rfft(frames, 512).abs() @ bank + 0.01).log().float()

    layers: list[nn.Module] = []
    channels = 1
    for width, pool in [(64, True), (128, True), (256, False), (256, True), (512, False), (512, True)]:
        layers += [nn.Conv2d(channels, width, 3, padding=1), nn.ReLU(), *([nn.MaxPool2d(2)] if pool else [])]
        channels = width
    features = nn.Sequential(*layers)
    embeddings = nn.Sequential(
        nn.Linear(12288, 4096), nn.ReLU(), nn.Linear(4096, 4096), nn.ReLU(), nn.Linear(4096, 128), nn.ReLU()
    )
    for parameter in [*features.parameters(), *embeddings.parameters()]:
        parameter.copy_(seeded(parameter))
    patches = log_mel[: len(log_mel) // 96 * 96].view(-1, 1, 96, 64)
    embedding = embeddings(features(patches).permute(0, 2, 3, 1).flatten(1)).mean(0)
    return {"vggish.log_mel": log_mel[:24], "vggish.embedding": embedding}


def main() -> None:
    samples = speech()
    short = samples[:4003]
    with torch.no_grad():
        tensors = {"samples": samples} | transforms(short) | whisper(short) | vggish(samples)
    save_file(
        {name: tensor.float().contiguous().clone() for name, tensor in tensors.items()}, HERE / "spectra.safetensors"
    )


if __name__ == "__main__":
    main()
