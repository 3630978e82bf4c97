import io
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import onnx
import torch
from support import (
    EXPORT,
    PLAIN,
    ROWS,
    TOKENS,
    Case,
    altered,
    example,
    games,
)
from torch import nn

import gen_policy
from gen_policy import ExportLoader, InputError, Stopped, Student, TokenLoader, train
from gen_policy.student import usual_sums


def layers(*last):
    return nn.Sequential(nn.Flatten(), nn.Linear(1024, 4), *last)


class Awkward(nn.Module):
    """It has batch normalisation, dropout, frozen and unused weights, and values of shape [rows, 1]."""

    def __init__(self, _loader=None):
        super().__init__()
        self.body = layers(nn.BatchNorm1d(4), nn.Dropout(0.2))
        self.policy, self.value, self.unused = nn.Linear(4, 1858), nn.Linear(4, 1), nn.Linear(1, 1)
        self.policy.bias.requires_grad_(False)

    def forward(self, board):
        x = self.body(board)
        return self.policy(x), self.value(x)


class Custom(Student):
    def __init__(self, forward=None, measure=None):
        super().__init__()
        self.net, self.own_forward, self.own_measure = layers(nn.Linear(4, 1858)), forward, measure

    def forward(self, board):
        return self.own_forward(board, self.net(board)) if self.own_forward else self.net(board)

    def measure(self, batch):
        sums = super().measure(batch)
        return self.own_measure(sums) if self.own_measure else sums


class Peeking(nn.Embedding):
    def forward(self, tokens):
        return super().forward(tokens.roll(-1, 1))


class Api(Case):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)
        self.said = io.StringIO()
        quiet = patch("sys.stderr", self.said)
        quiet.start()
        self.addCleanup(quiet.stop)

    def test_data_without_a_validation_split_trains_with_a_warning(self):
        folder = altered(self.scratch / "unsplit", splits={"train": {"rows": len(ROWS), "games": 1}})
        network = nn.Sequential(nn.Flatten(), nn.Linear(16 * 64, 1858))
        with patch("sys.stderr", io.StringIO()) as stderr:
            result = train(network, folder, self.scratch / "out", steps=2, checkpoint_seconds=0)
        self.assertEqual((result["steps"], result["validation"]), (2, {}))
        self.assertRegex(stderr.getvalue(), "(?s)no validation split.*Validation: none")
        self.assertTrue(Path(result["model"]).is_file())

    def test_a_signal_raises_and_the_same_call_ends_with_the_same_model(self):
        # Each epoch ends in a batch of one row.
        options = {"epochs": 2, "batch_size": len(ROWS) - 1, "device": "cpu"}
        whole = train(Awkward, EXPORT, self.scratch / "whole", **options)
        step = torch.optim.AdamW.step

        def interrupting(optimizer):
            signal.raise_signal(signal.SIGINT)
            step(optimizer)

        with patch.object(torch.optim.AdamW, "step", interrupting), self.assertRaises(Stopped) as raised:
            train(Awkward, EXPORT, self.scratch / "resumed", **options)
        self.assertEqual(raised.exception.code, 130)
        self.assertFalse((self.scratch / "resumed/model.onnx").exists())
        with ThreadPoolExecutor() as pool:
            resumed = pool.submit(train, Awkward, EXPORT, self.scratch / "resumed", **options).result()
        self.assertIn("from step 1", self.said.getvalue())
        self.assertEqual(Path(whole["model"]).read_bytes(), Path(resumed["model"]).read_bytes())
        self.assertEqual((resumed["steps"], resumed["seen"]), (4, 2 * sum(row["weight"] for row in ROWS.values())))
        self.assertEqual([output.name for output in onnx.load(whole["model"]).graph.output], ["policy", "value"])

    def test_the_caller_keeps_its_settings_and_gets_the_trained_weights(self):
        def settings():
            tiny = torch.tensor(1e-40).mul(1).item()
            return signal.getsignal(signal.SIGINT), torch.get_num_threads(), torch.get_rng_state().tolist(), tiny

        network = Awkward()
        before, frozen = settings(), network.policy.bias.clone()
        train(network, EXPORT, self.scratch, steps=2, threads=torch.get_num_threads() + 1, device="cpu")
        self.assertEqual(settings(), before)
        torch.testing.assert_close(network.state_dict(), torch.load(self.scratch / "checkpoint.pt")["weights"])
        self.assertTrue(network.policy.bias.equal(frozen))

    def test_a_plain_network_learns_the_best_moves_or_without_utilities_the_policy(self):
        batch, figures = next(iter(ExportLoader(EXPORT))), []
        for additions in None, ["board"]:
            network = nn.Sequential(nn.Flatten(), nn.Linear(1024, 1858))
            untrained = usual_sums(network, batch)
            train(
                network, EXPORT, self.scratch / str(bool(additions)), steps=10, learning_rate=0.1, additions=additions
            )
            figures.append(usual_sums(network, batch))
        usual, of_policy = figures
        self.assertLess(of_policy["kl"], 0.7 * untrained["kl"])
        self.assertLess(usual["loss"], min(of_policy["loss"], 0.7 * untrained["loss"]))

    def test_mistakes_are_refused_before_anything_is_written(self):
        calls = iter(range(100))
        for network, data, options, message in [
            (layers(nn.Linear(4, 1968)), EXPORT, {}, r"gives \[3, 1968\].*lc0 vocabulary has 1858"),
            (nn.Linear(3, 1858), EXPORT, {}, r"fails on torch.float32 \[3, 16, 8, 8\]"),
            (layers(nn.Linear(4, 1858), nn.Softmax(1)), EXPORT, {}, "gives probabilities"),
            (layers(nn.Linear(4, 1968)), PLAIN, {}, "lacks board"),
            (Custom().requires_grad_(False), EXPORT, {}, "no weight that can be trained"),
            (Custom(lambda board, logits: logits * board.sum().item()), EXPORT, {}, "depends on the input's values"),
            (Custom(lambda _, logits: logits + next(calls)), EXPORT, {}, "cannot be written as ONNX"),
            (Custom(lambda _, logits: logits.digamma()), EXPORT, {}, "cannot be written as ONNX.*digamma"),
            (Custom(measure=lambda sums: sums["loss"]), EXPORT, {}, "dictionary of scalar tensors"),
            (Custom(measure=lambda sums: sums | {"kl": sums["kl"] / sums["count"]}), EXPORT, {}, "a mean for `kl`"),
            (Peeking(1971, 1971), TOKENS, {"context": 8}, "depend on later tokens"),
            (Custom(), EXPORT, {"context": 8}, "context is for token folders"),
            (Custom(), EXPORT, {"epochs": 0}, "epochs is 0"),
            (Custom(), EXPORT, {"batch_size": 1.5}, "whole number"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(InputError, message):
                train(network, data, self.scratch / "new", steps=1, **options)
            self.assertFalse((self.scratch / "new").exists())

    def test_the_checkpoint_of_another_network_is_refused(self):
        def student(activation, rate):
            network = Custom()
            network.net.append(activation)
            network.settings = {"smoothing": rate}
            return network

        train(student(nn.ReLU(), 0.1), EXPORT, self.scratch, steps=1)
        for network, message in (student(nn.Tanh(), 0.1), "network Custom"), (student(nn.ReLU(), 0), "smoothing 0.1"):
            self.assertRaisesRegex(InputError, f"trained with {message}", train, network, EXPORT, self.scratch, steps=2)

    def test_the_checkpoint_of_other_code_is_refused(self):
        train(Custom(), EXPORT, self.scratch, steps=1)
        for network in (
            Custom(forward=lambda _, x: 9 * x),
            Custom(measure=lambda sums: sums | {"loss": 2 * sums["loss"]}),
        ):
            self.assertRaisesRegex(InputError, "trained with other code", train, network, EXPORT, self.scratch, steps=2)
        self.assertEqual(train(Custom(), EXPORT, self.scratch, steps=2)["steps"], 2)
        self.assertNotIn("Nothing was trained", self.said.getvalue())
        train(Custom(), EXPORT, self.scratch, steps=2, learning_rate=1)
        self.assertIn("Nothing was trained", self.said.getvalue())

        train(layers(nn.Dropout(0.1), nn.Linear(4, 1858)), EXPORT, self.scratch / "dropout", steps=1)
        other = layers(nn.Dropout(0.4), nn.Linear(4, 1858))
        self.assertRaisesRegex(InputError, "other dropout", train, other, EXPORT, self.scratch / "dropout", steps=1)

    def test_without_a_budget_small_data_is_seen_ten_times(self):
        self.assertEqual(train(Custom(), EXPORT, self.scratch, batch_size=len(ROWS))["steps"], 10)

    def test_a_loss_on_a_large_scale_is_no_divergence(self):
        network = Custom(measure=lambda sums: sums | {"loss": 1e4 * sums["loss"]})
        self.assertGreater(train(network, EXPORT, self.scratch, steps=1)["validation"]["loss"], 1e4)

    def test_the_manuals_own_loss_is_what_is_trained(self):
        names = {"gen_policy": gen_policy, "nn": nn}
        exec(example("class Imitator"), names)
        result = train(names["Imitator"](), EXPORT, self.scratch, epochs=1)
        self.assertEqual((list(result["validation"]), result["seen"]), (["loss"], len(ROWS)))

    @patch("gen_policy.token_loader.BLOCK_GAMES", 4)
    @patch("gen_policy.token_loader.POOL_BLOCKS", 3)
    def test_an_epoch_of_games_is_whole_however_many_short_batches_it_has(self):
        network = nn.Sequential(nn.Embedding(1971, 2), nn.Linear(2, 1971))
        result = train(network, TOKENS, self.scratch, epochs=3, batch_size=11, context=4)
        self.assertEqual(result["seen"], 3 * 4 * len(games(TokenLoader(TOKENS))))
