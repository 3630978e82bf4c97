"""The training loop. It resumes from its checkpoint, and a budget in steps gives the same weights either way."""

import math
import time
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from itertools import count, islice
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from .checkpoint import read_checkpoint
from .folder import InputError
from .loader import Batch, Loader, differences
from .output import write_whole
from .ranks import Ranks
from .signals import shielded_children
from .student import Student, measure, usual_optimizers
from .trial import Trial, trial_of

WARM_UP_STEPS = 50
# The learning rate falls to 0 over this last share of the budget.
DECAY_SHARE = 0.7
# An untrained network's usual mean loss is under 10. A loss on a larger scale gets a higher limit.
DIVERGED_LOSS, DIVERGED_FACTOR = 100, 10
# What a checkpoint of 0.2.0 does not say.
UNRECORDED = {"ranks": 1, "design": "tower"}


@dataclass
class Progress:
    steps: int = 0
    seconds: float = 0
    # Positions or moves, with repeats.
    seen: int = 0
    epoch: int = 0
    batches_of_epoch: int = 0


@dataclass
class Budget:
    """Whichever runs out first. The time is by the clock, summed over resumed runs."""

    steps: float = math.inf
    epochs: float = math.inf
    seconds: float = math.inf

    def spent(self, progress: Progress, epoch_steps: int) -> float:
        # The epochs of a token folder can differ by a few steps, and the last must still be whole.
        surplus = progress.steps - progress.batches_of_epoch - progress.epoch * epoch_steps
        steps = min(self.steps, self.epochs * epoch_steps + surplus)
        return max(progress.steps / steps if steps > 0 else 1, progress.seconds / self.seconds)


def diverged(step: int) -> FloatingPointError:
    return FloatingPointError(
        f"training diverged at step {step}. Lower --learning-rate: it then goes on from the last checkpoint, if any."
    )


def cut(batch: Batch, context: int | None) -> Batch:
    """A network reads a game's first `context` tokens, and predicts the one after each."""
    return batch | {"tokens": batch["tokens"][:, : context + 1]} if context else batch


class Objective(nn.Module):
    """DistributedDataParallel shares the gradients only of what goes through `forward`."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        # Networks may have unused weights. Without any, PyTorch would warn at being told to look for them.
        self.unused = nn.Parameter(torch.zeros(1))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        sums = measure(self.network, batch)
        return sums["loss"], sums["count"].detach()


class Trainer:
    def __init__(
        self,
        network: nn.Module,
        ranks: Ranks,
        rate: float,
        seed: int,
        bfloat16: bool,
        context: int | None,
        first_loss: float,
    ) -> None:
        self.network, self.ranks, self.rate, self.seed = network.to(ranks.device), ranks, rate, seed
        self.bfloat16, self.context, self.first_loss = bfloat16, context, first_loss
        network.zero_grad()
        self.optimizers = network.optimizers(rate) if isinstance(network, Student) else usual_optimizers(network, rate)
        self.factors = [group["lr"] / rate for optimizer in self.optimizers for group in optimizer.param_groups]
        self.progress = Progress()
        self.last_batch: Batch | None = None

    def on_device(self, batch: Batch) -> Batch:
        return {name: one.to(self.ranks.device, non_blocking=True) for name, one in cut(batch, self.context).items()}

    @contextmanager
    def without_trace(self) -> Iterator[None]:
        """What runs in here leaves the running statistics as they were."""
        before = [(buffer, buffer.clone()) for buffer in self.network.buffers()]
        yield
        for buffer, values in before:
            buffer.copy_(values)

    def batches(self, loader: Loader, budget: Budget) -> Generator[tuple[Batch | None, int], None, None]:
        """From where the checkpoint stopped, each with its epoch's steps. None if only other ranks have rows left."""
        progress = self.progress
        for epoch in count(progress.epoch):
            loader.seek(epoch, progress.batches_of_epoch)
            steps = int(max(self.ranks.columns(len(loader))[0]))
            if not steps:
                raise InputError(f"{loader.folders[0]} has nothing to train on. Give it more positions or games.")
            if budget.spent(progress, steps) >= 1:
                return
            with shielded_children():
                batches = iter(loader)
            with closing(batches):
                while progress.batches_of_epoch < steps:
                    yield next(batches, None), steps
                    if budget.spent(progress, steps) >= 1:
                        return
            progress.epoch, progress.batches_of_epoch = epoch + 1, 0

    def steps(self, loader: Loader, budget: Budget, spare: Batch) -> Generator[tuple[float, float], None, None]:
        """Trains until the budget is spent, and gives each step's mean loss and the share that is spent."""
        progress, ranks, clock = self.progress, self.ranks, None
        objective: nn.Module = Objective(self.network).to(ranks.device)
        if ranks.count > 1:
            objective = DistributedDataParallel(objective, find_unused_parameters=True)
        with closing(self.batches(loader, budget)) as batches:
            for batch, epoch_steps in batches:
                # Finding its place in the data again costs a resumed run none of its budget.
                began = clock or time.monotonic()
                left = (1 - budget.spent(progress, epoch_steps)) / DECAY_SHARE
                torch.manual_seed(self.seed * 1_000_003 + progress.steps * ranks.count + ranks.rank)
                if batch is None:
                    # The others wait for this rank's gradients, so it gives zeros.
                    with self.without_trace():
                        loss, rows = self.backward(objective, self.on_device(spare), 0)
                else:
                    self.last_batch = self.on_device(batch)
                    loss, rows = self.backward(objective, self.last_batch, 1)
                losses, counts = ranks.columns(loss, rows)
                if not math.isfinite(sum(losses)):
                    raise diverged(progress.steps + 1)
                self.update(self.rate * min((progress.steps + 1) / WARM_UP_STEPS, 1, left))
                progress.steps += 1
                progress.batches_of_epoch += 1
                progress.seen += int(sum(counts))
                clock = time.monotonic()
                # All ranks go by the first one's clock, so that they have one learning rate and one last step.
                progress.seconds += ranks.columns(clock - began)[0][0]
                yield sum(losses) / max(1, sum(counts)), budget.spent(progress, epoch_steps)

    def backward(self, objective: nn.Module, batch: Batch, factor: int) -> tuple[float, float]:
        with torch.autocast(self.ranks.device.type, torch.bfloat16, enabled=self.bfloat16):
            loss, rows = objective.train()(batch)
        # Neither Muon nor AdamW minds the scale, and a sum gives every move of a long game its full weight.
        (factor * loss).backward()
        return factor * loss.item(), factor * rows.item()

    def update(self, rate: float) -> None:
        groups = [group for optimizer in self.optimizers for group in optimizer.param_groups]
        for group, factor in zip(groups, self.factors, strict=True):
            group["lr"] = factor * rate
        for optimizer in self.optimizers:
            optimizer.step()
        self.network.zero_grad()

    @torch.no_grad()
    def validate(self, loader: Loader, batches: int) -> dict[str, float]:
        self.network.eval()
        totals: Counter[str] = Counter()
        for batch in islice(loader, batches):
            totals.update({name: total.item() for name, total in measure(self.network, self.on_device(batch)).items()})
        rows = totals.pop("count", 0)
        return {name: total / rows for name, total in totals.items() if rows}

    @torch.no_grad()
    def has_diverged(self) -> bool:
        """Tries the last batch again."""
        if self.last_batch is None:
            return False
        with self.without_trace():
            sums = measure(self.network.train(), self.last_batch)
        return not sums["loss"] < max(DIVERGED_LOSS, DIVERGED_FACTOR * self.first_loss) * max(1, int(sums["count"]))

    def save(self, path: Path, identity: dict[str, object], example: Batch) -> None:
        with self.ranks.together():
            # Such weights must not replace a checkpoint that training can go on from.
            if self.has_diverged():
                raise diverged(self.progress.steps)
        with self.ranks.together():
            if self.ranks.rank == 0:
                checkpoint = {
                    "trial": trial_of(self.network, example, self.ranks.device),
                    "identity": identity,
                    "progress": asdict(self.progress),
                    "weights": self.network.state_dict(),
                    "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
                }
                write_whole(path, lambda temporary: torch.save(checkpoint, temporary))

    def resume(self, path: Path, identity: dict[str, object]) -> Trial | None:
        """`identity` is the data and the settings, which must be those that the checkpoint was trained with."""
        checkpoint = read_checkpoint(path, "Give another --output.")
        if changes := differences(UNRECORDED | checkpoint["identity"], identity):
            raise InputError(f"{path} was trained with {changes}. Go back to that, or give another --output.")
        self.progress = Progress(**checkpoint["progress"])
        try:
            self.network.load_state_dict(checkpoint["weights"])
            for optimizer, state in zip(self.optimizers, checkpoint["optimizers"], strict=True):
                optimizer.load_state_dict(state)
        except (RuntimeError, ValueError) as error:
            raise InputError(f"{path} has other weights or optimisers ({error}). Give another --output.") from error
        return checkpoint.get("trial")
