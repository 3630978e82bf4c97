// `evaluate`: asks a predictor about every row of a target, and measures its answers.

import { resolve } from 'node:path';
import { type JobContext, type Progress, withProgress } from '../context.js';
import { InputError, must, ok } from '../errors.js';
import { Journal } from '../io/journal.js';
import { type Predictor, ROWS_AHEAD } from '../players/predictor.js';
import { plural, quote } from '../text.js';
import { baselineOf, type Case, CaseMaker, keyOfCase, type MeasuredRow, measureCase, queriesOf } from './cases.js';
import { hasFlatPolicy, MEASURE_NAMES } from './measures.js';
import { checkColumns, openPredictor, type PredictorOptions } from './predictors.js';
import { type Breakdown, breakdownBy, type MeasuredBatch, MeasureTally, tallyCases } from './tally.js';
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

const describeSkips = (skipped: Skipped): string =>
  Object.entries(skipped)
    .flatMap(([reason, rows]) => (rows ? `${plural(rows, 'row')} ${SKIPS[reason as keyof Skipped]}` : []))
    .join(', and ');

function reasonToSkip({ game, reference, played, steps, points }: Case) {
  if (!game.legalMoves.size) return 'no_legal_moves';
  return reference || played || steps.length || points.size ? undefined : 'no_answer';
}

async function measureTarget(
  target: Target,
  predictor: Predictor,
  breakdown: Breakdown | undefined,
  { skipInvalid, worst }: EvaluateOptions,
  context: JobContext,
) {
  const { batchSize = 1, concurrency, identity } = predictor;
  const skipped = { invalid: target.invalidRows, no_legal_moves: 0, no_answer: 0 };
  const maker = new CaseMaker(target, predictor);
  async function* batches(progress: Progress): AsyncGenerator<Case[]> {
    let batch: Case[] = [];
    for await (const rows of target.read([...maker.columns, ...(breakdown ? [breakdown.column] : [])])) {
      context.signal.throwIfAborted();
      for (const row of rows) {
        const made = skipInvalid ? maker.make(row) : ok(maker.require(row, 'Correct it, or add --skip-invalid'));
        const reason = made.ok ? reasonToSkip(made.value) : 'invalid';
        if (reason) {
          skipped[reason]++;
          progress.advance();
        } else if (made.ok && batch.push(made.value) === batchSize) {
          yield batch;
          batch = [];
        }
      }
    }
    if (batch.length) yield batch;
  }
  async function measureBatch(cases: Case[]): Promise<MeasuredBatch> {
    const answers = await predictor.predict(cases.flatMap(queriesOf));
    return cases.map((one) => measureCase(one, answers.splice(0, queriesOf(one).length)) ?? null);
  }
  const baseline = new MeasureTally();
  let flatRows = 0;
  function onRow(one: Case, row: MeasuredRow): void {
    baseline.add(one.row.game, baselineOf(one, row), breakdown?.groupsOf(one));
    if (one.reference && hasFlatPolicy(one.reference)) flatRows++;
  }
  const run = [identity, MEASURE_NAMES, resolve(target.path), target.split, target.chess960];
  const journal = identity ? await Journal.open<MeasuredBatch>('evaluate', run, context) : undefined;
  const work = withProgress(context, { title: 'Evaluating', unit: 'rows', total: target.rows }, async (progress) => {
    function remember(cases: Case[]): Promise<MeasuredBatch> {
      const work = journal?.remember(cases.map(keyOfCase), () => measureBatch(cases)) ?? measureBatch(cases);
      return work.finally(() => progress.advance(cases.length));
    }
    const ahead = (ROWS_AHEAD * concurrency) / batchSize;
    const tallied = await tallyCases(batches(progress), remember, { ahead, worst, breakdown, onRow }, context);
    return { tallied, uniform: await baseline.result() };
  });
  const { tallied, uniform } = await work.finally(() => {
    baseline.close();
    journal?.close();
  });
  const groups = tallied.groups.map((figures, at) => {
    const { group: _, ...ofGroup } = must(uniform.groups[at]);
    return { ...figures, baseline: ofGroup };
  });
  const result = {
    split: target.split,
    ...tallied.all,
    baseline: uniform.all,
    flat_rows: target.hasLabels ? flatRows : undefined,
    unanswered_rows: tallied.unanswered,
    skipped_rows: { ...skipped, no_prediction: tallied.unpredicted, engine_failed: tallied.failed },
    by: breakdown && { column: breakdown.column, groups },
    worst: worst ? tallied.worst : undefined,
  };
  return { result, failure: tallied.failure };
}

export async function evaluate(path: string, options: EvaluateOptions, context: JobContext) {
  const target = await openTarget(path, options, context);
  if (!target.hasLabels && !new CaseMaker(target).hasAnswers) {
    throw new InputError(
      `${path} has positions, but nothing to compare with: no played_move, bm, am, dm or puzzle solution. ` +
        'Label it, and give the folder of the dataset.',
    );
  }
  const breakdown = options.by === undefined ? undefined : breakdownBy(options.by, target);
  const predictor = await openPredictor(target, options, context);
  try {
    if (options.model) checkColumns(options.model, predictor, target, context);
    const { result, failure } = await measureTarget(target, predictor, breakdown, options, context);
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
