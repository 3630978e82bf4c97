// The dataset card, `README.md`. It follows from the manifest alone.

import { join } from 'node:path';
import { ZERO_WEIGHT_REASONS, type ZeroWeightReason } from '../../chess/moves.js';
import { readIfPresent } from '../../io/files.js';
import { type ColumnType, typeName } from '../../io/table/columns.js';
import type { PolicySettings } from '../../recipe/policy.js';
import { nodeBudget, type Recipe } from '../../recipe/recipe.js';
import { CARD_FILE, type DatasetManifest } from '../../store/manifest.js';
import { fileFault } from '../../store/open.js';
import { holdoutOf } from '../../store/parents.js';
import { formatCount, formatPercent, plural } from '../../text.js';
import { MOVE_FIELDS, PLAN_COLUMN_MEANINGS, ROW_FIELDS } from '../schema.js';
import { regenerationCommands } from './commands.js';
import {
  codeBlock,
  escapeMarkdown,
  frontMatter,
  holdoutSection,
  markdownTable,
  originSection,
  type Section,
  shardDigest,
  tableIfAny,
} from './sections.js';

const ZERO_WEIGHT_MEANINGS: Record<ZeroWeightReason, string> = {
  no_legal_moves: 'Mate or stalemate; the lists are empty',
  forced_move: 'Only one legal move',
  insufficient_material: 'Neither side can mate',
  fifty_move_rule: 'The half-move clock is 100 or more',
};

export function fieldTable(
  fields: Record<string, [ColumnType, string]>,
  extras: DatasetManifest['extra_columns'] = [],
): string {
  const own = Object.entries(fields).map(([name, [type, meaning]]) => [`\`${name}\``, typeName(type), meaning]);
  const fromPlan = extras.map(({ name, type }) => [
    PLAN_COLUMN_MEANINGS.has(name) ? `\`${name}\`` : escapeMarkdown(name),
    escapeMarkdown(type),
    PLAN_COLUMN_MEANINGS.get(name) ?? 'Passed through from the plan',
  ]);
  const lines = [...own, ...fromPlan];
  return markdownTable(['Field', 'Type', 'Meaning'], lines);
}

function loading({ splits }: DatasetManifest): string[] {
  const code = `import os

from datasets import load_dataset

dataset = load_dataset(os.getcwd())  # run in this folder, or give its path or its name on the Hub
row = dataset["${Object.keys(splits)[0] ?? 'train'}"][0]
policy = {move["move_uci"]: move["policy_probability"] for move in row["teacher_moves"]}
print(row["fen"], row["best_move"], row["sample_weight"], policy)`;
  return ['## Load it', codeBlock('python', code)];
}

function steps(recipe: Recipe): string {
  const lines = recipe.multipv === 'all' ? 'every legal move' : `the best ${plural(recipe.multipv, 'line')}`;
  const fallback =
    recipe.child_eval === 'static'
      ? 'the static evaluation of its child position (a child in check takes its quiescence score)'
      : 'the quiescence score of its child position';
  const budget = `${plural(nodeBudget(recipe, 1), 'node')}${recipe.nodes === null ? ' per legal move' : ''}`;
  const played = recipe.search_played
    ? " If `played_move` is one of them, it then gets a search of its own, with one line's share of the budget."
    : '';
  return [
    `1. A freshly reset engine searches ${lines} with ${budget}. Those moves are \`searched\`.`,
    `2. Every other legal move gets ${fallback}.${played}`,
    '3. The rules outrank the engine: a move that mates is mate 1, and one that stalemates or leaves insufficient material is 0.',
    '4. The scores, all from the side to move, become a policy:',
  ].join('\n');
}

export function formulaBlock({ cp_scale, temperature, prefer_mates, cap_unsearched }: PolicySettings): string {
  const mate = prefer_mates ? 'sign(mate_distance) + 1 / mate_distance' : 'sign(mate_distance)';
  const cap = `q      = min(q, the least q of a searched move), for an unsearched move${prefer_mates ? ' that does not mate' : ''}`;
  const lines = [`q      = tanh(score_cp / ${cp_scale}), or ${mate} for a mate`, ...(cap_unsearched ? [cap] : [])];
  return codeBlock('text', [...lines, `policy = softmax(q / ${temperature})`].join('\n'));
}

function method({ recipe, summary, rows }: DatasetManifest): string[] {
  const perRow = (total: number): string => (total / (rows || 1)).toFixed(1);
  return [
    '## What makes a row',
    steps(recipe),
    formulaBlock(recipe),
    `A position has ${perRow(summary.legal_moves)} legal moves on average, of which ${perRow(summary.searched_moves)} are searched.`,
    "`best_move` is the engine's choice. Lines end at different depths, so it is not always the policy's top move: " +
      `here they differ in ${formatPercent(summary.best_move_not_top / (rows || 1))} of rows.`,
  ];
}

function composition(manifest: DatasetManifest): Section {
  const { splits, shards, summary, rows, rejected_rows } = manifest;
  const share = (count: number): string[] => [formatCount(count), formatPercent(count / (rows || 1))];
  const breakdown = (title: string, counts: Record<string, number>): string => {
    const lines = Object.entries(counts).map(([name, count]) => [escapeMarkdown(name), ...share(count)]);
    return tableIfAny([title, 'Rows', 'Share'], lines);
  };
  const splitLines = Object.entries(splits).map(([name, split]) => [
    `\`${name}\``,
    ...share(split.rows),
    formatCount(split.games),
    formatCount(shards.filter((shard) => shard.split === name).length),
  ]);
  const reasonLines = ZERO_WEIGHT_REASONS.map((reason) => [
    `\`${reason}\``,
    ZERO_WEIGHT_MEANINGS[reason],
    formatCount(summary.zero_weight[reason] ?? 0),
  ]);
  return [
    '## Splits and composition',
    ...holdoutSection(holdoutOf(manifest)),
    markdownTable(['Split', 'Rows', 'Share', 'Games', 'Shards'], splitLines),
    breakdown('Phase', summary.phases),
    breakdown('Source', summary.sources),
    rejected_rows > 0 && `\`rejected.jsonl\` lists ${plural(rejected_rows, 'plan row')} that could not be labelled.`,
    '## Zero-weight rows',
    'These rows carry no policy signal. They are kept, with `sample_weight` 0; multiply the loss by that weight.',
    markdownTable(['`zero_weight_reason`', 'Meaning', 'Rows'], reasonLines),
  ];
}

function reproducibility({ deterministic, engine_builds, recipe }: DatasetManifest): string {
  const engines = new Set(engine_builds.map((build) => build.engine_id)).size;
  const threads = `**The labels are not reproducible**: each engine searched with ${recipe.threads} threads.`;
  const mixed =
    `**${engines} different engines labelled this dataset**, and their centipawn scales may differ. ` +
    "Each row's `engine_id` names its own; no single run gives these shards again.";
  if (engines > 1) return deterministic ? mixed : `${threads} ${mixed}`;
  if (!deterministic) return `${threads} The commands below give similar labels, not the same ones.`;
  return 'The labels are reproducible: on any engine build with this `engine_id`, the commands below give the same shards, byte for byte.';
}

function provenance(manifest: DatasetManifest): Section {
  const { input_plan: plan, engine_builds, generator, part, parent, selection } = manifest;
  const builds = engine_builds.map((build) => [
    escapeMarkdown(build.name),
    `\`${build.engine_id}\``,
    escapeMarkdown(build.network ?? 'none'),
    escapeMarkdown(build.platform),
    `\`${build.binary_sha256.slice(0, 16)}\``,
    formatCount(build.rows),
  ]);
  return [
    '## Engines',
    markdownTable(['Engine', '`engine_id`', 'Network', 'Platform', 'Binary SHA-256', 'Rows'], builds),
    '## Regenerate and check it',
    reproducibility(manifest),
    !part && 'Run them in a copy of this folder. They take the plan from its shards, and write into `dataset/`.',
    codeBlock('sh', regenerationCommands(manifest)),
    parent &&
      `The policy was retargeted from the dataset whose manifest has the SHA-256 \`${parent.manifest_sha256}\`.`,
    (selection ? '' : `The plan had ${plural(plan.rows, 'row')} and the SHA-256 \`${plan.sha256}\`. `) +
      `Made with gen-policy ${escapeMarkdown(generator.version)}. ` +
      '`manifest.json` holds the recipe and the hash of every shard; `gen-policy verify .` checks every row against it.',
  ];
}

function licenceSentence(license: string | undefined): string {
  return license ? `This dataset is offered under \`${license}\`. ` : 'No licence has been stated for this dataset. ';
}

export function licenceNote(license: string | undefined): string[] {
  return [
    '## Licences',
    licenceSentence(license) +
      'Stockfish is GPL-3.0-or-later; the dataset holds its output, and none of its code or network. ' +
      'The positions keep the terms of the games that they come from: the Lichess database is CC0, and other sources may differ.',
  ];
}

export function makeCard(manifest: DatasetManifest): string {
  const { part } = manifest;
  const engines = [...new Set(manifest.engine_builds.map((build) => escapeMarkdown(build.name)))].join(' and ');
  const paragraphs = [
    frontMatter(manifest),
    '# Chess policy labels',
    `${plural(manifest.rows, manifest.recipe.chess960 ? 'Chess960 position' : 'chess position')}, each with a score and a ` +
      `probability for every legal move, for training policy networks. All rows are engine-labelled${engines && `, by ${engines}`}.`,
    part && `**This is only part ${part.index} of ${part.count}.** Join all parts with \`gen-policy merge\`.`,
    ...loading(manifest),
    ...method(manifest),
    ...composition(manifest),
    ...originSection(manifest),
    '## Fields',
    fieldTable(ROW_FIELDS, manifest.extra_columns),
    'Each entry of `teacher_moves`:',
    fieldTable(MOVE_FIELDS),
    ...provenance(manifest),
    ...licenceNote(manifest.license),
  ];
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`;
}

/** A card with its licence set, and any edits of its owner kept. */
export function withLicense(card: string, license: string): string {
  const text = card.replace(/^\ufeff/, '');
  return (/^---\r?\n/.test(text) ? text : `---\n---\n\n${text}`)
    .replace(
      /^---([\s\S]*?\n)---/,
      (_, yaml: string) => `---\nlicense: "${license}"${yaml.replace(/\nlicense:.*(\r?\n *- .*)*/, '')}---`,
    )
    .replace(
      /No licence has been stated for this dataset\. |This dataset is offered under `[^`]*`\. /,
      licenceSentence(license),
    );
}

/** Owners may edit the card, so only the digest that `datasets` depends on is checked. */
export async function cardFault(folder: string, manifest: DatasetManifest): Promise<string | undefined> {
  const fault = await fileFault(folder, { file: CARD_FILE });
  if (fault || (await readIfPresent(join(folder, CARD_FILE)))?.includes(shardDigest(manifest.shards))) return fault;
  return 'lacks the `configs` block of these shards';
}
