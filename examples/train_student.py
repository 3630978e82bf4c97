"""Train a small policy network on a `gen-policy export` folder, and report how well it learns the teacher.

    python train_student.py EXPORT [--labels soft hard] [--seeds 0 1 2] [--epochs 3]

Needs torch, numpy and pyarrow. `soft` trains on the whole policy, `hard` on best_move alone.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))

from gen_policy import ExportLoader, InputError
from gen_policy.board import BLACK_PLANE, PLANES, BoardNetwork
from gen_policy.loader import Batch
from gen_policy.train import RATE, Budget, Trainer

LAYERS, WIDTH = 2, 32


class AnyExportLoader(ExportLoader):
    """Also takes an export without `--with board`. Its boards then show only the pieces and the side to move."""

    def open(self) -> list[int]:
        sizes = super().open()
        if "board" not in self.additions:
            self.columns.append("fen")
        return sizes

    def tensors(self, table: pa.Table) -> Batch:
        if "board" in self.additions:
            return super().tensors(table)
        board = torch.from_numpy(np.stack([piece_planes(fen) for fen in table["fen"].to_pylist()]))
        return super().tensors(table.drop_columns("fen")) | {"board": board}


def piece_planes(fen: str) -> np.ndarray:
    pieces, turn = fen.split()[:2]
    ranks = pieces.swapcase().split("/") if turn == "b" else pieces.split("/")[::-1]
    squares = "".join("." * int(char) if char.isdigit() else char for char in "".join(ranks))
    planes = np.zeros((PLANES, 64), np.float32)
    planes[:12] = np.array(list("PNBRQKpnbrqk"))[:, None] == np.array(list(squares))
    planes[BLACK_PLANE] = turn == "b"
    return planes.reshape(PLANES, 8, 8)


class Uniform(BoardNetwork):
    def measure(self, batch: Batch) -> Batch:
        return self.sums(torch.rand(batch["legal"].shape) * 1e-4, batch["value"], batch)


def show(name: str, results: list[dict[str, float]]) -> None:
    names = "kl", "top_move_agreement", "best_move_agreement"
    kl, top, best = (np.mean([result[name] for result in results]) for name in names)
    print(f"{name:<14} KL {kl:.3f}   top move {top:6.2%}   best_move {best:6.2%}", flush=True)


def compare(args: argparse.Namespace) -> None:
    training, validation = (AnyExportLoader(args.export, split) for split in ("train", "validation"))
    rows = [sum(int(batch["weight"].sum()) for batch in loader) for loader in (training, validation)]
    print(f"{rows[0]:,} rows to train on, {rows[1]:,} to validate on")

    def trainer_of(network: type[BoardNetwork], seed: int, labels: str | None = None) -> Trainer:
        torch.manual_seed(seed)
        student = network(training.tokens, training.manifest["vocabulary"], LAYERS, WIDTH, labels=labels)
        return Trainer(student, RATE, seed, torch.device("cpu"))

    show("uniform", [trainer_of(Uniform, 0).validate(validation)])
    for labels in args.labels:
        results = []
        for seed in args.seeds:
            trainer, training.seed = trainer_of(BoardNetwork, seed, labels), seed
            for _ in trainer.steps(training, Budget(steps=args.epochs * training.epoch_steps)):
                pass
            results.append(trainer.validate(validation))
            show(f"{labels}, seed {seed}", results[-1:])
        show(f"{labels}, mean", results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("export", type=Path, help="a folder that `gen-policy export` wrote")
    parser.add_argument("--labels", nargs="+", choices=["soft", "hard"], default=["soft", "hard"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--epochs", type=int, default=3)
    try:
        compare(parser.parse_args())
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
