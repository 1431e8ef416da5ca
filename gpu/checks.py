"""Whether training on the device is right. Each check gives what it found, or raises Failed or Skipped."""

import json
import math
import re
from pathlib import Path

from trial import PROGRAMS, ROOT, STEPS, Failed, Trial, require, steps, tensors

# The largest relative differences from the CPU, in a loss and in an optimiser's gradients. A GPU's f32 multiplies in
# TF32, which keeps 10 bits of each factor, and bf16 keeps 7.
TOLERANCES = {"f32": (0.005, 0.05), "bf16": (0.03, 0.25)}
# A loss may pass through zero, where no relative difference is small.
LEAST_LOSS = 0.01
# The other keys of a step's line are its losses, accuracies and times.
NO_LOSSES = {"step", "split", "phase", "gradient_norm", "learning_rate"}
# So much of a GPU is left to a batch that needs several times more.
MEMORY_MIB = 1024


def libraries(trial: Trial) -> str:
    linked = trial.finish(["ldd", PROGRAMS / "train-gan"]).stdout
    libtorch = re.search(r"libtorch_cpu.so => (/.*)/libtorch_cpu.so", linked)
    if not libtorch:
        raise Failed("no libtorch 2.11: set PYTHON to a Python with that PyTorch, or LIBTORCH to its folder")
    found = trial.run("train-gan", "--check-device", "--device", trial.device)
    back_end = Path(libtorch[1], "libtorch_cuda.so")
    if back_end.exists() and "not found" not in trial.finish(["ldd", back_end]).stdout:
        loaded = "CUDA back end: registered" in found and "NVRTC: linked" in found
        require(loaded, f"the CUDA libraries are installed, but did not load: {found}")
    return "; ".join([libtorch[1], *found.splitlines()])


def dataset(trial: Trial) -> str:
    inputs = [word for name in ("speech", "noise", "text") for word in (f"--{name}", trial.demo / name)]
    trial.run("featurize", *inputs, "--recipe", ROOT / "gpu/checks.toml", "--out", trial.data)
    return f"{len((trial.data / 'index.jsonl').read_text().splitlines()) - 1} rows"


def gradients(run: Path) -> dict[str, list[float]]:
    """Each optimiser's first moments, which are a weighted sum of the gradients of all its steps."""
    found: dict[str, list[float]] = {}
    for name, values in sorted(tensors(max((run / "checkpoints").glob("step-*"))).items()):
        if parts := re.match("optimizer/([^/]+)/first/", name):
            found.setdefault(parts[1], []).extend(values)
    return found


def compared(run: Path, reference: Path, precision: str = "f32") -> str:
    """Fails unless the run's losses and gradients are those of the reference."""
    ours, theirs = steps(run), steps(reference)
    require(len(ours) == len(theirs) and not any("skipped" in line for line in ours), "a step is missing or not finite")
    loss = max(
        abs(own[key] - value) / max(abs(value), LEAST_LOSS)
        for own, line in zip(ours, theirs, strict=True)
        for key, value in line.items()
        if key not in NO_LOSSES and not key.endswith(("_s", "accuracy"))
    )
    found = gradients(run)
    gradient = max(math.dist(found[name], each) / math.hypot(*each) for name, each in gradients(reference).items())
    said = f"losses differ by {loss:.1e}, and gradients by {gradient:.1e}"
    most_loss, most_gradient = TOLERANCES[precision]
    require(loss <= most_loss and gradient <= most_gradient, f"{said}; the limits are {most_loss} and {most_gradient}")
    return said


def agreement(trial: Trial, name: str, precision: str) -> str:
    out = ROOT / precision / name
    flags = ["--steps", STEPS, "--device", trial.device, "--threads", 2, "--set", f"precision={precision}"]
    log = trial.train(name, out, *flags)
    require(f"in {precision}" in log, f"the log does not name the precision: {log}")
    used = json.loads((out / "manifest.json").read_text())["summary"]["device"]
    require((used == "cpu") == (trial.device == "cpu"), f"it ran on {used}")
    return compared(out, trial.reference(name), precision)


def out_of_memory(trial: Trial) -> str:
    trial.need_gpu()
    sizes = trial.finish(["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]).stdout
    cap = {"PYTORCH_CUDA_ALLOC_CONF": f"per_process_memory_fraction:{MEMORY_MIB / int(sizes.split()[0]):.4f}"}
    keys = ["batch_size=256", "mix.length_s=4", "network.width=128", "phases.gan_steps=0"]
    flags = ["--steps", 2, "--device", trial.device, *(f"--set={key}" for key in keys)]
    whole, split = ROOT / "memory/whole", ROOT / "memory/split"
    trial.train("gan", whole, *flags)
    pieces = re.findall(r"ran out of memory .*; going on with (\d+)", trial.train("gan", split, *flags, variables=cap))
    require(bool(pieces), f"a batch of 256 did not run out of {MEMORY_MIB} MiB")
    return f"in {MEMORY_MIB} MiB, a batch of 256 went in pieces of {pieces[-1]}; {compared(split, whole)}"


def resuming(trial: Trial) -> str:
    out = ROOT / "resumed"
    for step, device in enumerate([trial.device, "cpu", trial.device]):
        log = trial.train("gan", out, "--steps", STEPS, "--device", device, "--max-time", 0, code=75)
        require(f"step {step + 1} is saved" in log, f"attempt {step + 1} did not go on from the one before: {log}")
    trial.train("gan", out, "--steps", STEPS, "--device", "cpu")
    return f"a step each on {trial.device} and the CPU by turns; {compared(out, trial.reference('gan'))}"


def workers(trial: Trial) -> str:
    found = trial.run("train-gan", "--check-device", "--device", trial.device)
    has_nccl = trial.device == "cuda" and "NCCL: linked" in found and bool(re.search(r"GPUs: \[.*,", found))
    out, back_end = ROOT / "workers", "NCCL" if has_nccl else "Gloo"
    log = trial.train("gan", out, "--steps", STEPS, "--device", trial.device, "--workers", 2, "--rank-timeout", "60s")
    require(f"gradients over {back_end}" in log, f"the gradients should go over {back_end}: {log}")
    untried = "" if has_nccl else "; NCCL is skipped, since it needs two GPUs and a bundle made with CUDA=1"
    return f"two over {back_end}; {compared(out, trial.reference('gan'))}{untried}"


def applying(trial: Trial) -> str:
    recording = min((trial.demo / "speech").glob("*/*"))
    commands = {
        "vad": ("train-vad", "detect"),
        "recognizer": ("train-ppg", "posteriors"),
        "synthesizer": ("train-ppg", "convert"),
        "mimic": ("train-mimic", "map"),
    }
    for name, (program, task) in commands.items():
        out = ROOT / "applied" / name
        out.mkdir(parents=True)
        trial.run(program, task, recording, out, "--model", trial.reference(name), "--device", trial.device)
        require(any(file.stat().st_size for file in out.glob("[!.]*")), f"{program} {task} wrote nothing")
    return ", ".join(f"`{task}`" for _, task in commands.values()) + " each wrote its result"
