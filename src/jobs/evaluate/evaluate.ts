// `evaluate`: asks a predictor about every row of a target, and measures its answers.

import { type Figures, type MeasuredRow, MeasureTally, WorstRows } from '../../analysis/measure-tally.js';
import { type JobContext, type Progress, withProgress } from '../../context.js';
import { InputError, must, ok } from '../../errors.js';
import { compareNames } from '../../io/files.js';
import { inOrder } from '../../io/in-order.js';
import { BATCH_POSITIONS } from '../../players/model/model.js';
import type { Predictor } from '../../players/predictor.js';
import { formatCount, plural, quote } from '../../text.js';
import { type Case, CaseMaker, measureCase, queriesOf } from './cases.js';
import { type Grouping, groupingBy, MAX_GROUPS } from './groups.js';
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
};

type Skipped = Record<keyof typeof SKIPS, number>;

export interface Evaluation extends Figures {
  split: string;
  skipped_rows: Skipped;
  by?: { column: string; groups: ({ group: string } & Figures)[] };
  worst?: MeasuredRow[];
}

const describeSkips = (skipped: Skipped): string =>
  Object.entries(skipped)
    .flatMap(([reason, rows]) => (rows ? `${plural(rows, 'row')} ${SKIPS[reason as keyof Skipped]}` : []))
    .join(', and ');

function reasonToSkip({ game, reference, played, steps }: Case): keyof Skipped | undefined {
  if (!game.legalMoves.size) return 'no_legal_moves';
  return reference || played || steps.length ? undefined : 'no_answer';
}

class Evaluator {
  private readonly skipped: Skipped;

  constructor(
    private readonly target: Target,
    private readonly predictor: Predictor,
    private readonly grouping: Grouping | undefined,
    private readonly options: EvaluateOptions,
  ) {
    this.skipped = { invalid: target.invalidRows, no_legal_moves: 0, no_answer: 0, no_prediction: 0 };
  }

  async run(progress: Progress, signal: AbortSignal): Promise<Evaluation> {
    const { target, predictor, grouping, options, skipped } = this;
    const [tally, worst] = [new MeasureTally(), new WorstRows(options.worst)];
    const ask = async (cases: Case[]) => ({ cases, answers: await predictor.predict(cases.flatMap(queriesOf)) });
    // Two batches for each thread, so that it has the next at hand.
    const hasRoom = (underway: readonly Case[][]): boolean => underway.length < 2 * predictor.width;
    try {
      for await (const { cases, answers } of inOrder(this.batches(progress, signal), ask, hasRoom)) {
        for (const one of cases) {
          const measured = measureCase(one, answers.splice(0, queriesOf(one).length));
          if (measured) {
            tally.add(one.row.game, measured, grouping?.groupsOf(one));
            worst.add(measured);
          } else skipped.no_prediction++;
        }
        if (tally.groupCount > MAX_GROUPS) {
          const column = quote(must(grouping).column);
          throw new InputError(`${column} has over ${formatCount(MAX_GROUPS)} values. Give --by a column with fewer.`);
        }
        progress.advance(cases.length);
      }
      const { all, groups } = await tally.result(signal);
      const listed = [...groups].sort(([a], [b]) => compareNames(a, b)).map(([group, its]) => ({ group, ...its }));
      return {
        split: target.split,
        ...all,
        skipped_rows: skipped,
        ...(grouping && { by: { column: grouping.column, groups: listed } }),
        ...(options.worst ? { worst: worst.result() } : {}),
      };
    } finally {
      tally.close();
    }
  }

  private async *batches(progress: Progress, signal: AbortSignal): AsyncGenerator<Case[]> {
    const { target, predictor, grouping, options, skipped } = this;
    const maker = new CaseMaker(target, predictor);
    let batch: Case[] = [];
    for await (const rows of target.read([...maker.columns, ...(grouping ? [grouping.column] : [])])) {
      signal.throwIfAborted();
      for (const row of rows) {
        const made = options.skipInvalid
          ? maker.make(row)
          : ok(maker.require(row, 'Correct it, or add --skip-invalid'));
        const reason = made.ok ? reasonToSkip(made.value) : 'invalid';
        if (reason) {
          skipped[reason]++;
          progress.advance();
        } else if (made.ok && batch.push(made.value) === BATCH_POSITIONS) {
          yield batch;
          batch = [];
        }
      }
    }
    if (batch.length) yield batch;
  }
}

export async function evaluate(path: string, options: EvaluateOptions, context: JobContext): Promise<Evaluation> {
  const target = await openTarget(path, options, context);
  if (!target.hasLabels && !new CaseMaker(target).hasAnswers) {
    throw new InputError(
      `${path} has positions, but nothing to compare with: no played_move, bm, am or puzzle solution. ` +
        'Label it, and give the folder of the dataset.',
    );
  }
  const grouping = options.by === undefined ? undefined : groupingBy(options.by, target);
  const predictor = await openPredictor(target, options, context);
  try {
    if (options.model) checkColumns(options.model, predictor, target, context);
    const result = await withProgress(context, { title: 'Evaluating', unit: 'rows', total: target.rows }, (progress) =>
      new Evaluator(target, predictor, grouping, options).run(progress, context.signal),
    );
    if (!result.rows) {
      const where = target.split === 'all' ? path : `the split ${quote(target.split)} of ${path}`;
      const skips = describeSkips(result.skipped_rows);
      throw new InputError(`${where} has ${skips ? `only ${skips}` : 'no rows'}. Check the paths and --split.`);
    }
    // A finished position has nothing to predict, so no figure is the worse for leaving it out.
    const losses = describeSkips({ ...result.skipped_rows, no_legal_moves: 0 });
    if (losses) context.log.warn(`the figures do not cover ${losses}.`);
    return result;
  } finally {
    await predictor.close();
  }
}
