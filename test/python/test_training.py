import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

import torch
from support import DATA, EXPORT, PLAIN, RELEASED, TOKENS, Case, altered, command, with_column

from gen_policy.__main__ import SIZES
from gen_policy.muon import Muon
from gen_policy.ranks import Ranks, find_device
from gen_policy.tactics import TacticsNetwork
from gen_policy.targets import Target
from gen_policy.trainer import Trainer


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
            patch("gen_policy.run.SAVE_SECONDS", 0),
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
            network = TacticsNetwork(*SIZES["board"]["tiny"], Target())
            ranks = Ranks()
            ranks.device = torch.device("meta")
            Trainer(network, ranks, 1, 0, False, None, 0).resume(self.scratch / "checkpoint.pt", {})
        self.assertEqual(load.call_args.args[1], "cpu")
        with patch("torch.backends.mps.is_available", return_value=True):
            self.assertEqual(find_device("mps").type, "mps")

    def test_a_released_checkpoint_resumes(self):
        output = shutil.copytree(RELEASED / "training", self.scratch / "training")
        args = ["--size", "tiny", "--batch-size", 8, "--steps", 3, "--output", output]
        code, _, stderr = command("board", RELEASED / "export", *args)
        self.assertEqual(code, 0)
        self.assertIn("from step 2", stderr)
        self.assertIn("trains the weaker --design tower", stderr)

    def test_a_released_checkpoint_of_the_tactics_design_resumes(self):
        released = RELEASED.with_name("0.3.0")
        output = shutil.copytree(released / "training", self.scratch / "training")
        args = ["--size", "tiny", "--batch-size", 8, "--steps", 3, "--output", output]
        code, _, stderr = command("board", released / "export", *args)
        self.assertEqual(code, 0, stderr)
        self.assertIn("from step 2", stderr)

    def test_it_starts_from_earlier_weights_only_with_the_folders_that_they_learned(self):
        other = altered(self.scratch / "other", license="other")
        args = ["--size", "tiny", "--steps", 1, "--learning-rate", 1e-9, "--start-from", DATA / "board", "--output"]
        self.assertEqual(command("board", EXPORT, other, *args, self.scratch / "on")[0], 0)
        before, after = (
            torch.load(path / "checkpoint.pt")["weights"] for path in (DATA / "board", self.scratch / "on")
        )
        torch.testing.assert_close(before, after)
        for flags, message in [
            ([other, *args], "was trained on a folder that is not given now"),
            ([EXPORT, "--design", "tower", *args], "has another network"),
            ([EXPORT, "--start-from", self.scratch, "--output"], "has no checkpoint.pt"),
        ]:
            self.assertIn(message, command("board", *flags, self.scratch / "refused")[2])

    def test_a_budget_of_time_ends_the_run(self):
        args = ["--size", "tiny", "--minutes", 0.001, "--steps", 10**9, "--temperature", 0.05, "--json"]
        result = json.loads(command("board", EXPORT, *args, "--output", self.scratch)[1])
        self.assertGreaterEqual(result["seconds"], 0.06)
        self.assertTrue(Path(result["model"]).is_file())

    def test_it_says_how_far_it_has_come(self):
        with patch("gen_policy.run.FIRST_LINE_SECONDS", 0):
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
            ([TOKENS, "--output", self.scratch / "new"], "holds another kind of data"),
            ([EXPORT, "--output", self.scratch / "new", "--weights", "1,2"], "one weight above 0 for each"),
            ([EXPORT, "--output", TOKENS], "holds other files"),
            ([EXPORT, "--output", self.scratch / "new", "--device", "cuda:99"], "no device 'cuda:99'"),
        ]:
            code, _, stderr = command("board", *args)
            self.assertEqual(code, 2)
            self.assertIn(message, stderr)

    def test_a_human_network_starts_from_a_board_network(self):
        args = ["--size", "tiny", "--steps", 1, "--learning-rate", 1e-9, "--start-from", DATA / "board"]
        self.assertEqual(command("human", EXPORT, *args, "--output", self.scratch)[0], 0)
        board, human = (torch.load(path / "checkpoint.pt")["weights"] for path in (DATA / "board", self.scratch))
        for name, weights in board.items():
            # A head's second output was a utility, and is now the rise with the rating.
            expected = torch.stack([weights[0], 0 * weights[1]]) if "_head" in name else weights
            torch.testing.assert_close(human[name], expected)

    def test_a_human_network_trains_on_an_export_without_tactics(self):
        args = ["--size", "tiny", "--steps", 2, "--output", self.scratch]
        code, _, stderr = command("human", RELEASED / "export", *args)
        self.assertEqual(code, 0, stderr)
        self.assertIn("weaker network", stderr)

    def test_a_human_network_needs_ratings(self):
        folder = altered(
            self.scratch / "unrated", lambda table, _: with_column(table, "player_elo", [None] * len(table))
        )
        code, _, stderr = command("human", folder, "--output", self.scratch / "new", "--steps", 1)
        self.assertEqual(code, 2)
        self.assertIn("has no player_elo", stderr)

    def test_a_human_network_has_one_teacher(self):
        other = altered(self.scratch / "other", recipe={"nodes": 1})
        code, _, stderr = command("human", EXPORT, other, "--output", self.scratch / "new", "--steps", 1)
        self.assertEqual(code, 2)
        self.assertIn("another recipe or engine", stderr)
