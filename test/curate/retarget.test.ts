import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { cardOf, regenerate } from '../support/card.js';
import {
  copyOf,
  ENGINES,
  hashOf,
  label,
  manifestOf,
  newPath,
  rowsOf,
  run,
  shardHashes,
  tableOf,
} from '../support/index.js';
import { FLAGS, foreignFolder, ownFolder, plan } from '../support/scored-folders.js';

const [folder, foreign] = [await ownFolder(), await foreignFolder()];

async function retarget(source, ...flags) {
  const output = newPath();
  await run(['retarget', source, '--output', output, ...flags]);
  return output;
}

// At a scale of 2, most unsearched moves tie at a q of -1, and so change places.
it.each([400, 2])('gives the bytes of labelling with a scale of %i, and names its parent', async (scale) => {
  const settings = ['--temperature', 0.3, '--cp-scale', scale];
  const output = await retarget(folder, ...settings);
  expect(shardHashes(output)).toEqual(shardHashes(await label(plan, [...FLAGS, ...settings])));
  expect(manifestOf(output)).toMatchObject({
    rejected_rows: 1,
    parent: { manifest_sha256: hashOf(join(folder, 'manifest.json')) },
  });
  await run(['retarget', folder, '--output', output], { code: 2 });
});

it("records its repairs, so that verify, replay and the card's command all follow them", async () => {
  const output = await retarget(folder, '--cap-unsearched', '--prefer-mates');
  expect((await rowsOf(output))[0].teacher_moves[0].policy_probability).toBeGreaterThan(0.99);
  await run(['verify', output, '--replay', 3, '--stockfish', ENGINES[0]]);
  expect(shardHashes(await regenerate(output))).toEqual(shardHashes(output));
  expect(shardHashes(await label(plan, [...FLAGS, '--cap-unsearched', '--prefer-mates']))).toEqual(shardHashes(output));
});

it("repairs another tool's folder, and keeps its other columns", async () => {
  const [row] = await tableOf(join(await retarget(foreign, '--cap-unsearched'), 'data/test-00000-of-00001.parquet'));
  expect([row.own, row.teacher_moves.map((move) => move.policy_probability)]).toEqual(['too', [0.5, 0.5]]);
});

it("keeps the first change when another tool's data is retargeted twice", async () => {
  const source = copyOf(folder);
  rmSync(join(source, 'manifest.json'));
  const first = ['--cp-scale', 300, '--prefer-mates', '--license', 'mit'];
  const once = await retarget(source, ...first);
  for (const second of [
    ['--temperature', 0.3],
    ['--cp-scale', 600],
  ]) {
    const twice = await retarget(once, ...second);
    expect(shardHashes(twice)).toEqual(shardHashes(await retarget(source, ...first, ...second)));
    expect(cardOf(twice)).toContain('license: "mit"');
  }
});
