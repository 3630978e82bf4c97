"""Tries a network before it is trained, so that a mistake costs seconds and cannot flatter the figures."""

import torch
from torch import Tensor, nn

from .folder import InputError
from .loader import Batch, Loader
from .student import Student, measure, outputs_of


def some_rows(values: Tensor, count: int, first: int = 0) -> Tensor:
    return values[torch.arange(first, first + count) % len(values)]


def tried_on(network: nn.Module, inputs: Tensor) -> list[Tensor]:
    try:
        return outputs_of(network, inputs)
    except (RuntimeError, IndexError, TypeError) as error:
        way_out = "Its forward must take that, or give a smaller context" if inputs.dim() == 2 else "It must take that"
        raise InputError(f"The network fails on {inputs.dtype} {list(inputs.shape)} ({error}). {way_out}.") from error


@torch.no_grad()
def check_forward(network: nn.Module, loader: Loader, batch: Batch, context: int | None) -> None:
    """It leaves the network on the CPU, in evaluation mode."""
    network.cpu().eval()
    if isinstance(network, Student) and network.contract:
        return
    size, name = len(loader.tokens), loader.manifest["vocabulary"]["name"]
    if context:
        inputs = torch.randint(size, (3, context), generator=torch.Generator().manual_seed(0))
        allowed, wanted = [[[3, context, size]]], f"logits [games, length, {size}]"
    else:
        loader.require(["board"])
        if "board" not in batch:
            raise InputError('The network takes boards, and additions leaves them out. Add "board" to it.')
        inputs = some_rows(batch["board"], 3)
        allowed = [[[3, size]], [[3, size], [3]], [[3, size], [3, 1]]]
        wanted = f"logits [rows, {size}], or those and values [rows]"
    outputs = tried_on(network, inputs)
    shapes = [list(one.shape) if isinstance(one, Tensor) else type(one).__name__ for one in outputs]
    if shapes not in allowed:
        raise InputError(
            f"For an input of {list(inputs.shape)} the network gives {' and '.join(map(str, shapes))}. "
            f"It must give {wanted}, since the {name} vocabulary has {size} tokens."
        )
    logits = outputs[0]
    if (logits >= 0).all() and ((logits.sum(-1) - 1).abs() < 1e-4).all():
        raise InputError("The network gives probabilities, where logits are needed. Take its last softmax out.")
    if context:
        half = context // 2
        other = tried_on(network, torch.cat([inputs[:, :half], (inputs[:, half:] + 1) % size], 1))[0]
        if not torch.allclose(logits[:, :half], other[:, :half], atol=1e-3, equal_nan=True):
            raise InputError(
                "The network's logits depend on later tokens, so it would see the move that it must predict. "
                "Give it a causal mask."
            )


def check_sums(network: nn.Module, batch: Batch) -> float:
    """Returns the mean loss of a few rows."""
    batch = {name: values[:4] for name, values in batch.items()}
    sums = measure(network, batch)
    is_sums = isinstance(sums, dict) and all(isinstance(one, Tensor) and not one.dim() for one in sums.values())
    if not is_sums or not {"count", "loss"} <= sums.keys():
        raise InputError("`measure` must return a dictionary of scalar tensors, with `count` and `loss` among them.")
    if not sums["loss"].requires_grad:
        raise InputError("The loss depends on no weight that can be trained. Unfreeze some, and do not detach it.")
    with torch.no_grad():
        doubled = measure(network, {name: torch.cat([values, values]) for name, values in batch.items()})
    for name, total in sums.items():
        if total and doubled["count"] > sums["count"] and torch.isclose(doubled[name], total, atol=0):
            raise InputError(
                f"`measure` gives a mean for `{name}`, which would be divided again. Give the batch's sum."
            )
    return sums["loss"].item() / max(1, sums["count"].item())
