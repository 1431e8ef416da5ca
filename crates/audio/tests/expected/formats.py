"""Encodes synthetic signals in every format, and records what libsndfile or ffmpeg decodes from each.

Needs numpy, soundfile, ffmpeg and sox. Writes formats/, with two indexes whose lines are `file rate channels frames
reference`. A reference holds little-endian floats: all of a lossless file, and an excerpt of a lossy one.
"""

import hashlib
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

OUT = Path(__file__).parent / "formats"
LOSSLESS_RATE = 22050
LOSSLESS_FRAMES = 101
LONG_S = 4.3317
SHORT_S = 0.3217
EXCERPT = slice(2000, 2128)

# name: libsndfile's format, subtype and byte order
BY_LIBSNDFILE = {
    "u8.wav": "WAV PCM_U8 FILE",
    "s16.wav": "WAV PCM_16 FILE",
    "s24.wav": "WAV PCM_24 FILE",
    "s32.wav": "WAV PCM_32 FILE",
    "f32.wav": "WAV FLOAT FILE",
    "f64.wav": "WAV DOUBLE FILE",
    "alaw.wav": "WAV ALAW FILE",
    "ulaw.wav": "WAV ULAW FILE",
    "rifx.wav": "WAV PCM_24 BIG",
    "extensible-s24.wav": "WAVEX PCM_24 FILE",
    "extensible-f32.wav": "WAVEX FLOAT FILE",
    "rf64.wav": "RF64 PCM_16 FILE",
    "s8.aiff": "AIFF PCM_S8 FILE",
    "u8.aiff": "AIFF PCM_U8 FILE",
    "s16.aiff": "AIFF PCM_16 FILE",
    "s24.aiff": "AIFF PCM_24 FILE",
    "sowt.aiff": "AIFF PCM_16 LITTLE",
    "f32.aiff": "AIFF FLOAT FILE",
    "ulaw.aiff": "AIFF ULAW FILE",
    "SPHERE.WAV": "NIST PCM_16 LITTLE",
    "big.sph": "NIST PCM_16 BIG",
    "s24.sph": "NIST PCM_24 LITTLE",
    "ulaw.sph": "NIST ULAW FILE",
    "s16.flac": "FLAC PCM_16 FILE",
    "s24.flac": "FLAC PCM_24 FILE",
}
# name: ffmpeg's options; all are written to a pipe
PIPED_BY_FFMPEG = {
    "pipe.wav": "-f wav",
    "pipe-rf64.wav": "-rf64 always -f wav",
    "pipe.aiff": "-f aiff",
    "pipe.flac": "-metadata_header_padding 0 -f flac",
}
# name: rate, channels, seconds, ffmpeg's options
LOSSY = {
    "long.mp3": (16000, 1, LONG_S, "-b:a 24k"),
    "long.m4a": (16000, 1, LONG_S, "-b:a 24k -aac_pns 0"),
    "long.ogg": (16000, 1, LONG_S, "-c:a libvorbis -q:a 1 -page_duration 400000"),
    "long.opus": (48000, 1, LONG_S, "-b:a 20k -page_duration 400000"),
    "long.flac": (4000, 1, LONG_S, "-sample_fmt s16 -metadata_header_padding 0"),
    "stereo.mp3": (44100, 2, SHORT_S, "-q:a 5"),
    "stereo.m4a": (44100, 2, SHORT_S, "-b:a 64k -aac_pns 0 -movflags faststart"),
    "stereo.ogg": (44100, 2, SHORT_S, "-c:a libvorbis"),
    "stereo.opus": (48000, 2, SHORT_S, "-b:a 64k -frame_duration 2.5"),
    "opus.mp4": (48000, 1, SHORT_S, "-c:a libopus -b:a 32k"),
}


def sweep(rate: int, channels: int, seconds: float) -> NDArray[np.float64]:
    """A rising tone, weaker in each further channel. The tests compute the same."""
    time = np.arange(round(seconds * rate)) / rate
    return np.outer(np.sin(2 * np.pi * (200 + 150 * time) * time), 0.5 / np.arange(1, channels + 1))


def ffmpeg(arguments: list[str], given: bytes = b"") -> bytes:
    return subprocess.run(["ffmpeg", "-v", "error", *arguments], input=given, stdout=subprocess.PIPE, check=True).stdout


def encode(signal: NDArray[np.float64], rate: int, options: str, target: str) -> bytes:
    source = f"-f f64le -ar {rate} -ac {signal.shape[1]} -i - -fflags +bitexact {options}"
    return ffmpeg([*source.split(), target], signal.astype("<f8").tobytes())


def decode(name: str, channels: int) -> NDArray[np.float32]:
    # ffmpeg's own Opus decoder is a few samples off the reference decoder in the speech modes.
    decoder = ["-c:a", "libopus"] if "opus" in name else []
    return np.frombuffer(ffmpeg([*decoder, "-i", str(OUT / name), "-f", "f32le", "-"]), "<f4").reshape(-1, channels)


def index_line(name: str, rate: int, frames: int, samples: NDArray[np.float32]) -> str:
    data = samples.astype("<f4").tobytes()
    reference = f"{hashlib.sha256(data).hexdigest()[:8]}.f32"
    (OUT / reference).write_bytes(data)
    return f"{name} {rate} {samples.shape[1]} {frames} {reference}\n"


def lossless() -> list[str]:
    signal = np.random.default_rng(0).uniform(-0.99, 0.99, (LOSSLESS_FRAMES, 2)) ** 3
    for name, form in BY_LIBSNDFILE.items():
        container, subtype, endian = form.split()
        soundfile.write(OUT / name, signal, LOSSLESS_RATE, subtype, endian, container)
    for law, tag in (("alaw", 6), ("ulaw", 7)):
        header = struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", 292, b"WAVEfmt ", 16, tag, 1, 8000, 8000, 1, 8, b"data", 256)
        (OUT / f"every-{law}.wav").write_bytes(header + bytes(range(256)))
    lines = []
    for name in [*BY_LIBSNDFILE, "every-alaw.wav", "every-ulaw.wav"]:
        samples, rate = soundfile.read(OUT / name, dtype="float32", always_2d=True)
        lines.append(index_line(name, rate, len(samples), samples))

    for name, options in PIPED_BY_FFMPEG.items():
        (OUT / name).write_bytes(encode(signal, LOSSLESS_RATE, options, "-"))
    encode(signal, LOSSLESS_RATE, "-c:a alac", str(OUT / "alac.m4a"))
    for kind in ("wav", "aiff", "sph"):
        command = f"sox -V1 -D -t f64 -r {LOSSLESS_RATE} -c 2 - -b 16 -e signed -t {kind} -".split()
        piped = subprocess.run(command, input=signal.tobytes(), stdout=subprocess.PIPE, check=True).stdout
        (OUT / f"sox-pipe.{kind}").write_bytes(piped)
    for name in [*PIPED_BY_FFMPEG, "alac.m4a", "sox-pipe.wav", "sox-pipe.aiff", "sox-pipe.sph"]:
        # ffmpeg cannot read back the AIFF and RF64 that it pipes. Their samples are those of the WAV.
        samples = decode("pipe.wav" if name in ("pipe.aiff", "pipe-rf64.wav") else name, 2)
        lines.append(index_line(name, LOSSLESS_RATE, len(samples), samples))
    return lines


def lossy() -> list[str]:
    lines = []
    for name, (rate, channels, seconds, options) in LOSSY.items():
        signal = sweep(rate, channels, seconds)
        encode(signal, rate, options, str(OUT / name))
        lines.append(index_line(name, rate, len(signal), decode(name, channels)[EXCERPT]))
    signal = sweep(48000, 1, SHORT_S)
    for name, container, subtype in (
        ("sndfile.ogg", "OGG", "VORBIS"),
        ("sndfile.opus", "OGG", "OPUS"),
        ("sndfile.mp3", "MP3", "MPEG_LAYER_III"),
    ):
        soundfile.write(OUT / name, signal, 48000, subtype, format=container)
        samples, _ = soundfile.read(OUT / name, dtype="float32", always_2d=True)
        lines.append(index_line(name, 48000, len(samples), samples[EXCERPT]))
    return lines


def main() -> None:
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    (OUT / "lossless.txt").write_text("".join(lossless()))
    (OUT / "lossy.txt").write_text("".join(lossy()))
    wobble = "-af asetpts=PTS+4000+128*gte(N\\,6000) -c:a libvorbis -page_duration 200000"
    encode(sweep(16000, 1, 1.0), 16000, wobble, str(OUT / "wobbling.ogg"))
    # These state no delay.
    encode(sweep(16000, 1, SHORT_S), 16000, "-b:a 24k -f adts", str(OUT / "bare.aac"))
    encode(sweep(16000, 1, SHORT_S), 16000, "-q:a 5 -write_xing 0", str(OUT / "bare.mp3"))
    encode(sweep(16000, 1, SHORT_S), 16000, "-b:a 24k -use_editlist 0", str(OUT / "bare.m4a"))


if __name__ == "__main__":
    main()
