import type { Command } from 'commander';
import type { Groups } from '../analysis/stats.js';
import { figuresOf } from '../analysis/views.js';
import type { JobContext } from '../context.js';
import { alignColumns, formatCount, formatPercent, plural } from '../text.js';
import { type WorkerFlags, workersOption } from './options.js';
import { addCommonOptions, type CommonFlags, type Output, type Session } from './session.js';

async function stats(folder: string, { workers }: WorkerFlags, context: JobContext): Promise<Output> {
  const { openScoredFolder } = await import('../dataset/scored.js');
  const { survey } = await import('../analysis/survey.js');
  const { stats: found } = await survey(await openScoredFolder(folder, context), { labels: true }, workers, context);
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
  ];
  return { json: found, text: lines.join('\n') };
}

export function addStats(program: Command, session: Session): void {
  const command = program
    .command('stats')
    .description('count and measure the labels of a dataset')
    .argument('<dir>', 'a dataset, or any folder of Parquet with fen and teacher_moves')
    .addOption(workersOption());
  addCommonOptions(command, ['gen-policy stats output/sample']).action(
    (folder: string, flags: CommonFlags & WorkerFlags) =>
      session.run(flags, (context) => stats(folder, flags, context)),
  );
}
