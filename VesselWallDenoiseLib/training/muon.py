"""Muon (Jordan et al. 2024) for convolutions. In short runs it learns far faster than Adam here."""

from collections import defaultdict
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
            # Kernels of one shape are stepped together, or a GPU would wait on many small operations.
            by_shape = defaultdict(list)
            for kernel in group["params"]:
                by_shape[kernel.shape].append(kernel)
            for kernels in by_shape.values():
                gradients = torch.stack([kernel.grad.movedim(1, -1) for kernel in kernels])
                momentum = self.state[kernels[0]].setdefault("momentum", torch.zeros_like(gradients))
                momentum.lerp_(gradients, 1 - group["momentum"])
                ahead = gradients.lerp(momentum, group["momentum"])
                updates = (
                    _orthogonalised(ahead.flatten(2).to(self._dtype)).to(ahead.dtype).reshape(ahead.shape)
                )
                torch._foreach_mul_(kernels, 1 - group["lr"] * group["weight_decay"])
                torch._foreach_sub_(kernels, updates.movedim(-1, 2).unbind(), alpha=group["lr"])
        return loss


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring every singular value of each matrix near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(
            matrices, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrices, beta=3.4445
        )
    return matrices
