"""`train`: from a network and folders to a checkpoint and model.onnx."""

import hashlib
import json
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import TypedDict

import torch
from torch import nn

from .checkpoint import take_weights
from .checks import check_forward, check_sums
from .export_loader import ExportLoader
from .folder import Folder, InputError
from .loader import Loader, Paths, paths_of
from .onnx_file import onnx_bytes
from .output import locked, write_whole
from .ranks import Ranks
from .report import Figures, describe, say
from .signals import Stopped, watched_signals
from .student import Student
from .token_loader import TokenLoader
from .trainer import Budget, Trainer
from .trial import refuse_other_code
from .validation import Validation

BATCH_SIZES = {"export": 256, "tokens": 64}
VALIDATION_ROWS = {"export": 10_000, "tokens": 1_000}
CONTEXT = 256
# Without the limit on epochs, a small dataset would be learned by heart.
USUAL_MINUTES, USUAL_EPOCHS = 60, 10
# Lines of progress come ever further apart, as the command's do.
FIRST_LINE_SECONDS, LAST_LINE_SECONDS = 5, 60
# Between validations it is saved this often, unless that would take over a twentieth of the time.
SAVE_SECONDS, SAVE_SHARE = 30, 1 / 20


class Result(TypedDict):
    model: str
    parameters: int
    validation: Figures
    validation_by_folder: dict[str, Figures]
    steps: int
    seconds: float
    seen: int


def require(kind: type, least: float, **options: float | None) -> None:
    for name, value in options.items():
        if value is not None and not (isinstance(value, kind) and least <= value < math.inf):  # type: ignore[operator]
            raise InputError(f"{name} is {value!r}. Give a {'whole ' * (kind is Integral)}number from {least} up.")


@contextmanager
def torch_settings(threads: int | None, device: torch.device) -> Iterator[None]:
    """The caller gets its own settings and random numbers back."""
    threads_before, was_flushing = torch.get_num_threads(), not torch.tensor(1e-40, dtype=torch.float32).mul(1)
    if threads:
        torch.set_num_threads(threads)
    # Tiny gradients would otherwise slow a CPU down many times.
    torch.set_flush_denormal(True)
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []), torch.enable_grad():
            yield
    finally:
        torch.set_flush_denormal(was_flushing)
        if threads:
            torch.set_num_threads(threads_before)


def identity_of(network: nn.Module, loader: Loader, context: int | None) -> dict[str, object]:
    """What a checkpoint is tied to."""
    layers = [(name, type(layer).__name__) for name, layer in network.named_modules()]
    shapes = [(name, list(weights.shape)) for name, weights in network.named_parameters()]
    is_weighted = loader.order.rows != [sum(sizes) for sizes in loader.order.blocks]
    identity = {
        "the manifest": " and ".join(folder.digest for folder in loader.folders),
        "rows by weight": loader.order.rows if is_weighted else None,
        "network": f"{type(network).__name__} (layers {hashlib.sha256(str(layers + shapes).encode()).hexdigest()[:8]})",
    }
    # Other values than JSON's might be saved, and then refused when the checkpoint is read.
    settings: dict[str, object] = json.loads(json.dumps(dict(network.settings))) if isinstance(network, Student) else {}
    options = {name: int(getattr(loader, name)) for name in ("batch_size", "seed", "workers")}
    return identity | settings | options | {"context": context and int(context), "ranks": loader.world_size}


def run_steps(
    trainer: Trainer,
    steps: Iterator[tuple[float, float]],
    signals: list[int],
    save: Callable[[], None],
    validation: Validation,
    validation_seconds: float,
) -> int:
    """Returns the signal that stopped it, or 0. A step is finished first, so that the checkpoint is whole."""
    progress, losses, pause, save_seconds = trainer.progress, [], FIRST_LINE_SECONDS, float(SAVE_SECONDS)
    saved = validated = shown = time.monotonic()
    for loss, spent in steps:
        losses.append(loss)
        now = time.monotonic()
        # If any rank has a reason to stop or save, all do.
        reasons = signals[0] if signals else 0, now - validated >= validation_seconds, now - saved >= save_seconds
        stop, must_validate, must_save = map(max, trainer.ranks.columns(*reasons))
        if stop:
            save()
            return int(stop)
        if now - shown >= pause:
            spent = min(1, spent)
            left = f"{progress.seconds * (1 / spent - 1) / 60:.1f} min left"
            say(f"Training: {spent:.0%}, step {progress.steps:,}, loss {fmean(losses):.4f}, {left}")
            losses, shown, pause = [], now, min(2 * pause, LAST_LINE_SECONDS)
        if must_validate or must_save:
            save()
            saved = time.monotonic()
            save_seconds = max(SAVE_SECONDS, (saved - now) / SAVE_SHARE)
        if must_validate:
            say(f"Saved step {progress.steps:,}. Validation: {describe(validation.measure(trainer)[0])}")
            validated = time.monotonic()
    save()
    return 0


def train(
    network: nn.Module | Callable[[Loader], nn.Module],
    data: Paths,
    output: str | PathLike[str],
    *,
    weights: Sequence[float] | None = None,
    allow_leaks: bool = False,
    additions: Sequence[str] | None = None,
    start_from: str | PathLike[str] | None = None,
    minutes: float | None = None,
    epochs: float | None = None,
    steps: int | None = None,
    batch_size: int | None = None,
    learning_rate: float = 0.001,
    context: int | None = None,
    seed: int = 0,
    device: str | torch.device | None = None,
    bfloat16: bool = False,
    threads: int | None = None,
    workers: int = 0,
    checkpoint_seconds: float = 300,
    validation_rows: int | None = None,
) -> Result:
    """Trains the network in place, and writes `output`/model.onnx. The same call resumes from `output`/checkpoint.pt.

    `data` is one or more exports, or token folders. `network` takes boards [rows, 16, 8, 8] to logits [rows, tokens],
    or to those and values [rows]; or it takes games [games, length] to logits [games, length, tokens]. It may also be
    a function that makes the network from the loader, and `seed` then decides its first weights. The options are the
    flags of `python -m gen_policy`. A signal saves the checkpoint and raises `Stopped`.
    """
    require(Integral, 1, steps=steps, batch_size=batch_size, threads=threads, validation_rows=validation_rows)
    require(Integral, 0, seed=seed, workers=workers)
    require(Integral, 3, context=context)
    require(Real, 1e-9, minutes=minutes, epochs=epochs, learning_rate=learning_rate)
    require(Real, 0, checkpoint_seconds=checkpoint_seconds)
    if not (minutes or epochs or steps):
        minutes, epochs = USUAL_MINUTES, USUAL_EPOCHS
    budget = Budget(steps or math.inf, epochs or math.inf, 60 * (minutes or math.inf))
    ranks = Ranks(None if device is None else str(device))
    checkpoint, model = Path(output, "checkpoint.pt"), Path(output, "model.onnx")
    with ranks.guarded(), ExitStack() as stack:
        stack.enter_context(torch_settings(threads, ranks.device))
        with ranks.together():
            kind = Folder(paths_of(data)[0]).manifest["kind"]
            if context and kind == "export":
                raise InputError("context is for token folders, and this is an export. Leave it out.")
            context = (context or CONTEXT) if kind == "tokens" else None
            loader = (TokenLoader if kind == "tokens" else ExportLoader)(
                data,
                "train",
                batch_size or BATCH_SIZES[kind],
                weights=weights,
                allow_leaks=allow_leaks,
                additions=additions,
                seed=seed,
                workers=workers,
            )
            validation = Validation(loader, validation_rows or VALIDATION_ROWS[kind], context)
            example = validation.example
            torch.manual_seed(seed)
            student = network if isinstance(network, nn.Module) else network(loader)
            if not isinstance(student, nn.Module):
                raise InputError(f"The network's function gave {type(student).__name__}. Return a torch.nn.Module.")
            check_forward(student, loader, example, context)
            first_loss = check_sums(student, example)
            identity = identity_of(student, loader, context)
            identity |= {"additions": additions and sorted(additions), "start_from": start_from and str(start_from)}
            if ranks.rank == 0:
                # A network that cannot be written must not be found out after its training.
                onnx_bytes(student, loader, example, context)
                stack.enter_context(locked(Path(output)))
        with ranks.together():
            trainer = Trainer(student, ranks, learning_rate, seed, bfloat16, context, first_loss)
            if checkpoint.exists():
                # A checkpoint of 0.2.0 has no trial.
                if trial := trainer.resume(checkpoint, identity):
                    refuse_other_code(checkpoint, trial, student, ranks.device)
            elif start_from:
                take_weights(student, Path(start_from), None if allow_leaks else loader.folders)
        progress, parameters = trainer.progress, sum(one.numel() for one in student.parameters())
        ranks.require_same("data, network and options", (identity, budget, learning_rate))
        ranks.require_same(f"{checkpoint}, on a disk that they share", progress)
        signals = stack.enter_context(watched_signals())
        place = f"{ranks.count} ranks ({ranks.device.type})" if ranks.count > 1 else ranks.device
        say(f"{parameters:,} parameters on {place}, from step {progress.steps:,}.")
        steps_before = progress.steps
        with closing(trainer.steps(loader, budget, example)) as taken:
            save = partial(trainer.save, checkpoint, identity, example)
            stop = run_steps(trainer, taken, signals, save, validation, checkpoint_seconds)
        if not stop:
            if progress.steps == steps_before:
                say(f"Nothing was trained: {checkpoint} has spent this budget. Raise it, or give another --output.")
            ranks.share(student.buffers())
            figures, by_folder = validation.measure(trainer)
            with ranks.together():
                # Weights that began as zeros may have hidden a look at later tokens.
                check_forward(student, loader, example, context)
                if ranks.rank == 0:
                    write_whole(model, lambda path: path.write_bytes(onnx_bytes(student, loader, example, context)))
        # A late signal must still end a program that has more to train.
        if stop := stop or int(max(ranks.columns(signals[0] if signals else 0)[0])):
            say(f"Stopped at step {progress.steps:,}. Run the same command again to resume.")
            raise Stopped(stop)
    return Result(
        model=str(model),
        parameters=parameters,
        validation=figures,
        validation_by_folder=by_folder,
        steps=progress.steps,
        seconds=progress.seconds,
        seen=progress.seen,
    )
