"""The training loop. It resumes from its checkpoint, and a budget in steps gives the same weights either way."""

import math
import time
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from itertools import count, islice
from pathlib import Path
from pickle import UnpicklingError

import torch
from torch.utils.data import DataLoader

from .loader import Batch, InputError, Loader
from .muon import Muon
from .output import write_whole
from .signals import shielded_children
from .student import Student

RATE = 0.004
WARM_UP_STEPS = 50
# The learning rate falls to 0 over this last share of the budget.
DECAY_SHARE = 0.7
WEIGHT_DECAY = 0.1
# Embeddings, gains and heads learn best this much faster than the blocks.
ADAM_RATE = 3
# An untrained network's mean loss is under 10.
DIVERGED_LOSS = 100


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
    seconds: float = math.inf

    def spent(self, progress: Progress) -> float:
        return max(progress.steps / self.steps, progress.seconds / self.seconds)


def diverged(step: int) -> FloatingPointError:
    return FloatingPointError(
        f"training diverged at step {step}. Lower --learning-rate: it then goes on from the last checkpoint, if any."
    )


class Trainer:
    def __init__(
        self, student: Student, rate: float, seed: int, device: torch.device, workers: int = 0, bfloat16: bool = False
    ) -> None:
        self.student, self.rate, self.seed, self.device = student.to(device), rate, seed, device
        self.workers, self.bfloat16 = workers, bfloat16
        matrices = [weights for weights in student.blocks.parameters() if weights.dim() > 1]
        in_muon = set(matrices)
        others = [weights for weights in student.parameters() if weights not in in_muon]
        self.optimizers = [
            Muon(matrices, rate, WEIGHT_DECAY),
            torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0),
        ]
        self.progress = Progress()
        self.last_batch: Batch | None = None

    def on_device(self, batch: Batch) -> Batch:
        return {name: values.to(self.device, non_blocking=True) for name, values in batch.items()}

    def batches(self, loader: Loader) -> Generator[Batch, None, None]:
        """Epoch after epoch, from where the checkpoint stopped."""
        progress, is_gpu = self.progress, self.device.type == "cuda"
        for epoch in count(progress.epoch):
            loader.set_epoch(epoch)
            with shielded_children():
                batches = iter(DataLoader(loader, batch_size=None, num_workers=self.workers, pin_memory=is_gpu))
            try:
                for batch in islice(batches, progress.batches_of_epoch, None):
                    progress.batches_of_epoch += 1
                    yield self.on_device(batch)
            finally:
                # This ends the workers. At exit Python would use SIGTERM for that, and wait for ever.
                del batches
            if not progress.batches_of_epoch:
                raise InputError(f"{loader.folder} has nothing to train on. Give it more positions or games.")
            progress.epoch, progress.batches_of_epoch = epoch + 1, 0

    def steps(self, loader: Loader, budget: Budget) -> Generator[float, None, None]:
        """Trains until the budget is spent, and gives each step's mean loss."""
        with closing(self.batches(loader)) as batches:
            yield from self.steps_over(batches, budget)

    def steps_over(self, batches: Iterator[Batch], budget: Budget) -> Iterator[float]:
        progress, clock = self.progress, None
        while (spent := budget.spent(progress)) < 1:
            batch = self.last_batch = next(batches)
            # Finding its place in the data again costs a resumed run none of its budget.
            began = clock or time.monotonic()
            rate = self.rate * min((progress.steps + 1) / WARM_UP_STEPS, 1, (1 - spent) / DECAY_SHARE)
            torch.manual_seed(self.seed * 1_000_003 + progress.steps)
            self.student.train()
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
                sums = self.student.measure(batch)
            if not sums["loss"].isfinite():
                raise diverged(progress.steps + 1)
            # Neither optimiser minds the scale, and a sum gives every move of a long game its full weight.
            sums["loss"].backward()
            for optimizer, factor in zip(self.optimizers, (1, ADAM_RATE), strict=True):
                for group in optimizer.param_groups:
                    group["lr"] = factor * rate
                optimizer.step()
                optimizer.zero_grad()
            progress.steps += 1
            progress.seen += int(sums["count"])
            clock = time.monotonic()
            progress.seconds += clock - began
            yield sums["loss"].item() / max(1, int(sums["count"]))

    @torch.no_grad()
    def validate(self, loader: Loader, batches: int | None = None) -> dict[str, float]:
        self.student.eval()
        totals: Counter[str] = Counter()
        for batch in islice(loader, batches):
            totals.update({name: total.item() for name, total in self.student.measure(self.on_device(batch)).items()})
        rows = totals.pop("count", 0)
        return {name: total / rows for name, total in totals.items() if rows}

    @torch.no_grad()
    def has_diverged(self) -> bool:
        """Tries the last batch again, and leaves no trace of that in the running statistics."""
        if self.last_batch is None:
            return False
        before = [(buffer, buffer.clone()) for buffer in self.student.buffers()]
        sums = self.student.train().measure(self.last_batch)
        for buffer, values in before:
            buffer.copy_(values)
        return not sums["loss"] < DIVERGED_LOSS * max(1, int(sums["count"]))

    def save(self, path: Path, identity: dict[str, object]) -> None:
        # Such weights must not replace a checkpoint that training can go on from.
        if self.has_diverged():
            raise diverged(self.progress.steps)
        checkpoint = {
            "identity": identity,
            "progress": asdict(self.progress),
            "weights": self.student.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
        }
        write_whole(path, lambda temporary: torch.save(checkpoint, temporary))

    def resume(self, path: Path, identity: dict[str, object]) -> None:
        """`identity` is the data and the settings, which must be those that the checkpoint was trained with."""
        try:
            # On a GPU it would take room beside the network, and AdamW keeps its counts of steps on the CPU.
            checkpoint = torch.load(path, "cpu", weights_only=True)
            earlier = checkpoint["identity"]
        except (OSError, EOFError, LookupError, RuntimeError, UnpicklingError, ValueError) as error:
            raise InputError(f"{path} is damaged, or is not our checkpoint. Give another --output.") from error
        changes = [
            f"{name} {earlier.get(name)}, not {now}" for name, now in identity.items() if earlier.get(name) != now
        ]
        if changes:
            raise InputError(
                f"{path} was trained with {'; '.join(changes)}. Go back to that, or give another --output."
            )
        self.progress = Progress(**checkpoint["progress"])
        self.student.load_state_dict(checkpoint["weights"])
        for optimizer, state in zip(self.optimizers, checkpoint["optimizers"], strict=True):
            optimizer.load_state_dict(state)
