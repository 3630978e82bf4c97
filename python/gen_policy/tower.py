"""The `tower` design of the board network: convolutions over the bare planes, with a policy head and a value head."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .built_in import BuiltIn, squares_of
from .folder import VocabularyRecord
from .loader import Batch
from .student import Contract, Sums, policy_sums
from .targets import Target

PLANES = 16
CASTLING_PLANE = 12
BLACK_PLANE = 14
OTHER_WING = str.maketrans("abcdefgh", "hgfedcba")


def convolution(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs))


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = convolution(width, width), convolution(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(x + self.second(F.relu(self.first(x))))


class TowerNetwork(BuiltIn):
    pairs: Tensor
    other_wing: Tensor

    def __init__(
        self, tokens: list[str], vocabulary: VocabularyRecord, layers: int, width: int, target: Target
    ) -> None:
        super().__init__()
        self.mirrors_black, self.target = vocabulary["mirrors_black"], target
        self.contract = Contract(
            {"encoding": "board", "vocabulary": vocabulary["name"]},
            {"input": (torch.zeros(2, PLANES, 8, 8), {0: "batch"})},
            {"policy": {0: "batch"}, "value": {0: "batch"}},
        )
        self.stem = convolution(PLANES, width)
        self.squares = nn.Parameter(torch.zeros(width, 8, 8))
        self.blocks = nn.ModuleList(Block(width) for _ in range(layers))
        self.ends = nn.Linear(width, 2 * width)
        self.scale = 1 / width
        self.bias = nn.Parameter(torch.zeros(len(tokens)))
        self.value = nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, 1), nn.Tanh())
        origins, targets = squares_of(tokens)
        ids = {token: place for place, token in enumerate(tokens)}
        other_wing = [ids.get(token[:4].translate(OTHER_WING) + token[4:], ids[token]) for token in tokens]
        self.register_buffer("pairs", 64 * origins + targets, persistent=False)
        self.register_buffer("other_wing", torch.tensor(other_wing), persistent=False)

    def heads(self, board: Tensor) -> tuple[Tensor, Tensor]:
        """How well each from-square matches each to-square, and the value."""
        x = F.relu(self.stem(board.contiguous(memory_format=torch.channels_last)) + self.squares)
        for block in self.blocks:
            x = block(x)
        if not self.mirrors_black:
            # The planes are from the mover's side, and this vocabulary's moves are not.
            x = torch.where(board[:, BLACK_PLANE, None] > 0, x.flip(2), x)
        squares = x.flatten(2).transpose(1, 2)
        origins, targets = self.ends(squares).chunk(2, dim=2)
        return (self.scale * origins @ targets.transpose(1, 2)).flatten(1), self.value(squares.mean(1))[:, 0]

    def forward(self, board: Tensor) -> tuple[Tensor, Tensor]:
        matches, value = self.heads(board)
        return matches.index_select(1, self.pairs) + self.bias, value

    def measure(self, batch: Batch) -> Sums:
        board, ids = batch["board"], batch["legal_move_ids"]
        if self.training:
            # Once nobody may castle, the two wings are alike, and a position teaches its mirror image too.
            swap = (torch.rand(len(board), device=board.device) < 0.5) & (board[:, CASTLING_PLANE].sum((1, 2)) == 0)
            board = torch.where(swap[:, None, None, None], board.flip(3), board)
            ids = torch.where(swap[:, None], self.other_wing[ids], ids)
        matches, value = self.heads(board)
        logits = matches.gather(1, self.pairs[ids]) + self.bias[ids]
        return policy_sums(logits, value, batch, self.target.policy(batch))
