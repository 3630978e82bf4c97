import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { afterEach, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { freePort, REDIS, startRedis } from '../../bench/redis.js';
import { jobQueue, PREFIX, RUNS_KEY, resultQueue } from '../../src/cluster/messages.js';
import { certificate } from '../support/certificate.js';
import {
  checkpointsIn,
  ENGINES,
  FAKE,
  label,
  manifestOf,
  newPath,
  positions,
  ROOT,
  shardHashes,
  start,
  until,
} from '../support/index.js';
import { ratedPlan } from '../support/rated-plan.js';

const PASSWORD = 'open/sesame@42';
const fens = positions(1);
const plan = ratedPlan(150);
const ENGINE = ['--stockfish', ENGINES[0], '--workers', 1];
const FLAGS = [...ENGINE, '--nodes', 4000, '--checkpoint-rows', 10, '--search-played'];
/** For the tests that wait for the lease of a stopped process to lapse. */
const SHORT_LEASE = { env: { GEN_POLICY_LEASE_MS: '1500' } };

if (!REDIS) console.warn('The queue tests are skipped: neither redis-server nor valkey-server is installed.');

it('names the host that it wants when it opens a TLS connection', async () => {
  const { key, cert } = certificate();
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const running = start(['worker', '--queue', `rediss://localhost:${server.address().port}`], {
    env: { NODE_EXTRA_CA_CERTS: cert },
  });
  const [socket] = await once(server, 'secureConnection');
  socket.destroy();
  server.close();
  await running.done;
  expect(socket.servername).toBe('localhost');
});

describe.skipIf(!REDIS)('a queue', () => {
  let clean;
  let port;
  let stopRedis;
  let url;
  let started;

  function launch(args, options) {
    const running = start([...args, '--queue', url], options);
    started.push(running);
    return running;
  }

  const worker = (flags = ENGINE, options = {}) => launch(['worker', ...flags], options);
  const coordinator = (folder, flags = [], options = {}) =>
    launch(['--input-plan', plan, '--output', folder, ...FLAGS, ...flags], options);

  async function expectClean(running, folder) {
    const { code, stderr } = await running.done;
    expect(code, stderr).toBe(0);
    expect(shardHashes(folder)).toEqual(clean);
  }

  beforeAll(async () => {
    clean = shardHashes(await label(plan, FLAGS));
  });

  beforeEach(async () => {
    port = await freePort();
    stopRedis = await startRedis(port, ['--requirepass', PASSWORD]);
    url = `redis://:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}`;
    started = [];
  });

  afterEach(async () => {
    for (const { child } of started) child.kill('SIGKILL');
    const results = await Promise.all(started.map(({ done }) => done));
    await stopRedis();
    expect(JSON.stringify(results)).not.toMatch(/sesame|\\n\s+at /);
  });

  it('waits for a worker, turns another engine away, and serves two runs', async () => {
    const [first, second] = [newPath(), newPath()];
    const runs = [coordinator(first), coordinator(second, ['--nodes', 50])];
    await until(() => runs.every(({ output }) => output.stderr.includes('waiting for a worker')));
    expect(await worker(FAKE).done).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('this worker has a different engine'),
    });
    const served = worker([...ENGINE, '--once']);
    await expectClean(runs[0], first);
    expect([(await runs[1].done).code, manifestOf(second).recipe.nodes]).toEqual([0, 50]);
    expect(await served.done).toMatchObject({ code: 0, stdout: 'Labelled 300 rows for 2 runs.\n' });
  });

  it('loses nothing when a worker is killed, or freezes and does its jobs a second time', async () => {
    const folder = newPath();
    const running = coordinator(folder);
    const frozen = worker(ENGINE, SHORT_LEASE);
    await until(() => checkpointsIn(folder).length >= 1);
    frozen.child.kill('SIGSTOP');
    const killed = worker(ENGINE, SHORT_LEASE);
    await until(() => checkpointsIn(folder).length >= 5);
    killed.child.kill('SIGKILL');
    worker(ENGINE, SHORT_LEASE);
    // Only lapsed leases get the run this far.
    await until(() => running.child.exitCode !== null || checkpointsIn(folder).length >= 14);
    frozen.child.kill('SIGCONT');
    await expectClean(running, folder);
  });

  it('loses nothing when Redis restarts empty', async () => {
    const folder = newPath();
    const running = coordinator(folder);
    worker();
    await until(() => checkpointsIn(folder).length);
    await stopRedis();
    stopRedis = await startRedis(port, ['--requirepass', PASSWORD]);
    await expectClean(running, folder);
  });

  it('goes from a local run to the queue, past a killed coordinator, and back', async () => {
    const folder = newPath();
    const local = ['--input-plan', plan, '--output', folder, ...FLAGS];
    worker();
    for (const [begin, signal, code] of [
      [() => start(local), 'SIGKILL', null],
      [() => coordinator(folder), 'SIGKILL', null],
      [() => coordinator(folder), 'SIGINT', 130],
    ]) {
      const [saved, running] = [checkpointsIn(folder).length, begin()];
      await until(() => checkpointsIn(folder).length > saved);
      running.child.kill(signal);
      expect((await running.done).code).toBe(code);
    }
    expect(readFileSync(join(folder, '.work/run.json'), 'utf8')).not.toContain('sesame');
    await expectClean(start(local), folder);
  });

  it('drops a forged result and a forged job, and records the build that really labelled', async () => {
    const folder = newPath();
    const running = coordinator(folder, ['--stockfish', 'bundled', '--nodes', 20]);
    const connection = new Redis(url);
    try {
      await until(() => connection.exists(RUNS_KEY));
      const { run: id, build } = JSON.parse((await connection.zrange(RUNS_KEY, '0', '0'))[0]);
      const [jobs, results] = [jobQueue(id), resultQueue(id)].map(
        (name) => new Queue(name, { prefix: PREFIX, connection }),
      );
      await until(() => jobs.getWaitingCount());
      const [job] = await jobs.getWaiting();
      const value = { searched: [], unsearched: [], pv: [], wdl: null, zeroWeight: null };
      await results.add('result', { job: job.id, build, answers: job.data.requests.map(() => ({ ok: true, value })) });
      await job.updateData({ requests: [{ fen: `${fens[0]}\nquit` }] });
      const other = worker(['--stockfish', join(ROOT, 'node_modules/stockfish/bin/stockfish-19.js'), '--workers', 1]);
      expect(await running.done).toMatchObject({
        code: 0,
        stderr: expect.stringContaining('the moves differ from the legal moves'),
      });
      expect(other.output.stderr).toContain('not a list of legal positions');
      expect(manifestOf(folder).engine_builds).toMatchObject([
        { engine_id: build.engine_id, name: expect.stringContaining('Multithreaded'), rows: 150 },
      ]);
    } finally {
      connection.disconnect();
    }
  });

  it('works over TLS, with the URL from the environment', async () => {
    const [{ key, cert }, tlsPort, folder] = [certificate(), await freePort(), newPath()];
    await stopRedis();
    stopRedis = await startRedis(0, [
      '--tls-port',
      tlsPort,
      '--tls-cert-file',
      cert,
      '--tls-key-file',
      key,
      '--tls-auth-clients',
      'no',
    ]);
    const env = { GEN_POLICY_QUEUE: `rediss://127.0.0.1:${tlsPort}`, NODE_EXTRA_CA_CERTS: cert };
    started.push(
      start(['worker', ...ENGINE], { env }),
      start(['--input-plan', plan, '--output', folder, ...FLAGS, '--queue'], { env }),
    );
    await expectClean(started[1], folder);
  });

  it('refuses Redis in cluster mode, and explains one that takes no writes', async () => {
    const cluster = [
      '--cluster-enabled',
      'yes',
      '--cluster-port',
      await freePort(),
      '--cluster-config-file',
      newPath('nodes.conf'),
    ];
    for (const [settings, code, message] of [
      [cluster, 2, 'is in cluster mode'],
      [['--min-replicas-to-write', 1], 1, 'refused a command (NOREPLICAS'],
    ]) {
      await stopRedis();
      stopRedis = await startRedis(port, ['--requirepass', PASSWORD, ...settings]);
      for (const running of [worker(), coordinator(newPath())])
        expect(await running.done).toMatchObject({ code, stderr: expect.stringContaining(message) });
    }
  });

  it('says so when the password is wrong or Redis is gone, and can be interrupted during an outage', async () => {
    const running = coordinator(newPath());
    await until(() => running.output.stderr.includes('waiting for a worker'));
    url = url.replace('42', '43');
    expect(await worker().done).toMatchObject({ code: 1, stderr: expect.stringContaining('WRONGPASS') });
    await stopRedis();
    expect(await coordinator(newPath()).done).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`cannot use Redis at 127.0.0.1:${port}`),
    });
    running.child.kill('SIGINT');
    expect((await running.done).code).toBe(130);
  });
});
