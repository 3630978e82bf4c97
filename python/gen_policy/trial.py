"""A checkpoint records how its network behaves on a few rows, so that changed code does not resume it unnoticed."""

import math
from pathlib import Path
from typing import TypedDict

import torch
from torch import nn

from .folder import InputError
from .loader import Batch
from .student import measure


class Trial(TypedDict):
    rows: Batch
    loss: float
    # These act only in training, so the loss does not show them.
    dropout: list[float]


@torch.no_grad()
def trial_of(network: nn.Module, batch: Batch, device: torch.device) -> Trial:
    rows = {name: values[:4].clone() for name, values in batch.items()}
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        loss = measure(network.eval(), {name: values.to(device) for name, values in rows.items()})["loss"].item()
    rates = [getattr(layer, name, None) for layer in network.modules() for name in ("p", "dropout")]
    return Trial(rows=rows, loss=loss, dropout=[float(rate) for rate in rates if isinstance(rate, int | float)])


def refuse_other_code(path: Path, saved: Trial, network: nn.Module, device: torch.device) -> None:
    """The network has the checkpoint's weights."""
    now, way_out = trial_of(network, saved["rows"], device), "Go back to that, or give another --output."
    if now["dropout"] != saved["dropout"]:
        raise InputError(f"{path} was trained with other dropout. {way_out}")
    # Devices round differently, but by less than this.
    if not math.isclose(now["loss"], saved["loss"], rel_tol=0.005, abs_tol=0.001):
        raise InputError(f"{path} was trained with other code, under which its weights gave another loss. {way_out}")
