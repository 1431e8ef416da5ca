"""featurize against Lhotse: from a folder of FLAC files to stored 80-band log-mel features."""

import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import soundfile

from harness.audio import recordings
from harness.programs import auricle, peer
from harness.results import Row, by_turns, note
from pairs import AUDIO_RATE, Setting

HOURS = 2


def as_flac(setting: Setting, folder: Path) -> float:
    """Fills the folder with HOURS of the corpus's speech, repeating it if need be, and gives the exact seconds."""
    speech, seconds, pairs = setting.corpus / "speech", 0.0, list[tuple[Path, Path]]()
    files = recordings(speech)
    while seconds < HOURS * 3600 * setting.size:
        source = files[len(pairs) % len(files)]
        name = source.relative_to(speech).with_name(f"{source.stem}-{len(pairs) // len(files)}.flac")
        pairs.append((source, folder / name))
        seconds += soundfile.info(source).duration

    def convert(source: Path, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(target, *soundfile.read(source, dtype="float32"), subtype="PCM_16")

    with ThreadPoolExecutor(setting.cores) as pool:
        list(pool.map(convert, *zip(*pairs, strict=True)))
    return seconds


def rows(setting: Setting) -> Iterator[Row]:
    note("featurize")
    with setting.folder() as flac:
        audio_s = as_flac(setting, flac)

        def ours() -> float:
            with setting.folder() as out:
                # One split, as Lhotse makes none.
                flags = ["--speech", flac, "--split", "train", "--threads", setting.cores]
                os.sync()
                seconds = setting.time_whole(auricle("featurize", *flags, "--out", out))
                rows = (out / "index.jsonl").read_text().splitlines()[1:]
                rate = json.loads((out / "manifest.json").read_text())["summary"]["sample_rate"]
                return float(sum(json.loads(row)["num_samples"] for row in rows) / rate / seconds)

        def theirs() -> float:
            with setting.folder() as out:
                os.sync()
                return audio_s / setting.time_within(peer("fbank", flac, out, setting.cores))

        speeds = by_turns(setting.rounds, ours, theirs)
    yield Row("`featurize`, FLAC to stored log-mel", AUDIO_RATE, speeds[0], 2.5, "Lhotse", speeds[1])
