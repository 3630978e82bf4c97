import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from support import EXPORT, PLAIN, ROWS, TOKENS, Case, altered, example, games, indexes, with_mates
from torch.utils.data import DataLoader

from gen_policy import ExportLoader, InputError, TokenLoader


@patch("gen_policy.export_loader.POOL_ROWS", 70)
@patch("gen_policy.token_loader.BLOCK_GAMES", 4)
@patch("gen_policy.token_loader.POOL_BLOCKS", 3)
class Loaders(Case):
    def test_a_batch_holds_the_stored_rows(self):
        for batch in ExportLoader(EXPORT, batch_size=32):
            for at, index in enumerate(batch["plan_index"].tolist()):
                row, legal = ROWS[index], batch["legal"][at]
                for name in "legal_move_ids", "probabilities", "scores", "utilities":
                    self.assertEqual(batch[name][at][legal].tolist(), row[name])
                for name in "best_move_id", "played_move_id", "value", "weight", "wdl", "outcome":
                    np.testing.assert_equal(batch[name][at].tolist(), np.nan if row[name] is None else row[name])
                self.assertEqual(bytes((100 * batch["board"][at]).round().byte().flatten().tolist()), row["board"])
                self.assertEqual(batch["tactics"][at].numpy().tobytes().rstrip(b"\0"), row["tactics"].rstrip(b"\0"))
            torch.testing.assert_close((batch["scores"] / 0.12).softmax(1), batch["probabilities"])
        self.assertEqual({row["outcome"] for row in ROWS.values()}, {1, 0, -1, None})

    def test_it_reads_only_the_additions_that_are_asked_for(self):
        batch = next(iter(ExportLoader(EXPORT, additions=["board"])))
        self.assertEqual([name in batch for name in ("board", "tactics", "utilities")], [True, False, False])
        with self.assertRaisesRegex(InputError, "lacks tactics"):
            ExportLoader(PLAIN, additions=["tactics"])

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
            (altered(self.scratch / "lc0", format="lc0"), "train", "in the lc0 format.*--format parquet"),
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
        setup = "import torch\ntorch.multiprocessing.set_start_method('spawn', force=True)\n"
        setup += "network = lambda board: torch.zeros(len(board), 1858)\n"
        script = example("DataLoader").replace("range(3)", "range(1)").replace("num_workers=2", "num_workers=1")
        (self.scratch / "example.py").write_text(setup + script)
        subprocess.run([sys.executable, self.scratch / "example.py"], check=True, capture_output=True)

    def test_every_place_resumes_with_exactly_the_rest_and_len_is_exact(self):
        mates, tokens = altered(self.scratch / "mates", with_mates), shutil.copytree(TOKENS, self.scratch / "tokens")
        for kind, folders, options in [
            (ExportLoader, mates, {"batch_size": 23}),
            (ExportLoader, [mates, EXPORT], {"batch_size": 31, "weights": [3, 1], "rank": 1, "world_size": 2}),
            (TokenLoader, [TOKENS, tokens], {"batch_size": 7, "weights": [1, 2]}),
        ]:
            loader = kind(folders, **options)
            loader.set_epoch(2)
            states, whole = [loader.state_dict()], []
            for batch in loader:
                whole.append(batch)
                states.append(json.loads(json.dumps(loader.state_dict())))
            self.assertEqual(len(loader), len(whole))
            resumed = kind(folders, **options)
            for done, state in enumerate(states):
                resumed.load_state_dict(state)
                resumed.set_epoch(2)
                self.assertEqual(resumed.state_dict(), state)
                torch.testing.assert_close(list(resumed), whole[done:], equal_nan=True)
                self.assertEqual(resumed.state_dict(), states[-1])
            self.assertEqual(len(list(resumed)), len(whole))
        self.assertEqual(sorted(indexes(ExportLoader(mates))), sorted(index for index in ROWS if index % 3))

    def test_a_resumed_pass_reads_no_earlier_pool(self):
        for kind, folder in (ExportLoader, altered(self.scratch / "copy")), (TokenLoader, TOKENS):
            loader = kind(folder, batch_size=2)
            with patch.object(loader, "read_piece", wraps=loader.read_piece) as read:
                list(loader)
                whole = read.call_count
                loader.load_state_dict(loader.state_dict() | {"batches": len(loader) - 1})
                self.assertEqual(len(list(loader)), 1)
            self.assertLess(read.call_count - whole, whole / 2)

    def test_its_own_workers_give_the_same_batches_and_resume(self):
        for kind, folder, rows in (ExportLoader, EXPORT, indexes), (TokenLoader, TOKENS, games):
            loader, resumed = (kind(folder, batch_size=5, workers=3) for _ in range(2))
            whole = [(rows([batch]), loader.state_dict()) for batch in loader]
            self.assertCountEqual([one for one, _ in whole], [rows([batch]) for batch in kind(folder, batch_size=5)])
            resumed.load_state_dict(whole[3][1])
            self.assertEqual([(rows([batch]), resumed.state_dict()) for batch in resumed], whole[4:])

    def test_a_dataloaders_workers_keep_len_and_refuse_a_state(self):
        loader = ExportLoader(EXPORT, batch_size=len(ROWS) // 3 + 1)
        next(iter(loader))
        state, batches = loader.state_dict(), DataLoader(loader, batch_size=None, num_workers=2)
        self.assertEqual((len(batches), len(list(batches))), (3, 3))
        self.assertRaisesRegex(InputError, "workers=N", loader.state_dict)
        loader.load_state_dict(state)
        self.assertRaisesRegex(InputError, "workers=N", list, batches)

    def test_the_state_of_another_loader_is_refused(self):
        state = ExportLoader(EXPORT).state_dict()
        for name, value in {"seed": 1, "batch_size": 9, "world_size": 2, "workers": 2, "split": "validation"}.items():
            with self.assertRaisesRegex(InputError, f"{name} .*, not {value}"):
                ExportLoader(EXPORT, **{name: value}).load_state_dict(state)
        self.assertRaisesRegex(InputError, "manifests", ExportLoader(PLAIN).load_state_dict, state)

    def test_the_manuals_resuming_gives_the_rest_of_three_epochs(self):
        state = ExportLoader(EXPORT).state_dict() | {"epoch": 2}
        names = {"ExportLoader": ExportLoader, "state": state}
        exec(example("load_state_dict").replace("workers=2", "workers=0"), names)
        self.assertEqual(names["state"], state | {"batches": 1})
