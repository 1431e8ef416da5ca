"""Trains the denoiser for equal time by regression alone, with GAN phases and with mimic loss, and compares the three.

CORPUS holds test-enhance/, with clean/, noisy/ and `text`. Word errors need `make setup WER=1`. The runs stay in --out,
and the same command resumes them.
"""

import argparse
import json
import statistics
from pathlib import Path
from typing import Any

from harness.programs import auricle, run
from harness.results import note

METRICS = {"pesq_wb": ("PESQ", 1, 3), "stoi": ("STOI", 1, 4), "si_sdr": ("SI-SDR, dB", 1, 2), "wer": ("WER, %", 100, 1)}
BASELINE = "regression"
# A probe takes this many steps, in the GAN's proportions, and is timed over its second half.
PROBE_STEPS, PROBE_GAN_STEPS = 80, 4


def steps_in(seconds: float, command: list[object], probe: Path, is_gan: bool) -> int:
    phases = [f"phases.regression_steps={PROBE_STEPS // 2 - PROBE_GAN_STEPS}", f"phases.gan_steps={PROBE_GAN_STEPS}"]
    sets = [f"--set={key}" for key in ["valid_utterances=1", *(phases if is_gan else [])]]
    run(auricle("train-gan", *command, *sets, "--steps", PROBE_STEPS, "--out", probe))
    lines = map(json.loads, (probe / "metrics.jsonl").read_text().splitlines())
    times = [line["step_s"] for line in lines if "step_s" in line]
    return 50 * max(round(seconds / statistics.fmean(times[PROBE_STEPS // 2 :]) / 50), 1)


def cell(summary: dict[str, Any], system: str, metric: str) -> str:
    _, scale, digits = METRICS[metric]
    mean = f"{scale * summary['systems'][system][metric]['mean']:.{digits}f}"
    if system in ("noisy", BASELINE):
        return mean
    change = summary["differences"][system][BASELINE][metric]
    middle, low, high = (f"{scale * value:+.{digits}f}" for value in (change["mean"], *change["ci95"]))
    return f"{mean} ({middle}; {low} to {high})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--data", type=Path, required=True, help="the directory that featurize wrote")
    parser.add_argument("--critic", type=Path, required=True, help="the directory that train-mimic critic wrote")
    parser.add_argument("--out", type=Path, default=Path("artifacts/methods"))
    parser.add_argument("--seconds", type=float, default=180, help="of training for each method")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    out, test = arguments.out, arguments.corpus / "test-enhance"
    methods: dict[str, list[object]] = {
        BASELINE: ["--set=phases.gan_steps=0"],
        "gan": ["--set=phases.regression_steps=450", "--set=phases.gan_steps=50"],
        "mimic": ["--set=phases.gan_steps=0", "--critic", arguments.critic],
    }
    shared = ["--data", arguments.data, "--threads", arguments.threads, "--set=batch_size=8"]
    for name, flags in methods.items():
        steps = steps_in(arguments.seconds, [*shared, *flags], out / "probes" / name, name == "gan")
        note(f"{name}: {steps} steps")
        once = [f"--set=intervals.{key}={steps}" for key in ("valid_steps", "metric_steps")]
        run(auricle("train-gan", *shared, *flags, *once, "--steps", steps, "--out", out / name))
        run(auricle("infer", "enhance", test / "noisy", out / "audio" / name, "--model", out / name))

    sources = [
        "--clean",
        test / "clean",
        "--noisy",
        test / "noisy",
        "--enhanced",
        *(out / "audio" / n for n in methods),
    ]
    scoring = ["--text", test / "text", "--metrics", ",".join(METRICS), "--out", out / "report"]
    run(auricle("evaluate", "enhance", *sources, *scoring))
    summary = json.loads((out / "report/summary.json").read_text())
    print("| Method | Steps | Time, s |", " | ".join(label for label, _, _ in METRICS.values()), "|")
    print("|---" * (3 + len(METRICS)) + "|")
    for name in ["noisy", *methods]:
        done = json.loads((out / name / "manifest.json").read_text())["summary"] if name in methods else {}
        length = [str(done["steps"]), f"{done['elapsed_s']:.0f}"] if done else ["", ""]
        print("|", " | ".join([name, *length, *(cell(summary, name, metric) for metric in METRICS)]), "|")


if __name__ == "__main__":
    main()
