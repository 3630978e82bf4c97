import { expect, it } from 'vitest';
import { layerFaults } from '../../scripts/layers.js';

it('allows imports within a folder, at any depth, and down the layers', () => {
  const sources = {
    'export/parquet/format.ts':
      "import { a } from '../merge.js';\nimport { b } from '../../io/hash.js';\nimport 'zod';",
    'io/hash.ts': "import { must } from '../errors.js';",
  };
  expect(layerFaults(sources)).toEqual([]);
});

it.each([
  ['io/a.ts', "import { a } from '../cli/main.js';"],
  ['io/deep/er/a.ts', "import type { A } from '../../../cli/main.js';"],
  ['io/a.ts', "import {\n  a,\n} from '../../src/cli/main.js';"],
  ['io/a.ts', "export * from '../../dist/cli/main.js';"],
  ['io/a.ts', 'const { a } = await import(\n  "../cli/main.js");'],
  ['io/a.ts', "import '../cli/main.js';"],
  ['io/a.ts', "new Thread('labelling/shard-writer-thread.js');"],
  ['io/a.ts', "import { readDataset } from 'gen-policy';"],
  ['engine/a.ts', "import type { Label } from '../recipe/label.js';"],
  ['export/a.ts', "import { a } from '../labelling/run.js';"],
  ['players/a.ts', "import { a } from '../labelling/record.js';"],
  ['text.ts', "import { a } from './io/hash.js';"],
])('refuses an import that points up or sideways: %s, %j', (file, text) => {
  expect(layerFaults({ [file]: text })).toEqual([expect.stringContaining('not in a lower layer')]);
});

it('lets a feature import what another shares', () => {
  expect(layerFaults({ 'export/a.ts': "import { a } from '../labelling/record.js';" })).toEqual([]);
});

it('refuses a folder that is in no layer', () => {
  expect(layerFaults({ 'fresh/a.ts': '' })).toEqual([expect.stringContaining('is in no layer')]);
});

it('refuses a cycle, even one of types', () => {
  const sources = {
    'cluster/a.ts': "import { b } from './inner/b.js';",
    'cluster/inner/b.ts': "import { c } from '../c.js';",
    'cluster/c.ts': "import type { A } from './a.js';",
  };
  expect(layerFaults(sources)).toEqual([
    'import cycle: cluster/a.ts -> cluster/inner/b.ts -> cluster/c.ts -> cluster/a.ts',
  ]);
});
