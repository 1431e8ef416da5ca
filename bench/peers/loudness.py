"""The twin of the denoiser's loudness term."""

import torch
from torch import Tensor
from torch.nn import functional

from peers.twin import mask

BANDS = 42
BAND_BARK = 0.5


def edge_hz(bands: Tensor) -> Tensor:
    bark = 0.4 + BAND_BARK * bands
    return 1960 * (bark + 0.53) / (26.28 - bark)


class Loudness:
    def __init__(self, fft: int, hop: int, rate_hz: int, device: torch.device) -> None:
        edges, bins = edge_hz(torch.arange(BANDS + 1.0)) * fft / rate_hz, torch.arange(fft // 2 + 1.0)[:, None]
        self.bank = ((edges[1:].minimum(bins + 0.5) - edges[:-1].maximum(bins - 0.5)).relu() / BAND_BARK).to(device)
        khz = edge_hz(torch.arange(BANDS, device=device) + 0.5) / 1000
        self.speech_band = BAND_BARK * ((khz >= 0.35) & (khz < 3.25))
        self.thresholds = 10 ** ((3.64 * khz**-0.8 - 6.5 * (-0.6 * (khz - 3.3) ** 2).exp() + 1e-3 * khz**4) / 10)
        self.quietest, self.syllable = 3e-7 * fft**2, max(round(0.32 * rate_hz / hop), 2)

    def sones(self, power: Tensor) -> Tensor:
        growth = (((power / self.thresholds).clamp_min(1) * 0.5 + 0.5).log() * 0.23).exp()
        return (growth - 1) * (0.187 * (2 * self.thresholds) ** 0.23)

    def over_time(self, by_frame: Tensor, frames: Tensor) -> Tensor:
        step = self.syllable // 2
        sixth = functional.pad(((by_frame / 45).tanh() * 45) ** 6, (0, self.syllable - 1))
        squares = (sixth.unfold(1, self.syllable, step).mean(-1) + 1e-12) ** (1 / 3)
        counts = (frames + step - 1) // step
        return ((squares * mask(counts, squares.shape[1])).sum(-1) / counts).sqrt()

    def error(self, powers: tuple[Tensor, Tensor], frames: Tensor, valid: Tensor) -> Tensor:
        ours, theirs = (each @ self.bank for each in powers)
        gain = 2e8 / ((theirs @ self.speech_band * valid).sum(-1) / frames + self.quietest)[:, None, None]
        ours, theirs = ours * gain, theirs * gain
        heard, wanted = self.sones(ours), self.sones(theirs)
        disturbance = ((heard - wanted).abs() - 0.25 * heard.minimum(wanted)).relu()
        excess = (((ours + 50) / (theirs + 50)).log().clamp_max(2.07) * 1.2).exp()
        all_bark = BANDS * BAND_BARK
        symmetric = (disturbance.square().sum(-1) / all_bark + 1e-8).sqrt() * (all_bark * BAND_BARK)
        asymmetric = (disturbance * excess * (excess >= 3)).sum(-1) * BAND_BARK
        audibility = ((theirs.sum(-1) + 1e5) / 1e7) ** -0.04 * valid
        return 0.09 * self.over_time(symmetric * audibility, frames) + 0.04 * self.over_time(
            asymmetric * audibility, frames
        )
