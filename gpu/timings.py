"""How fast the trainers are on the device."""

import re
import sys

from trial import ROOT, Failed, Skipped, Trial, steps

SEVEN = ["gan", "vad", "recognizer", "synthesizer", "critic", "actor", "mimic"]
TWINS = ["denoiser", "detector", "recogniser", "actor"]
TIMED_STEPS = 30
TWIN_PACKAGES = "torch, numpy, scipy, pyarrow, safetensors, soundfile, soxr"


def alone(trial: Trial, name: str) -> str:
    """Under the recipe for GPUs. A CPU would take minutes over that, so it gets the small networks."""
    out, on_gpu = ROOT / "timed" / name, trial.device != "cpu"
    recipe = "recipes/gpu.toml" if on_gpu else "gpu/checks.toml"
    flags = ["--steps", TIMED_STEPS, "--device", trial.device, "--set", "valid_utterances=1"]
    trial.train(name, out, *flags, recipe=ROOT / recipe, earlier=out.with_name)
    # The first steps plan their kernels, and find batches that were made during the launch.
    warm = steps(out)[TIMED_STEPS // 2 :]
    total_s, waited_s = (sum(line[key] for line in warm) for key in ("step_s", "data_wait_s"))
    return f"{len(warm) / total_s:.1f} steps a second under {recipe}, waiting for data {waited_s / total_s:.0%} of that"


def beside_twin(trial: Trial, part: str) -> str:
    """One short turn of the benchmark, at the default settings. Compiling the twin would take minutes."""
    carried = {"PYTHONPATH": str(ROOT / f"python/{sys.version_info.major}.{sys.version_info.minor}")}
    lacking = trial.finish([sys.executable, "-c", f"import {TWIN_PACKAGES}"], carried)
    if lacking.returncode:
        raise Skipped(f"the twins need {TWIN_PACKAGES}: {lacking.stderr.splitlines()[-1]}")
    flags = ["--only", part, "--data", trial.data, "--device", trial.device, "--rounds", 1, "--size", 0.3, "--eager"]
    ended = trial.finish([sys.executable, ROOT / "bench/speed.py", trial.demo, *flags], carried, patience_s=180)
    # The benchmark's limits are for CPUs, so its exit code says nothing here.
    row = re.search(r"^\| Training [^|]*\| (\S+) \|[^|]*\| (\S+) \| (\S+) ×", ended.stdout, re.MULTILINE)
    if not row:
        raise Failed(f"the benchmark gave no figure: {ended.stderr[-600:]}")
    return f"{row[1]} × real time against eager PyTorch's {row[2]}: {row[3]} times as fast"
