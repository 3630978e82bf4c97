from unittest.mock import patch

import numpy as np
import torch
from support import EXPORT, PLAIN, TOKENS, Case

from gen_policy import ExportLoader, TokenLoader
from gen_policy.__main__ import SIZES
from gen_policy.moves import MovesNetwork
from gen_policy.muon import orthogonal
from gen_policy.tactics import CASTLING_RIGHTS, FIRST_MOVE, MOVE, TacticsNetwork
from gen_policy.targets import Target
from gen_policy.tower import TowerNetwork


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
            network = TowerNetwork(loader.tokens, loader.manifest["vocabulary"], 1, 8, Target()).eval()
            all_logits, _ = network(next(iter(ExportLoader(EXPORT, shuffle=False)))["board"])
            logits.append(all_logits.gather(1, next(iter(loader))["best_move_id"][:, None]))
        # Only castling is spelled with other squares.
        self.assertGreater(torch.isclose(*logits).float().mean(), 0.95)

    def test_the_mirror_image_mirrors_the_moves_too(self):
        loader = ExportLoader(EXPORT)
        network = TowerNetwork(loader.tokens, loader.manifest["vocabulary"], 1, 8, Target())
        batch = next(iter(loader))
        seen = []

        def own_pieces(board):
            seen.append(board)
            return board[:, :6].sum(1).flatten(1).repeat_interleave(64, 1), torch.zeros(len(board))

        with (
            patch.object(network, "heads", own_pieces),
            patch("gen_policy.tower.policy_sums", lambda logits, *_: logits),
        ):
            self.assertTrue(network.measure(batch)[batch["legal"]].eq(1).all())
        is_mirrored = (seen[0] != batch["board"]).flatten(1).any(1)
        self.assertTrue(is_mirrored.any())
        self.assertFalse(batch["board"][is_mirrored, 12].any())

    def test_the_tactics_have_the_layout_that_the_network_reads(self):
        batch = next(iter(ExportLoader(EXPORT)))
        moves = batch["tactics"][:, FIRST_MOVE:].unflatten(1, (-1, MOVE))
        self.assertTrue(torch.equal(moves[:, :, 0] > 0, batch["legal"]))
        self.assertTrue(torch.equal(batch["tactics"][:, CASTLING_RIGHTS].sum(1), batch["board"][:, 12].sum((1, 2))))

    def test_a_position_gets_the_same_answers_alone_and_in_a_padded_batch(self):
        torch.manual_seed(0)
        network, batch = TacticsNetwork(1, 16, Target()).eval(), next(iter(ExportLoader(EXPORT)))
        for weights in network.parameters():
            torch.nn.init.normal_(weights, std=0.2)
        counts, together = batch["legal"].sum(1), network(batch["tactics"])
        self.assertLess(counts.min(), 10)
        for row in counts.argsort()[::8]:
            alone = network(batch["tactics"][row, None, : FIRST_MOVE + MOVE * counts[row]])
            for own, all_rows in zip(alone, together, strict=True):
                torch.testing.assert_close(own[0], all_rows[row, : counts[row]] if own.dim() > 1 else all_rows[row])

    def test_the_usual_target_tells_won_positions_apart_where_the_policy_does_not(self):
        # A mate in 9, a mate in 1, +15, +5 and padding. The search has seen only the slower mate.
        batch = {
            "utilities": torch.tensor([[3.33, 4, 1.28, 0.68, -torch.inf]]),
            "probabilities": torch.tensor([[0.33, 0.33, 0.31, 0.03, 0]]),
            "legal_move_ids": torch.tensor([[7, 8, 9, 10, 0]]),
            "legal": torch.tensor([[True, True, True, True, False]]),
            "best_move_id": torch.tensor([7]),
        }
        torch.testing.assert_close(Target().policy(batch), torch.tensor([[0.25, 0.75, 0, 0, 0]]))
        self.assertIs(Target("soft").policy(batch), batch["probabilities"])
        self.assertEqual(Target("hard").policy(batch).tolist(), [[True, False, False, False, False]])

    def test_muon_brings_singular_values_near_one(self):
        torch.manual_seed(0)
        for shape in (3, 8, 40), (2, 50, 6):
            values = torch.linalg.svdvals(orthogonal(1e3 * torch.randn(shape)))
            self.assertTrue(((values > 0.6) & (values < 1.3)).all(), values)
