"""Train a student, and write it as DIR/model.onnx. Run the same command again to resume."""

import argparse
import errno
import hashlib
import io
import json
import math
import signal
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import fmean

import torch

from .board import BoardNetwork
from .export_loader import RATING, ExportLoader
from .human import HumanNetwork
from .loader import InputError, Loader
from .moves import MovesNetwork
from .onnx_file import write_onnx
from .output import locked, write_whole
from .signals import watch_signals
from .student import Student
from .token_loader import TokenLoader
from .train import RATE, Budget, Progress, Trainer

# Layers and width. `large` and `huge` are philidor's 51M and 142M for `moves`.
SIZES = {
    "board": {"tiny": (2, 32), "small": (6, 64), "medium": (10, 128), "large": (15, 192), "huge": (20, 256)},
    "moves": {"tiny": (2, 64), "small": (5, 128), "medium": (8, 256), "large": (16, 512), "huge": (20, 768)},
    "human": {"tiny": (1, 32), "small": (3, 96), "medium": (6, 128), "large": (8, 256), "huge": (12, 384)},
}
BATCH_SIZES = {"board": 256, "moves": 64, "human": 256}
VALIDATION_ROWS = {"board": 10_000, "moves": 1_000, "human": 50_000}
VALIDATION_BATCH = 32
# Lines of progress come ever further apart, as the command's do.
FIRST_LINE_SECONDS, LAST_LINE_SECONDS = 5, 60
# Between validations it is saved this often, unless that would take over a twentieth of the time.
SAVE_SECONDS, SAVE_SHARE = 30, 1 / 20
FOR_HUMAN = ["features", "board", "played_move_id"]
# What a checkpoint is tied to, besides its data.
IDENTITY = ["network", "size", "batch_size", "seed", "workers", "temperature", "labels", "context"]

Figures = dict[str, float]


def number(kind: Callable[[str], float], least: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        if not least <= kind(text) < math.inf:
            raise argparse.ArgumentTypeError(f"give a number from {least} up")
        return kind(text)

    parse.__name__ = kind.__name__
    return parse


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m gen_policy", description=__doc__)
    networks = parser.add_subparsers(dest="network", required=True)
    board = networks.add_parser("board", help="distil the teacher's policy and value", description=__doc__)
    board.add_argument("data", type=Path, help="a folder from `gen-policy export --with board`")
    target = board.add_mutually_exclusive_group()
    target.add_argument("--temperature", type=number(float, 1e-6), help="a new policy; needs `--with scores`")
    target.add_argument("--labels", choices=["soft", "hard"], help="hard is best_move alone (default: soft)")
    moves = networks.add_parser("moves", help="predict a game's next move", description=__doc__)
    moves.add_argument("data", type=Path, help="a folder from `gen-policy tokenize`")
    moves.add_argument("--context", type=number(int, 3), default=256, help="most tokens read (default: %(default)s)")
    human = networks.add_parser("human", help="predict a person's move at every rating", description=__doc__)
    human.add_argument("data", type=Path, help=f"a folder from `gen-policy export --with {','.join(FOR_HUMAN)}`")
    for name, command in networks.choices.items():
        add, default = command.add_argument, " (default: %(default)s)"
        sizes = ", ".join(f"{size} {layers}x{width}" for size, (layers, width) in SIZES[name].items())
        add("--output", type=Path, required=True, metavar="DIR", help="for model.onnx and checkpoint.pt")
        add("--size", choices=SIZES[name], default="small", help=f"layers x width: {sizes}{default}")
        add("--minutes", type=number(float, 1e-3), help="budget of training time (default: 60, if there is no other)")
        add("--epochs", type=number(float, 1e-6), help="budget of passes over the data")
        add("--steps", type=number(int, 1), help="budget of batches")
        add("--batch-size", type=number(int, 1), default=BATCH_SIZES[name], help=f"positions or games{default}")
        add("--learning-rate", type=number(float, 1e-9), default=RATE, metavar="RATE", help=f"at its peak{default}")
        add("--seed", type=number(int, 0), default=0, help=f"of the first weights and the data's order{default}")
        add("--device", help="cpu, cuda, cuda:N or mps (default: cuda, if there is one)")
        add("--bfloat16", action="store_true", help="faster where the GPU or CPU has instructions for it")
        add("--threads", type=number(int, 1), help="CPU threads (default: one for each core)")
        add("--workers", type=number(int, 0), default=0, help=f"processes that load data{default}")
        add("--checkpoint-seconds", type=number(float, 0), default=300, help=f"time between validations{default}")
        add("--json", action="store_true", help="print the result as one JSON value")
    return parser.parse_args()


def make_student(args: argparse.Namespace, loader: Loader) -> Student:
    torch.manual_seed(args.seed)
    layers, width = SIZES[args.network][args.size]
    if args.network == "moves":
        return MovesNetwork(loader.tokens, layers, width, args.context)
    needed = FOR_HUMAN if args.network == "human" else ["board", "scores"] if args.temperature else ["board"]
    if missing := [name for name in needed if name not in loader.additions]:
        raise InputError(
            f"{args.data} lacks {' and '.join(missing)}. Export it again with `--with {','.join(needed)}`."
        )
    if args.network == "board":
        return BoardNetwork(loader.tokens, loader.manifest["vocabulary"], layers, width, args.temperature, args.labels)
    batch = next((batch for batch in loader if RATING not in batch or (batch[RATING] > 0).any()), {})
    if RATING not in batch:
        raise InputError(f"{args.data} has no {RATING}. Label a plan that `gen-policy plan` sampled from rated games.")
    return HumanNetwork(loader.manifest, batch["features"].size(2), layers, width)


def find_device(name: str | None) -> torch.device:
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    known = [*(["cuda"] if gpus else []), "cpu", *gpus, *(["mps"] if torch.backends.mps.is_available() else [])]
    if name and name not in known:
        raise InputError(f"PyTorch finds no device {name!r} here. Choose among {', '.join(known)}.")
    return torch.device(name or known[0])


def budget_of(args: argparse.Namespace, loader: Loader) -> Budget:
    steps = min(args.steps or math.inf, (args.epochs or math.inf) * loader.epoch_steps)
    return Budget(steps, 60 * (args.minutes or (60 if steps == math.inf else math.inf)))


def describe(figures: Figures) -> str:
    return ", ".join(f"{name} {value:.4f}" for name, value in figures.items())


def describe_progress(progress: Progress, budget: Budget, loss: float) -> str:
    spent = min(1, budget.spent(progress))
    minutes = progress.seconds * (1 / spent - 1) / 60
    return f"Training: {spent:.0%}, step {progress.steps:,}, loss {loss:.4f}, {minutes:.1f} min left"


def say(line: str) -> None:
    """A terminal that has closed must not end the run before it is saved."""
    try:
        print(line, file=sys.stderr, flush=True)
    except OSError as error:
        if error.errno not in (errno.EIO, errno.EPIPE):
            raise
        sys.stderr = io.StringIO()


def run_steps(
    args: argparse.Namespace,
    trainer: Trainer,
    loader: Loader,
    save: Callable[[], None],
    validate: Callable[[], Figures],
) -> int | None:
    """Returns the signal that stopped it, if any. A step is finished first, so that the checkpoint is whole."""
    signals, budget, progress = watch_signals(), budget_of(args, loader), trainer.progress
    losses, pause, save_seconds = [], FIRST_LINE_SECONDS, float(SAVE_SECONDS)
    saved = validated = shown = time.monotonic()
    with closing(trainer.steps(loader, budget)) as steps:
        for loss in steps:
            losses.append(loss)
            if signals:
                save()
                return signals[0]
            now = time.monotonic()
            if now - shown >= pause:
                say(describe_progress(progress, budget, fmean(losses)))
                losses, shown, pause = [], now, min(2 * pause, LAST_LINE_SECONDS)
            is_due = now - validated >= args.checkpoint_seconds
            if is_due or now - saved >= save_seconds:
                save()
                saved = time.monotonic()
                save_seconds = max(SAVE_SECONDS, (saved - now) / SAVE_SHARE)
            if is_due:
                say(f"Saved step {progress.steps:,}. Validation: {describe(validate())}")
                validated = time.monotonic()
    save()
    return None


def train(args: argparse.Namespace) -> int:
    if args.threads:
        torch.set_num_threads(args.threads)
    # Tiny gradients would otherwise slow a CPU down many times.
    torch.set_flush_denormal(True)
    kind = TokenLoader if args.network == "moves" else ExportLoader
    loader = kind(args.data, "train", args.batch_size, seed=args.seed)
    held_out = kind(args.data, "validation", VALIDATION_BATCH)
    student = make_student(args, loader)
    trainer = Trainer(student, args.learning_rate, args.seed, find_device(args.device), args.workers, args.bfloat16)
    checkpoint, model = args.output / "checkpoint.pt", args.output / "model.onnx"
    digest = hashlib.sha256((args.data / "manifest.json").read_bytes()).hexdigest()
    identity = {"the manifest": digest} | {name: getattr(args, name, None) for name in IDENTITY}
    parameters = sum(weights.numel() for weights in student.parameters())

    def validate() -> Figures:
        return trainer.validate(held_out, VALIDATION_ROWS[args.network] // VALIDATION_BATCH)

    with locked(args.output):
        if checkpoint.exists():
            trainer.resume(checkpoint, identity)
        progress = trainer.progress
        say(f"{parameters:,} parameters on {trainer.device}, from step {progress.steps:,}.")
        if stop := run_steps(args, trainer, loader, lambda: trainer.save(checkpoint, identity), validate):
            say(f"Stopped at step {progress.steps:,}. Run the same command again to resume.")
            return 128 + stop
        validation = validate()
        write_whole(model, lambda temporary: write_onnx(student, temporary))
    done = f"{progress.steps:,} steps in {progress.seconds / 60:.1f} min"
    result = {"model": str(model), "parameters": parameters, "validation": validation}
    result |= {"steps": progress.steps, "seconds": progress.seconds, "seen": progress.seen}
    print(json.dumps(result) if args.json else f"{model}: {done}\nValidation: {describe(validation)}")
    return 0


def main() -> int:
    try:
        return train(parse_arguments())
    except (InputError, FloatingPointError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main())
