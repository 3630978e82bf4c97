import type { Command } from 'commander';
import { type Status, statusOf } from '../../integrity/status.js';
import { formatCount, formatDuration, formatPercent, printable } from '../../text.js';
import { addCommonOptions, type CommonFlags, type Session } from '../session.js';

function describeProgress({ state, rows, rows_done, rows_per_second, seconds_left, failures }: Status): string[] {
  if (rows === null || rows_done === null)
    return state === 'running' ? ['No rows are counted: labelling has not begun, or this is another command.'] : [];
  const pace = rows_per_second && `${rows_per_second < 100 ? rows_per_second : formatCount(rows_per_second)} rows/s`;
  return [
    `Rows:      ${formatCount(rows_done)} of ${formatCount(rows)} (${formatPercent(rows ? rows_done / rows : 1)})`,
    ...(pace ? [`Rate:      ${pace}`] : []),
    ...(pace ? [`Time left: ${formatDuration(seconds_left ?? 0)}${state === 'stopped' ? ', once resumed' : ''}`] : []),
    `Failures:  ${formatCount(failures ?? 0)}`,
  ];
}

function describeStatus(folder: string, status: Status): string {
  const { state, rows_done, host, pid, last_failure, error, resume } = status;
  const unsaved = rows_done ? '' : 'It saved nothing. ';
  return [
    `${folder}: ${state}${host === null ? '' : `, as process ${pid} on ${printable(host)}`}`,
    ...describeProgress(status),
    ...(last_failure ? [`  The last is ${printable(last_failure)}.`] : []),
    ...(error ? [`It stopped because: ${error.split('\n').map(printable).join('\n')}`] : []),
    ...(resume ? ['Resume it with:', `  ${resume}`] : []),
    ...(state === 'stopped' && !resume ? [`${unsaved}Run the command that began it again.`] : []),
  ].join('\n');
}

export function define(command: Command, session: Session): void {
  command.argument('<dir>', "a run's --output folder");
  addCommonOptions(command, ['gen-policy status output/plan']).action((folder: string, flags: CommonFlags) =>
    session.run(flags, async (context) => {
      const status = await statusOf(folder, context);
      return { json: status, text: describeStatus(folder, status) };
    }),
  );
}
