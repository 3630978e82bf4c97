"""What a network learns to play. The export's own policy is flat in a won position, so by default it is not that."""

from dataclasses import dataclass

from torch import Tensor

from .loader import Batch

# Sharper than the dataset's 0.12, since a player takes its top move.
UTILITY_TEMPERATURE = 0.05
# The search has seen further than the scores of the other moves have, so its choice gets this share besides.
BEST_MOVE_SHARE = 0.25


def is_best_move(batch: Batch) -> Tensor:
    return (batch["legal_move_ids"] == batch["best_move_id"][:, None]) & batch["legal"]


@dataclass(frozen=True)
class Target:
    """`soft` labels are the export's policy, `hard` ones the best move, and a temperature is for its `scores`."""

    labels: str | None = None
    temperature: float | None = None

    def policy(self, batch: Batch) -> Tensor:
        """In the order of `legal_move_ids`."""
        if self.temperature:
            return (batch["scores"] / self.temperature).softmax(1)
        if self.labels == "hard":
            return is_best_move(batch)
        if self.labels == "soft" or "utilities" not in batch:
            return batch["probabilities"]
        return (batch["utilities"] / UTILITY_TEMPERATURE).softmax(1).lerp(is_best_move(batch).float(), BEST_MOVE_SHARE)
