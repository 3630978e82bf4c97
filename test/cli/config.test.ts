import { expect, it } from 'vitest';
import { FAKE, manifestOf, newFile, newPath, positions, run } from '../support/index.js';

const plan = newFile('plan.fen', positions(3));
const configOf = (settings) =>
  newFile('config.json', typeof settings === 'string' ? settings : JSON.stringify(settings));

async function labelWith(config, ...flags) {
  const output = newPath();
  const { stderr } = await run([...flags, '--config', config, '--output', output, '--quiet']);
  return { ...manifestOf(output), stderr };
}

it('reads any labelling option, however its key is spelled, and lets flags win', async () => {
  const config = configOf({
    input_plan: plan,
    '--stockfish': FAKE[1],
    nodesPerMove: '1k',
    'prefer-mates': true,
    chess960: false,
    splits: [1, 1, 0],
    temperature: 0.3,
    hash_mb: null,
  });
  expect(await labelWith(config)).toMatchObject({
    recipe: { nodes: null, nodes_per_move: 1000, prefer_mates: true, chess960: false, temperature: 0.3 },
    splitting: { splits: [1, 1, 0] },
  });
  expect(await labelWith(config, '--nodes', 50, '--temperature', 0.12)).toMatchObject({
    recipe: { nodes: 50, nodes_per_move: null, prefer_mates: true, temperature: 0.12 },
    stderr: '',
  });
});

it('reads a file as Windows saves it, and warns of a key that has no effect', async () => {
  const split = newFile('plan.csv', ['fen,split', `${positions(1)},train`]);
  const config = newFile('config.json', Buffer.from('\ufeff{\r\n"split_seed": 3\r\n}\r\n', 'utf16le'));
  expect((await labelWith(config, '--input-plan', split, ...FAKE)).stderr).toContain('--split-seed has no effect');
});

it.each([
  [{ node: 5 }, /"node" is not a labelling option. The keys are .*nodes/],
  ['{"__proto__": {"nodes": 5}}', /"__proto__" is not a labelling option/],
  [{ nodes: 0 }, /"nodes" cannot be "0". Give a whole number from 1/],
  [{ nodes: [1, 500] }, /Give a number or text\./],
  [{ child_eval: 'deep' }, /Allowed choices are quiescence, static/],
  [{ prefer_mates: 'no' }, /Give true or false/],
  [{ nodes: 5, nodes_per_move: 5 }, /has both "nodes" and "nodes_per_move"/],
  [{ pv_plies: 5, pvPlies: 6 }, /has both/],
  ['{"nodes": 5, "license": "mit", "n\\u006fdes" : 6}', /has "nodes" twice/],
  ['{"nodes": 5,}', /not valid JSON/],
  [[], /one JSON object/],
])('refuses %j', async (settings, message) => {
  const config = configOf(settings);
  const { stderr } = await run(['--input-plan', plan, '--output', newPath(), '--config', config], { code: 2 });
  expect([stderr, stderr]).toEqual([expect.stringContaining(config), expect.stringMatching(message)]);
});
