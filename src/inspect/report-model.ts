// `report --model`. Only a report with a model loads this.

import { type JobContext, withProgress } from '../context.js';
import type { ScoredFolder } from '../dataset/scored-folder.js';
import { must } from '../errors.js';
import { type Case, CaseMaker } from '../evaluate/cases.js';
import { measure } from '../evaluate/measures.js';
import { checkColumns } from '../evaluate/predictors.js';
import { readScoredRows, type TargetRow, targetOf } from '../evaluate/target.js';
import { inOrder } from '../io/in-order.js';
import { openModel } from '../players/kinds.js';
import { type Prediction, ROWS_AHEAD } from '../players/predictor.js';
import type { ModelView } from './views.js';

const WORST_ROWS = 50;

interface Options {
  split?: string | undefined;
  workers?: number | undefined;
}

/** A row's number in the folder, and what the model makes of it. */
type Viewed = [place: number, view: ModelView];

function viewOf({ row, game, reference }: Case, prediction: Prediction): ModelView {
  const { kl, top_move_agreement } = measure(prediction, reference);
  // By the row's own spelling of each move, as the page has it.
  const policy = must(row.reference).moves.map(({ move_uci: uci }) => [
    uci,
    prediction.policy?.get(must(game.spell(uci))),
  ]);
  return { policy: Object.fromEntries(policy), kl: must(kl), agrees: top_move_agreement === 1 };
}

/** What a model makes of the drawn rows, and of those of a whole split on which it is furthest from the labels. */
export async function predictRows(
  path: string,
  source: ScoredFolder,
  drawn: ReadonlySet<number>,
  { split, workers }: Options,
  context: JobContext,
): Promise<{ split: string; views: Map<number, ModelView> }> {
  const target = await targetOf(source, { split }, context);
  const model = await openModel(path, workers, context);
  const { batchSize = 1, concurrency } = model;
  const maker = new CaseMaker(target, model);
  async function viewRows(rows: TargetRow[]): Promise<(Viewed | undefined)[]> {
    const cases = rows.map((row) => maker.require(row, 'Correct it, or leave out --model'));
    const playable = cases.filter(({ game }) => game.legalMoves.size);
    const predictions = await model.predict(playable.map(({ game, rating }) => ({ game, rating })));
    return cases.map((one) => {
      const prediction = predictions[playable.indexOf(one)];
      return prediction && [must(one.row.place), viewOf(one, prediction)];
    });
  }
  async function* viewAll(batches: AsyncIterable<TargetRow[]>): AsyncGenerator<(Viewed | undefined)[]> {
    for await (const rows of batches) {
      const parts = Array.from({ length: Math.ceil(rows.length / batchSize) }, (_, at) =>
        rows.slice(at * batchSize, (at + 1) * batchSize),
      );
      yield* inOrder(parts, viewRows, ({ length }) => length * batchSize < ROWS_AHEAD * concurrency);
    }
  }
  try {
    checkColumns(path, model, target, context);
    const views = new Map<number, ModelView>();
    for await (const viewed of viewAll(readScoredRows(source, maker.columns, drawn)))
      for (const one of viewed) if (one) views.set(...one);
    const worst: Viewed[] = [];
    await withProgress(context, { title: 'Evaluating', unit: 'rows', total: target.rows }, async (progress) => {
      for await (const viewed of viewAll(target.read(maker.columns))) {
        context.signal.throwIfAborted();
        worst.push(...viewed.filter((one) => one !== undefined));
        worst.sort(([, a], [, b]) => b.kl - a.kl).splice(WORST_ROWS);
        progress.advance(viewed.length);
      }
    });
    for (const [place, view] of worst) views.set(place, { ...view, isWorst: true });
    return { split: target.split, views };
  } finally {
    await model.close();
  }
}
