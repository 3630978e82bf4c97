// However many commands there are, labelling comes first, and pays for none of the others.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { COMMANDS } from '../../src/cli/help.js';
import { newFile, newPath, positions, QUICK, run } from '../support/index.js';

it('shows the commands first, then the common options, and the rest one step away', async () => {
  const [short, whole] = [(await run(['--help'])).stdout, (await run(['--help-all'])).stdout];
  const [commands, options] = short.split('Common options');
  for (const { name, summary } of COMMANDS) expect(commands).toMatch(new RegExp(`^  ${name} +${summary}$`, 'm'));
  expect(options).toMatch(/--input-plan[\s\S]*--help-all/);
  expect([short, whole].map((help) => help.includes('--child-eval'))).toEqual([false, true]);
});

it.each(COMMANDS.map(({ name }) => name))('has a help with examples for %s', async (name) => {
  expect((await run([name, '--help'])).stdout).toMatch(new RegExp(`Examples:\n  gen-policy ${name}\\b`));
});

/** The source files and packages that a command loads, in any thread. A bundle names its sources in comments. */
async function loadedBy(args) {
  const folder = newPath();
  await run(args, { env: { NODE_V8_COVERAGE: folder } });
  const scripts = readdirSync(folder).flatMap((name) => JSON.parse(readFileSync(join(folder, name), 'utf8')).result);
  const paths = scripts.flatMap(({ url }) => (url.startsWith('file:') ? fileURLToPath(url) : []));
  return [...new Set(paths)].flatMap(
    (path) => readFileSync(path, 'utf8').match(/(?<=^\/\/ )src\/\S+$/gm) ?? /node_modules\/.*/.exec(path) ?? [],
  );
}

it('labels without loading the code of models, pages, the queue or the Hub', async () => {
  const loaded = await loadedBy(['--input-plan', newFile('a.fen', positions(1)), '--output', newPath(), ...QUICK]);
  expect(loaded).toEqual(expect.arrayContaining(['src/labelling/run.ts', 'src/labelling/shard-writer-thread.ts']));
  const others =
    /^src\/(players|page|inspect|evaluate|match|rating|sampling|curate|export|integrity|publish|cluster\/(?!part))|onnx|protobuf|bullmq|ioredis|huggingface/;
  expect(loaded.filter((file) => others.test(file))).toEqual([]);
});
