"""Muon (Jordan et al., 2024): momentum whose update is made orthogonal. It learns more per step than AdamW."""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95


def orthogonal(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring every singular value near 1."""
    is_tall = matrices.size(1) > matrices.size(2)
    x = matrices.mT if is_tall else matrices
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.mT if is_tall else x


class Muon(torch.optim.Optimizer):
    """PyTorch's own takes no convolutions, and computes in bfloat16, which is slow on many CPUs."""

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        by_shape: dict[torch.Size, list[Tensor]] = {}
        for matrix in matrices:
            by_shape.setdefault(matrix.shape, []).append(matrix)
        super().__init__([{"params": group} for group in by_shape.values()], {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            matrices = group["params"]
            gradients = torch.stack([matrix.grad.flatten(1) for matrix in matrices])
            momentum = self.state[matrices[0]].setdefault("momentum", torch.zeros_like(gradients))
            momentum.lerp_(gradients, 1 - MOMENTUM)
            updates = orthogonal(gradients.lerp_(momentum, MOMENTUM))
            # With this scale an update is as large as AdamW's, so one learning rate serves both.
            rate = 0.2 * max(updates.shape[1:]) ** 0.5 * group["lr"]
            for matrix, update in zip(matrices, updates, strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update.reshape(matrix.shape), alpha=rate)
