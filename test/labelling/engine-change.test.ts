import { join } from 'node:path';
import { expect, it } from 'vitest';
import { cardOf } from '../support/card.js';
import { fens, job } from '../support/disturbed-run.js';
import {
  checkpointsIn,
  FAKE,
  label,
  manifestOf,
  newFile,
  newPath,
  ROOT,
  rowsOf,
  run,
  shardHashes,
  start,
  until,
} from '../support/index.js';

it('is refused unless allowed, and then rows and card say so', async () => {
  const work = job();
  await work.interrupted();
  expect((await run(work.args, { code: 2, fake: { salt: 1 } })).stderr).toMatch(
    /different engine.*--allow-engine-change/,
  );
  await run([...work.args, '--allow-engine-change'], { fake: { salt: 1 } });
  const rows = await rowsOf(work.folder);
  expect(rows.filter((row) => row.engine_id !== rows[0].engine_id).map((row) => row.plan_index)).toEqual([42]);
  expect(cardOf(work.folder)).toContain('2 different engines');
  await run(['verify', work.folder, '--replay', 60, ...FAKE]);
});

it('just works for another build of the same engine', async () => {
  const [folder, small] = [newPath(), newFile('plan.fen', fens.slice(0, 40))];
  const flags = ['--stockfish', 'bundled', '--nodes', 3000, '--workers', 1, '--checkpoint-rows', 2];
  const args = ['--input-plan', small, '--output', folder, ...flags];
  const running = start(args);
  await until(() => checkpointsIn(folder).length);
  running.child.kill('SIGINT');
  await running.done;
  await run([...args, '--stockfish', join(ROOT, 'node_modules/stockfish/bin/stockfish-19.js')]);
  const [first, second] = manifestOf(folder).engine_builds;
  expect([second.engine_id, first.rows + second.rows]).toEqual([first.engine_id, 40]);
  expect(second.binary_sha256).not.toBe(first.binary_sha256);
  expect(second.row_ranges[0].first_row).toBeGreaterThanOrEqual(first.row_ranges[0].end_row);
  expect(shardHashes(folder)).toEqual(shardHashes(await label(small, flags)));
});
