"""Loaders for what `gen-policy export` and `gen-policy tokenize` write. `python -m gen_policy` trains on them."""

from .export_loader import ExportLoader
from .loader import InputError
from .token_loader import TokenLoader

__all__ = ["ExportLoader", "InputError", "TokenLoader"]
