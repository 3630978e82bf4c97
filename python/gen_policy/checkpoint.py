"""Reads a checkpoint, to resume it or to start another training from its weights."""

from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from torch import nn

from .folder import Folder, InputError
from .mixing import ANYWAY
from .student import Student


def read_checkpoint(path: Path, way_out: str) -> dict[str, Any]:
    try:
        # On a GPU it would take room beside the network, and AdamW keeps its counts of steps on the CPU.
        saved = torch.load(path, "cpu", weights_only=True)
        return dict(saved) | {name: saved[name] for name in ("identity", "progress", "weights", "optimizers")}
    except (OSError, EOFError, LookupError, RuntimeError, TypeError, UnpicklingError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not our checkpoint. {way_out}") from error


def take_weights(network: nn.Module, output: Path, folders: list[Folder] | None) -> None:
    """What those weights have learned must be among `folders`, which have been checked for leaks."""
    path, way_out = output / "checkpoint.pt", "Give --start-from the --output of an earlier training."
    if not path.is_file():
        raise InputError(f"{output} has no checkpoint.pt. {way_out}")
    checkpoint = read_checkpoint(path, way_out)
    learned = set(checkpoint["identity"]["the manifest"].split(" and "))
    if folders and not learned <= {folder.digest for folder in folders}:
        raise InputError(
            f"{output} was trained on a folder that is not given now, and that may hold these validation games. "
            f"Give that folder too. {ANYWAY}"
        )
    try:
        (network.start_from if isinstance(network, Student) else network.load_state_dict)(checkpoint["weights"])
    except RuntimeError as error:
        raise InputError(f"{output} has another network. Give the --size and --design that it had.") from error
