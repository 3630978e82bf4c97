"""What both loaders share: the folder's manifest, and which rows each worker of each rank reads."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import ClassVar, TypedDict

import numpy as np
import torch
from torch.utils.data import IterableDataset, get_worker_info

Batch = dict[str, torch.Tensor]
# A block's number, and the first and the end row to read of it.
Piece = tuple[int, int, int]
# It changes whenever a file is written or replaced.
Stamp = tuple[int, ...]

SCHEMA_VERSION = 1


class InputError(Exception):
    """A fault of the user's files or options. The message says the way out."""


class ListedFile(TypedDict):
    file: str
    bytes: int
    sha256: str


class Shard(ListedFile):
    split: str


class VocabularyRecord(TypedDict):
    name: str
    mirrors_black: bool


class Manifest(TypedDict):
    kind: str
    schema_version: int
    vocabulary: VocabularyRecord
    splits: dict[str, dict[str, int]]
    files: list[ListedFile]
    shards: list[Shard]
    additions: list[str]
    # Only in an export.
    recipe: dict[str, object]
    engines: list[dict[str, str]]
    extra_columns: list[dict[str, str]]


def read_manifest(folder: Path, kind: str, command: str) -> Manifest:
    path = folder / "manifest.json"
    way_out = f"Give a folder that `gen-policy {command}` wrote."
    try:
        manifest: Manifest = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({error}). {way_out}") from error
    if not isinstance(manifest, dict) or manifest.get("kind") != kind:
        raise InputError(f"{folder} holds another kind of data. {way_out}")
    if manifest["schema_version"] > SCHEMA_VERSION:
        raise InputError(f"{folder} was written by a later gen-policy. Install that version's Python package.")
    return manifest


def stamp_of(path: Path) -> Stamp | None:
    if not path.is_file():
        return None
    stats = path.stat()
    return stats.st_size, stats.st_mtime_ns, stats.st_ctime_ns


@cache
def sha256_of(path: Path, _stamp: Stamp) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


class Loader(IterableDataset[Batch]):
    """One pass over a split, in whole batches. Give it to a DataLoader with `batch_size=None`."""

    kind: ClassVar[str]
    command: ClassVar[str]
    # What `--with` added to the folder.
    additions: list[str]

    def __init__(
        self,
        folder: str | PathLike[str],
        split: str = "train",
        batch_size: int = 256,
        *,
        shuffle: bool = True,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        self.folder, self.split, self.batch_size = Path(folder), split, batch_size
        self.shuffle, self.seed = shuffle, seed
        self.manifest = read_manifest(self.folder, self.kind, self.command)
        if split not in self.manifest["splits"]:
            found = ", ".join(self.manifest["splits"])
            raise InputError(f"{folder} has no {split} split, only {found}. Use more games, or other --splits.")
        is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
        self.rank = (torch.distributed.get_rank() if is_distributed else 0) if rank is None else rank
        self.world_size = world_size or (torch.distributed.get_world_size() if is_distributed else 1)
        if batch_size < 1 or not 0 <= self.rank < self.world_size:
            raise InputError("batch_size must be 1 or more, and rank from 0 up to world_size - 1.")
        self.files = {listed["file"]: listed for listed in [*self.manifest["files"], *self.manifest.get("shards", [])]}
        # Of the files whose hashes were right. Workers get a copy, and so hash nothing.
        self.stamps: dict[str, Stamp] = {}
        self.tokens: list[str] = json.loads(self.checked_path("vocab.json").read_bytes())
        # In shared memory, so that persistent workers see `set_epoch` too.
        self.epoch = torch.zeros((), dtype=torch.int64).share_memory_()
        self.block_sizes = self.open()

    @property
    def epoch_steps(self) -> int:
        """About how many batches a pass has, over all ranks."""
        return -(-sum(self.block_sizes) // self.batch_size)

    def set_epoch(self, epoch: int) -> None:
        """Each epoch has an order of its own."""
        self.epoch.fill_(epoch)

    def checked_path(self, name: str) -> Path:
        """A file is hashed when it is first used, and again only if it has been written since."""
        path = self.folder / name
        stamp = stamp_of(path)
        if stamp and (stamp == self.stamps.get(name) or sha256_of(path.resolve(), stamp) == self.files[name]["sha256"]):
            self.stamps[name] = stamp
            return path
        fault = "has changed since the loader opened it" if name in self.stamps else "is missing or damaged"
        raise InputError(f"{path} {fault}. Copy it again, or run `gen-policy {self.command}` again.")

    def open(self) -> Sequence[int]:
        """The rows of each block, which is the unit that is read from disk."""
        raise NotImplementedError

    def batches(self, pieces: Iterator[Piece], random: np.random.Generator) -> Iterator[Batch]:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Batch]:
        info = get_worker_info()
        worker, workers = (info.id, info.num_workers) if info else (0, 1)
        reader = self.rank * workers + worker
        random = np.random.default_rng([self.seed, int(self.epoch), 1 + reader])
        return self.batches(self.pieces(reader, self.world_size * workers), random)

    def pieces(self, reader: int, readers: int) -> Iterator[Piece]:
        """All readers lay the blocks out in the same order, and each takes an equal stretch of the rows."""
        order = np.arange(len(self.block_sizes))
        if self.shuffle:
            np.random.default_rng([self.seed, int(self.epoch), 0]).shuffle(order)
        rows = sum(self.block_sizes)
        first, end = rows * reader // readers, rows * (reader + 1) // readers
        for block in order.tolist():
            size = self.block_sizes[block]
            if max(first, 0) < min(end, size):
                yield block, max(first, 0), min(end, size)
            first, end = first - size, end - size
