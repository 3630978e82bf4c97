"""Prints what PyTorch itself gives for a checkpoint on the validation split, for our runtime to be compared with."""

import json
import os
from pathlib import Path

import torch

from gen_policy import ExportLoader, TokenLoader
from gen_policy.__main__ import SIZES
from gen_policy.board import BoardNetwork
from gen_policy.human import HumanNetwork
from gen_policy.moves import MovesNetwork

data = Path(os.environ["DATA"])
export, tokens = ExportLoader(data / "export", "validation"), TokenLoader(data / "tokens", "validation")
board = BoardNetwork(export.tokens, export.manifest["vocabulary"], *SIZES["board"]["tiny"]).eval()
moves = MovesNetwork(tokens.tokens, *SIZES["moves"]["tiny"], 32).eval()
batch = next(iter(export))
human = HumanNetwork(export.manifest, batch["features"].size(2), *SIZES["human"]["tiny"]).eval()
for name, network in ("board", board), ("moves", moves), ("human", human):
    network.load_state_dict(torch.load(data / name / "checkpoint.pt")["weights"])

legal = batch["legal"]
lines = human.lines(batch["features"][legal], batch["board"], legal.nonzero()[:, 0], len(legal))
logits, values = board(batch["board"])
games = next(iter(tokens))["tokens"]
game = games[games.count_nonzero(1).argmax(), :32]
outputs = {
    "board": {"rows": batch["plan_index"].tolist(), "logits": logits.tolist(), "values": values.tolist()},
    # A whole batch at once, as in training, and at a rating of 2100.
    "human": [own.sum(1).softmax(0).sort().values.tolist() for own in lines.split(legal.sum(1).tolist())],
    # All places at once, as in training, so a network that saw later moves would disagree.
    "moves": {
        "game": [tokens.tokens[token] for token in game[1:]],
        "logits": moves.logits(game[None], False)[0].tolist(),
    },
}
print(json.dumps(outputs))
