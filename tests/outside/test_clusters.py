"""The stages under real launchers. `make test-slurm` and `make test-launchers` provide them."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

PATIENCE_S = 300
ENDED = {"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT"}


def call(*command, **options):
    words = list(map(str, command))
    result = subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE_S, check=False, **options)
    assert result.returncode == 0, f"{words} ended with {result.returncode}:\n{result.stderr}"
    return result


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def job_field(job, name):
    return re.search(rf"\b{name}=(\S+)", call("scontrol", "show", "job", job).stdout)[1]


def wait_for_end(job):
    wait_until(lambda: job_field(job, "JobState") in ENDED)
    return job_field(job, "JobState")


def wait_for_training(job, out):
    wait_until(lambda: trained_steps(out) or job_field(job, "JobState") in ENDED)


def trained_steps(out):
    log = out / "metrics.jsonl"
    lines = log.read_text().split("\n")[:-1] if log.exists() else []
    return [record["step"] for record in map(json.loads, lines) if record["split"] == "train"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def training(binaries, dataset, tiny_recipe):
    """The command of a run whose batch of 5 two ranks can't share evenly."""
    command = [binaries / "train-gan", "--data", dataset, "--recipe", tiny_recipe, "--device", "cpu", "--threads", 1]
    return lambda out, steps: list(map(str, [*command, "--out", out, "--steps", steps]))


@pytest.fixture(scope="module")
def check_two_ranks(training, tmp_path_factory):
    """Checks that two ranks, started by a launcher's command, reach one process's weights after 20 steps."""

    def weights(*launcher):
        out = tmp_path_factory.mktemp("gan")
        log = call(*launcher, *training(out, 20)).stderr
        assert f"workers: {2 if launcher else 1}," in log and trained_steps(out) == list(range(1, 21))
        assert json.loads((out / "manifest.json").read_text())["summary"]["best_step"] == 20
        return load_file(out / "model.safetensors")

    def check(*launcher):
        together = weights(*launcher)
        assert together.keys() == alone.keys()
        difference = max(np.abs(together[name] - alone[name]).max() for name in alone)
        print(f"largest difference: {difference:.1e}")
        assert difference < 1e-4

    alone = weights()
    return check


@pytest.mark.slurm
def test_submit_goes_from_the_demo_to_a_report_through_a_requeue(make, tiny_recipe, tmp_path):
    out, resources, steps = tmp_path / "=out <'a' \"b\"> $HOME 5%j", tmp_path / "resources.txt", 150
    resources.write_text("all --cpus-per-task=1 --time=10\ndata --array=1-3\ntrain --ntasks=2\n")
    variables = {"OUT": out, "RECIPE": tiny_recipe, "RESOURCES": resources, "TRAIN_FLAGS": f"--steps {steps}"}
    submitted = make("-s", "submit", BUILD=0, STAGES="gan", DEVICE="cpu", **variables).stdout
    jobs = dict(map(str.split, submitted.splitlines()))
    assert list(jobs) == ["data", "finish", "gan", "report"]

    wait_for_training(jobs["gan"], out / "gan")
    call("scancel", "--signal=USR1", jobs["gan"])
    wait_until(lambda: job_field(jobs["gan"], "JobState") in {"PENDING", *ENDED})
    assert not (out / "gan/manifest.json").exists()
    # A requeued job otherwise waits for two minutes. In the very second of its requeue, the node would refuse it.
    call("scontrol", "update", f"jobid={jobs['gan']}", "StartTime=now+3")

    assert wait_for_end(jobs["report"]) == "COMPLETED"
    assert job_field(jobs["gan"], "Restarts") == "1"
    assert len(list((out / "logs").glob("data-*.log"))) == 3
    log = (out / f"logs/gan-{jobs['gan']}.log").read_text()
    saved = re.search(r"step (\d+) is saved", log)[1]
    assert log.count("workers: 2,") == 2 and f"resuming from step {saved}\n" in log
    assert trained_steps(out / "gan") == list(range(1, steps + 1))
    assert set(json.loads((out / "report/summary.json").read_text())["systems"]) == {"noisy", "shipped", "gan"}


@pytest.mark.slurm
def test_a_refused_job_leaves_none_queued(make, tmp_path):
    resources = tmp_path / "resources.txt"
    resources.write_text("all --hold\nreport --partition=absent\n")
    refused = make("-s", "submit", BUILD=0, OUT=tmp_path, RESOURCES=resources, expect=2)
    assert "SLURM refused the report job" in refused.stderr
    assert {wait_for_end(line.split()[1]) for line in refused.stdout.splitlines()} == {"CANCELLED"}


@pytest.mark.slurm
def test_a_cancelled_job_saves_and_stays_cancelled(root, training, tmp_path):
    out, log, script = tmp_path / "gan", tmp_path / "log", root / "schedulers/slurm/job.sh"
    job = call("sbatch", "--parsable", "--ntasks=2", f"--output={log}", script, *training(out, 10**6)).stdout.strip()
    wait_for_training(job, out)
    call("scancel", job)
    assert wait_for_end(job) == "CANCELLED" and job_field(job, "Restarts") == "0"
    saved = trained_steps(out)[-1]
    assert f"step {saved} is saved" in log.read_text() and "requeueing" not in log.read_text()
    assert f"resuming from step {saved}\n" in resume_for_a_step(training(out, 10**6))


@pytest.mark.slurm
def test_a_job_requeues_though_its_launcher_hides_the_exit_code(root, training, tmp_path):
    log, script = tmp_path / "log", root / "schedulers/slurm/job.sh"
    launcher = ["sh", "-c", 'echo "$PET_SIGNALS_TO_HANDLE"; "$@" || exit 1', "sh"]
    stage = [*training(tmp_path / "gan", 10**6), "--max-time", "0"]
    job = call("sbatch", "--parsable", f"--output={log}", script, *launcher, *stage).stdout.strip()
    wait_until(lambda: job_field(job, "Restarts") == "1" or job_field(job, "JobState") in ENDED)
    call("scancel", job)
    assert "SIGUSR1" in log.read_text() and f"requeueing job {job}" in log.read_text()


def resume_for_a_step(command):
    result = subprocess.run([*command, "--max-time", "0"], capture_output=True, text=True, check=False)
    assert result.returncode == 75, result.stderr
    return result.stderr


@pytest.mark.slurm
def test_a_killed_rank_ends_the_other_and_one_worker_resumes(training, tmp_path):
    out = tmp_path / "gan"
    launcher = ["srun", "--ntasks=2", "--wait=0", "sh", "-c", 'echo $$ >"pid$SLURM_PROCID"; exec "$@"', "sh"]
    command = [*launcher, *training(out, 10**6), "--rank-timeout", "60s"]
    step = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    wait_until(lambda: trained_steps(out) or step.poll() is not None)
    os.kill(int((tmp_path / "pid1").read_text()), signal.SIGKILL)
    assert "rank 0 lost contact with another rank" in step.communicate(timeout=90)[1]
    saved = trained_steps(out)[-1]
    assert f"resuming from step {saved}\n" in resume_for_a_step(training(out, 10**6))
    assert trained_steps(out) == list(range(1, saved + 2))


@pytest.mark.slurm
def test_two_ranks_by_srun_match_one_process(check_two_ranks):
    check_two_ranks("srun", "--ntasks=2")


@pytest.mark.launchers
@pytest.mark.skipif(not shutil.which("torchrun"), reason="torchrun is not on the PATH")
def test_two_ranks_by_torchrun_match_one_process(check_two_ranks):
    meeting = ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    check_two_ranks("torchrun", "--nproc-per-node=2", *meeting, "--no-python")


@pytest.mark.launchers
@pytest.mark.skipif(not shutil.which("ompi_info"), reason="Open MPI is not on the PATH")
def test_two_ranks_by_mpirun_match_one_process(check_two_ranks):
    as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    check_two_ranks("mpirun", *as_root, "--oversubscribe", "-np", 2, "-x", f"MASTER_PORT={free_port()}")


@pytest.mark.launchers
def test_the_snakemake_example_makes_a_report(root, binaries, small_corpus, tiny_recipe, tmp_path):
    out = tmp_path / "it's $HOME"
    config = {"bin": binaries, "out": out, "recipe": tiny_recipe}
    config |= {name: small_corpus / name for name in ("speech", "noise")}
    command = [Path(os.environ["SNAKEMAKE_PYTHON"]), "-m", "snakemake", "--cores", 2]
    command += ["--snakefile", root / "schedulers/snakemake/Snakefile", "--config"]
    command += [f"{name}={value}" for name, value in config.items()]
    call(*command, cwd=tmp_path)
    assert set(json.loads((out / "report/summary.json").read_text())["systems"]) == {"noisy", "shipped", "gan"}
    again = call(*command, cwd=tmp_path)
    assert "Nothing to be done" in again.stdout + again.stderr
