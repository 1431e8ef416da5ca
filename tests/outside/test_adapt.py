"""`make adapt`, on recordings that are made from the demo's speech and a hum."""

import json
import subprocess

import numpy as np
import pytest
import soundfile

RATE = 16_000
HUM_HZ = 200
MODEL_FILES = ("model.json", "model.safetensors", "model.onnx")


@pytest.fixture(scope="module")
def talk(root):
    """`talk(seconds, pause_s)` gives that much speech, with such a pause after each utterance."""
    utterances = [soundfile.read(file)[0] for file in sorted((root / "demo/speech/carlo").iterdir())]

    def make(seconds, pause_s=1.0):
        return (
            0.3
            * np.concatenate([np.pad(samples, (0, int(pause_s * RATE))) for samples in utterances])[: seconds * RATE]
        )

    return make


def hum(length, hz=HUM_HZ):
    return 0.01 * np.sin(2 * np.pi * hz * np.arange(length) / RATE) + 0.002 * np.random.default_rng(0).standard_normal(
        length
    )


def write(folder, recordings):
    folder.mkdir()
    for number, samples in enumerate(recordings):
        soundfile.write(folder / f"{number}.flac", samples, RATE)
    return folder


@pytest.fixture
def variables(talk, small_corpus, tmp_path):
    """For a training of two steps, which are far too large."""
    recordings = write(tmp_path / "calls", np.split(talk(250) + hum(250 * RATE), 5))
    (tmp_path / "harm.toml").write_text(
        "[gan]\nsteps = 2\naverage_decay = 0.0\nvalid_utterances = 2\n"
        "optimizers.regression = { learning_rate = 0.5, warmup_steps = 0 }\n[vad]\nsteps = 2\nvalid_utterances = 2\n"
    )
    inputs = {"RECORDINGS": recordings, "SPEECH": small_corpus / "speech", "RECIPE": tmp_path / "harm.toml"}
    return inputs | {"OUT": tmp_path / "out"}


@pytest.mark.slurm
def test_submit_runs_every_stage(make, variables, tmp_path):
    (tmp_path / "resources.txt").write_text("all --cpus-per-task=1 --time=10\ndata --array=0-3\n")
    submitted = make("-s", "submit", BUILD=0, DEVICE="cpu", RESOURCES=tmp_path / "resources.txt", **variables).stdout
    jobs = dict(map(str.split, submitted.splitlines()))
    assert list(jobs) == ["harvest", "data", "tuned", "vad_data", "vad", "remixed", "report", "gan"]
    waiting = [
        "sbatch",
        "--wait",
        f"--dependency=afterok:{jobs['gan']}",
        "--kill-on-invalid-dep=yes",
        "--output=/dev/null",
    ]
    subprocess.run([*waiting, "--wrap=true"], check=True, timeout=600)
    assert all((variables["OUT"] / stage / "manifest.json").exists() for stage in jobs)


def test_a_training_that_does_no_good_leaves_the_shipped_model_and_says_so(make, root, run, variables, tmp_path):
    recordings, out = variables["RECORDINGS"], variables["OUT"]
    printed = make("adapt", BUILD=0, **variables).stdout
    assert "Use shipped: adapted did not help" in printed
    assert "<h1>Use shipped: adapted did not help" in (out / "report/index.html").read_text()
    assert list(json.loads((out / "report/summary.json").read_text())["systems"]) == ["adapted", "noisy", "shipped"]
    assert all(
        (out / "gan" / name).read_bytes() == (root / "pretrained/denoiser" / name).read_bytes() for name in MODEL_FILES
    )
    run("infer", "vad", recordings / "0.flac", tmp_path / "0.rttm", "--model", out / "vad")
    assert make("adapt", BUILD=0, **variables).stderr.count("up to date") == 7


def test_the_adapted_model_is_delivered_where_the_report_chooses_it(run, root, tmp_path):
    (tmp_path / "report").mkdir()
    (tmp_path / "report/manifest.json").write_text("{}")
    (tmp_path / "report/summary.json").write_text(
        json.dumps({"choice": {"system": "adapted", "sentence": "Use adapted"}})
    )
    # Any two models do to show which one is copied.
    models = ["--shipped", root / "pretrained/detector", "--adapted", root / "pretrained/denoiser"]
    run("adapt", "deliver", "--report", tmp_path / "report", *models, "--out", tmp_path / "gan")
    assert all((tmp_path / "gan" / name).read_bytes() == (models[3] / name).read_bytes() for name in MODEL_FILES)


def test_nothing_is_taken_from_a_recording_that_is_held_apart(run, talk, tmp_path):
    hums_hz = [200, 300, 400, 500, 600]
    recordings = [part + hum(len(part), hz) for part, hz in zip(np.split(talk(250), 5), hums_hz, strict=True)]
    run("adapt", "harvest", "--recordings", write(tmp_path / "calls", recordings), "--out", tmp_path / "out")
    (held,) = {int(file.name[0]) for file in (tmp_path / "out/held-out").iterdir()}
    noise = np.concatenate([soundfile.read(file)[0] for file in (tmp_path / "out/noise").iterdir()])
    power = np.mean(np.abs(np.fft.rfft(noise[: len(noise) // 800 * 800].reshape(-1, 800))) ** 2, 0)
    levels = [power[hz // 20] for hz in hums_hz]
    assert 20 * levels.pop(held) < min(levels)


@pytest.mark.parametrize("fault", ["too little audio", "too few pauses", "almost no speech"])
def test_recordings_that_cannot_serve_get_a_clear_message(run, talk, tmp_path, fault):
    samples = {
        "too little audio": lambda: talk(60) + hum(60 * RATE),
        "too few pauses": lambda: talk(200, 0.0),
        "almost no speech": lambda: hum(200 * RATE),
    }[fault]()
    error = run(
        "adapt", "harvest", "--recordings", write(tmp_path / "calls", [samples]), "--out", tmp_path / "out", expect=2
    )
    assert f"calls has {fault}" in error.stderr and not (tmp_path / "out/manifest.json").exists()


def test_recordings_and_the_goal_must_agree(make, tmp_path):
    assert "make adapt RECORDINGS=SRC" in make("adapt", BUILD=0, expect=2).stderr
    assert "RECORDINGS is for" in make("all", BUILD=0, RECORDINGS=tmp_path, expect=2).stderr
