"""The Muon optimiser (Jordan et al., 2024).

It steps along the momentum with all its singular values made about 1, and here needs a third of
Adam's steps. Torch's own always works in bfloat16, which is very slow on a CPU that lacks it.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.92
_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315  # the published coefficients of its polynomial
_ITERATIONS = 5


class Muon(torch.optim.Optimizer):
    """For weight matrices that are no taller than wide. `lr` means what it does for AdamW."""

    def __init__(
        self, matrices: Iterable[Tensor], lr: float, weight_decay: float, bfloat16: bool
    ) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})
        self._precision = torch.bfloat16 if bfloat16 else torch.float32

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            direction = _orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM).to(self._precision))
            matrix *= 1 - group["lr"] * group["weight_decay"]
            matrix -= group["lr"] * 0.2 * matrix.shape[1] ** 0.5 * direction


def _orthogonalised(matrix: Tensor) -> Tensor:
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix
