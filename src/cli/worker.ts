import type { Command } from 'commander';
import type { WorkerOptions } from '../cluster/worker.js';
import { InputError } from '../errors.js';
import { plural } from '../text.js';
import { addEngineOptions } from './options.js';
import { addCommonOptions, type CommonFlags, type Session } from './session.js';

export interface QueueFlags {
  /** True when the flag has no value. */
  queue?: string | true;
}

export function queueUrl({ queue }: QueueFlags): string {
  const url = typeof queue === 'string' ? queue : process.env.GEN_POLICY_QUEUE;
  if (url) return url;
  throw new InputError('no queue was given. Add --queue redis://HOST, or set GEN_POLICY_QUEUE.');
}

export function addWorker(program: Command, session: Session): void {
  const command = program
    .command('worker')
    .description('label positions for the runs on a queue')
    .option('--queue [url]', 'redis:// or rediss:// (default: GEN_POLICY_QUEUE)')
    .option('--once', 'exit when no run is left, instead of waiting for the next');
  addCommonOptions(addEngineOptions(command), ['gen-policy worker --queue redis://localhost']).action(
    (flags: CommonFlags & QueueFlags & WorkerOptions) =>
      session.run(
        flags,
        async (context) => {
          const { runWorker } = await import('../cluster/worker.js');
          const served = await runWorker(queueUrl(flags), flags, context);
          return { json: served, text: `Labelled ${plural(served.rows, 'row')} for ${plural(served.runs, 'run')}.` };
        },
        'Unfinished jobs go to other workers.',
      ),
  );
}
