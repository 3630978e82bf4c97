"""The human network: each legal move's logit, as a straight line in the mover's rating."""

import json
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from .folder import Manifest
from .loader import Batch
from .student import Contract, Sums
from .tactics import FIRST_LOOK_SHARE, FIRST_MOVE, MOVE, TacticsNetwork, padded_moves, wing_swaps
from .targets import Target

# Of a move's features, the first are the piece and its two squares. The others are amounts from 0 to 255.
NAMING = 3
MIDDLE_RATING = 1600
RATING_UNIT = 500


def teacher_of(manifest: Manifest) -> dict[str, object]:
    """The features hold this teacher's scores, so the model must be given the same when it plays."""
    return {"recipe": manifest["recipe"], "engine_id": manifest["engines"][0]["engine_id"]}


def human_metadata(manifest: Manifest) -> dict[str, str]:
    rating = {"middle": MIDDLE_RATING, "unit": RATING_UNIT}
    return {"encoding": "features", "teacher": json.dumps(teacher_of(manifest)), "rating": json.dumps(rating)}


def human_sums(lines: Tensor, batch: Batch, first_logits: Tensor | None = None) -> Sums:
    """`lines` is [rows, moves, 2]."""
    legal = batch["legal"]
    is_played = (batch["legal_move_ids"] == batch["played_move_id"][:, None]) & legal
    weight = batch["weight"] * (is_played.any(1) & (batch["player_elo"] > 0))
    rating = (batch["player_elo"].nan_to_num() - MIDDLE_RATING) / RATING_UNIT

    def log_of_played(logits: Tensor) -> Tensor:
        return (logits.masked_fill(~legal, -1e9).log_softmax(1) * is_played).sum(1)

    logits = lines[:, :, 0] + lines[:, :, 1] * rating[:, None]
    own = log_of_played(logits)
    rows = {
        "count": torch.ones_like(weight),
        "loss": -own if first_logits is None else -own - FIRST_LOOK_SHARE * log_of_played(first_logits),
        "played_move_agreement": is_played.gather(1, logits.masked_fill(~legal, -1e9).argmax(1, keepdim=True))[:, 0],
        # What knowing the rating is worth, in nats a move. Ratings are told apart by this alone.
        "rating_gain": own - log_of_played(lines[:, :, 0]),
    }
    return {name: (weight * values).sum() for name, values in rows.items()}


class HumanTactics(TacticsNetwork):
    """The board network, which also reads each move's features. In place of a utility it gives the logit's rise."""

    def __init__(self, manifest: Manifest, features: int, layers: int, width: int) -> None:
        super().__init__(layers, width, Target())
        encoded = torch.ones(1, FIRST_MOVE + 3 * MOVE, dtype=torch.int8)
        self.contract = Contract(
            human_metadata(manifest) | {"position": json.dumps("tactics")},
            {"features": (torch.zeros(3, features), {0: "moves"}), "tactics": (encoded, {1: "length"})},
            {"lines": {0: "moves"}},
        )
        self.features = nn.Linear(features - NAMING, width, bias=False)

    def start_from(self, weights: Mapping[str, Tensor]) -> None:
        """They may be a board network's, which already knows much of chess."""
        super().start_from({"features.weight": self.features.weight, **weights})
        if "features.weight" not in weights:
            for head in self.first_head, self.last_head:
                head.weight.data[1], head.bias.data[1] = 0, 0

    def forward(self, features: Tensor, encoded: Tensor) -> Tensor:  # type: ignore[override]
        """For one position: each move's logit at the middle rating, and its rise per unit of rating."""
        return self.look(encoded, more=self.features(features[:, NAMING:] / 128))[0][0]

    def measure(self, batch: Batch) -> Sums:
        encoded, features = batch["tactics"], batch["features"][batch["legal"]]
        if self.training:
            features = padded_moves(features)
        more = self.features(features[:, NAMING:] / 128)
        lines, _, first_logits = self.look(encoded, wing_swaps(encoded) if self.training else None, more)
        return human_sums(lines, batch, first_logits)
