import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import torch
from support import DATA, EXPORT, ROWS, altered, command

from gen_policy import ExportLoader
from gen_policy.__main__ import SIZES
from gen_policy.tactics import TacticsNetwork
from gen_policy.targets import Target


class TwoRanks(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.scratch = Path(tempfile.mkdtemp(dir=DATA))
        cls.rows = sorted(ROWS)[1 - len(ROWS) % 2 :]
        altered(cls.scratch / "odd", lambda table, _: table.filter(table["plan_index"].to_numpy() >= cls.rows[0]))
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
        line = [*torchrun, "--nproc-per-node=2", Path(__file__).with_name("two_ranks.py"), cls.scratch]
        loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
        ended = subprocess.run(line, capture_output=True, text=True, env=os.environ | loopback)
        assert ended.returncode == 0, ended.stderr
        cls.first, cls.second = (torch.load(cls.scratch / f"{rank}.pt") for rank in range(2))

    def test_each_row_is_learned_once_an_epoch_though_the_ranks_have_uneven_batches(self):
        self.assertEqual(len(self.second["rows"]) - len(self.first["rows"]), 2)
        self.assertCountEqual(self.first["rows"] + self.second["rows"], self.rows * 2)
        result = self.first["result"]
        self.assertEqual((result["steps"], result["seen"]), (4, 2 * sum(ROWS[row]["weight"] for row in self.rows)))

    def test_the_ranks_end_with_the_same_weights_and_result(self):
        saved = torch.load(self.scratch / "own/checkpoint.pt")["weights"]
        for rank in self.first, self.second:
            torch.testing.assert_close(rank["weights"], saved, rtol=0, atol=0)
        self.assertEqual(self.first["result"], self.second["result"])
        self.assertEqual(saved["net.2.num_batches_tracked"], 2)

    def test_one_rank_writes_and_speaks(self):
        self.assertEqual((self.first["saves"], self.second["saves"]), (1, 0))
        self.assertEqual(json.loads(self.first["whole"][1])["steps"], 5)
        self.assertEqual([self.second[name] for name in ("whole", "timed")], [(0, "", "")] * 2)

    def test_a_signal_to_one_rank_stops_both_and_they_resume_to_the_same_model(self):
        self.assertEqual((self.first["stopped"][0], self.second["stopped"][0]), (143, 143))
        self.assertIn("2 ranks (cpu), from step 1", self.first["resumed"][2])
        self.assertEqual(*((self.scratch / name / "model.onnx").read_bytes() for name in ("whole", "resumed")))

    def test_no_group_is_left_at_exit_whose_threads_could_abort_the_process(self):
        self.assertEqual([(self.scratch / f"{rank}.groups").read_text() for rank in range(2)], ["[None, None]"] * 2)

    def test_validation_is_that_of_one_process(self):
        loader = ExportLoader(EXPORT, "validation")
        network = TacticsNetwork(*SIZES["board"]["tiny"], Target()).eval()
        network.load_state_dict(torch.load(self.scratch / "whole/checkpoint.pt")["weights"])
        [sums] = map(network.measure, loader)
        kl = json.loads(self.first["whole"][1])["validation"]["kl"]
        self.assertAlmostEqual(kl, (sums["kl"] / sums["count"]).item(), 5)

    def test_a_refusal_on_either_rank_ends_both(self):
        for name, message in [
            ("refused first", "holds other files"),
            ("refused second", "(on rank 1)"),
            ("unshared", "on a disk that they share"),
        ]:
            self.assertEqual((self.first[name][0], self.second[name]), (2, (2, "", "")))
            self.assertIn(message, self.first[name][2])

    def test_another_number_of_ranks_is_refused(self):
        args = ["board", EXPORT, "--size", "tiny", "--batch-size", 32, "--output", self.scratch / "whole"]
        self.assertIn("trained with ranks 2, not 1", command(*args, "--steps", 6)[2])
