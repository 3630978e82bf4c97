"""What both loaders share: their folders, their length, their workers, and their place in an epoch."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from .folder import Folder, InputError
from .mixing import refuse_leaks, refuse_misfits
from .order import Order, Piece, epoch_rows, worker_stretch

Batch = dict[str, torch.Tensor]
Paths = str | PathLike[str] | Sequence[str | PathLike[str]]

UNCOUNTED = (
    "A loader cannot tell which batches a DataLoader's workers have delivered, so it cannot resume with them. "
    "Give `workers=N` to the loader itself, and iterate over that."
)


def paths_of(folders: Paths) -> list[Path]:
    paths = [Path(folders)] if isinstance(folders, str | PathLike) else [Path(folder) for folder in folders]
    if not paths:
        raise InputError("The list of folders is empty. Give at least one.")
    return paths


def differences(earlier: Mapping[str, object], now: Mapping[str, object]) -> str:
    return "; ".join(f"{name} {earlier.get(name)}, not {now[name]}" for name in now if earlier.get(name) != now[name])


class Loader(IterableDataset[Batch]):
    """One pass over a split, in whole batches. Iterate over it, or give it to a DataLoader with `batch_size=None`."""

    kind: ClassVar[str]

    def __init__(
        self,
        folder: Paths,
        split: str = "train",
        batch_size: int = 256,
        *,
        weights: Sequence[float] | None = None,
        allow_leaks: bool = False,
        additions: Sequence[str] | None = None,
        shuffle: bool = True,
        seed: int = 0,
        workers: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        self.split, self.batch_size, self.shuffle, self.seed, self.workers = split, batch_size, shuffle, seed, workers
        self.folders = [Folder(path, self.kind) for path in paths_of(folder)]
        self.manifest, self.tokens = self.folders[0].manifest, self.folders[0].tokens
        for one in self.folders:
            if split not in one.manifest["splits"]:
                found = ", ".join(one.manifest["splits"])
                raise InputError(f"{one} has no {split} split, only {found}. Use more games, or other --splits.")
        is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
        self.rank = (torch.distributed.get_rank() if is_distributed else 0) if rank is None else rank
        self.world_size = world_size or (torch.distributed.get_world_size() if is_distributed else 1)
        if batch_size < 1 or workers < 0 or not 0 <= self.rank < self.world_size:
            raise InputError("batch_size must be 1 or more, workers 0 or more, and rank from 0 up to world_size - 1.")
        refuse_misfits(self.folders)
        if split == "train" and len(self.folders) > 1 and not allow_leaks:
            refuse_leaks(self.folders)
        # What `--with` added to all the folders.
        added = [self.additions_of(one) for one in self.folders]
        self.additions = [name for name in added[0] if all(name in its for its in added)]
        if additions is not None:
            self.require(additions)
            self.additions = list(additions)
        blocks = self.open()
        self.order = Order(blocks, epoch_rows([sum(sizes) for sizes in blocks], weights), shuffle, seed)
        # In shared memory, so that persistent workers see `set_epoch` too. `start` is where the next pass begins.
        self.epoch, self.start, self.is_uncounted = torch.zeros(3, dtype=torch.int64).share_memory_().unbind()
        self.delivered = 0

    def additions_of(self, folder: Folder) -> list[str]:
        raise NotImplementedError

    def require(self, additions: Sequence[str]) -> None:
        for folder in self.folders:
            if missing := [name for name in additions if name not in self.additions_of(folder)]:
                raise InputError(
                    f"{folder} lacks {' and '.join(missing)}. Export it again with `--with {','.join(additions)}`."
                )

    def open(self) -> list[list[int]]:
        """For each folder, the rows of each block."""
        raise NotImplementedError

    def count_batches(self, pieces: list[Piece]) -> int:
        raise NotImplementedError

    def batches(self, pieces: list[Piece], random: np.random.Generator, skip: int) -> Iterator[Batch]:
        """All but the first `skip`, whose pools are not read."""
        raise NotImplementedError

    def __len__(self) -> int:
        """This rank's batches in the whole of the current epoch, with any number of workers."""
        return self.count_batches(self.order.pieces(int(self.epoch), self.rank, self.world_size))

    def set_epoch(self, epoch: int) -> None:
        """Each epoch has an order of its own. A state that was loaded for this epoch still holds."""
        if epoch != int(self.epoch):
            self.seek(epoch, 0)

    def seek(self, epoch: int, batches: int) -> None:
        self.epoch.fill_(epoch)
        self.start.fill_(batches)
        self.is_uncounted.fill_(False)
        self.delivered = batches

    def settings(self) -> dict[str, object]:
        """All that decides the batches and their order."""
        names = ["split", "batch_size", "shuffle", "seed", "workers", "world_size"]
        data = {"manifests": [folder.digest for folder in self.folders], "rows by weight": self.order.rows}
        return {**data, **{name: getattr(self, name) for name in names}}

    def state_dict(self) -> dict[str, Any]:
        """The epoch, and how many of its batches have been delivered."""
        if self.is_uncounted or get_worker_info():
            raise InputError(UNCOUNTED)
        return {"epoch": int(self.epoch), "batches": self.delivered, **self.settings()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The next pass gives the rest of the state's epoch."""
        if changes := differences(state, self.settings()):
            raise InputError(f"The state is of a loader with {changes}. Make the loader as it was made then.")
        self.seek(state["epoch"], state["batches"])

    def read(self, epoch: int, start: int, worker: int = 0, workers: int = 1) -> Iterator[Batch]:
        pieces = self.order.pieces(epoch, self.rank, self.world_size)
        skip, count = worker_stretch(self.count_batches(pieces), start + worker, workers)
        return islice(self.batches(pieces, np.random.default_rng([self.seed, epoch, 1 + self.rank]), skip), count)

    def __iter__(self) -> Generator[Batch, None, None]:
        epoch, start = int(self.epoch), int(self.start)
        if info := get_worker_info():
            if start or self.workers:
                raise InputError(UNCOUNTED if start else "Give workers to the loader or to a DataLoader, not to both.")
            self.is_uncounted.fill_(True)
            return (batch for batch in self.read(epoch, 0, info.id, info.num_workers))
        self.seek(epoch, start)
        if not self.workers:
            return self.counted(self.read(epoch, start))
        # With a generator of its own, it leaves the caller's random numbers alone.
        options: dict[str, Any] = {"pin_memory": torch.cuda.is_initialized(), "generator": torch.Generator()}
        return self.counted(iter(DataLoader(Rest(self, epoch, start), None, num_workers=self.workers, **options)))

    def counted(self, batches: Iterator[Batch]) -> Generator[Batch, None, None]:
        self.start.fill_(0)
        try:
            for batch in batches:
                self.delivered += 1
                yield batch
        finally:
            # A traceback would keep the workers until exit, where Python waits for ever for those that block SIGTERM.
            if hasattr(batches, "_shutdown_workers"):
                batches._shutdown_workers()


class Rest(IterableDataset[Batch]):
    """The rest of an epoch, for a loader's own workers."""

    def __init__(self, loader: Loader, epoch: int, start: int) -> None:
        self.loader, self.epoch, self.start = loader, epoch, start

    def __iter__(self) -> Iterator[Batch]:
        info = get_worker_info()
        return self.loader.read(self.epoch, self.start, info.id if info else 0, self.loader.workers)
