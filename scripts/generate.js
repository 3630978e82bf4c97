// Rewrites the files that follow from the source. A test fails while any of them is out of date.

import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { labellingHelp } from '../dist/cli/help.js';
import { defineCommand, makeProgram } from '../dist/cli/main.js';
import { Session } from '../dist/cli/session.js';
import { fieldTable } from '../dist/dataset/card/card.js';
import { markdownTable } from '../dist/dataset/card/sections.js';
import { MOVE_FIELDS, ROW_FIELDS } from '../dist/dataset/schema.js';
import { ADDED_FIELDS, EXPORT_FIELDS } from '../dist/export/parquet/columns.js';
import { manifestJsonSchema } from '../dist/store/manifest.js';
import { LAYERS } from './layers.js';

const pathOf = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));

function helpOf(command) {
  let help = '';
  command.configureOutput({ writeOut: (text) => (help += text), getOutHelpWidth: () => 110 }).outputHelp();
  return `## \`${command.parent ? `gen-policy ${command.name()}` : 'gen-policy'}\`\n\n\`\`\`text\n${help}\`\`\``;
}

function withBlocks(name, blocks) {
  const fill = (_, open, key, close) => `${open}\n${blocks[key]}\n${close}`;
  return readFileSync(pathOf(name), 'utf8').replace(/(<!-- generated: (\w+) -->).*?(<!-- end -->)/gs, fill);
}

function layerTable() {
  const rows = LAYERS.flatMap((layer, depth) =>
    Object.entries(layer).map(([name, holds]) => [depth + 1, `\`${name}\``, holds]),
  );
  return markdownTable(['Layer', 'In `src/`', 'Holds'], rows);
}

export async function generatedFiles() {
  const session = new Session({ args: [] });
  const program = makeProgram(session).configureHelp(labellingHelp);
  for (const command of program.commands) await defineCommand(command, session);
  return {
    'manifest.schema.json': `${JSON.stringify(manifestJsonSchema(), null, 2)}\n`,
    'docs/commands.md': withBlocks('docs/commands.md', {
      help: [program, ...program.commands].map(helpOf).join('\n\n'),
    }),
    'docs/dataset.md': withBlocks('docs/dataset.md', { row: fieldTable(ROW_FIELDS), move: fieldTable(MOVE_FIELDS) }),
    'docs/architecture.md': withBlocks('docs/architecture.md', { layers: layerTable() }),
    'docs/training.md': withBlocks('docs/training.md', {
      row: fieldTable(EXPORT_FIELDS),
      added: fieldTable(ADDED_FIELDS),
    }),
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [name, text] of Object.entries(await generatedFiles())) writeFileSync(pathOf(name), text);
}
