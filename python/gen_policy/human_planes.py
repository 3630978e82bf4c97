"""The weaker human network, for exports that have no tactics. It reads the bare planes beside the features."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .built_in import BuiltIn
from .folder import Manifest
from .human import NAMING, human_metadata, human_sums
from .loader import Batch
from .student import Contract, Sums
from .tower import CASTLING_PLANE, PLANES

# A CPU prepares its kernels anew for every size, so a batch's moves are padded to a multiple of this.
MOVE_STEP = 512


class Block(nn.Module):
    """Each move is looked at again beside the others of its position, and mostly beside the likely ones."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention = nn.Parameter(torch.zeros(width))
        self.rivals = nn.Linear(width, width, bias=False)
        self.up, self.down = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)

    def forward(self, x: Tensor, owners: Tensor, positions: int) -> Tensor:
        normal = F.layer_norm(x, [self.rivals.in_features])
        weights = (normal @ self.attention[:, None]).float().clamp(-20, 20).exp()
        # One position needs no scattering, which ONNX runtimes do not all do alike.
        if positions == 1:
            rivals = self.rivals((weights * normal).sum(0, keepdim=True) / weights.sum())
        else:
            totals = torch.zeros(positions, 1, device=x.device).index_add(0, owners, weights)
            sums = torch.zeros(positions, x.size(1), device=x.device).index_add(0, owners, weights * normal)
            rivals = self.rivals(sums / (totals + 1e-20)).index_select(0, owners)
        change: Tensor = self.down(F.relu(self.up(normal + rivals)))
        return x + change


class HumanNetwork(BuiltIn):
    def __init__(self, manifest: Manifest, features: int, layers: int, width: int) -> None:
        super().__init__()
        self.contract = Contract(
            human_metadata(manifest),
            {"features": (torch.zeros(2, features), {0: "moves"}), "board": (torch.zeros(1, PLANES, 8, 8), {})},
            {"lines": {0: "moves"}},
        )
        self.stem = nn.Linear(features - NAMING, width)
        self.squares = nn.Embedding(2 * 6 * 64, width)
        self.board = nn.Linear(PLANES * 64, width, bias=False)
        self.blocks = nn.ModuleList(Block(width) for _ in range(layers))
        self.head = nn.Sequential(nn.LayerNorm(width, elementwise_affine=False), nn.Linear(width, 2, bias=False))
        nn.init.zeros_(self.squares.weight)
        nn.init.zeros_(self.board.weight)

    def lines(self, features: Tensor, boards: Tensor, owners: Tensor, positions: int) -> Tensor:
        """`features` has the moves of all positions one after another, and `owners` says whose each is."""
        piece, origin, target = features[:, :NAMING].long().unbind(1)
        x = self.stem(features[:, NAMING:] / 128)
        # Sums stay in the stem's precision, since moving bytes takes longer than the arithmetic.
        x = x + (self.squares(128 * piece + origin) + self.squares(128 * piece + 64 + target)).to(x.dtype)
        x = x + self.board(boards.flatten(1) / 10).index_select(0, owners)
        for block in self.blocks:
            x = block(x, owners, positions)
        # In bfloat16 the rounding of logits drives them all upward together, until they differ by rounding alone.
        with torch.autocast(x.device.type, enabled=False):
            lines: Tensor = self.head(x.float())
        return lines

    def forward(self, features: Tensor, board: Tensor) -> Tensor:
        """For one position: each move's logit at the middle rating, and its rise per unit of rating."""
        return self.lines(features, board, torch.zeros_like(features[:, 0]).long(), 1)

    def measure(self, batch: Batch) -> Sums:
        legal, board = batch["legal"], batch["board"]
        owners, features = legal.nonzero()[:, 0], batch["features"][legal]
        if self.training:
            # Once nobody may castle, the two wings are alike, and a position teaches its mirror image too.
            swap = (torch.rand(len(board), device=board.device) < 0.5) & (board[:, CASTLING_PLANE].sum((1, 2)) == 0)
            board = torch.where(swap[:, None, None, None], board.flip(3), board)
            features[:, 1:NAMING] ^= 7 * swap[owners, None].to(features.dtype)
        # The padding is one more position.
        padding = -len(owners) % MOVE_STEP
        lines = self.lines(
            F.pad(features, (0, 0, 0, padding)),
            F.pad(board, (0, 0, 0, 0, 0, 0, 0, 1)),
            F.pad(owners, (0, padding), value=len(board)),
            len(board) + 1,
        )[: len(owners)]
        return human_sums(lines.new_zeros(*legal.shape, 2).masked_scatter(legal[:, :, None], lines), batch)
