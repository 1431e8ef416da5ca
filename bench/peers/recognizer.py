"""The twin of `train-ppg recognizer`: gated convolution blocks and CTC, on stored features."""

import math
import re
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from peers.corpus import Json, Part, Samples, spread
from peers.twin import Batch, Twin, mask, mel_edges_hz

PADDING_FRAMES = 48
POOL_BATCHES = 24
WILDCARD_COST = 0.3
ADDED_DEVIATION_DB = 3.0


def channels_last(convolution: nn.Module, x: Tensor) -> Tensor:
    """Convolves `[batch, time, bands, channels]` where it lies, which is oneDNN's fast case."""
    planes: Tensor = convolution(x.permute(0, 3, 1, 2))
    return planes.permute(0, 2, 3, 1)


class Block(nn.Module):
    def __init__(self, width: int, kernel: int, dropout: float) -> None:
        super().__init__()
        self.before, self.widen = nn.LayerNorm(width), nn.Linear(width, 2 * width)
        self.depthwise = nn.Conv2d(width, width, (kernel, 1), padding=(kernel // 2, 0), groups=width)
        self.after, self.dropout, self.output = nn.LayerNorm(width), nn.Dropout(dropout), nn.Linear(width, width)

    def forward(self, x: Tensor, valid: Tensor) -> Tensor:
        gated = functional.glu(self.widen(self.before(x)))
        mixed = channels_last(self.depthwise, (gated * valid.to(gated.dtype))[:, :, None]).squeeze(2)
        return torch.add(x, self.output(self.dropout(functional.silu(self.after(mixed)))))


class Network(nn.Module):
    def __init__(self, config: Json, dropout: float) -> None:
        super().__init__()
        encoder, channels, self.stride = config["encoder"], config["front_channels"], config["stride"]
        assert encoder["kind"] == "blocks" and channels and config["standardise"], "only the default has a twin"
        width, reach = encoder["width"], (self.stride + 1) // 2
        first = nn.Conv2d(1, channels, (2 * reach + 1, 5), (self.stride, 2), (reach, 2))
        self.front = nn.ModuleList([first, nn.Conv2d(channels, channels, 3, (1, 2), 1)])
        self.blocks = [Block(width, encoder["kernel"], dropout) for _ in range(encoder["layers"])]
        inputs = channels * math.ceil(config["features"]["mel"]["bands"] / 4)
        ends = {"input": nn.Linear(inputs, width), "norm": nn.LayerNorm(width)}
        self.encoder = nn.ModuleDict(ends | {str(index): block for index, block in enumerate(self.blocks)})
        self.output = nn.Linear(width, len(config["alphabet"]) + 1)

    def forward(self, features: Tensor, frames: Tensor) -> tuple[Tensor, Tensor]:
        x, frames = channels_last(self.front[0], features[..., None]).relu(), (frames + self.stride - 1) // self.stride
        valid = mask(frames, x.shape[1])[..., None]
        x = self.encoder["input"](channels_last(self.front[1], x * valid[..., None].to(x.dtype)).relu().flatten(2))
        for block in self.blocks:
            x = block(x, valid)
        return self.output(self.encoder["norm"](x)).float(), frames


def interpolated(values: Samples, places: Samples, axis: int) -> Samples:
    below = np.minimum(places.astype(int), values.shape[axis] - 1)
    low, high = (values.take(at, axis, mode="clip") for at in (below, below + 1))
    return np.asarray(low + np.expand_dims(places % 1, 1 - axis) * (high - low), np.float32)


def kept(rng: np.random.Generator, length: int, masks: int, widest: int) -> Tensor:
    ones = np.ones(length, np.float32)
    for width in rng.integers(min(widest, length) + 1, size=masks):
        ones[rng.integers(length - width + 1) :][:width] = 0
    return torch.from_numpy(ones)


def factors(rng: np.random.Generator, share: float, count: int) -> Samples:
    return np.exp(rng.uniform(-1, 1, count) * math.log1p(share)).astype(np.float32)


class Recognizer(Twin):
    scope = "recognizer"

    def __init__(self, run: Path, corpus: Path, device: torch.device) -> None:
        super().__init__(run, corpus, device)
        self.network, self.optimizer = Network(self.config, self.recipe["dropout"]), self.recipe["optimizer"]
        self.mel, (self.floor_db, top_db) = self.config["features"]["mel"], self.config["features"]["range_db"]
        self.span_db, self.hop_s = top_db - self.floor_db, self.mel["stft"]["hop_samples"] / self.mel["sample_rate"]
        self.lexicon = dict(line.split("\t") for line in (run / "lexicon.txt").read_text().splitlines()[1:])
        self.labels = {symbol: index + 1 for index, symbol in enumerate(self.config["alphabet"])}
        self.wildcard, self.train = len(self.labels) + 1, Part(corpus, "train")
        self.tokens = self.spell(self.train)
        self.centres = mel_edges_hz(self.mel)[1:-1].numpy()

    def spell(self, part: Part) -> dict[int, list[int]]:
        """The labels of each row that has a transcript, and frames enough for it. An unknown word is one wildcard."""
        spelt = {}
        for index, row in enumerate(part.rows):
            words = re.findall(r"[\w']+", (row["text"] or "").lower())
            phones = [phone for word in words for phone in self.lexicon.get(word, "?").split()]
            if 0 < 2 * len(phones) * self.config["stride"] * self.mel["bands"] < row["log_mel"][1] * 1.5:
                spelt[index] = [self.labels.get(phone, self.wildcard) for phone in phones]
        return spelt

    def features(self, part: Part, row: int) -> Samples:
        levels_db = part.read(row, "log_mel").reshape(-1, self.mel["bands"]) * np.float32(10 / math.log(10))
        return np.asarray(np.clip((levels_db - self.floor_db) / self.span_db, 0, 1))

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        size, augment, bands = self.recipe["batch_size"], self.recipe["augment"], self.mel["bands"]
        batches = min(max(len(self.tokens) // size, 1), POOL_BATCHES)
        pool_rng = np.random.default_rng([1, step // batches])
        pool = pool_rng.choice(list(self.tokens), batches * size, replace=False)
        lengths = self.train.lengths[pool] / self.mel["stft"]["hop_samples"] + 1
        lengths = np.rint(lengths * factors(pool_rng, augment["stretch"], len(pool))).astype(int)
        chosen = pool_rng.permutation(np.argsort(lengths).reshape(batches, size))[step % batches]
        rows, frames = pool[chosen], lengths[chosen]

        width = -(-frames.max() // PADDING_FRAMES) * PADDING_FRAMES
        features, kept_frames, kept_bands = torch.zeros(size, width, bands), torch.zeros(size, width, 1), []
        for at, (row, length, warp) in enumerate(zip(rows, frames, factors(rng, augment["warp"], size), strict=True)):
            values = self.features(self.train, row)
            values = interpolated(values, np.arange(length, dtype=np.float32) * np.float32(len(values) / length), 0)
            sources = np.interp(self.centres / warp, self.centres, np.arange(bands)).astype(np.float32)
            features[at, :length] = torch.from_numpy(interpolated(values, sources, 1))
            masks = int(augment["time_masks_per_s"] * length * self.hop_s + rng.random())
            kept_frames[at, :length, 0] = kept(rng, length, masks, round(augment["time_mask_ms"] / 1000 / self.hop_s))
            kept_bands.append(kept(rng, bands, augment["band_masks"], round(augment["band_mask_share"] * bands)))
        masking = {"kept_bands": torch.stack(kept_bands)[:, None], "kept_frames": kept_frames}
        return {"features": features, "frames": torch.from_numpy(frames), **masking, **self.targets(self.tokens, rows)}

    def targets(self, tokens: dict[int, list[int]], rows: list[int]) -> Batch:
        labels = nn.utils.rnn.pad_sequence([torch.tensor(tokens[row]) for row in rows], batch_first=True)
        return {"labels": labels, "label_counts": torch.tensor([len(tokens[row]) for row in rows])}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        features, frames, counts = batch["features"], batch["frames"], batch["label_counts"]
        valid, divisor = mask(frames, features.shape[1])[..., None], frames[:, None, None]
        centred = (features - features.sum(1, keepdim=True) / divisor) * valid
        variance = centred.square().sum(1, keepdim=True) / divisor + (ADDED_DEVIATION_DB / self.span_db) ** 2
        logits, outputs = self.network(centred * variance.rsqrt() * batch["kept_bands"] * batch["kept_frames"], frames)
        scores = logits.transpose(0, 1).log_softmax(-1)
        scores = torch.cat([scores, scores.detach().amax(-1, keepdim=True) - WILDCARD_COST], -1)
        loss = functional.ctc_loss(scores, batch["labels"], outputs, counts, reduction="sum") / counts.sum()
        return {"loss": loss, "example_s": frames.float().mean() * self.hop_s}

    def difference(self) -> tuple[str, float]:
        valid, total, count = Part(self.corpus, "valid"), 0.0, 0
        tokens = {row: labels for row, labels in self.spell(valid).items() if self.wildcard not in labels}
        for row in spread(list(tokens), self.recipe["valid_utterances"]):
            features, one = torch.from_numpy(self.features(valid, row))[None], torch.ones(1)
            batch = {"features": features, "frames": torch.tensor([features.shape[1]]), **self.targets(tokens, [row])}
            batch |= {"kept_bands": one, "kept_frames": one}
            loss = self.losses({name: tensor.to(self.device) for name, tensor in batch.items()})["loss"]
            total, count = total + loss.item() * len(tokens[row]), count + len(tokens[row])
        return self.loss_difference(total / count)


TWIN = Recognizer
