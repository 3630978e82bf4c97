import type { Command } from 'commander';
import type { WorkerOptions } from '../../cluster/worker.js';
import type { JobContext } from '../../context.js';
import { plural } from '../../text.js';
import { addEngineOptions, type QueueFlags, queueUrl } from '../options/engine.js';
import { addCommonOptions, type CommonFlags, type Output, type Session } from '../session.js';

async function work(flags: QueueFlags & WorkerOptions, context: JobContext): Promise<Output> {
  const { runWorker } = await import('../../cluster/worker.js');
  const served = await runWorker(queueUrl(flags), flags, context);
  return { json: served, text: `Labelled ${plural(served.rows, 'row')} for ${plural(served.runs, 'run')}.` };
}

export function define(command: Command, session: Session): void {
  command
    .option('--queue [url]', 'redis:// or rediss:// (default: GEN_POLICY_QUEUE)')
    .option('--once', 'exit when no run is left, instead of waiting for the next');
  addCommonOptions(addEngineOptions(command), ['gen-policy worker --queue redis://localhost']).action(
    (flags: CommonFlags & QueueFlags & WorkerOptions) =>
      session.run(flags, (context) => work(flags, context), 'Unfinished jobs go to other workers.'),
  );
}
