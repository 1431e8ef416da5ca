"""The PyTorch loop of every twin: a DataLoader, fused AdamW, clipping, and a moving average of the weights."""

import argparse
import importlib
import itertools
import json
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

# The loader's own processes are its parallelism; BLAS threads in each would only take cores from the step.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn
from torch.utils.data import DataLoader, Dataset

from peers.corpus import Json
from peers.twin import Batch, Twin

# On a GPU, both sides multiply in TF32.
TOLERANCES = {"cpu": 1e-4, "cuda": 5e-3}


class Batches(Dataset[Batch]):
    """Item `step` is that step's whole batch, so that nothing is left to collate."""

    def __init__(self, twin: Twin) -> None:
        self.twin = twin

    def __getitem__(self, step: int) -> Batch:
        return self.twin.batch(step, np.random.default_rng(step))


def optimizers_of(parameters: list[nn.Parameter], settings: Json) -> list[torch.optim.Optimizer]:
    """Fused AdamW. Under Muon it keeps only the vectors and the narrow matrices."""
    kind, betas, decay = settings.get("kind", "adam"), settings["betas"], settings["weight_decay"]
    assert kind != "sgd", "only the default has a twin"
    wide = {each for each in parameters if kind == "muon" and each.ndim == 2 and min(each.shape) >= 16}
    rest = [each for each in parameters if each not in wide]
    adam = torch.optim.AdamW(rest, 0.0, (betas[0], betas[1]), weight_decay=decay, fused=True)
    return (
        [adam, torch.optim.Muon(list(wide), 0.0, decay, betas[0], adjust_lr_fn="match_rms_adamw")] if wide else [adam]
    )


def steps(twin: Twin, workers: int, threads: int, compiled: bool = False) -> Iterator[dict[str, float]]:
    """Trains for ever, and gives what each step logs."""
    torch.set_num_threads(threads)
    recipe, device, rates = twin.recipe, twin.device, twin.optimizer
    parameters = [parameter for parameter in twin.network.train().parameters() if parameter.requires_grad]
    optimizers = optimizers_of(parameters, rates)
    average = [parameter.detach().clone() for parameter in parameters if recipe["average_decay"] > 0]
    losses_of = torch.compile(twin.losses) if compiled else twin.losses
    pinned = device.type == "cuda"
    loader = iter(DataLoader(Batches(twin), None, sampler=itertools.count(), num_workers=workers, pin_memory=pinned))
    for step in itertools.count(1):
        asked = time.perf_counter()
        batch = next(loader)
        waited_s = time.perf_counter() - asked
        with torch.autocast(device.type, torch.bfloat16, enabled=recipe["precision"] == "bf16"):
            losses = losses_of({name: tensor.to(device, non_blocking=True) for name, tensor in batch.items()})
        twin.network.zero_grad()
        torch.autograd.backward(losses["loss"])
        norm = torch.nn.utils.clip_grad_norm_(parameters, recipe["clip_norm"] or float("inf"), foreach=True)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = rates["learning_rate"] * min(step / max(rates["warmup_steps"], 1), 1)
            optimizer.step()
        with torch.no_grad():
            if average:
                torch._foreach_lerp_(average, list(parameters), 1 - recipe["average_decay"])
            values = torch.stack([norm, *(loss.float() for loss in losses.values())]).tolist()
        assert np.isfinite(values).all(), f"step {step} is not finite"
        yield dict(zip(["gradient_norm", *losses], values, strict=True)) | {"data_wait_s": waited_s}


def agreement(twin: Twin) -> str:
    """Fails unless the twin has exactly the run's tensors, and computes the same from them."""
    stored = load_file(twin.run / "model.safetensors")
    names = {name: f"{twin.scope}." + re.sub(r"lstm\.(\w+)_l0", r"\1", name) for name in twin.network.state_dict()}
    assert {name for name in stored if name.startswith(twin.scope)} == set(names.values()), "the tensors differ"
    twin.network.eval().load_state_dict({own: stored[theirs] for own, theirs in names.items()})
    with torch.no_grad():
        what, difference = twin.difference()
    assert difference < TOLERANCES[twin.device.type], f"the twin's {what} differs from the stage's by {difference:.1e}"
    count = sum(parameter.numel() for parameter in twin.network.parameters())
    return f"both have {count:,} parameters, and the same {what} to {difference:.0e}"


def trials(twin: Twin, seconds: float) -> dict[tuple[int, int], float]:
    """Steps a second, for each way of sharing the cores between the loader's workers and libtorch's threads."""
    cores = len(os.sched_getaffinity(0))
    counts = sorted({0, 1, cores // 4, cores // 2, cores - 1})
    ways = {(workers, max(cores - workers, 1)) for workers in counts} | {(1, cores)}
    speeds, count = {}, 0
    for way in sorted(ways):
        training = steps(twin, *way)
        next(training)
        # The first way sets the number of steps, so that all time the same batches. It then starts again, warmed up.
        if not count:
            started = time.perf_counter()
            while count < 3 or time.perf_counter() - started < seconds:
                count += bool(next(training))
            next(training := steps(twin, *way))
        started = time.perf_counter()
        list(itertools.islice(training, count))
        speeds[way] = count / (time.perf_counter() - started)
    return speeds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("twin", help="its module")
    parser.add_argument("run", type=Path, help="a finished run of the stage")
    parser.add_argument("corpus", type=Path, help="the decoded dataset")
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--prepare", type=float, metavar="SECONDS", help="check the twin, and find its best --loader")
    parser.add_argument("--loader", type=int, nargs=2, metavar=("WORKERS", "THREADS"))
    parser.add_argument("--compile", action="store_true", help="put the network and its losses through torch.compile")
    parser.add_argument("--out", type=Path, help="where metrics.jsonl goes")
    args = parser.parse_args()
    # Auricle does the same.
    torch.set_flush_denormal(True)
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = True

    twin: Twin = importlib.import_module(f"peers.{args.twin}").TWIN(args.run, args.corpus, args.device)
    twin.network.to(args.device)
    if args.prepare:
        agreed, speeds = agreement(twin), trials(twin, args.prepare)
        listed = ", ".join(f"{way}: {speed:.1f}" for way, speed in speeds.items())
        print(json.dumps({"agreement": agreed, "trials": listed, "best": max(speeds, key=speeds.__getitem__)}))
        return
    with (args.out / "metrics.jsonl").open("w") as log:
        for values in steps(twin, args.loader[0], args.loader[1], args.compile):
            print(json.dumps({"split": "train", "elapsed_s": time.perf_counter(), **values}), file=log, flush=True)


if __name__ == "__main__":
    main()
