"""Streams a token folder as batches of whole games."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray

from .loader import Batch, Loader, Piece

PAD = 0
BLOCK_GAMES = 128
POOL_BLOCKS = 128
# What `tokenize --with` adds: the shape of one game's entry.
ADDITIONS = {"ratings": (2,), "result": ()}


class TokenLoader(Loader):
    """`tokens` is int64 [games, length], padded with 0. A batch's games are of like length, so little is padding."""

    kind = "tokens"
    command = "tokenize"

    def open(self) -> list[int]:
        self.additions = [name for name in ADDITIONS if f"{self.split}.{name}.bin" in self.files]
        for ending in "bin", "offsets.bin", *(f"{name}.bin" for name in self.additions):
            self.checked_path(f"{self.split}.{ending}")
        games = self.manifest["splits"][self.split]["games"]
        return [min(BLOCK_GAMES, games - first) for first in range(0, games, BLOCK_GAMES)]

    def read(self, ending: str, dtype: np.dtype[np.generic], first: int, end: int) -> NDArray[np.generic]:
        # A memory map would keep every page that was ever touched.
        path = self.checked_path(f"{self.split}.{ending}")
        return np.fromfile(path, dtype, end - first, offset=first * dtype.itemsize)

    def read_piece(self, piece: Piece) -> dict[str, NDArray[np.generic]]:
        first, end = (piece[0] * BLOCK_GAMES + row for row in piece[1:])
        offsets = self.read("offsets.bin", np.dtype("<u8"), first, end + 1).astype(np.int64)
        return {
            "tokens": self.read("bin", np.dtype("<u2"), offsets[0], offsets[-1]),
            "lengths": np.diff(offsets),
            **{
                name: self.read(f"{name}.bin", np.dtype(("<f4", ADDITIONS[name])), first, end)
                for name in self.additions
            },
        }

    def batches(self, pieces: Iterator[Piece], random: np.random.Generator) -> Iterator[Batch]:
        while parts := [self.read_piece(piece) for piece in islice(pieces, POOL_BLOCKS)]:
            pool = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
            lengths = pool["lengths"].astype(np.int64)
            starts = lengths.cumsum() - lengths
            games = np.arange(len(lengths))
            if self.shuffle:
                games = np.lexsort((random.random(len(games)), lengths))
            groups = np.split(games, range(self.batch_size, len(games), self.batch_size))
            if self.shuffle:
                random.shuffle(groups)
            for group in groups:
                places = np.arange(lengths[group].max())
                tokens = pool["tokens"].take(starts[group, None] + places, mode="clip").astype(np.int64)
                tokens[places >= lengths[group, None]] = PAD
                yield {
                    "tokens": torch.from_numpy(tokens),
                    **{name: torch.from_numpy(pool[name][group]) for name in self.additions},
                }
