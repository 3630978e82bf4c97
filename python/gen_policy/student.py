"""What the training loop needs of a network, and what it does for one that says nothing."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .loader import Batch
from .targets import Target, is_best_move
from .token_loader import END, PAD

# Sums over a batch. `count` is what they are divided by, and `loss` is what training minimises.
Sums = dict[str, Tensor]


@dataclass
class Contract:
    """How `forward` appears in the ONNX file. docs/players.md says what is allowed."""

    metadata: dict[str, str]
    # By name, each with those of its sizes that may vary. An input also has an example, for tracing.
    inputs: dict[str, tuple[Tensor, dict[int, str]]]
    outputs: dict[str, dict[int, str]]


class Student(nn.Module):
    """A network with a loss or optimisers of its own. `forward` is as for any network that `train` takes."""

    # What a checkpoint is tied to, besides the data and the layers. The values are those of JSON.
    settings: Mapping[str, object] = MappingProxyType({})
    # Only for a `forward` with other inputs or outputs than the usual.
    contract: Contract | None = None

    def measure(self, batch: Batch) -> Sums:
        """Sums over the batch: `count`, `loss`, and whatever else validation should report."""
        return usual_sums(self, batch)

    def start_from(self, weights: Mapping[str, Tensor]) -> None:
        """Takes the weights of an earlier training."""
        self.load_state_dict(weights)

    def optimizers(self, learning_rate: float) -> list[torch.optim.Optimizer]:
        """Each group's learning rate is its peak, which the schedule scales."""
        return usual_optimizers(self, learning_rate)


def measure(network: nn.Module, batch: Batch) -> Sums:
    return network.measure(batch) if isinstance(network, Student) else usual_sums(network, batch)


def usual_optimizers(network: nn.Module, rate: float) -> list[torch.optim.Optimizer]:
    matrices, others = ([one for one in network.parameters() if (one.dim() > 1) == wanted] for wanted in (True, False))
    groups = [{"params": matrices, "weight_decay": 0.1}, {"params": others, "weight_decay": 0}]
    return [torch.optim.AdamW(groups, rate, betas=(0.9, 0.98))]


def outputs_of(network: nn.Module, inputs: Tensor) -> list[Tensor]:
    """The logits, and the values if it has any."""
    if network.training and len(inputs) == 1:
        # An epoch may end in a single row, which batch normalisation refuses.
        return [output[:1] for output in outputs_of(network, torch.cat([inputs, inputs]))]
    outputs = network(inputs)
    return list(outputs) if isinstance(outputs, tuple | list) else [outputs]


def usual_sums(network: nn.Module, batch: Batch) -> Sums:
    if "tokens" in batch:
        return move_sums(outputs_of(network, batch["tokens"][:, :-1])[0], batch["tokens"])
    logits, *value = outputs_of(network, batch["board"])
    values = value[0].flatten() if value else None
    return policy_sums(logits.gather(1, batch["legal_move_ids"]), values, batch, Target().policy(batch))


def policy_sums(logits: Tensor, value: Tensor | None, batch: Batch, target: Tensor) -> Sums:
    """`logits` and `target` are in the order of `legal_move_ids`. The figures are against the export's policy."""
    policy, weight = batch["probabilities"], batch["weight"]
    log_policy = logits.float().masked_fill(~batch["legal"], -1e9).log_softmax(1)
    choice = log_policy.argmax(1, keepdim=True)
    rows = {
        "count": torch.ones_like(weight),
        "loss": -(target * log_policy).sum(1),
        "kl": (torch.xlogy(policy, policy) - policy * log_policy).sum(1),
        "top_move_agreement": policy.gather(1, choice)[:, 0] == policy.amax(1),
        "best_move_agreement": is_best_move(batch).gather(1, choice)[:, 0],
    }
    if value is not None:
        error = (value.float() - batch["value"]).square()
        rows |= {"loss": rows["loss"] + error, "value_squared_error": error}
    return {name: (weight * values).sum() for name, values in rows.items()}


def move_sums(logits: Tensor, tokens: Tensor, with_agreement: bool = True) -> Sums:
    """`logits` are for the token after each of `tokens` but the last."""
    # A player is never asked whether the game is over, so `<eos>` is no target.
    played = tokens[:, 1:].masked_fill(tokens[:, 1:] == END, PAD)
    loss = F.cross_entropy(logits.flatten(0, 1).float(), played.flatten(), ignore_index=PAD, reduction="sum")
    sums = {"count": (played != PAD).sum(), "loss": loss}
    if with_agreement:
        sums["played_move_agreement"] = ((logits.argmax(2) == played) & (played != PAD)).sum()
    return sums
