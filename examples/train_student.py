"""Train a small policy network on a `gen-policy export` folder, and report how well it learns the teacher.

    python train_student.py EXPORT [--labels soft hard] [--seeds 0 1 2] [--epochs 3]

Needs torch, numpy and datasets. `soft` trains on the whole policy, `hard` on best_move alone.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import torch
from datasets import load_dataset
from torch import nn

PIECES = "PNBRQKpnbrqk"
WIDTH = 32
BATCH = 256


def encode_board(fen: str, mirrors_black: bool) -> np.ndarray:
    """One number per square, a1 first: 0 if empty, then the mover's pieces, then the opponent's."""
    board, turn = fen.split()[:2]
    ranks = board.split("/")
    if turn == "b":
        ranks = [rank.swapcase() for rank in ranks]
    if turn == "w" or not mirrors_black:
        ranks.reverse()
    squares = "".join("." * int(char) if char.isdigit() else char for char in "".join(ranks))
    return np.array([PIECES.find(char) + 1 for char in squares])


def load_split(rows, mirrors_black: bool) -> dict[str, torch.Tensor]:
    """Legal moves are padded to one length; `legal` is the mask, and `best` a place in that list."""
    rows = rows.select_columns(["fen", "legal_move_ids", "probabilities", "best_move_id", "weight"])
    rows = [row for row in rows.to_list() if row["weight"] > 0]

    def padded(lists):
        return nn.utils.rnn.pad_sequence([torch.tensor(values) for values in lists], batch_first=True)

    return {
        "boards": torch.from_numpy(np.stack([encode_board(row["fen"], mirrors_black) for row in rows])),
        "ids": padded(row["legal_move_ids"] for row in rows),
        "legal": padded([True] * len(row["legal_move_ids"]) for row in rows),
        "policy": padded(row["probabilities"] for row in rows),
        "best": torch.tensor([row["legal_move_ids"].index(row["best_move_id"]) for row in rows]),
    }


class Student(nn.Module):
    """Convolutions describe each square; a move's logit is how well its two squares match, plus a bias of its own."""

    def __init__(self, tokens: list[str]):
        super().__init__()

        def square(name: str) -> int:
            return "abcdefgh".index(name[0]) + 8 * (int(name[1]) - 1)

        pairs = [0 if token[0] == "<" else 64 * square(token[:2]) + square(token[2:4]) for token in tokens]
        self.register_buffer("pair_of_token", torch.tensor(pairs))
        self.pieces = nn.Embedding(len(PIECES) + 1, WIDTH)
        self.squares = nn.Parameter(torch.zeros(64, WIDTH))
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Conv2d(WIDTH, WIDTH, 3, padding=1), nn.BatchNorm2d(WIDTH), nn.ReLU()) for _ in range(4)
        )
        self.ends = nn.Linear(WIDTH, 2 * WIDTH)
        self.bias = nn.Parameter(torch.zeros(len(tokens)))

    def forward(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        """Log-probabilities of the legal moves."""
        planes = (self.pieces(batch["boards"]) + self.squares).view(-1, 8, 8, WIDTH).permute(0, 3, 1, 2)
        for block in self.blocks:
            planes = planes + block(planes)
        origins, targets = self.ends(planes.flatten(2).transpose(1, 2)).chunk(2, dim=2)
        matches = (origins @ targets.transpose(1, 2)).flatten(1) / WIDTH
        logits = matches.gather(1, self.pair_of_token[batch["ids"]]) + self.bias[batch["ids"]]
        return logits.masked_fill(~batch["legal"], -1e9).log_softmax(1)


def batches(data: dict[str, torch.Tensor], order: torch.Tensor):
    for rows in order.split(BATCH):
        yield {name: values[rows] for name, values in data.items()}


def train(data: dict[str, torch.Tensor], tokens: list[str], labels: str, seed: int, epochs: int) -> Student:
    torch.manual_seed(seed)
    student = Student(tokens)
    rows = len(data["best"])
    optimizer = torch.optim.AdamW(student.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=epochs * -(-rows // BATCH))
    for _ in range(epochs):
        for batch in batches(data, torch.randperm(rows)):
            log_policy = student(batch)
            if labels == "soft":
                loss = -(batch["policy"] * log_policy).sum(1).mean()
            else:
                loss = nn.functional.nll_loss(log_policy, batch["best"])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
    return student.eval()


def uniform(batch: dict[str, torch.Tensor]) -> torch.Tensor:
    return torch.rand(batch["legal"].shape).mul(1e-4).masked_fill(~batch["legal"], -1e9).log_softmax(1)


@torch.no_grad()
def evaluate(predict, data: dict[str, torch.Tensor]) -> np.ndarray:
    """KL from the teacher's policy, and how often the student's top move is the teacher's top move, and best_move."""
    log_policy = torch.cat([predict(batch) for batch in batches(data, torch.arange(len(data["best"])))])
    policy, choice = data["policy"], log_policy.argmax(1)
    kl = (torch.xlogy(policy, policy) - policy * log_policy).sum(1)
    is_top = policy.gather(1, choice[:, None])[:, 0] == policy.max(1).values
    return np.array([values.float().mean() for values in (kl, is_top, choice == data["best"])])


def show(name: str, result: np.ndarray) -> None:
    print(f"{name:<14} KL {result[0]:.3f}   top move {result[1]:6.2%}   best_move {result[2]:6.2%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("export", type=Path, help="a folder that `gen-policy export` wrote")
    parser.add_argument("--labels", nargs="+", choices=["soft", "hard"], default=["soft", "hard"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--epochs", type=int, default=3)
    args = parser.parse_args()
    if not (args.export / "vocab.json").is_file():
        parser.error(f"{args.export} has no vocab.json; make an export with `gen-policy export DIR --vocab lc0`")

    tokens = json.loads((args.export / "vocab.json").read_text())
    mirrors_black = json.loads((args.export / "manifest.json").read_text())["vocabulary"]["mirrors_black"]
    dataset = load_dataset(str(args.export.resolve()))
    if not {"train", "validation"} <= set(dataset):
        parser.error(f"{args.export} needs a train and a validation split; sample a larger plan, or change --splits")
    training, validation = (load_split(dataset[split], mirrors_black) for split in ("train", "validation"))
    print(f"{len(training['best']):,} rows to train on, {len(validation['best']):,} to validate on")

    torch.manual_seed(0)
    show("uniform", evaluate(uniform, validation))
    for labels in args.labels:
        results = []
        for seed in args.seeds:
            results.append(evaluate(train(training, tokens, labels, seed, args.epochs), validation))
            show(f"{labels}, seed {seed}", results[-1])
        show(f"{labels}, mean", np.mean(results, axis=0))


if __name__ == "__main__":
    main()
