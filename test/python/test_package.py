"""Run by python.test.ts, which makes the folders in $DATA."""

import contextlib
import hashlib
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from torch.utils.data import DataLoader

from gen_policy import ExportLoader, InputError, TokenLoader
from gen_policy.__main__ import SIZES, find_device, main
from gen_policy.board import BoardNetwork
from gen_policy.moves import MovesNetwork
from gen_policy.muon import Muon, orthogonal
from gen_policy.train import Trainer

DATA = Path(os.environ["DATA"])
EXPORT, PLAIN, TOKENS = DATA / "export", DATA / "plain", DATA / "tokens"
ROOT = Path(__file__).parents[2]
RELEASED = Path(__file__).parents[1] / "fixtures/0.2.0"
ROWS = {row["plan_index"]: row for path in EXPORT.glob("data/train-*") for row in pq.read_table(path).to_pylist()}


def indexes(batches):
    return [index for batch in batches for index in batch["plan_index"].tolist()]


def games(batches):
    return [[token for token in game if token] for batch in batches for game in batch["tokens"].tolist()]


def command(*args):
    stdout, stderr = io.StringIO(), io.StringIO()
    with (
        patch("sys.argv", ["", *map(str, args)]),
        contextlib.redirect_stdout(stdout),
        contextlib.redirect_stderr(stderr),
    ):
        return main(), stdout.getvalue(), stderr.getvalue()


class Case(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(tempfile.mkdtemp(dir=DATA))


@patch("gen_policy.export_loader.POOL_ROWS", 70)
@patch("gen_policy.token_loader.BLOCK_GAMES", 4)
@patch("gen_policy.token_loader.POOL_BLOCKS", 3)
class Loaders(Case):
    def test_a_batch_holds_the_stored_rows(self):
        for batch in ExportLoader(EXPORT, batch_size=32):
            for at, index in enumerate(batch["plan_index"].tolist()):
                row, legal = ROWS[index], batch["legal"][at]
                for name in "legal_move_ids", "probabilities", "scores":
                    self.assertEqual(batch[name][at][legal].tolist(), row[name])
                for name in "best_move_id", "played_move_id", "value", "weight", "wdl", "outcome":
                    np.testing.assert_equal(batch[name][at].tolist(), np.nan if row[name] is None else row[name])
                self.assertEqual(bytes((100 * batch["board"][at]).round().byte().flatten().tolist()), row["board"])
            torch.testing.assert_close((batch["scores"] / 0.12).softmax(1), batch["probabilities"])
        self.assertEqual({row["outcome"] for row in ROWS.values()}, {1, 0, -1, None})

    def test_a_batch_holds_whole_games_with_their_ratings_and_results(self):
        offsets = np.fromfile(TOKENS / "train.offsets.bin", "<u8").astype(int)
        stored = [game.tolist() for game in np.split(np.fromfile(TOKENS / "train.bin", "<u2"), offsets[1:-1])]
        self.assertEqual(games(TokenLoader(TOKENS, batch_size=5, shuffle=False)), stored)
        for batch in TokenLoader(TOKENS, batch_size=5):
            places = [stored.index(game) for game in games([batch])]
            np.testing.assert_equal(batch["result"].numpy(), np.fromfile(TOKENS / "train.result.bin", "<f4")[places])
            ratings = np.fromfile(TOKENS / "train.ratings.bin", "<f4").reshape(-1, 2)
            np.testing.assert_equal(batch["ratings"].numpy(), ratings[places])

    def test_ranks_share_out_every_row_once(self):
        random = np.random.default_rng(0)
        for kind, folder, rows in (ExportLoader, EXPORT, indexes), (TokenLoader, TOKENS, games):
            for ranks, batch_size, seed in random.integers(1, [9, 90, 1000], (8, 3)).tolist():
                loaders = [kind(folder, "train", batch_size, seed=seed, rank=r, world_size=ranks) for r in range(ranks)]
                shares = [rows(loader) for loader in loaders]
                together = sorted(row for share in shares for row in share)
                self.assertEqual(together, sorted(rows(kind(folder, shuffle=False))))
                self.assertLessEqual(np.ptp([len(share) for share in shares]), 1)

    def test_workers_share_out_every_row_once_in_a_new_order_each_epoch(self):
        orders = [[], []]
        for rank in range(2):
            loader = ExportLoader(EXPORT, batch_size=16, rank=rank, world_size=2)
            batches = DataLoader(loader, batch_size=None, num_workers=2, persistent_workers=True)
            for epoch, order in enumerate(orders):
                loader.set_epoch(epoch)
                order += indexes(batches)
        self.assertEqual([sorted(order) for order in orders], [sorted(ROWS)] * 2)
        self.assertNotEqual(*orders)
        self.assertEqual(indexes(ExportLoader(EXPORT, shuffle=False)), sorted(ROWS))

    def test_bad_folders_are_named_with_a_way_out(self):
        damaged = Path(shutil.copytree(EXPORT, self.scratch / "copy"))
        os.truncate(next(damaged.glob("data/train-*")), 100)
        for folder, split, message in [
            (TOKENS, "train", "another kind of data.*gen-policy export"),
            (self.scratch, "train", "manifest.json cannot be read"),
            (EXPORT, "test", "no test split, only train, validation"),
            (damaged, "train", "parquet is missing or damaged"),
        ]:
            self.assertRaisesRegex(InputError, message, ExportLoader, folder, split)

    def test_data_of_the_right_size_is_refused_if_its_hash_is_wrong(self):
        for kind, folder, name in (ExportLoader, EXPORT, "data/train-*"), (TokenLoader, TOKENS, "train.bin"):
            copy = shutil.copytree(folder, self.scratch / kind.kind)
            loader, path = kind(copy), next(copy.glob(name))
            with patch("hashlib.sha256", side_effect=AssertionError("hashed again")):
                self.assertTrue(list(loader) and list(loader) and list(kind(copy)))
            flipped = bytearray(path.read_bytes())
            flipped[40] ^= 1
            path.write_bytes(flipped)
            self.assertRaisesRegex(InputError, "has changed since the loader opened it", list, loader)
            self.assertRaisesRegex(InputError, f"{path.name} is missing or damaged", kind, copy)

    def test_the_manuals_example_runs_where_workers_are_spawned(self):
        example = (ROOT / "docs/students.md").read_text().split("```python\n")[1].split("```")[0]
        setup = "import torch\ntorch.multiprocessing.set_start_method('spawn', force=True)\n"
        setup += "network = lambda board: torch.zeros(len(board), 1858)\n"
        example = example.replace("output/boards", str(EXPORT)).replace("range(3)", "range(1)")
        (self.scratch / "example.py").write_text(setup + example.replace("num_workers=2", "num_workers=1"))
        subprocess.run([sys.executable, self.scratch / "example.py"], check=True, capture_output=True)


class Networks(Case):
    def test_the_largest_sizes_are_about_philidors(self):
        tokens = TokenLoader(TOKENS).tokens
        with torch.device("meta"):
            networks = [MovesNetwork(tokens, *SIZES["moves"][size], 256) for size in ("large", "huge")]
        millions = [sum(weights.numel() for weights in network.parameters()) / 1e6 for network in networks]
        np.testing.assert_allclose(millions, [51, 142], rtol=0.03)

    def test_a_board_network_sees_the_same_move_in_any_vocabulary(self):
        logits = []
        for folder in EXPORT, PLAIN:
            loader = ExportLoader(folder, shuffle=False)
            torch.manual_seed(0)
            network = BoardNetwork(loader.tokens, loader.manifest["vocabulary"], 1, 8).eval()
            all_logits, _ = network(next(iter(ExportLoader(EXPORT, shuffle=False)))["board"])
            logits.append(all_logits.gather(1, next(iter(loader))["best_move_id"][:, None]))
        # Only castling is spelled with other squares.
        self.assertGreater(torch.isclose(*logits).float().mean(), 0.95)

    def test_the_mirror_image_mirrors_the_moves_too(self):
        loader = ExportLoader(EXPORT)
        network = BoardNetwork(loader.tokens, loader.manifest["vocabulary"], 1, 8)
        batch = next(iter(loader))
        seen = []

        def own_pieces(board):
            seen.append(board)
            return board[:, :6].sum(1).flatten(1).repeat_interleave(64, 1), torch.zeros(len(board))

        with patch.object(network, "heads", own_pieces), patch.object(network, "sums", lambda logits, *_: logits):
            self.assertTrue(network.measure(batch)[batch["legal"]].eq(1).all())
        is_mirrored = (seen[0] != batch["board"]).flatten(1).any(1)
        self.assertTrue(is_mirrored.any())
        self.assertFalse(batch["board"][is_mirrored, 12].any())

    def test_muon_brings_singular_values_near_one(self):
        torch.manual_seed(0)
        for shape in (3, 8, 40), (2, 50, 6):
            values = torch.linalg.svdvals(orthogonal(1e3 * torch.randn(shape)))
            self.assertTrue(((values > 0.6) & (values < 1.3)).all(), values)


class Training(Case):
    def test_an_interrupted_run_ends_with_the_same_model(self):
        for network, folder in ("board", EXPORT), ("moves", TOKENS):
            args = [network, folder, "--size", "tiny", "--batch-size", 24, "--epochs", 2.5]
            args += ["--device", "cpu", "--output"]
            whole, resumed = self.scratch / f"{network} whole", self.scratch / f"{network} resumed"
            self.assertEqual(command(*args, whole)[0], 0)
            step = Muon.step

            def interrupting(optimizer, step=step):
                signal.raise_signal(signal.SIGTERM)
                step(optimizer)

            with patch.object(Muon, "step", interrupting):
                self.assertEqual([command(*args, resumed)[0] for _ in range(3)], [143] * 3)
            self.assertIn("from step 3", command(*args, resumed)[2])
            self.assertEqual((whole / "model.onnx").read_bytes(), (resumed / "model.onnx").read_bytes())

    def test_a_hang_up_saves_unless_it_is_ignored(self):
        step = Muon.step

        def hanging_up(optimizer):
            signal.raise_signal(signal.SIGHUP)
            step(optimizer)

        args = ["board", EXPORT, "--size", "tiny", "--steps", 3, "--output", self.scratch]
        with patch.object(Muon, "step", hanging_up):
            signal.signal(signal.SIGHUP, lambda *_: self.fail("it is not watched"))
            self.assertEqual(command(*args)[0], 129)
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            code, _, stderr = command(*args)
        self.assertEqual(code, 0)
        self.assertIn("from step 1", stderr)

    def test_one_trainer_holds_the_folder_and_saves_when_its_whole_group_is_stopped(self):
        args = ["board", EXPORT, "--size", "tiny", "--batch-size", 8, "--workers", 2, "--output", self.scratch]
        line = [sys.executable, "-m", "gen_policy", *map(str, args)]
        with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, start_new_session=True) as first:
            try:
                children = Path(f"/proc/{first.pid}/task/{first.pid}/children")
                while "parameters" not in (said := first.stderr.readline()):
                    self.assertTrue(said)
                code, _, stderr = command(*args, "--steps", 1)
                while first.poll() is None and children.exists() and not children.read_text():
                    time.sleep(0.01)
            finally:
                os.killpg(first.pid, signal.SIGTERM)
            self.assertIn("Stopped at step", first.stderr.read())
        self.assertEqual((first.returncode, code), (143, 1))
        self.assertIn("another trainer is writing", stderr)
        self.assertGreater(torch.load(self.scratch / "checkpoint.pt")["progress"]["steps"], 0)

    def test_a_diverged_run_goes_on_from_sound_weights_at_a_lower_rate(self):
        args = ["board", EXPORT, "--size", "tiny", "--checkpoint-seconds", 0, "--json", "--output", self.scratch]
        command(*args, "--steps", 2)
        code, _, stderr = command(*args, "--steps", 9, "--learning-rate", 1e12)
        self.assertEqual(code, 1)
        self.assertIn("Lower --learning-rate", stderr)
        _, stdout, stderr = command(*args, "--steps", 4, "--learning-rate", 0.001)
        self.assertIn("from step 2", stderr)
        self.assertLess(json.loads(stdout)["validation"]["loss"], 10)

    def test_it_is_saved_between_validations(self):
        args = ["board", EXPORT, "--size", "tiny", "--steps", 9, "--output", self.scratch]
        with (
            patch("gen_policy.__main__.SAVE_SECONDS", 0),
            patch.object(Muon, "step", side_effect=[None, SystemExit]),
            self.assertRaises(SystemExit),
        ):
            command(*args)
        self.assertIn("from step 1", command(*args)[2])

    def test_it_suits_windows_and_other_devices(self):
        args = ["board", EXPORT, "--size", "tiny", "--output", self.scratch, "--steps"]
        # As on Windows, only a file that can be written can be synced.
        with patch("os.fsync", lambda descriptor: os.write(descriptor, b"")):
            self.assertEqual(command(*args, 1)[0], 0)
        with patch("torch.load", wraps=torch.load) as load:
            Trainer(
                BoardNetwork(ExportLoader(EXPORT).tokens, {"mirrors_black": True, "name": "lc0"}, 2, 32),
                1,
                0,
                torch.device("meta"),
            ).resume(self.scratch / "checkpoint.pt", {})
        self.assertEqual(load.call_args.args[1], "cpu")
        with patch("torch.backends.mps.is_available", return_value=True):
            self.assertEqual(find_device("mps").type, "mps")

    def test_a_released_checkpoint_resumes(self):
        output = shutil.copytree(RELEASED / "training", self.scratch / "training")
        args = ["--size", "tiny", "--batch-size", 8, "--steps", 3, "--output", output]
        code, _, stderr = command("board", RELEASED / "export", *args)
        self.assertEqual(code, 0)
        self.assertIn("from step 2", stderr)

    def test_a_budget_of_time_ends_the_run(self):
        args = ["--size", "tiny", "--minutes", 0.001, "--steps", 10**9, "--temperature", 0.05, "--json"]
        result = json.loads(command("board", EXPORT, *args, "--output", self.scratch)[1])
        self.assertGreaterEqual(result["seconds"], 0.06)
        self.assertTrue(Path(result["model"]).is_file())

    def test_it_says_how_far_it_has_come(self):
        with patch("gen_policy.__main__.FIRST_LINE_SECONDS", 0):
            stderr = command("board", EXPORT, "--size", "tiny", "--steps", 2, "--output", self.scratch)[2]
        self.assertRegex(stderr, r"Training: 50%, step 1, loss [\d.]+, [\d.]+ min left\nTraining: 100%, step 2")

    def test_bfloat16_learns_as_float32_does(self):
        for network, folder in ("board", EXPORT), ("moves", TOKENS):
            args = [network, folder, "--size", "tiny", "--batch-size", 4, "--steps", 3, "--json", "--output"]
            losses = [
                json.loads(command(*args, self.scratch / f"{network}{flags}", *flags)[1])["validation"]["loss"]
                for flags in ([], ["--bfloat16"])
            ]
            self.assertNotEqual(*losses)
            self.assertAlmostEqual(*losses, delta=0.05)

    def test_refusals_say_the_way_out(self):
        (self.scratch / "checkpoint.pt").write_text("something else")
        for args, message in [
            ([PLAIN, "--output", self.scratch / "new"], "lacks board. Export it again with `--with board`"),
            ([EXPORT, "--output", DATA / "board", "--size", "small"], "trained with size tiny, not small"),
            ([EXPORT, "--output", self.scratch], "checkpoint.pt is damaged"),
            ([EXPORT, "--output", TOKENS], "holds other files"),
            ([EXPORT, "--output", self.scratch / "new", "--device", "cuda:99"], "no device 'cuda:99'"),
        ]:
            code, _, stderr = command("board", *args)
            self.assertEqual(code, 2)
            self.assertIn(message, stderr)

    def test_a_human_network_needs_ratings(self):
        folder = shutil.copytree(EXPORT, self.scratch / "unrated")
        manifest = json.loads((folder / "manifest.json").read_text())
        for shard in manifest["shards"]:
            table = pq.read_table(folder / shard["file"])
            unrated = table.drop_columns("player_elo").append_column("player_elo", pa.nulls(len(table), pa.int32()))
            pq.write_table(unrated, folder / shard["file"])
            shard["sha256"] = hashlib.sha256((folder / shard["file"]).read_bytes()).hexdigest()
        (folder / "manifest.json").write_text(json.dumps(manifest))
        code, _, stderr = command("human", folder, "--output", self.scratch / "new", "--steps", 1)
        self.assertEqual(code, 2)
        self.assertIn("has no player_elo", stderr)
