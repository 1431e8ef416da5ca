"""Writes codings.raw: a second of the demo's speech at 8 kHz, and what libsndfile's µ-law, A-law and GSM make of it.

Four planes of little-endian 16-bit samples. Needs numpy, soundfile and soxr.
"""

import io
from pathlib import Path

import numpy as np
import soundfile
import soxr

HERE = Path(__file__).parent
RATE_HZ = 8000

speech, own_hz = soundfile.read(sorted((HERE.parents[3] / "demo" / "speech").rglob("*.ogg"))[0])
second = soxr.resample(speech, own_hz, RATE_HZ)[RATE_HZ // 2 :][:RATE_HZ]
planes = [(second * 20_000 / np.abs(second).max()).astype(np.int16)]
for coding in ("ULAW", "ALAW", "GSM610"):
    file = io.BytesIO()
    soundfile.write(file, planes[0], RATE_HZ, coding, format="WAV")
    planes.append(soundfile.read(io.BytesIO(file.getvalue()), RATE_HZ, dtype="int16")[0])
np.concatenate(planes).astype("<i2").tofile(HERE / "codings.raw")
