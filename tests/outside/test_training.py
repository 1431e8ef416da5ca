"""A training run is never lost: kills, signals, a full disk, too little memory, and dead ranks."""

import io
import json
import os
import random
import resource
import shutil
import signal
import socket
import subprocess
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

# Every trainer, with the flags that it needs. `{name}` is the directory of an earlier one.
TRAINERS = {
    "gan": "train-gan --set average_decay=0.9 --set phases.regression_steps=5",
    "vad": "train-vad",
    "vad-cnn": "train-vad --set network=cnn --set batch_size=2",
    "recognizer": "train-ppg recognizer",
    "recognizer-threads": "train-ppg recognizer --threads 2",
    "cbhg-threads": "train-ppg recognizer --threads 2 --set network.kind=prenet_cbhg --set precision=bf16",
    "synthesizer": "train-ppg synthesizer --recognizer {recognizer}",
    "critic": "train-mimic critic --aligner {recognizer} --set dropout=0.1",
    "actor": "train-mimic actor --set optimizer.kind=sgd",
    "mimic": "train-mimic mimic --critic {critic} --actor {actor} --set match_all=true --set mse_decay=0.5",
    "mimic-whisper": "train-mimic mimic --critic {whisper} --set mix.length_s=0.5 --threads 2",
}
# KILLS=20 gives the long form.
KILLS = int(os.environ.get("KILLS", "4"))
STEPS = 10 * KILLS


@pytest.fixture(scope="module")
def command(binaries, dataset, tiny_recipe):
    def make_command(line, out, *flags):
        program, *arguments = line.split() if isinstance(line, str) else line
        fixed = ["--data", dataset, "--out", out, "--recipe", tiny_recipe, "--device", "cpu"]
        fixed += [] if "--threads" in arguments else ["--threads", 1]
        return [str(part) for part in (binaries / program, *arguments, *fixed, *flags)]

    return make_command


@pytest.fixture(scope="module")
def undisturbed(command, whisper, tmp_path_factory):
    """`undisturbed[name]` is the directory of that trainer's run; `undisturbed.command(name, out)` makes it again."""

    class Runs(dict):
        def command(self, name, out):
            intervals = ["--set", "intervals.save_steps=3", "--set", "intervals.valid_steps=8"]
            return command(
                [part.format_map(self) for part in TRAINERS[name].split()], out, "--steps", STEPS, *intervals
            )

        def __missing__(self, name):
            out = tmp_path_factory.mktemp(name) / "run"
            finish(self.command(name, out))
            return self.setdefault(name, out)

    return Runs(whisper=whisper)


def finish(command, expect=0, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, timeout=600, **options)
    assert result.returncode == expect, result.stderr
    assert "frame #" not in result.stderr and "panicked" not in result.stderr
    return result


def start(command, **options):
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)


def log(out):
    path = out / "metrics.jsonl"
    lines = path.read_text().splitlines(keepends=True) if path.exists() else []
    return [json.loads(line) for line in lines if line.endswith("\n")]


def last_step(out):
    return max((line["step"] for line in log(out)), default=-1)


def wait_until(condition, process):
    while process.poll() is None and not condition():
        time.sleep(0.0005)


def untimed(out):
    return [{key: value for key, value in line.items() if not key.endswith("_s")} for line in log(out)]


def events(folder):
    return EventAccumulator(str(folder), size_guidance={"scalars": 0, "images": 0, "audio": 0}).Reload()


def assert_same_run(out, expected):
    assert (out / "model.safetensors").read_bytes() == (expected / "model.safetensors").read_bytes()
    assert untimed(out) == untimed(expected)
    assert [event.step for event in events(out / "events" / "train").Scalars("step_s")] == list(range(1, STEPS + 1))


@pytest.mark.parametrize("name", TRAINERS)
def test_a_run_killed_at_random_moments_ends_the_same(name, undisturbed, tmp_path):
    rng, out, phases, in_saves = random.Random(name), tmp_path / "run", set(), 0
    for kill in range(KILLS):
        process, target = start(undisturbed.command(name, out)), 9 * kill + rng.randrange(1, 9)
        wait_until(lambda target=target: last_step(out) >= target, process)
        if kill % 2:
            while process.poll() is None and not any((out / "checkpoints").glob(".partial-*")):
                pass
        else:
            time.sleep(rng.uniform(0, 0.005))
        process.kill()
        errors = process.communicate()[1]
        assert process.returncode in (0, -signal.SIGKILL), errors
        phases.add(log(out)[-1]["phase"])
        in_saves += any((out / "checkpoints").glob(".partial-*"))
    print(f"{KILLS} kills, in {sorted(phases)}; {in_saves} left a half-written checkpoint")
    finish(undisturbed.command(name, out))
    assert_same_run(out, undisturbed[name])
    assert not any(out.rglob(".partial-*"))


@pytest.mark.parametrize("container", ["parquet", "tfrecord", "hdf5"])
def test_seven_shards_of_any_container_train_to_the_same_weights(container, run, small_corpus, undisturbed, tmp_path):
    data, out = tmp_path / "data", tmp_path / "run"
    inputs = [part for name in ("speech", "noise", "text") for part in (f"--{name}", small_corpus / name)]
    for shard in (4, 0, 6, 2, 5, 1, 3):
        run("featurize", *inputs, "--format", container, "--shard", f"{shard}/7", "--out", data)
    run("featurize", "--finish", "--out", data)
    line = undisturbed.command("gan", out)
    line[line.index("--data") + 1] = data
    finish(line)
    assert_same_run(out, undisturbed["gan"])


def test_each_stop_signal_saves_and_exits_75(command, tmp_path):
    out = tmp_path / "run"
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGUSR2):
        before, process = last_step(out), start(command("train-gan", out, "--steps", 100_000))
        wait_until(lambda before=before: last_step(out) > before, process)
        process.send_signal(number)
        errors = process.communicate()[1]
        assert process.returncode == 75 and f"step {last_step(out)} is saved" in errors
    assert [line["step"] for line in log(out) if line["split"] == "train"] == list(range(1, last_step(out) + 1))


def test_a_signal_or_a_full_disk_ends_a_detection_and_blames_no_recording(binaries, root, undisturbed, tmp_path):
    detect = [binaries / "train-vad", "detect", "--model", undisturbed["vad"], "--device", "cpu"]
    (tmp_path / "wav.scp").write_text("only kill -TERM $PPID; sleep 1; false |\n")
    errors = finish([*detect, tmp_path / "wav.scp", tmp_path / "a", "--allow-commands"], expect=75).stderr
    assert "only" not in errors
    whole = [*detect, root / "demo" / "speech", tmp_path / "b"]
    errors = finish(whole, expect=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))).stderr
    assert errors.count("make room") == 1


def test_a_failed_write_is_a_clear_error_and_loses_nothing(undisturbed, tmp_path):
    out = tmp_path / "run"
    again = undisturbed.command("gan", out)
    finish([*again, "--max-time", "0"], expect=75)
    saved = {file: file.read_bytes() for file in (out / "checkpoints").iterdir()}
    limit = min(map(len, saved.values())) // 2
    result = finish(again, expect=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "step-00000003.safetensors" in result.stderr and "make room" in result.stderr
    assert {file: file.read_bytes() for file in (out / "checkpoints").iterdir()} == saved
    finish(again)
    assert_same_run(out, undisturbed["gan"])


def test_training_completes_under_an_address_space_limit_that_the_batch_exceeds(command, tmp_path):
    big = ["--set", "network.hop_ms=1", "--set", "network.width=160", "--set", "phases.gan_steps=0", "--steps"]
    probe = start(command("train-gan", tmp_path / "probe", *big, 1000, "--set", "batch_size=1"))
    wait_until(lambda: last_step(tmp_path / "probe") >= 3, probe)
    with open(f"/proc/{probe.pid}/status") as status:
        limit = next(int(line.split()[1]) << 10 for line in status if line.startswith("VmPeak")) + (200 << 20)
    probe.kill()
    probe.communicate()

    whole = command("train-gan", tmp_path / "run", *big, 2, "--set", "batch_size=16")
    result = finish(whole, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit)))
    assert "step 1 ran out of memory with 16 examples" in result.stderr
    assert json.loads((tmp_path / "run" / "manifest.json").read_text())["summary"]["steps"] == 2


def test_tensorboard_reads_every_scalar_image_and_clip(undisturbed):
    out = undisturbed["gan"]
    for split in ("train", "valid"):
        loaded, lines = events(out / "events" / split), [line for line in log(out) if line["split"] == split]
        names = {key for line in lines for key in line} - {"step", "split", "phase", "elapsed_s"}
        assert set(loaded.Tags()["scalars"]) == names
        for name in names:
            expected = [(line["step"], np.float32(line[name])) for line in lines if name in line]
            assert [(event.step, np.float32(event.value)) for event in loaded.Scalars(name)] == expected
    for name in ("clean", "noisy", "enhanced"):
        clips, pictures = loaded.Audio(f"audio/{name}"), loaded.Images(f"spectrogram/{name}")
        assert [clip.step for clip in clips] == [picture.step for picture in pictures] == [STEPS]
        for clip, picture in zip(clips, pictures, strict=True):
            samples, rate = soundfile.read(io.BytesIO(clip.encoded_audio_string))
            assert (len(samples), rate) == (clip.length_frames, 16000) and samples.std() > 0
            assert np.array(Image.open(io.BytesIO(picture.encoded_image_string))).shape == (
                picture.height,
                picture.width,
            )


def test_two_workers_match_one_on_an_uneven_batch(command, tmp_path):
    for workers in (1, 2):
        finish(command("train-gan", tmp_path / str(workers), "--steps", 20, "--workers", workers))
    one, two = (load_file(tmp_path / name / "checkpoints" / "step-00000020.safetensors") for name in "12")
    assert max(np.abs(one[name] - two[name]).max() for name in one if name.startswith("model/")) < 1e-4


@pytest.mark.parametrize(("victim", "fate"), [(0, signal.SIGKILL), (1, signal.SIGKILL), (1, signal.SIGSTOP)])
def test_a_dead_or_hung_rank_ends_the_other_and_one_worker_resumes(victim, fate, command, tmp_path):
    out = tmp_path / "run"
    endless = command("train-gan", out, "--steps", 100_000, "--rank-timeout", "8s")
    ranks = [start(endless, env=rank_environment(rank, port)) for port in [free_port()] for rank in (0, 1)]
    try:
        wait_until(lambda: last_step(out) >= 14, ranks[0])
        ranks[victim].send_signal(fate)
        errors = ranks[1 - victim].communicate(timeout=60)[1]
    finally:
        for rank in ranks:
            rank.kill()
            rank.wait()
    assert ranks[1 - victim].returncode == 1 and "lost contact with another rank" in errors and "frame #" not in errors
    reached = last_step(out)
    resumed = finish([*endless, "--max-time", "0"], expect=75).stderr
    # The first rank saves as it ends; if it is the one that dies, its last regular checkpoint holds.
    assert f"resuming from step {reached if victim else ''}" in resumed


def test_uneven_tasks_on_two_nodes_choose_one_back_end_and_a_ranks_own_error_ends_all(command, dataset, tmp_path):
    """The second node's copy of the data is lost in mid-run."""
    out, copy = tmp_path / "run", shutil.copytree(dataset, tmp_path / "copy")
    step = {"SLURM_STEP_NUM_TASKS": "3", "SLURM_STEP_TASKS_PER_NODE": "2,1", "GLOO_SOCKET_IFNAME": "lo"}
    step |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    ranks = []
    try:
        for rank, (node, local, data) in enumerate([(0, 0, dataset), (0, 1, dataset), (1, 0, copy)]):
            line = command("train-gan", out, "--steps", 100_000)
            line[line.index("--data") + 1] = data
            place = {"SLURM_PROCID": str(rank), "SLURM_NODEID": str(node), "SLURM_LOCALID": str(local)}
            ranks.append(start(line, env=os.environ | step | place))
        wait_until(lambda: last_step(out) >= 1, ranks[0])
        for shard in copy.rglob("*.parquet"):
            shard.write_bytes(b"")
        failed = ranks[2].communicate(timeout=120)[1]
        first, second = (rank.communicate(timeout=15)[1] for rank in ranks[:2])
    finally:
        for rank in ranks:
            rank.kill()
            rank.wait()
    assert [rank.returncode for rank in ranks] == [1, 1, 1]
    assert "cannot make a batch" in failed and str(copy) in failed
    assert "on the CPU, in f32" in first and "workers: 3, with gradients over Gloo" in first
    assert "lost contact" in first and "lost contact" in second
    reached = last_step(out)
    resumed = finish(command("train-gan", out, "--steps", 100_000, "--max-time", 0), expect=75).stderr
    assert f"resuming from step {reached}\n" in resumed


@pytest.mark.parametrize("name", ["gan", "vad", "recognizer", "synthesizer", "critic", "actor", "mimic"])
def test_the_recipe_for_gpus_trains_and_has_work_for_eight(name, root, binaries, dataset, undisturbed, tmp_path):
    recipe = root / "recipes/gpu.toml"
    assert tomllib.loads(recipe.read_text())[name]["batch_size"] >= 8 * 32
    program, *arguments = (part.format_map(undisturbed) for part in TRAINERS[name].split())
    small = ["--steps", "1", "--set", "batch_size=2", "--set", "valid_utterances=1", "--device", "cpu"]
    finish([binaries / program, *arguments, "--data", dataset, "--out", tmp_path, "--recipe", recipe, *small])
    assert last_step(tmp_path) == 1


def test_a_missing_rank_is_an_error(command, tmp_path):
    alone = command("train-gan", tmp_path / "run", "--rank-timeout", "1s")
    assert "did not meet all 2 ranks" in finish(alone, expect=1, env=rank_environment(0, free_port())).stderr


def test_a_job_given_a_gpu_that_it_cannot_use_never_trains_on_the_cpu(binaries, dataset, tmp_path):
    unusable = os.environ | {"CUDA_VISIBLE_DEVICES": "99"}
    for device, reason in (("auto", "a GPU is visible but unusable"), ("cuda", "cannot use CUDA")):
        line = [binaries / "train-gan", "--data", dataset, "--out", tmp_path / "run", "--device", device]
        errors = finish(line, expect=1, env=unusable).stderr
        assert reason in errors and "driver" in errors
    assert not (tmp_path / "run").exists()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def rank_environment(rank, port):
    return os.environ | {"RANK": str(rank), "WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}


def test_a_critic_adds_its_weighted_loss_and_its_gradient_to_the_denoisers(command, undisturbed, tmp_path):
    with_critic = ["--critic", undisturbed["critic"], "--set", "mimic.weight=300"]
    for name, flags in [("plain", []), ("mimic", with_critic)]:
        finish(command("train-gan", tmp_path / name, "--steps", 1, *flags))
    plain, mimic = (next(line for line in log(tmp_path / name) if "step_s" in line) for name in ("plain", "mimic"))
    assert mimic["mimic"] > 0 and mimic["loss"] == pytest.approx(plain["loss"] + 300 * mimic["mimic"], rel=1e-5)
    assert mimic["gradient_norm"] != pytest.approx(plain["gradient_norm"], rel=1e-2)
    assert "critic" in finish(command("train-gan", tmp_path / "mimic", "--steps", 1, *with_critic[2:]), expect=2).stderr


@pytest.mark.parametrize("name", ["gan", "vad", "recognizer", "synthesizer", "critic", "actor", "mimic"])
def test_a_trial_run_leaves_the_real_one_as_it_is_afresh(name, undisturbed, tmp_path):
    real = undisturbed.command(name, tmp_path / "run")
    trial = real.copy()
    trial[trial.index("--steps") + 1] = "10"
    finish(trial)
    assert "resuming from step 6" in finish(real).stderr
    assert_same_run(tmp_path / "run", undisturbed[name])


def test_a_closed_log_costs_nothing(undisturbed, tmp_path):
    line = undisturbed.command("gan", tmp_path / "run")
    process = subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    process.stdout.readline()
    process.stdout.close()
    assert process.wait() == 0
    assert_same_run(tmp_path / "run", undisturbed["gan"])


@pytest.mark.parametrize(("size", "words"), [(100_000, "must be at least 1 and at most"), (16_000, "fit in the 1 GiB")])
def test_a_huge_batch_is_refused_before_any_work(size, words, command, tmp_path):
    line = command("train-gan", tmp_path / "run", "--set", f"batch_size={size}", "--set", "mix.length_s=4")
    assert words in finish(line, expect=2).stderr
    assert not (tmp_path / "run").exists()


def test_a_model_records_its_training_rows_and_no_held_out_one(dataset, undisturbed):
    rows = [json.loads(line) for line in (dataset / "index.jsonl").read_text().splitlines()[1:]]
    trained = {row["audio"] for row in rows if row["part"] in ("train", "noise")}
    for name in ("gan", "mimic"):
        record = json.loads((undisturbed[name] / "training-audio.json").read_text())
        assert record["complete"] and set(record["ids"]) == trained


FIRST_SETTINGS = json.loads(Path(__file__).with_name("first_release_settings.json").read_text())


@pytest.mark.parametrize("name", FIRST_SETTINGS)
def test_the_first_releases_default_runs_differ_from_todays_commands_in_no_setting(
    name, binaries, dataset, undisturbed, tmp_path
):
    """The file holds each `run.json` that the first release wrote for a line of its own, less the inputs."""
    stored = FIRST_SETTINGS[name]
    (tmp_path / "run.json").write_text(json.dumps(stored["run"] | {"inputs": {}}))
    program, *arguments = (part.format_map(undisturbed) for part in stored["line"].split())
    errors = finish([binaries / program, *arguments, "--data", dataset, "--out", tmp_path], expect=2).stderr
    assert "data: is a new input" in errors and ", now " not in errors, errors
