import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { shellWord } from '../../src/text.js';
import { commandOf, ENGINES, FAKE, newFile, newPath, positions, run, shardHashes } from '../support/index.js';
import { wrapEngine } from '../support/wrap-engine.js';

const plan = newFile('plan.fen', positions(2));
const labelling = (...flags) => ['--input-plan', plan, '--output', newPath(), '--workers', 1, '--quiet', ...flags];

it.each(ENGINES)('warns of %s under another name, and keeps its engine_id and labels', async (engine) => {
  const renamed = wrapEngine(engine, 's/^id name .*/id name Other/');
  const [own, other] = [labelling('--stockfish', engine), labelling('--stockfish', renamed)];
  expect([(await run(own)).stderr, (await run(other)).stderr]).toEqual([
    '',
    expect.stringContaining('Other is not Stockfish'),
  ]);
  // Every row holds the engine_id.
  expect(shardHashes(other[3])).toEqual(shardHashes(own[3]));
});

it('warns of a fork that keeps the name', async () => {
  const { stderr } = await run(labelling(...FAKE), { fake: { name: 'Fairy-Stockfish 14' } });
  expect(stderr).toContain('Fairy-Stockfish 14 is not Stockfish');
});

it('refuses an engine that does not see a hanging queen at depth 1', async () => {
  const args = labelling(...FAKE);
  expect((await run(args, { code: 2, fake: { name: 'Lc0' } })).stderr).toMatch(/Lc0 cannot score .* loses the queen/);
  expect(existsSync(args[3])).toBe(false);
});

it('refuses an engine that does not search, whatever it is called or claims', async () => {
  const script = (line) => {
    const path = newPath('engine');
    writeFileSync(path, `#!/bin/sh\n${line}\n`, { mode: 0o755 });
    return path;
  };
  const student = script(`exec ${commandOf(['uci', '--model', 'board']).map(shellWord).join(' ')}`);
  const named = wrapEngine(student, 's/^id name .*/id name Stockfish 19/');
  expect((await run(labelling('--stockfish', named), { code: 2 })).stderr).toMatch(
    /does not search: it answers at once/,
  );
  const real = shellWord(wrapEngine(ENGINES[0], 's/^id name .*/id name Other/; s/^info depth 1 /info depth 20 /'));
  const boasting = script(`sed -u 's/^go nodes .*/go depth 1/' | ${real}`);
  expect((await run(labelling('--stockfish', boasting), { code: 2 })).stderr).toMatch(
    /does not search: its scores are the same/,
  );
});

function tablebases(...files) {
  const folder = newPath('syzygy');
  mkdirSync(folder);
  for (const file of files) {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), 'table');
  }
  return folder;
}

it('refuses a SyzygyPath whose tables are all in subfolders, and warns of any that the engine misses', async () => {
  const using = (path) => labelling(...FAKE, '--engine-option', `SyzygyPath=${path}`);
  const nested = tablebases('dtz/KQvK.rtbz', 'wdl/KQvK.rtbw');
  const advised = `${nested}/dtz:${nested}/wdl`;
  expect((await run(using(nested), { code: 2 })).stderr).toContain(`SyzygyPath=${advised}`);
  expect((await run(using(advised))).stderr).toBe('');
  expect((await run(using(tablebases('KQvK.rtbw', 'six/KQQQQvK.rtbw')))).stderr).toMatch(
    /does not look in the subfolders/,
  );
  expect((await run(using(tablebases()))).stderr).toMatch(/holds no .rtbw/);
});
