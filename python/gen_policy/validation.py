"""Measures a network on the same rows of each folder's validation split, however many ranks there are."""

from .folder import Folder, InputError
from .loader import Loader
from .report import Figures, say
from .trainer import Trainer, cut

BATCH_SIZE = 32


def own_loader(like: Loader, folder: Folder, split: str, rows: int) -> Loader:
    return type(like)(folder.path, split, min(rows, BATCH_SIZE), additions=like.additions, rank=0, world_size=1)


class Validation:
    def __init__(self, loader: Loader, rows: int, context: int | None) -> None:
        folders = [folder for folder in loader.folders if "validation" in folder.manifest["splits"]]
        self.loaders = {str(folder): own_loader(loader, folder, "validation", rows) for folder in folders}
        if not folders:
            say(
                "Warning: there is no validation split, so nothing is measured. `gen-policy select --splits` makes one."
            )
        self.shares = dict(zip(map(str, loader.folders), loader.order.rows, strict=True))
        self.batches = max(1, rows // BATCH_SIZE)
        loaders = self.loaders.values() or [own_loader(loader, loader.folders[0], "train", rows)]
        example = next((batch for one in loaders for batch in one), None)
        if example is None:
            lacking = f"{folders[0]} has no validation row" if folders else f"{loader.folders[0]} has no train row"
            raise InputError(f"{lacking} with a legal move. Use more games, or other --splits.")
        # For trying the network out.
        self.example = cut(example, context)

    def measure(self, trainer: Trainer) -> tuple[Figures, dict[str, Figures]]:
        """The folders' mean by their shares of the training rows, and each one's figures."""
        ranks, each = trainer.ranks, {}
        with ranks.together():
            # The first rank's running statistics are those that are saved.
            if ranks.rank == 0:
                each = {name: trainer.validate(loader, self.batches) for name, loader in self.loaders.items()}
        each = ranks.gather(each)[0]
        measured = [(self.shares[name], figures) for name, figures in each.items() if figures and self.shares[name]]
        total = sum(share for share, _ in measured)
        names = [name for _, first in measured[:1] for name in first if all(name in its for _, its in measured)]
        return {name: sum(share / total * figures[name] for share, figures in measured) for name in names}, each
