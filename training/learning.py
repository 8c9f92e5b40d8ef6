"""The lifting network in torch, its loss, and the loop that trains it."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, IterableDataset

from animatica.body.standard.figure import FIGURE, LIMB_JOINTS
from animatica.video.lifting.network import DILATIONS, GAIN, OUTPUT_SIZE, STEP, split_outputs
from animatica.video.lifting.sighting import FEATURES

from .examples import Example
from .muon import Muon

_WIDTH = 320  # which makes 2.4 million weights, and just under 5 MB in half precision
_BATCH_FRAMES, _MOST_EXAMPLES = 3000, 50
_REPORT_STEPS = 200
_LENGTHS = (12, 30, 48, 48, 48, 75, 75, 90, 120, 120, 150)  # frames, of a batch's examples
_MUON_RATE, _ADAM_RATE = 5e-3, 2e-3
_JOINT_WEIGHTS = torch.full((len(FIGURE),), 0.4).index_fill(0, torch.tensor(LIMB_JOINTS), 1.0)


class Lifter(nn.Module):
    """The network that `animatica.video.lifting.network` runs in numpy, under the same names.

    With `bfloat16` its blocks are computed in that. The first and last layers never are, since it
    would round a position to some millimetres.
    """

    def __init__(self, bfloat16: bool = False) -> None:
        super().__init__()
        self.bfloat16 = bfloat16
        self.encode = nn.Linear(STEP * FEATURES, _WIDTH)
        self.convolve = nn.ModuleList(nn.Linear(3 * _WIDTH, _WIDTH) for _ in DILATIONS)
        self.mix = nn.ModuleList(nn.Linear(_WIDTH, _WIDTH) for _ in DILATIONS)
        self.decode = nn.Linear(_WIDTH, STEP * OUTPUT_SIZE)
        self.skip = nn.Linear(FEATURES, OUTPUT_SIZE)
        for parameter in (*self.decode.parameters(), *self.skip.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor) -> Tensor:
        """The outputs (B, T, `OUTPUT_SIZE`) for features (B, T, `FEATURES`), with T whole steps."""
        batch, frames, _ = features.shape
        hidden = self.encode(features.reshape(batch, frames // STEP, -1))
        for convolve, mix, dilation in zip(self.convolve, self.mix, DILATIONS, strict=True):
            wide = functional.pad(
                functional.rms_norm(hidden, (_WIDTH,), eps=1e-6), (0, 0, dilation, dilation)
            )
            neighbours = [wide[:, n * dilation :][:, : frames // STEP] for n in range(3)]
            with torch.autocast("cpu", enabled=self.bfloat16):
                hidden = hidden + mix(functional.silu(convolve(torch.cat(neighbours, dim=2))))
        return GAIN * (self.decode(hidden).reshape(batch, frames, -1) + self.skip(features))


def losses(rows: Tensor, truth: dict[str, Tensor]) -> dict[str, Tensor]:
    """Each term of the loss. Distances are not squared, so that a few wild frames do not rule."""
    found, is_scored = split_outputs(rows), truth["is_scored"]

    def mean(errors: Tensor, weights: Tensor = is_scored) -> Tensor:
        return (errors.reshape(*weights.shape, -1).mean(dim=2) * weights).sum() / weights.sum()

    def distance(differences: Tensor) -> Tensor:
        return (differences.square().sum(dim=-1) + 1e-6).sqrt()

    def miss(name: str) -> Tensor:
        return found[name] - truth[name]

    def flags(name: str) -> Tensor:
        return functional.binary_cross_entropy_with_logits(
            found[name], truth[name], reduction="none"
        )

    both = is_scored[:, 1:] * is_scored[:, :-1]  # of two neighbouring frames
    all_three = both[:, 1:] * both[:, :-1]
    log_misses = found["log_misses"].clamp(-6, 2)
    return {
        "positions": mean(distance(miss("positions")) * _JOINT_WEIGHTS) / _JOINT_WEIGHTS.mean(),
        "joint speeds": 2 * mean(distance(miss("positions").diff(dim=1)), both),
        "joint accelerations": 1.5 * mean(distance(miss("positions").diff(2, dim=1)), all_three),
        "axes": 0.1 * mean(distance(miss("axes"))),
        "axis speeds": 0.15 * mean(distance(miss("axes").diff(dim=1)), both),
        "hips": 0.2 * mean(distance(miss("hips"))),
        "distance": 0.15 * mean(miss("log_distance").abs()),
        "receding": 0.15 * mean((miss("log_distance") - miss("log_distance").mean(1, True)).abs()),
        "velocity": 0.06 * mean(distance(miss("velocity"))),
        "up": 0.08 * mean(distance(miss("up"))),
        "contacts": 0.04 * mean(flags("contacts")),
        "swaps": 0.06 * flags("swaps").mean(),
        "misses": 0.025 * mean(truth["misses"] / log_misses.exp() + log_misses),
    }


class _Batches(IterableDataset):
    """Endless batches of examples, each batch of one random length."""

    def __init__(self, draw: Callable[[Generator, int], Example]) -> None:
        self._draw = draw

    def __iter__(self) -> Iterator[dict[str, Tensor]]:
        rng = np.random.default_rng(torch.initial_seed())  # which differs between workers
        while True:
            frames = int(rng.choice(_LENGTHS))
            count = min(_BATCH_FRAMES // frames, _MOST_EXAMPLES)
            examples = [self._draw(rng, frames) for _ in range(count)]
            yield {
                name: torch.tensor(np.array([each[name] for each in examples], np.float32))
                for name in examples[0]
            }


def train(draw: Callable[[Generator, int], Example], steps: int, bfloat16: bool) -> Lifter:
    """A network trained on the examples that `draw` makes of a given length. It prints its losses.

    Making examples takes about as long as learning from them, so half of the cores do each.
    """
    cores = max((os.cpu_count() or 2) // 2, 1)
    torch.set_num_threads(cores)
    batches = DataLoader(_Batches(draw), batch_size=None, num_workers=cores, prefetch_factor=8)
    network = Lifter(bfloat16)
    hidden = [layer.weight for layer in (network.encode, *network.convolve, *network.mix)]
    others = [each for each in network.parameters() if all(each is not h for h in hidden)]
    optimisers = (
        Muon(hidden, _MUON_RATE, weight_decay=0.05, bfloat16=bfloat16),
        torch.optim.AdamW(others, _ADAM_RATE, (0.9, 0.98), fused=True),
    )

    def rate(step: int) -> float:
        """It warms up, holds, and falls to nothing over most of the run."""
        return min(step / 40, 1, 1.3 * (1 - step / steps))

    schedules = [torch.optim.lr_scheduler.LambdaLR(each, rate) for each in optimisers]
    history = []
    for step, batch in zip(range(1, steps + 1), batches, strict=False):
        terms = losses(network(batch["features"]), batch)
        network.zero_grad()
        sum(terms.values()).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 0.3)
        for each in (*optimisers, *schedules):
            each.step()
        history.append([term.item() for term in terms.values()])
        if step % _REPORT_STEPS == 0:
            means = zip(terms, 1000 * np.mean(history[-_REPORT_STEPS:], axis=0), strict=True)
            print(step, ", ".join(f"{name} {value:.1f}" for name, value in means), flush=True)
    return network


def save_weights(network: Lifter, path: Path) -> None:
    weights = {name: values.half().numpy() for name, values in network.state_dict().items()}
    np.savez_compressed(path, **weights)
