import type { JobContext } from '../context.js';
import { parsePlayer } from './kinds.js';
import type { Predictor } from './predictor.js';

/** What `--model` names, for a caller that wants only its predictions. `workers` is the most threads or engines. */
export async function openModel(name: string, workers: number | undefined, context: JobContext): Promise<Predictor> {
  const spec = await parsePlayer(name, { workers }, 'model');
  return (await spec.start(context)).predictor;
}
