"""What the training loop needs of a network."""

import torch
from torch import Tensor, nn

from .loader import Batch

# Sums over a batch. `count` is what they are divided by, and `loss` is what training minimises.
Sums = dict[str, Tensor]


class Student(nn.Module):
    """`forward` follows the contract of docs/models.md."""

    # The matrices in here are trained with Muon, and all else with AdamW.
    blocks: nn.ModuleList
    metadata: dict[str, str]
    # By name, each with those of its sizes that may vary. An input also has an example, for tracing.
    inputs: dict[str, tuple[Tensor, dict[int, str]]]
    outputs: dict[str, dict[int, str]]

    def measure(self, batch: Batch) -> Sums:
        raise NotImplementedError


def squares_of(tokens: list[str]) -> tuple[Tensor, Tensor]:
    """Each token's from-square and to-square, from a1 = 0. A token that is no move has a1 twice."""

    def square(name: str) -> int:
        return "abcdefgh".index(name[0]) + 8 * (int(name[1]) - 1)

    origins, targets = torch.tensor([(0, 0) if t[0] == "<" else (square(t[:2]), square(t[2:4])) for t in tokens]).T
    return origins, targets
