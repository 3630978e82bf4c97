import { expect, it } from 'vitest';
import { refuseOtherLc0Input } from '../../src/players/model/lc0-format.js';

/** A network that counts queens, and answers this strongly to the planes of castling rights and of the clock. */
const network =
  (own, other, clock, isTrained = true) =>
  async (planes) => {
    const sum = (plane) => planes.subarray(64 * plane, 64 * plane + 64).reduce((a, b) => a + b);
    const logit = own * (sum(104) + sum(105)) + other * (sum(106) + sum(107)) + clock * sum(109);
    return { logits: Float32Array.of(logit, 1), value: isTrained ? 0.9 * (sum(4) - sum(10)) : 0.1 };
  };

it('takes a classical network, and an untrained one', async () => {
  await expect(refuseOtherLc0Input('net', network(1, 0.2, 0.04))).resolves.toBeUndefined();
  await expect(refuseOtherLc0Input('net', network(1, 1, 2, false))).resolves.toBeUndefined();
});

it('refuses one that has no use for planes 106 and 107, or counts the clock in hundreds', async () => {
  await expect(refuseOtherLc0Input('net', network(1, 0.001, 0.04))).rejects.toThrow(/classical.*castling rights/);
  await expect(refuseOtherLc0Input('net', network(1, 0.2, 3))).rejects.toThrow(/classical.*fifty-move clock/);
});
