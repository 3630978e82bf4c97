// Markdown and YAML for the cards of all kinds of folder.

import { sha256 } from '../../io/hash.js';
import { printable } from '../../text.js';

/** Users' text as Markdown that shows just that text: no tag, link, table cell or emphasis can come of it. */
export function escapeMarkdown(text: string): string {
  return printable(text)
    .replace(/[&<>|`]/g, (char) => `&#${char.charCodeAt(0)};`)
    .replace(/[\\*[\]~$!@]|\b_|_\b|:(?=\/\/)|(?<=www)\./g, '\\$&');
}

export function markdownTable(header: string[], rows: string[][]): string {
  return [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

export const tableIfAny = (header: string[], rows: string[][]): string =>
  rows.length ? markdownTable(header, rows) : '';

/** The paragraphs of a part of a card. An empty or false one is left out. */
export type Section = (string | false | undefined)[];

export function codeBlock(language: string, code: string): string {
  const longestRun = Math.max(2, ...Array.from(code.matchAll(/`+/g), ([run]) => run.length));
  const fence = '`'.repeat(longestRun + 1);
  return `${fence}${language}\n${code}\n${fence}`;
}

interface Loadable {
  rows: number;
  shards: { split: string; sha256: string }[];
  license?: string | undefined;
}

function sizeCategory(rows: number): string {
  const steps = ['1K', '10K', '100K', '1M', '10M', '100M', '1B', '10B'];
  const step = String(rows).length - 4;
  return step < 0 ? 'n<1K' : `${steps[step]}<n<${steps[step + 1]}`;
}

/** `load_dataset` keys its cache by `configs`, so this digest there keeps a remade folder from loading its old rows. */
export function shardDigest(shards: Loadable['shards']): string {
  return sha256(shards.map((shard) => shard.sha256).join('\n'));
}

/** The card's YAML. Without `configs`, `datasets` would take manifest.json for data. */
export function frontMatter({ rows, shards, license }: Loadable): string {
  return [
    '---',
    ...(license ? [`license: ${JSON.stringify(license)}`] : []),
    'tags:\n- chess\n- stockfish\n- policy-distillation\n- gen-policy',
    'annotations_creators:\n- machine-generated',
    `size_categories:\n- ${sizeCategory(rows)}`,
    `configs:\n- config_name: default\n  description: "Shard digest ${shardDigest(shards)}"\n  data_files:`,
    ...Array.from(
      new Set(shards.map(({ split }) => split)),
      (split) => `  - split: "${split}"\n    path: "data/${split}-*.parquet"`,
    ),
    '---',
  ].join('\n');
}
