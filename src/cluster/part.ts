// Reads `--part`, by itself or from the variables of a job array.

import { InputError } from '../errors.js';
import type { Part } from '../store/manifest.js';
import { formatCount, quote } from '../text.js';

const MAX_PARTS = 1_000_000;

function slurmPart(env: NodeJS.ProcessEnv): Part | undefined {
  if (env.SLURM_ARRAY_TASK_ID === undefined) return undefined;
  const [id = 0, min = 0, max = 0, count = 0] = ['ID', 'MIN', 'MAX', 'COUNT'].map((name) =>
    Number(env[`SLURM_ARRAY_TASK_${name}`]),
  );
  const step = Number(env.SLURM_ARRAY_TASK_STEP) || 1;
  if (Number.isNaN(max) || (max - min) / step + 1 === count) return { index: (id - min) / step + 1, count };
  throw new InputError(
    '--part auto needs an evenly spaced job array, such as --array=1-16. To run chosen parts again, give each as --part I/N.',
  );
}

function kubernetesPart(env: NodeJS.ProcessEnv, count: string | undefined): Part | undefined {
  return count && env.JOB_COMPLETION_INDEX
    ? { index: Number(env.JOB_COMPLETION_INDEX) + 1, count: Number(count) }
    : undefined;
}

/** `I/N` from 1, `auto` in a Slurm job array, or `auto/N` in a Kubernetes indexed Job. */
export function parsePart(text: string, env = process.env): Part {
  const [, index, count] = /^(\d+(?=\/)|auto)(?:\/(\d+))?$/.exec(text) ?? [];
  if (index === undefined) throw new InputError(`--part ${quote(text)} is not valid. Give I/N, auto or auto/N.`);
  const part =
    index === 'auto' ? (kubernetesPart(env, count) ?? slurmPart(env)) : { index: Number(index), count: Number(count) };
  if (!part) {
    throw new InputError(
      `--part ${text} found no job array. Under Slurm, use \`sbatch --array\`; in a Kubernetes indexed Job, which sets JOB_COMPLETION_INDEX, use --part auto/N.`,
    );
  }
  if (count && part.count !== Number(count))
    throw new InputError(
      `--part ${text} disagrees with the job array, which has ${part.count} tasks. Use --part auto.`,
    );
  if (Number.isInteger(part.index) && part.index >= 1 && part.index <= part.count && part.count <= MAX_PARTS)
    return part;
  throw new InputError(
    `--part ${text} gives part ${part.index} of ${part.count}. Parts count from 1 to N, and N is at most ${formatCount(MAX_PARTS)}.`,
  );
}
