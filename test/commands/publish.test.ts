import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeAll, beforeEach, expect, it } from 'vitest';
import { StandInHub, TOKEN } from '../support/hub.js';
import { FAKE, label, manifestOf, newFile, newPath, positions, run } from '../support/index.js';

let hub;
let many;
let few;

beforeAll(async () => {
  const plan = newFile('plan.fen', positions(55));
  [many, few] = await Promise.all([label(plan, [...FAKE, '--shard-rows', 1]), label(plan, FAKE)]);
  writeFileSync(join(few, 'private-notes.txt'), 'not part of the dataset');
});
beforeEach(async () => {
  hub = await new StandInHub().start();
});
afterEach(() => hub.stop());

async function publish(folder, flags = [], { code, env } = {}) {
  const settings = {
    HF_ENDPOINT: hub.url,
    HF_TOKEN: TOKEN,
    HUGGING_FACE_HUB_TOKEN: '',
    HF_TOKEN_PATH: newPath('none'),
    GEN_POLICY_HUB_TIMEOUT: '3',
    ...env,
  };
  const result = await run(['publish', folder, '--repo', 'lab/policy', ...flags], { code, env: settings });
  expect(result.stdout + result.stderr).not.toContain(settings.HF_TOKEN || TOKEN);
  return result;
}

const remote = (branch = 'main') => hub.repos.get('lab/policy').branches.get(branch);

function expectToHold(folder, others = []) {
  const own = ['README.md', 'manifest.json', ...manifestOf(folder).shards.map(({ file }) => file)];
  expect([...remote().keys()].sort()).toEqual([...own, '.gitattributes', ...others].sort());
  for (const path of own)
    expect(
      remote()
        .get(path)
        .bytes.equals(readFileSync(join(folder, path))),
    ).toBe(true);
}

it('creates a private repository, closes with the manifest, and sends nothing twice', async () => {
  expect((await publish(many)).stdout.trimEnd().split('\n').pop()).toBe(`${hub.url}/datasets/lab/policy`);
  expect(hub.repos.get('lab/policy').private).toBe(true);
  expectToHold(many);
  expect(hub.commits.map(({ paths }) => paths.length)).toEqual([50, 5, 2]);
  expect(hub.commits[2].paths).toEqual(['README.md', 'manifest.json']);
  expect((await publish(many)).stdout).toMatch(/already holds/);
  expect(hub.commits).toHaveLength(3);
});

it('replaces an earlier version without ever looking complete in between, and leaves other files alone', async () => {
  await publish(many);
  remote().set('data/notes.md', { bytes: Buffer.from('mine') });
  hub.commits.length = 0;
  await publish(few);
  expectToHold(few, ['data/notes.md']);
  expect(hub.commits.map(({ files }) => files.has('manifest.json'))).toEqual([false, true]);
  expect(hub.requests.some(({ line, isStore }) => isStore && /^PUT \/\w+\/2$/.test(line))).toBe(true);
});

it('gets through rate limits, server errors, dropped connections and a commit that times out yet succeeds', async () => {
  hub.faults.push(
    { on: /repos\/create/, drop: true },
    { on: /preupload/, status: 429, headers: { RateLimit: '"api";r=0;t=2' } },
    { on: /batch/, status: 503 },
    { on: /^PUT .*\/2$/, drop: true },
    { on: /^PUT/, status: 500 },
    { on: /commit/, status: 502 },
    { on: /commit/, hangAfter: true },
  );
  await publish(few, ['--public']);
  expectToHold(few);
  expect([hub.faults.length, hub.commits.length, hub.repos.get('lab/policy').private]).toEqual([0, 2, false]);
  const [limited, retried] = hub.requests.filter(({ line }) => line.includes('preupload'));
  expect(retried.at - limited.at).toBeGreaterThanOrEqual(2000);
  expect(JSON.stringify(hub.requests.filter(({ isStore }) => isStore))).not.toContain(TOKEN);
});

it('sets the licence on a new branch, and changes nothing in a dry run', async () => {
  expect((await publish(few, ['--dry-run'])).stdout).toMatch(/upload data\/train/);
  expect(hub.requests.every(({ line }) => line.startsWith('GET'))).toBe(true);
  await publish(few, ['--revision', 'v/2', '--license', 'CC0-1.0']);
  expect(String(remote('v/2').get('README.md').bytes)).toMatch(
    /^---\nlicense: "cc0-1.0"\ntags:[\s\S]*offered under `cc0-1.0`/,
  );
  expect(remote().size).toBe(1);
  expect(readFileSync(join(few, 'README.md'), 'utf8')).not.toMatch(/^license:/m);
});

it.each([
  [/no Hugging Face token/, 2, { HF_TOKEN: '' }, []],
  [/does not accept the token/, 1, { HF_TOKEN: 'hf_wrongOne' }, []],
  [/no permission to write/, 1, {}, [{ on: /create/, status: 403, message: `Forbidden for ${TOKEN}` }]],
  [/quota is full/, 1, {}, [{ on: /batch/, status: 403, message: 'Private repository storage limit reached' }]],
])('says plainly %s', async (message, code, env, faults) => {
  hub.faults.push(...faults);
  expect((await publish(few, [], { code, env })).stderr).toMatch(message);
});

it('refuses a damaged or unfinished dataset before any request', async () => {
  const folder = newPath();
  cpSync(few, folder, { recursive: true });
  writeFileSync(join(folder, manifestOf(folder).shards[0].file), 'damaged');
  await publish(folder, [], { code: 1 });
  rmSync(join(folder, 'manifest.json'));
  await publish(folder, [], { code: 2 });
  expect(hub.requests).toEqual([]);
});
