import { readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { isAsRecentAsBundled } from '../../src/engine/choose.js';
import { checkpointsIn, ENGINES, newFile, newPath, positions, run, start, until } from '../support/index.js';
import { wrapEngine } from '../support/wrap-engine.js';

const plan = newFile('plan.fen', positions(30));
const installed = (name) => wrapEngine(ENGINES[0], `s/^id name .*/id name ${name}/`, 'stockfish');
const onPath = (engine, more) => ({
  env: { PATH: `${dirname(engine)}:${process.env.PATH}`, STOCKFISH_PATH: '', ...more },
});
const engineLine = async (args, options) => /^Engine: (.*), 1 worker$/m.exec((await run(args, options)).stderr)?.[1];
const showing = ['show', positions(1)[0], '--nodes', 100];
const OLD = installed('Stockfish 17.1');

it('knows which names are as recent as the bundled engine', () => {
  const versions = ['19', '20.1', 'dev-20261101-0a1b2c3d', '18', '15.1', 'dev-20250301-0a1b2c3d', '310819 64 BMI2'];
  expect(versions.filter((version) => isAsRecentAsBundled(`Stockfish ${version}`))).toEqual(versions.slice(0, 3));
});

it('takes the more recent engine unless one is named, and says why', async () => {
  const recent = installed('Stockfish 19');
  expect(await engineLine(showing, onPath(OLD))).toBe(`Stockfish 19 WASM (bundled, as ${OLD} is only Stockfish 17.1)`);
  expect(await engineLine(showing, onPath(recent))).toBe(
    `Stockfish 19 (${recent}, as it is no older than the bundled one)`,
  );
  expect(await engineLine(showing, onPath(recent, { STOCKFISH_PATH: OLD }))).toBe(
    `Stockfish 17.1 (${OLD}, from STOCKFISH_PATH)`,
  );
  expect(await engineLine([...showing, '--stockfish', 'stockfish'], onPath(OLD))).toBe(`Stockfish 17.1 (${OLD})`);
});

it('takes an old engine if the bundled one is not installed', async () => {
  const hide = newFile('hide.cjs', [
    "const Module = require('node:module'), resolve = Module._resolveFilename;",
    "Module._resolveFilename = (name, ...rest) => resolve(name.replace(/^stockfish/, 'absent'), ...rest);",
  ]);
  const options = onPath(OLD, { NODE_OPTIONS: `--require "${hide}"` });
  expect(await engineLine(showing, options)).toBe(`Stockfish 17.1 (${OLD}, as the bundled one is not installed)`);
});

it('keeps the engine of a begun run, of a dataset that it checks or repairs, and of labels that it reuses', async () => {
  const folder = newPath();
  const args = ['--input-plan', plan, '--nodes', 20_000, '--workers', 1, '--checkpoint-rows', 1, '--output'];
  const begun = start([...args, folder, '--stockfish', OLD]);
  await until(() => checkpointsIn(folder).length);
  begun.child.kill('SIGKILL');
  await begun.done;
  const kept = (owner) => `Stockfish 17.1 (${OLD}, as in ${owner})`;
  expect(await engineLine([...args, folder], onPath(OLD))).toBe(kept(folder));
  expect(await engineLine([...args, newPath(), '--reuse', folder], onPath(OLD))).toBe(kept(folder));
  expect(await engineLine(['verify', folder, '--replay', 1], onPath(OLD))).toBe(kept('the dataset'));
  rmSync(join(folder, JSON.parse(readFileSync(join(folder, 'manifest.json'), 'utf8')).shards.at(-1).file));
  const repairing = ['repair', folder, '--input-plan', plan, '--workers', 1];
  expect(await engineLine(repairing, onPath(OLD))).toBe(kept('the dataset'));
});
