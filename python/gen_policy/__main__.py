"""Train a student, and write it as DIR/model.onnx. Run the same command again to resume."""

import argparse
import json
import math
import signal
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .export_loader import RATING, ExportLoader
from .folder import Folder, InputError
from .human import HumanTactics, teacher_of
from .human_planes import HumanNetwork
from .loader import Loader
from .moves import MovesNetwork
from .ranks import EXPECTED, SHARED, own_rank
from .report import describe, say
from .run import BATCH_SIZES, CONTEXT, train
from .signals import Stopped
from .student import Student
from .tactics import TacticsNetwork
from .targets import Target
from .tower import TowerNetwork

# Layers and width. `large` and `huge` are philidor's 51M and 142M for `moves`.
SIZES = {
    "board": {"tiny": (1, 32), "small": (3, 128), "medium": (6, 192), "large": (8, 256), "huge": (12, 384)},
    "tower": {"tiny": (2, 32), "small": (6, 64), "medium": (10, 128), "large": (15, 192), "huge": (20, 256)},
    "moves": {"tiny": (2, 64), "small": (5, 128), "medium": (8, 256), "large": (16, 512), "huge": (20, 768)},
    "planes": {"tiny": (1, 32), "small": (3, 96), "medium": (6, 128), "large": (8, 256), "huge": (12, 384)},
}
SIZES["human"] = SIZES["board"]
KINDS = {"board": "export", "moves": "tokens", "human": "export"}
VALIDATION_ROWS = {"board": 10_000, "moves": 1_000, "human": 50_000}
RATE = 0.004
FOR_HUMAN = ["features", "board", "played_move_id"]
# The flags that make a network. All others but --json are options of `train`.
SETTINGS = ["network", "design", "size", "temperature", "labels"]


def number(kind: Callable[[str], float], least: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        if not least <= kind(text) < math.inf:
            raise argparse.ArgumentTypeError(f"give a number from {least} up")
        return kind(text)

    parse.__name__ = kind.__name__
    return parse


def numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m gen_policy", description=__doc__)
    networks = parser.add_subparsers(dest="network", required=True)
    board = networks.add_parser("board", help="learn the teacher's score of every move", description=__doc__)
    board.add_argument("data", type=Path, nargs="+", help="folders from `gen-policy export --with board`")
    board.add_argument("--design", choices=["tactics", "tower"], help="tower reads bare planes (default: tactics)")
    target = board.add_mutually_exclusive_group()
    target.add_argument("--temperature", type=number(float, 1e-6), help="learn softmax(q / this), from `--with scores`")
    target.add_argument("--labels", choices=["soft", "hard"], help="learn the export's own policy, or best_move alone")
    moves = networks.add_parser("moves", help="predict a game's next move", description=__doc__)
    moves.add_argument("data", type=Path, nargs="+", help="folders from `gen-policy tokenize`")
    moves.add_argument("--context", type=number(int, 3), default=CONTEXT, help=f"most tokens read (default: {CONTEXT})")
    human = networks.add_parser("human", help="predict a person's move at every rating", description=__doc__)
    human.add_argument("data", type=Path, nargs="+", help=f"exports `--with {','.join(FOR_HUMAN)}`")
    for name, command in networks.choices.items():
        add, default = command.add_argument, " (default: %(default)s)"
        sizes = ", ".join(f"{size} {layers}x{width}" for size, (layers, width) in SIZES[name].items())
        add("--output", type=Path, required=True, metavar="DIR", help="for model.onnx and checkpoint.pt")
        add("--weights", type=numbers, metavar="A,B", help="each folder's share of the rows (default: by its size)")
        add("--allow-leaks", action="store_true", help="mix folders even if one trains on what another holds out")
        add("--start-from", type=Path, metavar="DIR", help="take the first weights from this earlier --output")
        add("--size", choices=SIZES[name], default="small", help=f"layers x width: {sizes}{default}")
        add(
            "--minutes",
            type=number(float, 1e-3),
            help="budget of training time (without any budget: 60, or 10 epochs if those end sooner)",
        )
        add("--epochs", type=number(float, 1e-6), help="budget of passes over the data")
        add("--steps", type=number(int, 1), help="budget of batches")
        add("--batch-size", type=number(int, 1), default=BATCH_SIZES[KINDS[name]], help=f"rows a rank{default}")
        add("--learning-rate", type=number(float, 1e-9), default=RATE, metavar="RATE", help=f"at its peak{default}")
        add("--seed", type=number(int, 0), default=0, help=f"of the first weights and the data's order{default}")
        add("--device", help="cpu, cuda, cuda:N or mps (default: cuda, if there is one)")
        add("--bfloat16", action="store_true", help="faster where the GPU or CPU has instructions for it")
        add("--threads", type=number(int, 1), help="CPU threads (default: one for each core)")
        add("--workers", type=number(int, 0), default=0, help=f"processes that load data{default}")
        add(
            "--checkpoint-seconds",
            type=number(float, 0),
            default=300,
            help=f"time between validations; it saves every 30 s anyway{default}",
        )
        add("--validation-rows", type=number(int, 1), default=VALIDATION_ROWS[name], help=f"of each folder{default}")
        add("--json", action="store_true", help="print the result as one JSON value")
    return parser.parse_args()


def make_human(loader: Loader, size: str) -> Student:
    loader.require(FOR_HUMAN)
    for folder in loader.folders:
        if teacher_of(folder.manifest) != teacher_of(loader.manifest):
            raise InputError(f"{folder} has another recipe or engine than {loader.folders[0]}. Label both alike.")
        batches = ExportLoader(folder.path, rank=0, world_size=1)
        batch = next((batch for batch in batches if RATING not in batch or (batch[RATING] > 0).any()), {})
        if RATING not in batch:
            raise InputError(f"{folder} has no {RATING}. Label a plan that `gen-policy plan` sampled from rated games.")
    features = batch["features"].size(2)
    if "tactics" in loader.additions:
        return HumanTactics(loader.manifest, features, *SIZES["human"][size])
    say("Warning: an export has no tactics, so this trains a weaker network. Export its dataset again.")
    return HumanNetwork(loader.manifest, features, *SIZES["planes"][size])


def make_board(args: argparse.Namespace, loader: Loader) -> Student:
    loader.require(["board", "scores"] if args.temperature else ["board"])
    if not args.design:
        args.design = "tactics" if "tactics" in loader.additions else "tower"
        if args.design == "tower":
            say(
                "Warning: an export has no tactics, so this trains the weaker --design tower. "
                "Export its dataset again `--with board` for a student that wins won positions."
            )
    target = Target(args.labels, args.temperature)
    if args.design == "tower":
        return TowerNetwork(loader.tokens, loader.manifest["vocabulary"], *SIZES["tower"][args.size], target)
    loader.require(["tactics", "utilities"])
    return TacticsNetwork(*SIZES["board"][args.size], target)


def make_student(args: argparse.Namespace, loader: Loader) -> Student:
    student: Student
    if args.network == "moves":
        student = MovesNetwork(loader.tokens, *SIZES["moves"][args.size], args.context)
    elif args.network == "human":
        student = make_human(loader, args.size)
    else:
        student = make_board(args, loader)
    student.settings = {name: getattr(args, name) for name in SETTINGS if name in args}
    return student


def main() -> int:
    args = parse_arguments()
    options = {name: value for name, value in vars(args).items() if name not in [*SETTINGS, "json"]}
    try:
        # `train` takes either kind of folder, but each of these networks only one.
        Folder(args.data[0], KINDS[args.network])
        result = train(partial(make_student, args), **options)
    except EXPECTED as error:
        if own_rank() == 0 or not hasattr(error, SHARED):
            print(f"Error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except Stopped as stop:
        return 128 + stop.signal
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    if own_rank() == 0:
        done = f"{result['model']}: {result['steps']:,} steps in {result['seconds'] / 60:.1f} min"
        print(json.dumps(result) if args.json else f"{done}\nValidation: {describe(result['validation'])}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
