"""Counts Whisper's word errors on noisy speech, after denoisers, and on the features of actors.

CORPUS holds clean/ and noisy/, with mono files at 16 kHz, and `text`. Prints a Markdown table for each recogniser, with
paired 95% intervals over the utterances.
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import jiwer
import numpy as np
import soundfile
import torch
import transformers
from numpy.typing import NDArray
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from harness.audio import RATE_HZ, recordings
from harness.programs import ROOT, Command, auricle, run

BATCH = 8
# Enough for 30 s of read speech. It bounds what one endless repetition can cost.
MOST_TOKENS = 80
RESAMPLES = 10_000
Counts = NDArray[np.int64]
Features = NDArray[np.float32]


class Recogniser:
    """A Whisper model, and the transcripts that it should give."""

    def __init__(self, name: str, said: dict[str, str]) -> None:
        self.processor = WhisperProcessor.from_pretrained(name)
        self.model = WhisperForConditionalGeneration.from_pretrained(name)
        self.said = {key: self.processor.tokenizer.normalize(text) for key, text in said.items()}
        self.words = np.array([len(text.split()) for text in self.said.values()])

    def of_audio(self, folder: Path, key: str) -> Features:
        (path,) = (file for file in recordings(folder) if file.stem == key)
        return np.asarray(self.processor(soundfile.read(path)[0], sampling_rate=RATE_HZ).input_features, np.float32)

    def errors(self, features_of: Callable[[str], Features]) -> Counts:
        """Of each utterance."""
        keys = list(self.said)
        heard: list[str] = []
        for start in range(0, len(keys), BATCH):
            batch = torch.from_numpy(np.concatenate([features_of(key)[:1] for key in keys[start : start + BATCH]]))
            tokens = self.model.generate(batch, language="en", task="transcribe", max_new_tokens=MOST_TOKENS)
            heard += map(
                self.processor.tokenizer.normalize, self.processor.batch_decode(tokens, skip_special_tokens=True)
            )
        edits = (jiwer.process_words(said, text) for said, text in zip(self.said.values(), heard, strict=True))
        return np.array([each.substitutions + each.deletions + each.insertions for each in edits])


def difference(errors: Counts, other: Counts, words: Counts) -> str:
    """In points, with its interval."""
    draws = np.random.default_rng(0).integers(len(words), size=(RESAMPLES, len(words)))
    low, high = np.percentile(100 * (errors - other)[draws].sum(1) / words[draws].sum(1), [2.5, 97.5])
    return f"{100 * (errors - other).sum() / words.sum():+.1f} ({low:+.1f} to {high:+.1f})"


def named(text: str) -> tuple[str, Path]:
    name, _, folder = text.partition("=")
    return name, Path(folder)


def stored(folder: Path, key: str) -> Features:
    return np.asarray(np.load(folder / f"{key}.npy"), np.float32)


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, metavar="CORPUS")
    parser.add_argument("--actors", type=named, nargs="*", default=[], metavar="NAME=DIR", help="made for Whisper")
    shipped = [("shipped denoiser", ROOT / "pretrained/denoiser")]
    parser.add_argument("--denoisers", type=named, nargs="*", default=shipped, metavar="NAME=DIR")
    parser.add_argument(
        "--limit", default="6", metavar="DB", help="each denoiser also runs with this attenuation limit"
    )
    parser.add_argument("--recognizers", nargs="+", default=["openai/whisper-tiny", "openai/whisper-base"])
    parser.add_argument("--sides", nargs="+", choices=["noisy", "clean"], default=["noisy", "clean"])
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()
    said = dict(line.split(maxsplit=1) for line in (args.corpus / "text").read_text().splitlines())
    denoisers: dict[str, Command] = {}
    for name, model in args.denoisers:
        denoisers[name] = ["enhance", "--model", model]
        denoisers[f"{name}, {args.limit} dB at most"] = [*denoisers[name], "--attenuation-limit", args.limit]
    actors: dict[str, Command] = {name: ["map", "--model", model] for name, model in args.actors}
    for name, task in (denoisers | actors).items():
        for side in args.sides:
            run(auricle("infer", *task, args.corpus / side, f"{scratch / side / name}/"))

    for model_name in args.recognizers:
        recogniser = Recogniser(model_name, said)
        heading = f"{model_name}, {recogniser.words.sum()} words"
        print(f"\n| {heading} | Errors, % | Against unprocessed | Against the row above |")
        print("|---|---|---|---|")
        for side in args.sides:
            systems: dict[str, Callable[[str], Features]] = {
                "unprocessed": partial(recogniser.of_audio, args.corpus / side)
            }
            systems |= {name: partial(recogniser.of_audio, scratch / side / name) for name in denoisers}
            systems |= {name: partial(stored, scratch / side / name) for name in actors}
            earlier: list[Counts] = []
            for name, features_of in systems.items():
                errors = recogniser.errors(features_of)
                compared = [difference(errors, earlier[at], recogniser.words) if earlier else "" for at in (0, -1)]
                rate = 100 * errors.sum() / recogniser.words.sum()
                print(f"| {side}, {name} | {rate:.1f} | {' | '.join(compared)} |", flush=True)
                earlier.append(errors)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
