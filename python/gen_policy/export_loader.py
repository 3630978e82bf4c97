"""Streams an export as batches of positions."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
from numpy.typing import NDArray

from .loader import Batch, InputError, Loader, Piece

# Rows are shuffled within a pool that is drawn from random row groups.
POOL_ROWS = 65_536
COLUMNS = ["plan_index", "legal_move_ids", "probabilities", "best_move_id", "value", "weight"]
RATING = "player_elo"


def padded(lists: pa.Array, mask: NDArray[np.bool_], filler: float, dtype: type[np.generic]) -> torch.Tensor:
    values = np.full(mask.shape, filler, dtype)
    values[mask] = lists.flatten().to_numpy()
    return torch.from_numpy(values)


def boards(column: pa.Array) -> torch.Tensor:
    hundredths = np.frombuffer(column.buffers()[2], np.uint8, len(column) * 1024).reshape(-1, 16, 8, 8)
    return torch.from_numpy(np.divide(hundredths, 100, dtype=np.float32))


def move_features(column: pa.Array, mask: NDArray[np.bool_]) -> torch.Tensor:
    moves, size = int(mask.sum()), pc.sum(pc.binary_length(column)).as_py()
    values = np.zeros((*mask.shape, size // moves), np.uint8)
    values[mask] = np.frombuffer(column.buffers()[2], np.uint8, size).reshape(moves, -1)
    return torch.from_numpy(values)


class ExportLoader(Loader):
    """Each column becomes a tensor of its name. Lists of moves are padded, and `legal` marks their real entries."""

    kind = "export"
    command = "export"

    def open(self) -> list[int]:
        # A plan may bring a column of its own with such a name, so the manifest decides.
        self.additions = self.manifest.get("additions", [])
        self.columns = COLUMNS + self.additions
        if "features" in self.additions:
            self.columns += [name for column in self.manifest["extra_columns"] if (name := column["name"]) == RATING]
        self.row_groups = []
        sizes = []
        for shard in self.manifest["shards"]:
            if shard["split"] == self.split:
                metadata = pq.read_metadata(self.checked_path(shard["file"]))
                self.row_groups += [(shard["file"], group) for group in range(metadata.num_row_groups)]
                sizes += [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
        return sizes

    def read_piece(self, piece: Piece) -> pa.Table:
        block, first, end = piece
        name, group = self.row_groups[block]
        path = self.checked_path(name)
        try:
            with pq.ParquetFile(path) as file:
                table = file.read_row_group(group, self.columns, use_threads=False).slice(first, end - first)
        except (OSError, pa.ArrowException) as error:
            raise InputError(
                f"{path} is damaged ({error}). Copy it again, or run `gen-policy export` again."
            ) from error
        # Checkmates and stalemates have no policy to learn.
        return table.filter(table["best_move_id"].is_valid())

    def batches(self, pieces: Iterator[Piece], random: np.random.Generator) -> Iterator[Batch]:
        tables, rows = [], 0
        piece = next(pieces, None)
        while piece:
            tables.append(self.read_piece(piece))
            rows += len(tables[-1])
            piece = next(pieces, None)
            if piece and rows < max(POOL_ROWS, self.batch_size):
                continue
            pool, tables = pa.concat_tables(tables).combine_chunks(), []
            order = random.permutation(rows) if self.shuffle else np.arange(rows)
            # Rows that fill no batch wait for the next pool, so only the very last batch is short.
            used = rows - rows % self.batch_size if piece else rows
            for first in range(0, used, self.batch_size):
                yield self.tensors(pool.take(order[first : first + self.batch_size]))
            tables, rows = [pool.take(order[used:])], rows - used
            del pool

    def tensors(self, table: pa.Table) -> Batch:
        columns = {name: table[name].chunk(0) for name in table.column_names}
        counts = pc.list_value_length(columns["legal_move_ids"]).to_numpy()
        legal = np.arange(counts.max()) < counts[:, None]
        batch = {"legal": torch.from_numpy(legal)}
        for name, column in columns.items():
            match name:
                case "board":
                    batch[name] = boards(column)
                case "features":
                    batch[name] = move_features(column, legal)
                case "legal_move_ids":
                    batch[name] = padded(column, legal, 0, np.int64)
                case "probabilities":
                    batch[name] = padded(column, legal, 0, np.float32)
                case "scores":
                    batch[name] = padded(column, legal, -np.inf, np.float32)
                case "wdl":
                    is_given = column.is_valid().to_numpy(zero_copy_only=False)
                    batch[name] = padded(column, is_given[:, None].repeat(3, 1), np.nan, np.float32)
                case "plan_index" | "best_move_id" | "played_move_id":
                    # -100 is the target that PyTorch's cross-entropy ignores.
                    batch[name] = torch.from_numpy(column.fill_null(-100).to_numpy().astype(np.int64))
                case _:
                    batch[name] = torch.from_numpy(column.to_numpy(zero_copy_only=False).astype(np.float32))
        return batch
