// `evaluate`: asks a predictor about every row of a target, and measures its answers.

import { resolve } from 'node:path';
import { type JobContext, type Progress, withProgress } from '../context.js';
import { InputError, must, ok } from '../errors.js';
import { compareNames } from '../io/files.js';
import { inOrder } from '../io/in-order.js';
import { Journal } from '../io/journal.js';
import { FailureCount, failureOf, orPositionError, type SoFar } from '../partial.js';
import type { Predictor } from '../players/predictor.js';
import { formatCount, plural, quote } from '../text.js';
import { type Case, CaseMaker, keyOfCase, measureCase, queriesOf } from './cases.js';
import { type Breakdown, groupingBy, MAX_GROUPS } from './groups.js';
import { type Figures, type MeasuredRow, MeasureTally, NO_ANSWER, WorstRows } from './measure-tally.js';
import { checkColumns, openPredictor, type PredictorOptions } from './predictors.js';
import { openTarget, type Target, type TargetOptions } from './target.js';

export interface EvaluateOptions extends TargetOptions, PredictorOptions {
  by?: string | undefined;
  worst: number;
}

/** Why a row counts in no figure. Each goes on from "3 rows". */
const SKIPS = {
  invalid: 'left out as invalid',
  no_legal_moves: 'without a legal move',
  no_answer: 'without a move to compare with',
  no_prediction: 'without a prediction',
  engine_failed: 'that the engine failed on',
};

type Skipped = Record<keyof typeof SKIPS, number>;

/** Rows under way for each thread or engine, so that it has the next at hand. */
const ROWS_AHEAD = 64;

/** Of a batch of cases. Null stands for one without a prediction. */
type Measured = (MeasuredRow | null)[];

export interface Evaluation extends Figures {
  split: string;
  /** Those of `rows` whose prediction has no legal move. */
  unanswered_rows: number;
  skipped_rows: Skipped;
  by?: { column: string; groups: ({ group: string } & Figures)[] };
  worst?: MeasuredRow[];
}

const describeSkips = (skipped: Skipped): string =>
  Object.entries(skipped)
    .flatMap(([reason, rows]) => (rows ? `${plural(rows, 'row')} ${SKIPS[reason as keyof Skipped]}` : []))
    .join(', and ');

function reasonToSkip({ game, reference, played, steps, points }: Case): keyof Skipped | undefined {
  if (!game.legalMoves.size) return 'no_legal_moves';
  return reference || played || steps.length || points.size ? undefined : 'no_answer';
}

class Evaluator {
  private readonly skipped: Skipped;
  private readonly tally = new MeasureTally();
  private readonly worst: WorstRows;
  private unanswered = 0;

  constructor(
    private readonly target: Target,
    private readonly predictor: Predictor,
    private readonly grouping: Breakdown | undefined,
    private readonly options: EvaluateOptions,
    private readonly context: JobContext,
  ) {
    this.skipped = { invalid: target.invalidRows, no_legal_moves: 0, no_answer: 0, no_prediction: 0, engine_failed: 0 };
    this.worst = new WorstRows(options.worst);
  }

  async run(progress: Progress): Promise<SoFar<Evaluation>> {
    const { target, predictor, grouping, options, context, tally } = this;
    const identity = [predictor.identity, resolve(target.path), target.split, target.chess960];
    const journal = predictor.identity ? await Journal.open<Measured>('evaluate', identity, context) : undefined;
    const failures = new FailureCount('row', context.log);
    try {
      const failure = (await failureOf(this.measureAll(journal, failures, progress), context.signal)) ?? failures.error;
      const { all, groups } = await tally.result();
      const listed = [...groups].sort(([a], [b]) => compareNames(a, b)).map(([group, its]) => ({ group, ...its }));
      const result = {
        split: target.split,
        ...all,
        unanswered_rows: this.unanswered,
        skipped_rows: { ...this.skipped, engine_failed: failures.count },
        ...(grouping && { by: { column: grouping.column, groups: listed } }),
        ...(options.worst ? { worst: this.worst.result() } : {}),
      };
      return { result, failure };
    } finally {
      journal?.close();
      tally.close();
    }
  }

  private async measureAll(
    journal: Journal<Measured> | undefined,
    failures: FailureCount,
    progress: Progress,
  ): Promise<void> {
    const { predictor, context } = this;
    async function measureBatch(cases: Case[]): Promise<Measured> {
      const answers = await predictor.predict(cases.flatMap(queriesOf));
      return cases.map((one) => measureCase(one, answers.splice(0, queriesOf(one).length)) ?? null);
    }
    async function ask(cases: Case[]) {
      const work = journal?.remember(cases.map(keyOfCase), () => measureBatch(cases)) ?? measureBatch(cases);
      return { cases, measured: await orPositionError(work) };
    }
    const room = (ROWS_AHEAD * predictor.concurrency) / (predictor.batchSize ?? 1);
    for await (const { cases, measured } of inOrder(this.batches(progress), ask, ({ length }) => length < room)) {
      context.signal.throwIfAborted();
      if (failures.succeeded(measured)) for (const [at, one] of cases.entries()) this.add(one, measured[at]);
      progress.advance(cases.length);
    }
  }

  private add(one: Case, measured: MeasuredRow | null | undefined): void {
    const { tally, grouping } = this;
    if (!measured) return void this.skipped.no_prediction++;
    tally.add(one.row.game, measured, grouping?.groupsOf(one));
    this.worst.add(measured);
    if (measured.move === NO_ANSWER) this.unanswered++;
    if (tally.groupCount <= MAX_GROUPS) return;
    const column = quote(must(grouping).column);
    throw new InputError(`${column} has over ${formatCount(MAX_GROUPS)} values. Give --by a column with fewer.`);
  }

  private async *batches(progress: Progress): AsyncGenerator<Case[]> {
    const { target, predictor, grouping, options, skipped } = this;
    const maker = new CaseMaker(target, predictor);
    let batch: Case[] = [];
    for await (const rows of target.read([...maker.columns, ...(grouping ? [grouping.column] : [])])) {
      this.context.signal.throwIfAborted();
      for (const row of rows) {
        const made = options.skipInvalid
          ? maker.make(row)
          : ok(maker.require(row, 'Correct it, or add --skip-invalid'));
        const reason = made.ok ? reasonToSkip(made.value) : 'invalid';
        if (reason) {
          skipped[reason]++;
          progress.advance();
        } else if (made.ok && batch.push(made.value) === (predictor.batchSize ?? 1)) {
          yield batch;
          batch = [];
        }
      }
    }
    if (batch.length) yield batch;
  }
}

export async function evaluate(
  path: string,
  options: EvaluateOptions,
  context: JobContext,
): Promise<SoFar<Evaluation>> {
  const target = await openTarget(path, options, context);
  if (!target.hasLabels && !new CaseMaker(target).hasAnswers) {
    throw new InputError(
      `${path} has positions, but nothing to compare with: no played_move, bm, am, dm or puzzle solution. ` +
        'Label it, and give the folder of the dataset.',
    );
  }
  const grouping = options.by === undefined ? undefined : groupingBy(options.by, target);
  const predictor = await openPredictor(target, options, context);
  try {
    if (options.model) checkColumns(options.model, predictor, target, context);
    const task = { title: 'Evaluating', unit: 'rows', total: target.rows } as const;
    const { result, failure } = await withProgress(context, task, (progress) =>
      new Evaluator(target, predictor, grouping, options, context).run(progress),
    );
    if (!result.rows) {
      if (failure) throw failure;
      const where = target.split === 'all' ? path : `the split ${quote(target.split)} of ${path}`;
      const skips = describeSkips(result.skipped_rows);
      throw new InputError(`${where} has ${skips ? `only ${skips}` : 'no rows'}. Check the paths and --split.`);
    }
    // A finished position has nothing to predict, so no figure is the worse for leaving it out.
    const losses = describeSkips({ ...result.skipped_rows, no_legal_moves: 0 });
    if (losses) context.log.warn(`the figures do not cover ${losses}.`);
    return { result, failure };
  } finally {
    await predictor.close();
  }
}
