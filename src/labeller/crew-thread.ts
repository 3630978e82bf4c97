import { must, ok, type Result } from '../errors.js';
import { emit, serve } from '../io/thread.js';
import type { LabelRequest } from '../recipe/label.js';
import type { EngineSetup } from '../uci/engine.js';
import { Crew } from './pool-thread.js';

/** A `Label` as JSON. It passes through the main thread unparsed. */
export type LabelJson = string;

export interface Job extends LabelRequest {
  id: number;
}

export type CrewEvent = { results: [id: number, result: Result<LabelJson>][] } | { retry: string };

/** Results leave in batches, since each message wakes the main thread. */
const REPORT_MS = 200;

let crew: Crew | undefined;
let results: [number, Result<LabelJson>][] = [];
let timer: NodeJS.Timeout | undefined;

function report(): void {
  clearTimeout(timer);
  timer = undefined;
  if (results.length) emit({ results } satisfies CrewEvent);
  results = [];
}

async function run(job: Job): Promise<void> {
  const result = await must(crew).label(job);
  results.push([job.id, result.ok ? ok(JSON.stringify(result.value)) : result]);
  // Reporting is also what brings more jobs, so it must happen before the queue runs dry.
  if (results.length >= must(crew).waiting) report();
  else timer ??= setTimeout(report, REPORT_MS);
}

const api = {
  start(setup: EngineSetup, size: number, probe: boolean): ReturnType<Crew['start']> {
    crew = new Crew(setup, size, (retry) => emit({ retry } satisfies CrewEvent));
    return crew.start(probe);
  },
  async label(jobs: Job[]): Promise<void> {
    await Promise.all(jobs.map(run));
  },
  async close(): Promise<void> {
    await crew?.close();
    report();
  },
};

export type CrewApi = typeof api;

serve(api);
