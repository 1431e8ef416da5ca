"""Has Lhotse (1.33) describe the tests' small corpus, and writes its manifests to lhotse/.

The audio is not kept: the tests make files of the same names and lengths.
"""

import contextlib
import shutil
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from lhotse import CutSet, Recording, RecordingSet, SupervisionSegment, SupervisionSet

OUT = Path(__file__).resolve().parent / "lhotse"
RATE = 8000
# id: samples, text
WHOLE = {"anna/a 1": (8001, 'Yes, "she" said'), "anna/a2": (12345, "été"), "boris/a2": (4000, "да")}
# id: start, duration, speaker, text
SEGMENTS = {"first": (0.5, 1.25, "anna", "one"), "second": (2.0, 0.5, "boris", "two")}


def record(name: str, samples: int, channels: int = 1) -> Recording:
    path = Path("audio") / f"{name}.wav"
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.zeros((samples, channels)), RATE)
    return Recording.from_file(path, recording_id=name)


def cuts(recordings: RecordingSet, supervisions: SupervisionSet) -> CutSet:
    return CutSet.from_manifests(recordings, supervisions).trim_to_supervisions().to_eager()


def write_whole() -> None:
    recordings = RecordingSet.from_recordings(record(name, samples) for name, (samples, _) in WHOLE.items())
    supervisions = SupervisionSet.from_segments(
        SupervisionSegment(name, name, 0, samples / RATE, speaker=name.split("/")[0], text=text)
        for name, (samples, text) in WHOLE.items()
    )
    recordings.to_file(OUT / "whole_recordings.jsonl.gz")
    supervisions.to_file(OUT / "whole_supervisions.jsonl.gz")
    cuts(recordings, supervisions).to_file(OUT / "whole_cuts.jsonl")
    cuts(recordings, supervisions).resample(16000).to_file(OUT / "whole_cuts.json")


def write_segments() -> None:
    recordings = RecordingSet.from_recordings([record("talk", 3 * RATE)])
    supervisions = SupervisionSet.from_segments(
        SupervisionSegment(name, "talk", start, duration, speaker=speaker, text=text)
        for name, (start, duration, speaker, text) in SEGMENTS.items()
    )
    recordings.to_file(OUT / "talk_recordings.jsonl")
    supervisions.to_file(OUT / "talk_supervisions.jsonl")
    cuts(recordings, supervisions).to_file(OUT / "talk_cuts.jsonl.gz")

    whole = CutSet.from_manifests(recordings, supervisions)[0]
    stereo = record("stereo", RATE, channels=2).to_cut()
    odd = {
        "both-channels": stereo,
        "right-channel": stereo.to_mono()[1],
        "two-speakers": whole,
        "cut-through": whole.truncate(duration=1.0),
        "faster": whole.perturb_speed(1.1),
        "padded": whole.pad(duration=4.0),
    }
    CutSet.from_cuts(cut.with_id(name) for name, cut in odd.items()).to_file(OUT / "odd_cuts.jsonl")


def main() -> None:
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_whole()
        write_segments()


if __name__ == "__main__":
    main()
