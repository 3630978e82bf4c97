import type { Command } from 'commander';
import type { Overlap, OverlapTally } from '../analysis/overlap.js';
import type { Groups } from '../analysis/stats.js';
import { figuresOf } from '../analysis/views.js';
import type { JobContext } from '../context.js';
import { alignColumns, formatCount, formatPercent, plural } from '../text.js';
import { positionsOption, type WorkerFlags, workersOption } from './options.js';
import { addCommonOptions, type CommonFlags, type Output, type Session } from './session.js';

interface StatsFlags extends CommonFlags, WorkerFlags {
  overlap?: string[];
}

async function overlapTally(paths: string[], chess960: boolean, context: JobContext): Promise<OverlapTally> {
  const { readPositionSet } = await import('../games/position-set.js');
  const { OverlapTally } = await import('../analysis/overlap.js');
  return new OverlapTally((await readPositionSet(paths, chess960, context)).keys);
}

function describeOverlap(paths: string[], { rows, share, splits, positions, positions_found }: Overlap): string[] {
  return [
    '',
    `Overlap with ${paths.join(', ')}: ${plural(rows, 'row')} (${formatPercent(share)}), on ${formatCount(positions_found)} of its ${plural(positions, 'position')}`,
    ...alignColumns(
      Object.entries(splits).map(([split, count]) => [`  ${split}`, formatCount(count)]),
      'lr',
    ),
  ];
}

async function stats(folder: string, { workers, overlap: paths }: StatsFlags, context: JobContext): Promise<Output> {
  const { openScoredFolder } = await import('../dataset/scored.js');
  const { survey } = await import('../analysis/survey.js');
  const source = await openScoredFolder(folder, context);
  const tally = paths && (await overlapTally(paths, source.manifest?.recipe.chess960 === true, context));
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
    ...(paths && overlap ? describeOverlap(paths, overlap) : []),
  ];
  return { json: { ...found, overlap }, text: lines.join('\n') };
}

export function define(command: Command, session: Session): void {
  command
    .argument('<dir>', 'a dataset, or any folder of Parquet with fen and teacher_moves')
    .addOption(positionsOption('--overlap', 'count the rows with'))
    .addOption(workersOption());
  addCommonOptions(command, [
    'gen-policy stats output/sample',
    'gen-policy stats output/plan --overlap puzzles.csv',
  ]).action((folder: string, flags: StatsFlags) => session.run(flags, (context) => stats(folder, flags, context)));
}
