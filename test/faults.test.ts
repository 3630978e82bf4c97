import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, it } from 'vitest';
import { seal, unseal } from '../src/io/hash.js';
import {
  checkpointsIn,
  FAKE,
  label,
  linesOf,
  manifestOf,
  newFile,
  newPath,
  positions,
  ROOT,
  rowsOf,
  run,
  shardHashes,
  start,
  until,
} from './support/index.js';

const fens = positions(60);
const plan = newFile('plan.fen', fens);
const FLAGS = [...FAKE, '--workers', 2, '--checkpoint-rows', 5, '--shard-rows', 20, '--splits', '4,1,0'];
let clean;

beforeAll(async () => {
  clean = shardHashes(await label(plan, FLAGS));
});

function job(planPath = plan) {
  const folder = newPath();
  const args = ['--input-plan', planPath, '--output', folder, ...FLAGS];
  return {
    folder,
    args,
    /** Starts a run that stalls on one row, and waits until it has saved all the units that it can. */
    async stuck(fake = {}, extra = []) {
      const running = start([...args, '--engine-timeout', 999, ...extra], {
        fake: { fault: 'stall', on: fens[42], ...fake },
      });
      await until(() => checkpointsIn(folder).length >= 11);
      return running;
    },
    async interrupted() {
      const running = await this.stuck();
      running.child.kill('SIGINT');
      await running.done;
    },
    async finish(options) {
      const result = await run(args, options);
      expect(shardHashes(folder)).toEqual(clean);
      expect(readdirSync(folder).sort()).toEqual(['README.md', 'data', 'manifest.json']);
      return result;
    },
  };
}

function isRunning(pid) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', pid], { encoding: 'utf8' }).includes('Z');
  } catch (error) {
    if (error.status === 1) return false;
    throw error;
  }
}

describe('signals', () => {
  it.each([
    ['SIGINT', 130],
    ['SIGTERM', 143],
    ['SIGKILL', null],
  ])('%s leaves no engine, and loses no finished row', async (signal, code) => {
    const [work, pids, log] = [job(), newPath('pids'), newPath('log')];
    const running = await work.stuck({ pids });
    running.child.kill(signal);
    const result = await running.done;
    expect(result.code).toBe(code);
    if (code) expect(result.stderr).toMatch(/run the same command:\n {2}gen-policy --input-plan/);
    await until(() => !linesOf(pids).some(isRunning));
    await work.finish({ fake: { log } });
    expect(linesOf(log)).toHaveLength(code ? 1 : 5);
  });

  it('quits at once on a second signal, even when saving hangs', async () => {
    const running = start(job().args, { env: dying({ hang: 'checkpoint' }) });
    await until(() => running.output.stderr.includes('hanging'));
    running.child.kill('SIGINT');
    await until(() => running.output.stderr.includes('Stopping'));
    running.child.kill('SIGINT');
    expect((await running.done).code).toBe(130);
  });
});

function dying(script) {
  return {
    NODE_OPTIONS: `--require ${JSON.stringify(join(ROOT, 'test/support/sabotage.cjs'))}`,
    SABOTAGE: JSON.stringify(script),
  };
}

describe('crashes and disks', () => {
  it.each([
    ['rename', 'run.json'],
    ['rename', '30.checkpoint'],
    ['rename', 'train-1.shard'],
    ['rename', 'train-0.shard.receipt'],
    ['rename', 'train-00001-of'],
    ['rename', 'manifest.json'],
    ['rm', '.work/run.json'],
    ['rm', 'lock-1'],
  ])('survives SIGKILL at the %s of %s', async (call, kill) => {
    const work = job();
    expect((await start(work.args, { env: dying({ call, kill }) }).done).signal).toBe('SIGKILL');
    await work.finish();
  });

  it.each(['20.checkpoint', 'train-0.shard', 'manifest.json'])(
    'says that the disk filled at %s, and resumes',
    async (full) => {
      const work = job();
      expect((await run(work.args, { code: 1, env: dying({ full }) })).stderr).toMatch(
        new RegExp(`${full}: the disk is full`),
      );
      await work.finish();
    },
  );

  it('resumes after a write that the system cut short', async () => {
    const work = job();
    expect((await run(work.args, { code: 1, shell: 'ulimit -f 8' })).stderr).toMatch(/larger than this system allows/);
    await work.finish();
  });

  it.skipIf(process.getuid?.() === 0)('names an unwritable folder', async () => {
    const work = job();
    mkdirSync(work.folder, 0o555);
    expect((await run(work.args, { code: 1 })).stderr).toMatch(/permission denied/);
    chmodSync(work.folder, 0o755);
    await work.finish();
  });

  it('reports damaged checkpoints and labels their rows again', async () => {
    const work = job();
    await work.interrupted();
    const [early, , cut] = checkpointsIn(work.folder);
    truncateSync(cut, 500);
    const bytes = readFileSync(early);
    bytes[bytes.length - 30] ^= 1;
    writeFileSync(early, bytes);
    const { stderr } = await work.finish();
    for (const path of [early, cut]) expect(stderr).toContain(`${path} is damaged`);
  });

  it('refuses to resume with another recipe, and detects a plan that changes during the run', async () => {
    const own = newFile('plan.fen', fens);
    const work = job(own);
    const running = start(work.args, { fake: { slowMs: 60 } });
    await until(() => checkpointsIn(work.folder).length);
    appendFileSync(own, `${fens[0]}\n`);
    expect(await running.done).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('the plan changed during the run'),
    });
    writeFileSync(own, readFileSync(plan));
    expect((await run([...work.args, '--nodes', 5], { code: 2 })).stderr).toContain('--nodes was 10000, now 5');
    await work.finish();
  });
});

describe('a faulty engine', () => {
  it.each(['crash', 'stall', 'chatter', 'garbage', 'illegal', 'illegalLine'])(
    'is replaced after a %s',
    async (fault) => {
      const work = job();
      work.args.push('--engine-timeout', 2);
      expect((await work.finish({ fake: { fault, on: fens[7], once: newPath('once') } })).stderr).toMatch(
        /Retrying on a fresh process/,
      );
    },
  );

  it('has its bad position named, and the rest labelled', async () => {
    const [work, log] = [job(), newPath('log')];
    const fake = { fault: 'crash', on: fens[7] };
    expect((await run(work.args, { code: 1, fake })).stderr).toMatch(/row 7: the engine failed 3 times.*SIGSEGV/);
    await run([...work.args, '--skip-invalid'], { fake: { ...fake, log } });
    expect(linesOf(log).filter((fen) => fens.includes(fen))).toEqual([fens[7], fens[7], fens[7]]);
    expect(JSON.parse(linesOf(join(work.folder, 'rejected.jsonl'))[0])).toMatchObject({
      plan_index: 7,
      input: fens[7],
    });
    await run(['verify', work.folder]);
  });

  it('stops the run early if it fails on everything, without blaming any row', async () => {
    const [work, log] = [job(), newPath('log')];
    expect((await run([...work.args, '--skip-invalid'], { code: 1, fake: { fault: 'crash', log } })).stderr).toMatch(
      /fails on every position/,
    );
    expect(linesOf(log).length).toBeLessThan(20);
    await work.finish();
  });

  it.each(['true', 'cat', 'yes'])('is refused if it is `%s`, and leaves nothing in the way', async (program) => {
    const { args, finish } = job();
    const { stderr } = await run([...args, '--stockfish', program, '--engine-timeout', 1, '--workers', 1], {
      code: 2,
    });
    expect(stderr).toMatch(/is not a UCI engine/);
    await finish();
  });

  it('is not timed out by a suspended machine', async () => {
    const [work, pids] = [job(), newPath('pids')];
    const running = start([...work.args, '--engine-timeout', 3], { fake: { slowMs: 40, pids } });
    await until(() => checkpointsIn(work.folder).length);
    const all = [running.child.pid, ...linesOf(pids).map(Number)];
    for (const pid of all) process.kill(pid, 'SIGSTOP');
    await setTimeout(4000);
    for (const pid of all) process.kill(pid, 'SIGCONT');
    expect((await running.done).stderr).not.toMatch(/Retrying/);
    expect(shardHashes(work.folder)).toEqual(clean);
  });
});

describe('the lock', () => {
  function moveLockToAnotherHost(folder) {
    const path = join(folder, '.work/lock-1');
    writeFileSync(path, seal({ ...unseal(readFileSync(path, 'utf8')), host: 'elsewhere' }));
    return path;
  }

  it('refuses a second run', async () => {
    const work = job();
    const first = await work.stuck();
    expect((await run(work.args, { code: 1 })).stderr).toContain(`another run (process ${first.child.pid}`);
    first.child.kill('SIGKILL');
    await first.done;
    expect((await work.finish()).stderr).not.toMatch(/waiting/);
  });

  it('is respected while another host beats, and taken over once it stops', async () => {
    const work = job();
    const first = await work.stuck();
    first.child.kill('SIGKILL');
    await first.done;
    const path = moveLockToAnotherHost(work.folder);
    const beat = setInterval(() => utimesSync(path, new Date(), new Date()), 200);
    expect((await run(work.args, { code: 1 }).finally(() => clearInterval(beat))).stderr).toContain('on elsewhere');
    utimesSync(path, 0, 0);
    await work.finish();
  });

  it('once lost, stops the old run from writing', async () => {
    const work = job();
    const first = start(work.args, { fake: { slowMs: 60 } });
    await until(() => checkpointsIn(work.folder).length);
    first.child.kill('SIGSTOP');
    utimesSync(moveLockToAnotherHost(work.folder), 0, 0);
    await work.finish();
    first.child.kill('SIGCONT');
    expect(await first.done).toMatchObject({ code: 1, stderr: expect.stringContaining('lost its lock') });
    expect(existsSync(join(work.folder, '.work'))).toBe(false);
    expect(shardHashes(work.folder)).toEqual(clean);
  });
});

describe('changing the engine', () => {
  it('is refused unless allowed, and then rows and card say so', async () => {
    const work = job();
    await work.interrupted();
    expect((await run(work.args, { code: 2, fake: { salt: 1 } })).stderr).toMatch(
      /different engine.*--allow-engine-change/,
    );
    await run([...work.args, '--allow-engine-change'], { fake: { salt: 1 } });
    const rows = await rowsOf(work.folder);
    expect(rows.filter((row) => row.engine_id !== rows[0].engine_id).map((row) => row.plan_index)).toEqual([42]);
    expect(readFileSync(join(work.folder, 'README.md'), 'utf8')).toContain('2 different engines');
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
});

it('ends a short soak in the same bytes', async () => {
  const { soak } = await import(pathToFileURL(join(ROOT, 'bench/soak.js')).href);
  expect(await soak({ kills: 6, rows: 120 })).toMatchObject({ kills: 6, identical: true });
});
