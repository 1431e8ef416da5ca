"""Checks that Lhotse (1.33) loads from `infer vad`'s manifest the very samples of its cuts.

Lhotse needs PyTorch for Python, which the other tests do without. Run: python lhotse_reads_manifest.py INFER
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from lhotse import CutSet, validate

SPEECH = Path(__file__).resolve().parents[2] / "demo" / "speech"


def check(infer: str, source: Path, out: Path, flags: list[str]) -> None:
    subprocess.run([infer, "vad", source, out, "--format", "audio", *flags], check=True)
    subprocess.run([infer, "vad", source, out / "all.jsonl", *flags], check=True)
    cuts = CutSet.from_file(out / "all.jsonl").to_eager()
    files = sorted(out.rglob("*.wav"))
    assert files
    validate(cuts)
    for cut, file in zip(cuts, files, strict=True):
        assert np.array_equal(cut.load_audio(), soundfile.read(file, always_2d=True)[0].T), cut.id
    print(f"{flags}: {len(files)} cuts agree")


def main(infer: str, folder: Path) -> None:
    first, second = (soundfile.read(min((SPEECH / name).iterdir()))[0][:40_000] for name in ("allison", "june"))
    source = folder / "in"
    source.mkdir()
    soundfile.write(
        source / "a call.wav", np.stack([np.pad(first, (0, 60_000)), np.pad(second, (60_000, 0))], 1), 16000
    )
    soundfile.write(source / "talk.flac", first, 16000)
    for number, flags in enumerate([[], ["--each-channel"], ["--channel", "0"], ["--pack", "30"]]):
        check(infer, source, folder / str(number), flags)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(temporary))
