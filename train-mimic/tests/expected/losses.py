"""Writes losses.safetensors: a batch, and each loss and gradient that PyTorch gets on it from the stored models' files.

Needs torch and safetensors. Run it from anywhere.
"""

import json
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, leaky_relu, mse_loss, pad

HERE = Path(__file__).resolve().parent
L2_WEIGHT, MIN_MSE, EPOCHS_DONE = 0.01, 0.1, 2


class Hidden(nn.Linear):
    def __init__(self, inputs: int, outputs: int, batch_norm: bool) -> None:
        super().__init__(inputs, outputs, bias=not batch_norm)
        self.norm = nn.BatchNorm1d(outputs) if batch_norm else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return torch.as_tensor(self.norm(super().forward(x)))


class Network(nn.Module):
    """A critic or an actor, in double precision."""

    def __init__(self, name: str) -> None:
        super().__init__()
        folder = HERE.parent / "fixtures" / name
        config = json.loads((folder / "model.json").read_text())["network"]
        sizes, width = config["network"], config["features"]["width"]
        self.context, self.leak = sizes["context"], sizes["leak"]
        inputs = [(2 * self.context + 1) * width] + [sizes["width"]] * (sizes["layers"] - 1)
        self.hidden = nn.ModuleList(Hidden(size, sizes["width"], config.get("batch_norm", False)) for size in inputs)
        self.output = nn.Linear(sizes["width"], len(config["labels"]) if "labels" in config else width)
        stored = {key.partition(".")[2]: value for key, value in load_file(folder / "model.safetensors").items()}
        self.mean, self.deviation = stored.pop("mean").double(), stored.pop("deviation").double()
        self.load_state_dict(stored)
        self.double().eval()

    def forward(self, windows: Tensor) -> list[Tensor]:
        """Each hidden layer and then the output, from (frames, window, width)."""
        layers = [((windows - self.mean) / self.deviation).flatten(1)]
        for layer in self.hidden:
            layers.append(leaky_relu(layer(layers[-1]), self.leak))
        return [*layers[1:], self.output(layers[-1])]

    def on(self, utterances: list[Tensor]) -> list[Tensor]:
        """The same for the frames of whole utterances, each with its own edges repeated."""
        padded = [pad(each.T, (self.context, self.context), mode="replicate").T for each in utterances]
        return self.forward(torch.cat([each.unfold(0, 2 * self.context + 1, 1).transpose(1, 2) for each in padded]))

    def l2(self) -> Tensor:
        return L2_WEIGHT * torch.stack([p.square().sum() for p in self.parameters() if p.dim() == 2]).sum() / 2


def case(name: str, network: Network, terms: dict[str, Tensor]) -> dict[str, Tensor]:
    parameters = [parameter for _, parameter in sorted(network.named_parameters())]
    gradients = torch.autograd.grad(terms["loss"], parameters, retain_graph=True)
    terms = terms | {"gradient": torch.cat([gradient.flatten() for gradient in gradients])}
    return {f"{name}/{term}": value for term, value in terms.items()}


def main() -> None:
    torch.manual_seed(0)
    actor, critic, teacher = Network("actor-v1"), Network("critic-v1"), Network("teacher-v1")
    width, frames = len(actor.mean), [9, 1, 4]
    clean = (actor.mean + actor.deviation * torch.randn(3, 9, width)).float().double()
    noisy = (clean + torch.rand(3, 9, width)).float().double()
    windows = (critic.mean + critic.deviation * torch.randn(3, 6, 2 * critic.context + 1, width)).float().double()
    labels = torch.randint(critic.output.out_features, (3, 6))
    found = {"clean": clean, "noisy": noisy, "frames": torch.tensor(frames), "windows": windows, "labels": labels}

    cleans, noisies = ([each[:count] for each, count in zip(side, frames, strict=True)] for side in (clean, noisy))
    mapped = torch.cat(noisies) + actor.deviation * actor.on(noisies)[-1]
    mse, outputs = mse_loss(mapped, torch.cat(cleans)), critic.on(list(mapped.split(frames)))
    found |= {"mapped": mapped[:9], "classes": outputs[-1][:9].argmax(1)}
    found |= case("actor", actor, {"loss": mse + actor.l2(), "mse": mse, "l2": actor.l2()})
    for name, source, match_all, decay in (
        ("logits", critic, False, 0.0),
        ("all", critic, True, 0.5),
        ("teacher", teacher, True, 0.5),
    ):
        *hidden, logits = (mse_loss(a, b.detach()) for a, b in zip(outputs, source.on(cleans), strict=True))
        mimic = logits / 10 + (sum(hidden) / 20 if match_all else 0)
        share = (decay**EPOCHS_DONE if decay > 0 else 0) * (1 - MIN_MSE) + MIN_MSE
        terms = {"mse": mse, "mimic": mimic, "mse_share": torch.tensor(share), "l2": actor.l2()}
        found |= case(name, actor, terms | {"loss": (1 - share) * mimic + share * mse + actor.l2()})

    learner = Network("critic-v1").train()
    logits = learner(windows.flatten(0, 1))[-1]
    entropy, accuracy = cross_entropy(logits, labels.flatten()), (logits.argmax(1) == labels.flatten()).float().mean()
    terms = {"loss": entropy + learner.l2(), "cross_entropy": entropy, "l2": learner.l2(), "frame_accuracy": accuracy}
    found |= case("critic", learner, terms)
    save_file({name: value.detach().float().clone() for name, value in found.items()}, HERE / "losses.safetensors")


if __name__ == "__main__":
    main()
