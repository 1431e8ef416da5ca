"""Scores a recogniser's phone errors, and the pitch and voice of a synthesiser's conversions, with outside tools.

    ppg.py AUDIO --recognizer DIR --ctm F --out DIR
    ppg.py AUDIO --synthesizer DIR --voice FOLDER --out DIR

AUDIO is a flat folder of other speakers, with names that start with the speaker and a dash. The CTM holds their phones,
and FOLDER the target voice's own recordings.
The conversions stay in OUT/converted, for a word recogniser to score.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import jiwer
import numpy as np
import parselmouth
import soundfile
from sklearn.mixture import GaussianMixture

from harness.audio import recordings
from harness.programs import auricle, run

SILENCES = {"SIL", "SP", "SPN"}


def seconds_of(*arguments: object) -> float:
    """Runs train-ppg on one thread."""
    return run(auricle("train-ppg", *arguments, "--threads", 1)).wall_s


def phone_errors(audio: Path, model: Path, ctm: Path, out: Path) -> dict[str, float]:
    said = defaultdict(list)
    for name, _, _, _, phone, *_ in map(str.split, ctm.read_text().splitlines()):
        if phone.upper() not in SILENCES:
            said[name].append(phone.rstrip("012"))
    seconds = seconds_of("posteriors", audio, out, "--model", model)
    heard = [(out / f"{name}.decoded").read_text().strip() for name in said]
    edits, phones = jiwer.process_words(list(map(" ".join, said.values())), heard), sum(map(len, said.values()))
    counts = {"substitutions": edits.substitutions, "insertions": edits.insertions, "deletions": edits.deletions}
    return {"per": edits.wer, **counts, "phones": phones, "utterances": len(said), "posteriors_s": seconds}


def cepstra(file: Path) -> np.ndarray:
    """MFCCs 1 to 19 of the louder half of the frames, less their mean: no level, no channel, and little pitch."""
    samples, rate = soundfile.read(file)
    power = np.abs(np.fft.rfft(np.lib.stride_tricks.sliding_window_view(samples, 512)[::320] * np.hanning(512))) ** 2
    edges = 700 * (np.geomspace(1, 1 + rate / 1400, 32) - 1)
    bank = [np.interp(np.fft.rfftfreq(512, 1 / rate), edges[at : at + 3], [0, 1, 0]) for at in range(30)]
    values = np.log(power @ np.transpose(bank) + 1e-9) @ np.cos(np.pi / 30 * np.outer(np.arange(30) + 0.5, range(20)))
    loud = values[values[:, 0] > np.median(values[:, 0]), 1:]
    return np.asarray(loud - loud.mean(axis=0))


def heard_as_voice(audio: Path, voice: Path, converted: Path) -> dict[str, float]:
    """The share of utterances that a Gaussian mixture of the voice fits better than one of their own speaker."""

    def fit(files: list[Path]) -> GaussianMixture:
        return GaussianMixture(16, covariance_type="diag", random_state=0).fit(np.concatenate([*map(cepstra, files)]))

    speakers, target, before, after = defaultdict(list), fit(recordings(voice)[::4]), [], []
    for file in recordings(audio):
        speakers[file.stem.split("-")[0]].append(file)
    for files in speakers.values():
        own = fit(files[::2])
        for file in files[1::2]:
            source, result = cepstra(file), cepstra(converted / f"{file.stem}.wav")
            before.append(target.score(source) > own.score(source))
            after.append(target.score(result) > own.score(result))
    return {
        "source_as_voice": float(np.mean(before)),
        "converted_as_voice": float(np.mean(after)),
        "judged": len(after),
    }


def pitches_hz(folder: Path) -> list[np.ndarray]:
    """Praat's pitch in the voiced frames of each recording."""
    files = recordings(folder)
    tracks = (parselmouth.Sound(*soundfile.read(file)).to_pitch(pitch_floor=60).selected_array for file in files)
    return [track["frequency"][track["frequency"] > 0] for track in tracks]


def conversion(audio: Path, model: Path, voice: Path, out: Path) -> dict[str, float]:
    seconds = seconds_of("convert", audio, out, "--model", model)
    source, converted, target = map(pitches_hz, (audio, out, voice))
    source_hz, converted_hz, voice_hz = (float(np.median(np.concatenate(t))) for t in (source, converted, target))
    return {
        "source_hz": source_hz,
        "converted_hz": converted_hz,
        "voice_hz": voice_hz,
        "semitones": float(12 * np.log2(converted_hz / voice_hz)),
        "worst_utterance_semitones": max(float(abs(12 * np.log2(np.median(t) / voice_hz))) for t in converted),
        "voiced_frames_over_source": sum(map(len, converted)) / sum(map(len, source)),
        **heard_as_voice(audio, voice, out),
        "convert_s": seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("audio", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    for name in ("--recognizer", "--ctm", "--synthesizer", "--voice"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    if bool(args.recognizer) != bool(args.ctm) or bool(args.synthesizer) != bool(args.voice):
        parser.error("--recognizer goes with --ctm, and --synthesizer with --voice")
    results: dict[str, float] = {}
    if args.recognizer:
        results |= phone_errors(args.audio, args.recognizer, args.ctm, args.out / "posteriors")
    if args.synthesizer:
        results |= conversion(args.audio, args.synthesizer, args.voice, args.out / "converted")
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
