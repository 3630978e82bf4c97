"""Times one pass of a Python loader on one core: `PYTHONPATH=python python bench/loaders.py EXPORT_OR_TOKENS`."""

import json
import resource
import sys
import time
from pathlib import Path

import torch

from gen_policy import ExportLoader, TokenLoader

torch.set_num_threads(1)
folder = Path(sys.argv[1])
is_export = json.loads((folder / "manifest.json").read_bytes())["kind"] == "export"
loader = ExportLoader(folder) if is_export else TokenLoader(folder)
began = time.perf_counter()
rows = sum(len(batch["legal" if is_export else "tokens"]) for batch in loader)
rate = rows / (time.perf_counter() - began)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(f"{rows:,} rows, {rate:,.0f} rows/s, peak {peak:,.0f} MB")
