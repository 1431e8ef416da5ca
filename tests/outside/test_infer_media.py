"""`infer` on videos, calls and the other recordings that people bring, and the pieces that it cuts for a recogniser."""

import json
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
import soundfile
from scipy.signal import correlate

RATE = 48000
PICTURE = ["-f", "lavfi", "-i", "testsrc=s=32x32:r=25:d=8"]
# With this flag the output is the input, whichever model ships.
UNCHANGED = ["--attenuation-limit", 0]


def ffmpeg(*arguments):
    return subprocess.check_output(["ffmpeg", "-nostdin", "-v", "error", *map(str, arguments)])


def heard(path):
    """The first channel, on the file's own time line."""
    sound = ffmpeg("-i", path, "-af", f"pan=mono|c0=c0,aresample={RATE}:async=1:first_pts=0", "-f", "f32le", "-")
    return np.frombuffer(sound, np.float32)


def lag_s(reference, found):
    return (np.argmax(correlate(found, reference)) - len(reference) + 1) / RATE


def spans(path):
    return np.array([[it["start_s"], it["end_s"]] for it in json.loads(path.read_text())["segments"]])


def prompt(root, speaker, number=0):
    """Two seconds of speech."""
    return 0.5 * heard(sorted((root / "demo/speech" / speaker).iterdir())[number])[: 2 * RATE]


@pytest.fixture(scope="module")
def plain(root, tmp_path_factory):
    """Speech from 1 s to 3 s, of 4 s."""
    path = tmp_path_factory.mktemp("plain") / "plain.wav"
    soundfile.write(path, np.pad(prompt(root, "allison"), RATE), RATE)
    return path


@pytest.fixture(scope="module")
def call(root, tmp_path_factory):
    """One side speaks from 1 s to 3 s, and the other from 4 s to 6 s."""
    sides = [np.pad(prompt(root, "allison"), (RATE, 4 * RATE)), np.pad(prompt(root, "june"), (4 * RATE, RATE))]
    path = tmp_path_factory.mktemp("call") / "a call.wav"
    soundfile.write(path, np.stack(sides, 1), RATE, "PCM_24")
    return path


def test_a_folder_of_videos_and_odd_codings_gives_the_speech_where_it_is(run, plain, tmp_path):
    made = {
        "browser.webm": ["-i", plain, "-c:a", "libopus", "-live", 1],
        "film.avi": [*PICTURE, "-i", plain, "-c:a", "mp3"],
        "gsm.wav": ["-i", plain, "-ar", 8000, "-c:a", "libgsm_ms"],
        "inverted.wav": ["-i", plain, "-af", "pan=stereo|c0=c0|c1=-1*c0"],
        "surround.mp4": ["-i", plain, "-ac", 6],
        "late.mp4": [*PICTURE, "-itsoffset", 2, "-i", plain, "-c:v", "mpeg4"],
        "bare.ul": ["-i", plain, "-ar", 8000, "-f", "mulaw"],
    }
    for name, arguments in made.items():
        ffmpeg(*arguments, tmp_path / name)
    command = ["infer", "vad", tmp_path, tmp_path / "found", "--format", "json", "--min-pause", 0.8]
    assert "--raw-rate" in run(*command, expect=1).stderr
    run(*command, "--raw-coding", "mulaw", "--raw-rate", 8000)
    for name in made:
        expected = [[3, 5]] if name == "late.mp4" else [[1, 3]]
        np.testing.assert_allclose(spans((tmp_path / "found" / name).with_suffix(".json")), expected, atol=0.4)


def test_bare_samples_come_through_a_pipe(binaries, plain, tmp_path):
    samples = soundfile.read(plain, dtype="int16")[0]
    flags = ["--raw-coding", "s16le", "--raw-rate", RATE]
    for command in (["enhance", "-", tmp_path / "out.wav", *UNCHANGED], ["vad", "-", tmp_path, "--format", "audio"]):
        subprocess.run([binaries / "infer", *map(str, command + flags)], input=samples.tobytes(), check=True)
    assert np.array_equal(soundfile.read(tmp_path / "out.wav", dtype="int16")[0], samples)
    assert sum(soundfile.info(cut).duration for cut in (tmp_path / "stdin.cuts").iterdir()) > 1.5


@pytest.mark.parametrize("extension", ["flac", "mp3", "m4a", "opus"])
def test_the_extension_picks_the_format(run, plain, tmp_path, extension):
    out = tmp_path / f"out.{extension}"
    run("infer", "enhance", plain, out, *UNCHANGED)
    probe = ["ffprobe", "-v", "error", "-show_entries", "stream=codec_name", "-of", "csv=p=0", out]
    assert subprocess.check_output(probe, text=True).startswith({"m4a": "aac"}.get(extension, extension))
    assert abs(lag_s(heard(plain), heard(out))) < 0.001
    assert [path.name for path in tmp_path.iterdir()] == [out.name]


def test_a_folder_keeps_each_format_with_its_picture_depth_and_peaks(run, plain, tmp_path):
    source = tmp_path / "in"
    source.mkdir()
    ffmpeg(*PICTURE, "-itsoffset", 2, "-i", plain, "-c:v", "mpeg4", source / "late.mp4")
    ffmpeg("-i", plain, "-c:a", "flac", "-sample_fmt", "s32", "-metadata", "title=A talk", source / "deep.flac")
    ffmpeg("-i", plain, "-af", "volume=18dB", "-c:a", "pcm_f32le", source / "hot.wav")
    run("infer", "enhance", source, tmp_path / "plain", *UNCHANGED)
    assert sorted(path.name for path in (tmp_path / "plain").glob("[!.]*")) == ["deep.wav", "hot.wav", "late.wav"]
    out = tmp_path / "kept"
    run("infer", "enhance", source, out, "--keep-format", *UNCHANGED)
    before, after = (
        ffmpeg("-i", at / "late.mp4", "-map", "v", "-c", "copy", "-f", "framemd5", "-") for at in (source, out)
    )
    assert before == after
    assert abs(lag_s(heard(source / "late.mp4"), heard(out / "late.mp4"))) < 0.001
    with soundfile.SoundFile(out / "deep.flac") as deep:
        assert (deep.subtype, deep.title) == ("PCM_24", "A talk")
    assert np.array_equal(heard(out / "hot.wav"), heard(source / "hot.wav")) and heard(out / "hot.wav").max() > 1
    assert "must end in one of" in run("infer", "enhance", plain, tmp_path / "out.txt", expect=2).stderr


def test_both_sides_of_a_call_are_heard_together_apart_or_alone(run, call, tmp_path):
    def listen(name, *flags):
        run("infer", "vad", call, tmp_path / name, "--format", "csv,rttm,json,audio", "--min-pause", 0.8, *flags)
        lines = [line.split() for line in (tmp_path / name / "a call.rttm").read_text().splitlines()]
        cuts = [soundfile.read(cut)[0] for cut in sorted((tmp_path / name / "a call.cuts").iterdir())]
        return spans(tmp_path / name / "a call.json"), [line[2] for line in lines], cuts

    samples = soundfile.read(call)[0]
    for name, flags, expected, numbers, channels in [
        ("any", [], [[1, 3], [4, 6]], ["1", "1"], [slice(None)] * 2),
        ("each", ["--each-channel"], [[1, 3], [4, 6]], ["1", "2"], [0, 1]),
        ("one", ["--channel", 1], [[4, 6]], ["2"], [1]),
    ]:
        found, found_numbers, cuts = listen(name, *flags)
        np.testing.assert_allclose(found, expected, atol=0.4)
        assert found_numbers == numbers
        for cut, (start, end), channel in zip(cuts, found, channels, strict=True):
            assert np.array_equal(cut, samples[round(start * RATE) : round(end * RATE), channel])
    either, each = (np.loadtxt(tmp_path / name / "a call.csv", delimiter=",", skiprows=1) for name in ("any", "each"))
    assert np.array_equal(either[:, 1], each[:, 1:].max(1))
    assert "no channel 2" in run("infer", "vad", call, "-", "--channel", 2, expect=1).stderr


def test_long_speech_is_split_and_short_speech_is_packed(run, call, tmp_path):
    def segments(*flags):
        run("infer", "vad", call, tmp_path / "out.json", "--min-pause", 0.8, *flags)
        return spans(tmp_path / "out.json")

    whole, split = segments(), segments("--max-speech", 1)
    assert np.diff(split).max() <= 1 < np.diff(whole).min()
    assert np.diff(split).sum() == pytest.approx(np.diff(whole).sum())
    assert segments("--pack", 30).tolist() == [[whole[0, 0], whole[-1, 1]]]
    assert segments("--pack", 4).tolist() == whole.tolist()


def test_a_manifest_of_a_folder_gives_the_same_pieces_as_the_cuts(run, plain, call, tmp_path):
    source = tmp_path / "in"
    source.mkdir()
    for name, file in {"take 2": plain, "take_2": call}.items():
        shutil.copy(file, source / f"{name}.wav")
    flags = ["--each-channel", "--min-pause", 0.8]
    run("infer", "vad", source, tmp_path / "cuts", "--format", "audio", *flags)
    run("infer", "vad", source, tmp_path / "all.jsonl", *flags)
    assert "0 done, 2 up to date" in run("infer", "vad", source, tmp_path / "all.jsonl", *flags).stdout
    cuts = [soundfile.read(cut)[0] for cut in sorted((tmp_path / "cuts").rglob("*.wav"))]
    lines = [json.loads(line) for line in (tmp_path / "all.jsonl").read_text().splitlines()]
    assert [line["id"].split("-")[0] for line in lines] == ["take%202", "take_2", "take_2"]

    run("infer", "enhance", tmp_path / "all.jsonl", tmp_path / "listed", *UNCHANGED)
    for line, cut in zip(lines, cuts, strict=True):
        assert np.array_equal(soundfile.read(tmp_path / "listed" / f"{line['id']}.wav")[0], cut)
        start, length = (round(line[key] * RATE) for key in ("offset", "duration"))
        piece = soundfile.read(line["audio_filepath"], length, start, always_2d=True)[0]
        assert np.array_equal(piece[:, line.get("channel_selector", 0)], cut)


def test_a_full_disk_or_a_kill_leaves_no_partial_file_and_the_next_run_goes_on(run, binaries, plain, tmp_path):
    source, out = tmp_path / "in", tmp_path / "out"
    source.mkdir()
    for number in range(6):
        ffmpeg("-i", plain, source / f"{number}.flac")
    command = [binaries / "infer", "enhance", source, out, "--keep-format", "--threads", "1"]

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    full = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit, check=False)
    assert (full.returncode, full.stderr.count("make room")) == (1, 1) and not out.exists()
    with subprocess.Popen(command) as process:
        while not (out / "0.flac").exists() and process.poll() is None:
            time.sleep(0.002)
        process.send_signal(signal.SIGKILL)
    assert ", 0 up to date" not in run("infer", *command[1:]).stdout
    files = sorted(path.name for path in out.rglob("*") if path.is_file())
    assert files == [*(f"{number}.flac" for number in range(6)), "lock", "results.jsonl"]
