"""Python, a C program and ffmpeg's `ladspa` filter give what `infer` gives, and refuse what they cannot use."""

import importlib.util
import itertools
import json
import os
import pickle
import shlex
import shutil
import subprocess
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

TOLERANCE = 1e-4


@pytest.fixture(scope="module", params=[(16000, 1), (44100, 2), (48000, 1)], ids=str)
def case(request, root, run, tmp_path_factory):
    """Speech in noise, as soundfile reads it, and what `infer` makes of it."""
    rate, channels = request.param
    folder = tmp_path_factory.mktemp("case")
    prompts = [soundfile.read(path)[0][:16000] for path in sorted((root / "demo/speech/allison").iterdir())[:2]]
    pause = np.zeros(12000)
    sides = [[pause, prompts[0], pause, pause], [pause, pause, prompts[1], pause]][:channels]
    speech = resample_poly(np.stack([np.concatenate(side) for side in sides], axis=1), rate, 16000)
    soundfile.write(folder / "in.wav", 0.5 * speech + np.random.default_rng(1).normal(0, 0.01, speech.shape), rate)
    run("infer", "enhance", folder / "in.wav", folder / "out.wav", "--float")
    run("infer", "enhance", folder / "in.wav", folder / "limited.wav", "--float", "--attenuation-limit", 12)
    for name in ("out.csv", "out.json"):
        run("infer", "vad", folder / "in.wav", folder / name)
    segments = [(each["start_s"], each["end_s"]) for each in json.loads((folder / "out.json").read_text())["segments"]]
    assert segments
    return SimpleNamespace(
        path=folder / "in.wav",
        rate=rate,
        channels=channels,
        noisy=read(folder / "in.wav"),
        cleaned=read(folder / "out.wav"),
        limited=read(folder / "limited.wav"),
        detections=np.loadtxt(folder / "out.csv", delimiter=",", skiprows=1),
        segments=segments,
    )


@pytest.fixture(scope="module")
def own_model(root):
    return root / "crates/nets/tests/fixtures/denoiser-v1"


@pytest.fixture(scope="module")
def damaged(root, tmp_path_factory):
    whole = (root / "pretrained/denoiser/model.onnx").read_bytes()
    path = tmp_path_factory.mktemp("damaged") / "model.onnx"
    path.write_bytes(whole[: len(whole) // 2])
    return path


def read(path, dtype="float32"):
    return soundfile.read(path, dtype=dtype)[0]


def assert_close(found, expected, tolerance=TOLERANCE):
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(found, expected, atol=tolerance, rtol=0)


def blocks(samples):
    """Pieces of many sizes, empty ones included."""
    ends = itertools.accumulate(itertools.cycle([480, 0, 1, 7, 5000]))
    return np.split(samples, list(itertools.takewhile(lambda end: end < len(samples), ends)))


@pytest.fixture(scope="module")
def module_folder(binaries, tmp_path_factory):
    """The module that the workspace's build made, under the name that a wheel gives it."""
    folder = tmp_path_factory.mktemp("module")
    (folder / "auricle.abi3.so").symlink_to(binaries / "libauricle_python.so")
    return folder


@pytest.fixture(scope="module")
def auricle(module_folder):
    spec = importlib.util.spec_from_file_location("auricle", module_folder / "auricle.abi3.so")
    sys.modules["auricle"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["auricle"])
    yield sys.modules["auricle"]
    del sys.modules["auricle"]


def test_python_cleans_as_infer_does_whole_and_in_blocks(auricle, case):
    denoiser = auricle.Denoiser()
    assert_close(denoiser.enhance(case.noisy, case.rate), case.cleaned)
    assert_close(denoiser.enhance(case.noisy, case.rate, attenuation_limit=12), case.limited)

    stream = denoiser.stream(case.rate)
    stream.attenuation_limit = 12
    assert_close(np.concatenate([*map(stream.push, blocks(case.noisy)), stream.finish()]), case.limited)

    stream = denoiser.stream(float(case.rate))
    played = [stream.process(block) for block in blocks(case.noisy)]
    assert [block.shape for block in played] == [block.shape for block in blocks(case.noisy)]
    assert_close(np.concatenate([*played, stream.finish()])[stream.delay_samples :], case.cleaned)


def test_python_keeps_an_arrays_type_and_takes_any_order_in_memory(auricle, case):
    denoiser = auricle.Denoiser()
    for dtype, full_scale in [("float64", 1), ("int16", 32768)]:
        cleaned = denoiser.enhance(read(case.path, dtype), case.rate)
        assert cleaned.dtype == dtype
        assert_close(cleaned / full_scale, case.cleaned)
    unaligned = np.frombuffer(b"\0" + case.noisy.tobytes(), np.float32, offset=1).reshape(case.noisy.shape)
    for samples in [np.asfortranarray(case.noisy), np.repeat(case.noisy, 2, axis=0)[::2], unaligned]:
        assert_close(denoiser.enhance(samples, case.rate), case.cleaned)
    assert denoiser.enhance(case.noisy[:0], case.rate).shape == case.noisy[:0].shape


def test_python_detects_as_infer_does_whole_and_in_blocks(auricle, case):
    detector = auricle.Detector()
    probabilities = detector.probabilities(case.noisy, case.rate)
    assert_close(probabilities, case.detections[:, 1])
    assert_close(np.arange(len(probabilities)) * detector.hop_s, case.detections[:, 0], 1e-3)
    assert_close(detector.segments(case.noisy, case.rate), case.segments, 1e-3)
    assert detector.segments(case.noisy, case.rate, min_speech=60, max_speech=None) == []
    last_channel = case.noisy.reshape(len(case.noisy), -1)[:, -1]
    alone = detector.probabilities(last_channel, case.rate)
    assert_close(detector.probabilities(case.noisy, case.rate, channel=case.channels - 1), alone, 0)

    stream, events, parts = detector.stream(case.rate), [], []
    for block in [*blocks(case.noisy), None]:
        events += stream.finish() if block is None else stream.push(block)
        parts.append(stream.probabilities)
    assert_close(np.concatenate(parts), probabilities, 0)
    assert [kind for kind, _ in events] == ["start", "end"] * len(case.segments)
    assert_close([time_s for _, time_s in events], np.ravel(case.segments), 1e-3)


def test_python_loads_and_pickles_a_users_model(auricle, run, own_model, case, tmp_path):
    run("infer", "enhance", case.path, tmp_path / "out.wav", "--float", "--model", own_model)
    denoiser = pickle.loads(pickle.dumps(auricle.Denoiser(own_model)))
    assert_close(denoiser.enhance(case.noisy, case.rate), read(tmp_path / "out.wav"))


def test_python_lets_other_threads_run_and_takes_a_long_recording_in_parts(auricle):
    samples = np.random.default_rng(1).normal(0, 0.1, (600_000, 2)).astype(np.float32)
    denoiser, results = auricle.Denoiser(), []
    interval_s = sys.getswitchinterval()
    # With no forced switches, this thread goes on before the result is there only if the call gives up the GIL.
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(target=lambda: results.append(denoiser.enhance(samples, 96000)))
        worker.start()
        assert not results
        worker.join()
    finally:
        sys.setswitchinterval(interval_s)
    assert_close(results[0][:, 1], denoiser.enhance(samples[:, 1], 96000), 0)


def test_python_raises_ordinary_exceptions(auricle, root, damaged):
    denoiser, detector, mono = auricle.Denoiser(), auricle.Detector(), np.zeros(100, np.float32)
    started, finished = denoiser.stream(16000), detector.stream(16000)
    started.push(mono)
    finished.finish()
    for call, kind, message in [
        (lambda: denoiser.enhance(np.zeros((2, 480)), 48000), ValueError, "pass samples.T"),
        (lambda: denoiser.enhance(np.zeros((4, 2, 2)), 48000), ValueError, r"must be \(frames,\) or"),
        (lambda: denoiser.enhance(np.zeros((4, 0)), 48000), ValueError, r"must be \(frames,\) or"),
        (lambda: started.push(np.zeros((4, 2))), ValueError, r"must be \(frames, 1\)"),
        (lambda: denoiser.enhance(mono.astype(np.int64), 48000), TypeError, "are int64"),
        (lambda: denoiser.enhance([0.0], 48000), TypeError, "NumPy array, not list"),
        (lambda: denoiser.enhance(mono, 0), ValueError, "rate is 0 Hz"),
        (lambda: denoiser.stream(-16000), ValueError, "rate is -16000 Hz"),
        (lambda: detector.stream(44.1), ValueError, "rate is 44.1 Hz"),
        (lambda: denoiser.stream(16000, attenuation_limit=-1), ValueError, "must be 0 or more"),
        (lambda: detector.segments(mono, 16000, channel=1), ValueError, "no channel 1"),
        (lambda: detector.segments(mono, 16000, onset=2), ValueError, "the onset is 2"),
        (lambda: detector.stream(16000, threshold=0.5), TypeError, "'threshold': the rules are onset"),
        (lambda: finished.push(mono), ValueError, "has finished"),
        (lambda: auricle.Denoiser("no such model"), FileNotFoundError, "no such model"),
        (lambda: auricle.Denoiser(damaged), ValueError, "model.onnx: it is not a whole ONNX file"),
        (lambda: auricle.Denoiser(root / "pretrained/detector"), ValueError, "a detector, not a denoiser"),
    ]:
        with pytest.raises(kind, match=message):
            call()


def test_the_stubs_match_the_module(root, module_folder, tmp_path):
    shutil.copy(root / "bindings/python/auricle.pyi", tmp_path)
    env = os.environ | {"PYTHONPATH": str(module_folder), "MYPYPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-m", "mypy.stubtest", "auricle"], cwd=tmp_path, env=env, check=True)


def compile_c(source, program, binaries, static=False):
    asked = ["pkg-config", "--cflags", "--libs", *["--static"] * static, binaries / "auricle.pc"]
    flags = subprocess.run(asked, capture_output=True, text=True, check=True).stdout
    flags = shlex.split(flags.replace("-lauricle", "-l:libauricle.a") if static else flags)
    found = ["-Wl,--gc-sections"] if static else [f"-Wl,-rpath,{binaries}"]
    strict = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
    subprocess.run(["cc", *strict, source, *flags, *found, "-lm", "-o", program], check=True)
    return program


@pytest.fixture(scope="module", params=["shared", "static"])
def c_example(request, root, binaries, tmp_path_factory):
    program = tmp_path_factory.mktemp("c") / "clean"
    return compile_c(root / "bindings/c/examples/clean.c", program, binaries, request.param == "static")


@pytest.mark.parametrize("block", [1, 441, 100_000])
def test_c_gives_what_infer_gives(c_example, case, block):
    command = [c_example, *map(str, [case.rate, case.channels, block])]
    result = subprocess.run(command, input=case.noisy.tobytes(), capture_output=True, check=True)
    assert_close(np.frombuffer(result.stdout, np.float32), case.cleaned.ravel())
    assert_close([float(line.split()[1]) for line in result.stderr.splitlines()], np.ravel(case.segments), 2e-3)


def test_c_gives_a_status_and_a_cause(root, binaries, damaged, tmp_path):
    program = compile_c(root / "tests/outside/c/misuse.c", tmp_path / "misuse", binaries)
    lines = subprocess.run([program, damaged], capture_output=True, text=True, check=True).stdout.splitlines()
    expected = [
        "2 no such model: No such file",
        f"3 {damaged}: it is not a whole ONNX file",
        "1 `denoiser` is a null pointer",
        "1 `denoiser` is a null pointer",
        "1 the sample rate is 0 Hz",
        "1 there are 0 channels",
        "1 `samples` is a null pointer",
        "1 `samples` cannot hold",
        "1 `cleaned` is a null pointer",
        "1 the attenuation limit is -1 dB",
        "1 the stream has finished",
        "1 the onset is 2",
        "1 `stream` is a null pointer",
    ]
    assert [line[: len(start)] for line, start in zip(lines, expected, strict=True)] == expected


def through_plugin(binaries, case, options, block=1024, model=""):
    filters = f"asetnsamples={block}:pad=0,ladspa=file=libauricle_ladspa:plugin=auricle_denoise{options}"
    command = ["ffmpeg", "-nostdin", "-v", "error", "-i", case.path, "-af", filters, "-f", "f32le", "-"]
    env = os.environ | {"LADSPA_PATH": str(binaries), "AURICLE_DENOISER": str(model)}
    result = subprocess.run(command, env=env, capture_output=True, check=False)
    return np.frombuffer(result.stdout, np.float32).reshape(-1, *case.noisy.shape[1:]), result.stderr.decode()


@pytest.mark.parametrize("block", [7, 480, 8192])
def test_the_plugin_gives_what_infer_gives_after_its_delay(auricle, binaries, case, block):
    delay = auricle.Denoiser().stream(case.rate).delay_samples
    assert_close(through_plugin(binaries, case, "", block)[0][delay:], case.cleaned[:-delay])


def test_the_plugin_reports_its_latency_and_has_an_attenuation_control(binaries, case):
    assert_close(through_plugin(binaries, case, ":controls=c0=12:latency=1")[0], case.limited)


def test_the_plugin_takes_a_users_model_and_names_a_damaged_one(auricle, binaries, case, own_model, damaged):
    expected = auricle.Denoiser(own_model).enhance(case.noisy, case.rate)
    assert_close(through_plugin(binaries, case, ":latency=1", model=own_model)[0], expected)
    output, errors = through_plugin(binaries, case, "", model=damaged)
    assert len(output) == 0 and f"auricle_denoise: {damaged}: it is not a whole ONNX file" in errors
