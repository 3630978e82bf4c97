"""Trains the students of python.test.ts, and prints PyTorch's outputs, for our runtime to be compared with."""

import contextlib
import json
import sys

import torch
from support import DATA, EXPORT, TOKENS, command, example
from torch import nn

from gen_policy import ExportLoader, TokenLoader, train
from gen_policy.__main__ import SIZES
from gen_policy.human import HumanTactics
from gen_policy.moves import MovesNetwork
from gen_policy.tactics import TacticsNetwork
from gen_policy.targets import Target
from gen_policy.tower import TowerNetwork


class FixedBatch(nn.Module):
    """Tracing turns its `len` into a constant, and the exporter does not know its norm."""

    def __init__(self, loader):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(1024, 8), nn.RMSNorm(8), nn.RMSNorm(8, 0.5, elementwise_affine=False))
        self.policy, self.value = nn.Linear(8, len(loader.tokens)), nn.Linear(8, 1)

    def forward(self, board):
        x = self.body(board.reshape(len(board), -1))
        return self.policy(x), self.value(x).tanh()


class FixedLength(nn.Module):
    """Tracing turns the length in PyTorch's attention into a constant."""

    def __init__(self):
        super().__init__()
        self.embedding, self.head = nn.Embedding(1971, 8), nn.Linear(8, 1971)
        self.layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)

    def forward(self, tokens):
        mask = nn.Transformer.generate_square_subsequent_mask(tokens.size(1), tokens.device)
        return self.head(self.layer(self.embedding(tokens), mask))


results = {}
for name, args in {
    "board": ["board", EXPORT, "--batch-size", 64],
    "tower": ["board", EXPORT, "--batch-size", 16, "--design", "tower"],
    "moves": ["moves", TOKENS, "--batch-size", 16, "--context", 32],
    "human": ["human", EXPORT, "--batch-size", 32],
}.items():
    code, stdout, stderr = command(*args, "--size", "tiny", "--steps", 70, "--output", DATA / name, "--json")
    assert code == 0, stderr
    results[name] = json.loads(stdout)

manual, names = example("gen_policy.train("), {"__name__": "__main__"}
with contextlib.redirect_stdout(sys.stderr):
    exec(manual.replace("output/mine", str(DATA / "mine")).replace("minutes=10", "steps=20"), names)
results["mine"] = names["result"]

fixed_batch, fixed_length = FixedBatch(ExportLoader(EXPORT)), FixedLength()
train(fixed_batch, EXPORT, DATA / "fixed-batch", steps=2, learning_rate=1)
train(fixed_length, TOKENS, DATA / "fixed-length", steps=2, context=32)

export, tokens = ExportLoader(EXPORT, "validation"), TokenLoader(TOKENS, "validation")
board = TacticsNetwork(*SIZES["board"]["tiny"], Target()).eval()
tower = TowerNetwork(export.tokens, export.manifest["vocabulary"], *SIZES["tower"]["tiny"], Target()).eval()
moves = MovesNetwork(tokens.tokens, *SIZES["moves"]["tiny"], 32).eval()
batch = next(iter(export))
human = HumanTactics(export.manifest, batch["features"].size(2), *SIZES["human"]["tiny"]).eval()
for name, network in ("board", board), ("tower", tower), ("moves", moves), ("human", human):
    network.load_state_dict(torch.load(DATA / name / "checkpoint.pt")["weights"])

legal = batch["legal"]
lines = human.look(batch["tactics"], more=human.features(batch["features"][legal][:, 3:] / 128))[0][legal]
games = next(iter(tokens))["tokens"]
game = games[games.count_nonzero(1).argmax(), :32]
boards = {"tower": tower(batch["board"]), "fixed-batch": fixed_batch(batch["board"])}
outputs = {
    "results": results,
    "manual": manual,
    "rows": batch["plan_index"].tolist(),
    "boards": {name: [logits.tolist(), values.flatten().tolist()] for name, (logits, values) in boards.items()},
    "tactics": [output.tolist() for output in board(batch["tactics"])],
    # A whole batch at once, as in training, and at a rating of 2100.
    "human": [own.sum(1).softmax(0).sort().values.tolist() for own in lines.split(legal.sum(1).tolist())],
    # All places at once, as in training, so a network that saw later moves would disagree.
    "game": [tokens.tokens[token] for token in game[1:]],
    "moves": {
        "moves": moves.logits(game[None], False)[0].tolist(),
        "fixed-length": fixed_length(game[None])[0].tolist(),
    },
}
print(json.dumps(outputs))
