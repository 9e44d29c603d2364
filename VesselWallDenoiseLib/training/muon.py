"""Muon (Jordan et al. 2024) for convolutions. In short runs it learns far faster than Adam here."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


class ConvolutionMuon(torch.optim.Optimizer):
    """Steps along the orthogonalised momentum of each kernel, taken as a matrix with a row a filter.

    torch's own Muon takes only matrices, and always works in bfloat16, which crawls on many CPUs.
    """

    def __init__(self, kernels: Iterable[Tensor], rate: float, dtype: torch.dtype) -> None:
        super().__init__(kernels, {"lr": rate, "momentum": 0.9, "weight_decay": 0.02})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        loss = closure() if closure else None
        for group in self.param_groups:
            for kernel in group["params"]:
                momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
                momentum.lerp_(kernel.grad, 1 - group["momentum"])
                ahead = kernel.grad.lerp(momentum, group["momentum"]).movedim(1, -1)
                update = _orthogonalised(ahead.reshape(len(kernel), -1).to(self._dtype)).reshape(ahead.shape)
                kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(
                    update.movedim(-1, 1), alpha=group["lr"]
                )
        return loss


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring every singular value near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return matrix
