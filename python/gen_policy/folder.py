"""One export or token folder: its manifest, and files that are checked against it."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import TypedDict

# It changes whenever a file is written or replaced.
Stamp = tuple[int, ...]

SCHEMA_VERSION = 1
# The command that writes each kind of folder.
COMMANDS = {"export": "export", "tokens": "tokenize"}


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


class Holdout(TypedDict, total=False):
    split_by: str
    excluded: list[dict[str, str | None]]


class Manifest(TypedDict):
    kind: str
    schema_version: int
    vocabulary: VocabularyRecord
    splits: dict[str, dict[str, int]]
    files: list[ListedFile]
    shards: list[Shard]
    additions: list[str]
    holdout: Holdout
    # Only in an export.
    format: str
    parent: dict[str, str]
    recipe: dict[str, object]
    engines: list[dict[str, str]]
    extra_columns: list[dict[str, str]]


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


class Folder:
    def __init__(self, path: Path, kind: str | None = None) -> None:
        """Without a `kind`, it may be an export or a token folder."""
        self.path, kinds = path, [kind] if kind else list(COMMANDS)
        way_out = f"Give a folder that {' or '.join(f'`gen-policy {COMMANDS[one]}`' for one in kinds)} wrote."
        try:
            self.manifest_bytes = (path / "manifest.json").read_bytes()
            self.manifest: Manifest = json.loads(self.manifest_bytes)
        except (OSError, ValueError) as error:
            raise InputError(f"{path / 'manifest.json'} cannot be read ({error}). {way_out}") from error
        manifest = self.manifest
        if not isinstance(manifest, dict) or manifest.get("kind") not in kinds:
            raise InputError(f"{path} holds another kind of data. {way_out}")
        if manifest["schema_version"] > SCHEMA_VERSION:
            raise InputError(f"{path} was written by a later gen-policy. Install that version's Python package.")
        if manifest.get("format", "parquet") != "parquet":
            raise InputError(
                f"{path} is in the {manifest['format']} format, which is for another trainer. "
                "Export its dataset again with `--format parquet --vocab lc0 --with board`."
            )
        self.files = {listed["file"]: listed for listed in [*manifest["files"], *manifest.get("shards", [])]}
        # Of the files whose hashes were right. Workers get a copy, and so hash nothing.
        self.stamps: dict[str, Stamp] = {}
        self.tokens: list[str] = json.loads(self.checked_path("vocab.json").read_bytes())

    def __str__(self) -> str:
        return str(self.path)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.manifest_bytes).hexdigest()

    @property
    def repair(self) -> str:
        return f"Copy it again, or run `gen-policy {COMMANDS[self.manifest['kind']]}` again."

    def shards(self, split: str) -> list[str]:
        return [shard["file"] for shard in self.manifest["shards"] if shard["split"] == split]

    def has_column(self, name: str) -> bool:
        """Whether the plan brought such a column."""
        return any(column["name"] == name for column in self.manifest.get("extra_columns", []))

    def checked_path(self, name: str) -> Path:
        """A file is hashed when it is first used, and again only if it has been written since."""
        path = self.path / name
        stamp = stamp_of(path)
        if stamp and (stamp == self.stamps.get(name) or sha256_of(path.resolve(), stamp) == self.files[name]["sha256"]):
            self.stamps[name] = stamp
            return path
        fault = "has changed since the loader opened it" if name in self.stamps else "is missing or damaged"
        raise InputError(f"{path} {fault}. {self.repair}")
