"""Streams an export as batches of positions."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
from numpy.typing import NDArray

from .folder import Folder, InputError
from .loader import Batch, Loader
from .order import Piece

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


def padded_bytes(column: pa.Array) -> torch.Tensor:
    ends = np.cumsum(pc.binary_length(column).to_numpy()).tolist()
    rows = np.split(np.frombuffer(column.buffers()[2], np.int8, ends[-1]), ends[:-1])
    values = np.zeros((len(rows), max(map(len, rows))), np.int8)
    for place, row in zip(values, rows, strict=True):
        place[: len(row)] = row
    return torch.from_numpy(values)


def joined(tables: list[pa.Table]) -> pa.Table:
    # Two plans may give a rating different types.
    return pa.concat_tables(tables, promote_options="permissive").combine_chunks()


def row_groups(folder: Folder, split: str) -> Iterator[tuple[str, int, int]]:
    """Each one's shard, number and rows. Checkmates and stalemates have no policy to learn, and do not count."""
    for name in folder.shards(split):
        with pq.ParquetFile(folder.checked_path(name)) as file:
            column = [leaf.path for leaf in file.schema].index("best_move_id")
            for number in range(file.num_row_groups):
                group = file.metadata.row_group(number)
                known = group.column(column).statistics
                if known is not None and known.has_null_count:
                    yield name, number, group.num_rows - known.null_count
                else:
                    yield name, number, len(file.read_row_group(number, ["best_move_id"]).drop_null())


class ExportLoader(Loader):
    """Each column becomes a tensor of its name. Lists of moves are padded, and `legal` marks their real entries."""

    kind = "export"

    def additions_of(self, folder: Folder) -> list[str]:
        # A plan may bring a column of its own with such a name, so the manifest decides.
        return folder.manifest.get("additions", [])

    def open(self) -> list[list[int]]:
        has_rating = "features" in self.additions and all(folder.has_column(RATING) for folder in self.folders)
        self.columns = COLUMNS + self.additions + ([RATING] if has_rating else [])
        self.row_groups = [list(row_groups(folder, self.split)) for folder in self.folders]
        return [[rows for _, _, rows in groups] for groups in self.row_groups]

    def read_piece(self, piece: Piece) -> pa.Table:
        folder, (name, group, _) = self.folders[piece.folder], self.row_groups[piece.folder][piece.block]
        path = folder.checked_path(name)
        try:
            with pq.ParquetFile(path) as file:
                table = file.read_row_group(group, self.columns, use_threads=False)
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"{path} is damaged ({error}). {folder.repair}") from error
        table = table.filter(table["best_move_id"].is_valid()).slice(piece.first, piece.rows)
        return table.append_column("folder", [np.full(piece.rows, piece.folder)]) if len(self.folders) > 1 else table

    def read_places(self, pieces: list[Piece], places: NDArray[np.int64]) -> pa.Table:
        """The rows at these places of the pass."""
        starts = np.cumsum([0, *(piece.rows for piece in pieces)])
        owners = starts.searchsorted(places, "right") - 1
        tables = [self.read_piece(pieces[at]).take(places[owners == at] - starts[at]) for at in np.unique(owners)]
        return joined(tables).take(owners.argsort(kind="stable").argsort())

    def count_batches(self, pieces: list[Piece]) -> int:
        return -(-sum(piece.rows for piece in pieces) // self.batch_size)

    def batches(self, pieces: list[Piece], random: np.random.Generator, skip: int) -> Iterator[Batch]:
        # Rows that fill no batch wait for the next pool, so only the very last batch is short.
        waiting = np.empty(0, np.int64)
        tables: list[pa.Table] = []
        first_piece = first_row = end_row = 0
        for end_piece, piece in enumerate(pieces, 1):
            end_row += piece.rows
            rows, is_last = len(waiting) + end_row - first_row, end_piece == len(pieces)
            if not is_last and rows < max(POOL_ROWS, self.batch_size):
                continue
            order = random.permutation(rows) if self.shuffle else np.arange(rows)
            used = rows if is_last else rows - rows % self.batch_size
            firsts = range(0, used, self.batch_size)
            if firsts[skip:]:
                if len(waiting) and not tables:
                    tables = [self.read_places(pieces, waiting)]
                pool = joined([*tables, *map(self.read_piece, pieces[first_piece:end_piece])])
                for first in firsts[skip:]:
                    yield self.tensors(pool.take(order[first : first + self.batch_size]))
                tables = [pool.take(order[used:])]
                del pool
            waiting = np.concatenate([waiting, np.arange(first_row, end_row)])[order[used:]]
            first_piece, first_row, skip = end_piece, end_row, max(0, skip - len(firsts))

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
                case "tactics":
                    batch[name] = padded_bytes(column)
                case "legal_move_ids":
                    batch[name] = padded(column, legal, 0, np.int64)
                case "probabilities":
                    batch[name] = padded(column, legal, 0, np.float32)
                case "scores" | "utilities":
                    batch[name] = padded(column, legal, -np.inf, np.float32)
                case "wdl":
                    is_given = column.is_valid().to_numpy(zero_copy_only=False)
                    batch[name] = padded(column, is_given[:, None].repeat(3, 1), np.nan, np.float32)
                case "folder" | "plan_index" | "best_move_id" | "played_move_id":
                    # -100 is the target that PyTorch's cross-entropy ignores.
                    batch[name] = torch.from_numpy(column.fill_null(-100).to_numpy().astype(np.int64))
                case _:
                    batch[name] = torch.from_numpy(column.to_numpy(zero_copy_only=False).astype(np.float32))
        return batch
