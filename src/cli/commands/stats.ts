import type { Command } from 'commander';
import { type JobContext, withProgress } from '../../context.js';
import { must } from '../../errors.js';
import type { Overlap, OverlapTally } from '../../inspect/overlap.js';
import type { Groups } from '../../inspect/stats.js';
import { figuresOf } from '../../inspect/views.js';
import { whyIdsDiffer } from '../../splits/inherit.js';
import { isDataset, type Manifest, type TokensManifest } from '../../store/manifest.js';
import { openFolder } from '../../store/open.js';
import { parentOf } from '../../store/parents.js';
import { alignColumns, formatCount, formatPercent, plural } from '../../text.js';
import { type WorkerFlags, workersOption } from '../options/common.js';
import { positionsOption } from '../options/splits.js';
import { addCommonOptions, type CommonFlags, type Output, type Session } from '../session.js';

interface StatsFlags extends CommonFlags, WorkerFlags {
  overlap?: string[];
}

async function overlapTally(
  folder: string,
  manifest: Manifest | undefined,
  paths: string[],
  context: JobContext,
): Promise<OverlapTally> {
  const { readTestSets } = await import('../../games/test-sets.js');
  const { OverlapTally } = await import('../../inspect/overlap.js');
  const chess960 = manifest !== undefined && isDataset(manifest) && manifest.recipe.chess960;
  const { testSet, parents } = must(await readTestSets(paths, chess960, context));
  const otherIds = manifest && whyIdsDiffer([parentOf(folder, manifest)], parents);
  if (otherIds) context.log.warn(`${otherIds} Those are not counted as shared games.`);
  return new OverlapTally(testSet);
}

function describeOverlap(paths: string[], overlap: Overlap, noun: string): string[] {
  const { rows, share, splits, positions, positions_found } = overlap;
  const shared = (['games', 'players'] as const).map((unit) => {
    const [count, moved] = [overlap[unit], overlap[`${unit}_in_other_split`]];
    const text = count === null ? 'unknown, since one side names none' : formatCount(count);
    return `Shared ${unit}: ${text}${moved ? `, of which ${formatCount(moved)} in another split` : ''}`;
  });
  return [
    '',
    `Overlap with ${paths.join(', ')}: ${plural(rows, noun)} (${formatPercent(share)}), on ${formatCount(positions_found)} of its ${plural(positions, 'position')}`,
    ...alignColumns(
      Object.entries(splits).map(([split, count]) => [`  ${split}`, formatCount(count)]),
      'lr',
    ),
    ...shared,
  ];
}

async function overlapOfTokens(
  folder: string,
  manifest: TokensManifest,
  paths: string[],
  context: JobContext,
): Promise<Overlap> {
  const { readTokenGames, refuseDamagedTokens } = await import('../../dataset/tokens.js');
  await refuseDamagedTokens(folder, manifest, context.signal);
  const tally = await overlapTally(folder, manifest, paths, context);
  await withProgress(context, { title: 'Reading', unit: 'games', total: manifest.games_kept }, async (progress) => {
    for await (const games of progress.track(readTokenGames(folder, manifest)))
      for (const game of games) tally.addGame(game);
  });
  return tally.result();
}

async function tokenStats(
  folder: string,
  manifest: TokensManifest,
  paths: string[] | undefined,
  context: JobContext,
): Promise<Output> {
  context.log.noEffect(['--workers'], 'on a token folder');
  const { games_kept: games, tokens, splits } = manifest;
  const overlap = paths && (await overlapOfTokens(folder, manifest, paths, context));
  const table = Object.entries(splits).map(([name, split]) => [
    `  ${name}`,
    formatCount(split.games),
    formatCount(split.tokens),
  ]);
  const lines = [
    `${folder}: ${plural(tokens, 'token')} from ${plural(games, 'game')}`,
    ...alignColumns([[], ['Split', 'Games', 'Tokens'], ...table], 'lrr'),
    ...(paths && overlap ? describeOverlap(paths, overlap, 'game') : []),
  ];
  return { json: { games, tokens, splits, overlap }, text: lines.join('\n') };
}

async function stats(folder: string, { workers, overlap: paths }: StatsFlags, context: JobContext): Promise<Output> {
  const { manifest } = await openFolder(folder);
  if (manifest?.kind === 'tokens') return tokenStats(folder, manifest, paths, context);
  const { openScoredFolder } = await import('../../dataset/scored.js');
  const { survey } = await import('../../inspect/survey.js');
  const source = await openScoredFolder(folder, context);
  const tally = paths && (await overlapTally(folder, manifest, paths, context));
  const { stats: found } = await survey(source, { labels: true, overlap: tally }, workers, context);
  const overlap = tally?.result();
  const section = (title: string, groups: Groups): string[][] => {
    const rows = Object.entries(groups).map(([name, { rows, games }]) => [
      `  ${name}`,
      formatCount(rows),
      formatPercent(rows / found.rows),
      formatCount(games),
    ]);
    return rows.length ? [[], [title, 'Rows', 'Share', 'Games'], ...rows] : [];
  };
  const lines = [
    `${folder}: ${plural(found.rows, 'row')} from ${plural(found.games, 'game')}`,
    ...alignColumns(
      [...section('Split', found.splits), ...section('Phase', found.phases), ...section('Source', found.sources)],
      'lrrr',
    ),
    '',
    ...alignColumns(figuresOf(found), 'll'),
    ...(paths && overlap ? describeOverlap(paths, overlap, 'row') : []),
  ];
  return { json: { ...found, overlap }, text: lines.join('\n') };
}

export function define(command: Command, session: Session): void {
  command
    .argument('<dir>', 'a dataset, a token folder, or any folder of Parquet with fen and teacher_moves')
    .addOption(positionsOption('--overlap', 'compare with'))
    .addOption(workersOption());
  addCommonOptions(command, [
    'gen-policy stats output/sample',
    'gen-policy stats output/plan --overlap puzzles.csv',
  ]).action((folder: string, flags: StatsFlags) => session.run(flags, (context) => stats(folder, flags, context)));
}
