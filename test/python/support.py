"""What the tests share. python.test.ts makes the folders in $DATA, and runs the tests."""

import contextlib
import hashlib
import io
import json
import os
import re
import shutil
import tempfile
import unittest
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq

from gen_policy.__main__ import main

DATA = Path(os.environ["DATA"])
EXPORT, PLAIN, TOKENS = DATA / "export", DATA / "plain", DATA / "tokens"
ROOT = Path(__file__).parents[2]
RELEASED = Path(__file__).parents[1] / "fixtures/0.2.0"
ROWS = {row["plan_index"]: row for path in EXPORT.glob("data/train-*") for row in pq.read_table(path).to_pylist()}


def indexes(batches):
    return [index for batch in batches for index in batch["plan_index"].tolist()]


def games(batches):
    return [[token for token in game if token] for batch in batches for game in batch["tokens"].tolist()]


def command(*args):
    stdout, stderr = io.StringIO(), io.StringIO()
    with (
        patch("sys.argv", ["", *map(str, args)]),
        contextlib.redirect_stdout(stdout),
        contextlib.redirect_stderr(stderr),
    ):
        return main(), stdout.getvalue(), stderr.getvalue()


def example(marker):
    """The manual's block of Python that has this in it."""
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    blocks = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    [block] = [block for block in blocks if marker in block]
    return block.replace("output/boards", str(EXPORT))


def altered(folder, change=lambda table, split: table, source=EXPORT, **keys):
    """A copy of an export with other rows or other keys in its manifest, in row groups of 16."""
    manifest = json.loads((shutil.copytree(source, folder) / "manifest.json").read_text()) | keys
    for number, shard in enumerate(manifest["shards"]):
        path = folder / shard["file"]
        table = change(pq.read_table(path), shard["split"])
        pq.write_table(table, path, row_group_size=16, write_statistics=number % 2 == 0)
        shard["sha256"] = hashlib.sha256(path.read_bytes()).hexdigest()
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


def with_column(table, name, values):
    return table.drop_columns(name).append_column(name, pa.array(values, table[name].type))


def with_mates(table, _split):
    """Every third row loses its best move, as a checkmate has none."""
    moves = [row["best_move_id"] if row["plan_index"] % 3 else None for row in table.to_pylist()]
    return with_column(table, "best_move_id", moves)


class Case(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(tempfile.mkdtemp(dir=DATA))
