// Rewrites the files that follow from the source. A test fails while any of them is out of date.

import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { defineCommand, makeProgram } from '../dist/cli/main.js';
import { Session } from '../dist/cli/session.js';
import { fieldTable } from '../dist/dataset/card/card.js';
import { markdownTable } from '../dist/dataset/card/sections.js';
import { MOVE_FIELDS, ROW_FIELDS } from '../dist/dataset/schema.js';
import { ADDED_FIELDS, EXPORT_FIELDS } from '../dist/export/parquet/columns.js';
import { manifestJsonSchema } from '../dist/store/manifest.js';
import { LAYERS } from './layers.js';

const pathOf = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));

const GENERAL = ['--json', '--quiet', '--help', '--version', '--help-all'];

/** `described` has the lines of earlier commands, which are not repeated. */
function sectionOf(command, described) {
  const help = command.createHelp();
  const item = (term, text) => `- \`${term}\`: ${text.replace(/[<*]/g, '\\$&')}`;
  const [lines, repeated] = [[], []];
  for (const argument of command.registeredArguments) lines.push(item(argument.name(), argument.description));
  for (const option of help.visibleOptions(command).filter(({ long }) => !GENERAL.includes(long))) {
    const line = item(option.flags, help.optionDescription(option));
    if (described.has(line)) repeated.push(`\`${option.long}\``);
    else lines.push(line);
    described.add(line);
  }
  if (repeated.length) lines.push(`- As above: ${repeated.join(', ')}`);
  const summary = command.description().replace(/^./, (first) => first.toUpperCase());
  return `## gen-policy${command.parent ? ` ${command.name()}` : ''}\n\n${summary.replace(/\.?$/, '.')}\n\n${lines.join('\n')}`;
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
  const program = makeProgram(session);
  const described = new Set();
  for (const command of program.commands) await defineCommand(command, session);
  return {
    'manifest.schema.json': `${JSON.stringify(manifestJsonSchema(), null, 2)}\n`,
    'docs/commands.md': withBlocks('docs/commands.md', {
      help: [program, ...program.commands].map((command) => sectionOf(command, described)).join('\n\n'),
    }),
    'docs/outputs.md': withBlocks('docs/outputs.md', {
      row: fieldTable(ROW_FIELDS),
      move: fieldTable(MOVE_FIELDS),
      export: fieldTable(Object.fromEntries(Object.entries(EXPORT_FIELDS).filter(([name]) => !(name in ROW_FIELDS)))),
      added: fieldTable(ADDED_FIELDS),
    }),
    'docs/developing.md': withBlocks('docs/developing.md', { layers: layerTable() }),
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [name, text] of Object.entries(await generatedFiles())) writeFileSync(pathOf(name), text);
}
