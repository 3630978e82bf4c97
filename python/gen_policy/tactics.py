"""The `tactics` design of the board network. Each move gets one look, and the likeliest a longer one together."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .built_in import BuiltIn
from .loader import Batch
from .student import Contract, Sums, policy_sums
from .targets import Target

# The encoding's bytes: the position's, then each piece's, and then each move's. src/players/tactics defines them.
POSITION, PIECES, PIECE, MOVE = 61, 32, 22, 117
FIRST_MOVE = POSITION + PIECES * PIECE
CASTLING_RIGHTS = [7, 8, 23, 24]
CANDIDATES = 10
HEADS = 4
# A CPU prepares its kernels anew for every size, so a batch's moves are padded to a multiple of this.
MOVE_STEP = 256
RULED_OUT = -1e4
# The first look must rank the moves well by itself, since it chooses the candidates.
FIRST_LOOK_SHARE = 0.25
# Errors of utility above this count in proportion, so that a mate that is not seen does not drown all else.
SQUARED_BELOW = 0.2


def squashed(amounts: Tensor) -> Tensor:
    """Flags stay near 1, and large counts come down to their roots."""
    x = amounts.float()
    return x * (1 + x.abs()).rsqrt()


def with_first(rows: Tensor, first: int) -> Tensor:
    return torch.cat([rows.new_full((rows.size(0), 1), first), rows], 1)


def padded_moves(moves: Tensor) -> Tensor:
    return torch.cat([moves, moves.new_zeros(-len(moves) % MOVE_STEP, *moves.shape[1:])])


def wing_swaps(encoded: Tensor) -> Tensor:
    """Once nobody may castle, the two wings are alike, and a position teaches its mirror image too."""
    may_swap = encoded[:, CASTLING_RIGHTS].sum(1) == 0
    return 7 * (may_swap & (torch.rand(len(encoded), device=encoded.device) < 0.5))[:, None]


class Placed(nn.Module):
    """An embedding of a piece on a square, with a part that the piece has on all squares."""

    def __init__(self, pieces: int, width: int) -> None:
        super().__init__()
        self.anywhere = nn.Parameter(torch.zeros(pieces, 1, width))
        self.there = nn.Parameter(torch.zeros(pieces, 64, width))

    def forward(self, piece: Tensor, square: Tensor) -> Tensor:
        return F.embedding(64 * piece + square, (self.anywhere + self.there).flatten(0, 1))


class FeedForward(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.up, self.down = nn.Linear(width, 2 * width), nn.Linear(2 * width, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.down(F.relu(self.up(F.layer_norm(x, [self.up.in_features]))))
        return x + change


class Block(nn.Module):
    """The position and the candidates attend to each other and to the pieces."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.size = width // HEADS
        self.ask, self.answer = nn.Linear(width, 3 * width), nn.Linear(width, width, bias=False)
        self.feed = FeedForward(width)

    def forward(self, x: Tensor, piece_keys: Tensor, piece_values: Tensor, bias: Tensor) -> Tensor:
        asked = self.ask(F.layer_norm(x, [self.ask.in_features])).reshape(-1, 1 + CANDIDATES, 3, HEADS, self.size)
        queries, keys, values = asked.permute(2, 0, 3, 1, 4).unbind()
        weights = (queries * self.size**-0.5) @ torch.cat([keys, piece_keys], 2).transpose(2, 3) + bias
        answers = weights.softmax(3) @ torch.cat([values, piece_values], 2)
        result: Tensor = self.feed(x + self.answer(answers.transpose(1, 2).flatten(2)))
        return result


class TacticsNetwork(BuiltIn):
    def __init__(self, layers: int, width: int, target: Target) -> None:
        super().__init__()
        self.width, self.target = width, target
        rows, moves = {0: "batch"}, {0: "batch", 1: "moves"}
        self.contract = Contract(
            {"encoding": "tactics"},
            {"input": (torch.ones(2, FIRST_MOVE + 3 * MOVE, dtype=torch.int8), {0: "batch", 1: "length"})},
            {"policy": moves, "value": rows, "utility": rows, "utilities": moves},
        )
        narrow = width // 2
        self.piece, self.placed = nn.Linear(PIECE - 2, narrow), Placed(16, narrow)
        self.position, self.all_pieces = nn.Linear(POSITION, width), nn.Linear(narrow, width, bias=False)
        self.move, self.origin, self.arrival = nn.Linear(MOVE - 3, width), Placed(7, width), Placed(7, width)
        attending = [Block(width) for _ in range(layers)]
        self.blocks = nn.ModuleList([FeedForward(width), FeedForward(width), nn.Linear(narrow, 2 * width), *attending])
        # For each head: by the steps from one square to another, and for two that have the same piece.
        self.by_steps = nn.Parameter(torch.zeros(15 * 15, HEADS))
        self.by_piece = nn.Parameter(torch.zeros(HEADS, 1, 1))
        # Each gives a logit and a utility.
        self.first_head, self.last_head = nn.Linear(width, 2), nn.Linear(width, 2)
        nn.init.zeros_(self.first_head.weight)
        nn.init.zeros_(self.last_head.weight)

    def head(self, layer: nn.Linear, x: Tensor) -> Tensor:
        # In bfloat16, close logits would differ by rounding alone.
        with torch.autocast(x.device.type, enabled=False):
            numbers: Tensor = layer(F.layer_norm(x.float(), [self.width]))
        return numbers

    def attention_bias(self, origins: Tensor, targets: Tensor, is_real: Tensor) -> Tensor:
        """For the position, the candidates and the pieces, in that order. A piece has its own square twice."""
        spread = 15 * (targets // 8) + targets % 8
        steps = spread[:, : 1 + CANDIDATES, None] - spread[:, None] + 15 * 7 + 7
        is_same_piece = origins[:, None, : 1 + CANDIDATES, None] == origins[:, None, None]
        bias = F.embedding(steps, self.by_steps).permute(0, 3, 1, 2) + self.by_piece * is_same_piece.float()
        return 3 * bias + RULED_OUT * (1 - is_real[:, None, None].float())

    def look(
        self, encoded: Tensor, flip: Tensor | None = None, more: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each move's logit and utility, the position's utility, and the first look's logits.

        `flip` swaps wings. `more` is added to what is known of each legal move, in one list for all rows.
        """
        whole, first_look, to_attention, *attending = self.blocks
        rows = encoded.size(0)
        pieces = encoded[:, POSITION:FIRST_MOVE].reshape(rows, PIECES, PIECE)
        moves = encoded[:, FIRST_MOVE:].reshape(rows, -1, MOVE)
        kinds, squares = pieces[:, :, :2].long().unbind(2)
        roles, origins, targets = moves[:, :, :3].long().unbind(2)
        if flip is not None:
            squares, origins, targets = squares ^ flip, origins ^ flip, targets ^ flip
        each = F.relu(self.piece(squashed(pieces[:, :, 2:])) + self.placed(kinds, squares)) * (kinds > 0)[:, :, None]
        position = whole(self.position(squashed(encoded[:, :POSITION])) + self.all_pieces(each.sum(1) / 8))

        # Half of a batch is padding, so the first look takes the legal moves as one list.
        legal = roles > 0
        listed = legal.flatten().nonzero()[:, 0]
        if self.training:
            listed = padded_moves(listed)
        places = (legal.flatten().long().cumsum(0) - 1).reshape(rows, -1)
        amounts, role, origin, target = (
            one.flatten(0, 1).index_select(0, listed) for one in (moves, roles, origins, targets)
        )
        x = self.move(squashed(amounts[:, 3:])) + self.origin(role, origin) + self.arrival(role, target)
        x = x + position.index_select(0, listed // moves.size(1))
        x = first_look(x if more is None else x + more)
        first = F.embedding(places, self.head(self.first_head, x))
        first_logits = first[:, :, 0].masked_fill(~legal, RULED_OUT)

        # There may be fewer moves than candidates.
        spare = first_logits.new_full((rows, CANDIDATES), RULED_OUT)
        chosen = torch.cat([first_logits, spare], 1).topk(CANDIDATES, 1).indices
        place, role, origin, target = (
            torch.cat([one, spare.long() * 0], 1).gather(1, chosen) for one in (places, roles, origins, targets)
        )
        bias = self.attention_bias(
            torch.cat([with_first(origin, -1), squares], 1),
            torch.cat([with_first(target, 0), squares], 1),
            torch.cat([with_first(role, 1), kinds], 1) > 0,
        )
        of_pieces = to_attention(each).reshape(rows, PIECES, 2, HEADS, -1).permute(2, 0, 3, 1, 4).contiguous()
        x = torch.cat([position[:, None], F.embedding(place, x)], 1)
        for block in attending:
            x = block(x, *of_pieces.unbind(), bias)
        last = self.head(self.last_head, x)
        is_chosen = chosen[:, None] == torch.arange(moves.size(1), device=chosen.device)[:, None]
        with torch.autocast(x.device.type, enabled=False):
            return first + is_chosen.float() @ last[:, 1:], last[:, 0, 1], first_logits

    def forward(self, encoded: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        moves, utility, _ = self.look(encoded)
        return moves[:, :, 0], value_of(utility), utility, moves[:, :, 1]

    def measure(self, batch: Batch) -> Sums:
        encoded, legal, weight = batch["tactics"], batch["legal"], batch["weight"]
        moves, utility, first_logits = self.look(encoded, wing_swaps(encoded) if self.training else None)
        target = self.target.policy(batch)
        sums = policy_sums(moves[:, :, 0], None, batch, target)

        def error(own: Tensor, true: Tensor) -> Tensor:
            return F.smooth_l1_loss(own, true, reduction="none", beta=SQUARED_BELOW)

        of_moves = (error(moves[:, :, 1], batch["utilities"].masked_fill(~legal, 0)) * legal).sum(1) / legal.sum(1)
        of_first_look = -(target * first_logits.log_softmax(1)).sum(1)
        rows = {
            "loss": error(utility, batch["utilities"].amax(1)) + of_moves + FIRST_LOOK_SHARE * of_first_look,
            "value_squared_error": (value_of(utility) - batch["value"]).square(),
        }
        return sums | {name: sums.get(name, 0) + (weight * values).sum() for name, values in rows.items()}


def value_of(utility: Tensor) -> Tensor:
    """q of the centipawns that a utility stands for. The exporter has no sinh."""
    rise = (utility / 0.6).exp()
    return torch.tanh(0.3 * (rise - 1 / rise))
