// `report --model`. Only a report with a model loads this.

import type { JobContext } from '../context.js';
import type { ScoredFolder } from '../dataset/scored-folder.js';
import { must } from '../errors.js';
import { type Case, CaseMaker } from '../evaluate/cases.js';
import { measure } from '../evaluate/measures.js';
import { checkColumns } from '../evaluate/predictors.js';
import { layoutOf, readScoredRows } from '../evaluate/target.js';
import { openModel } from '../players/kinds.js';
import type { ModelView } from './views.js';

/** What a model makes of the drawn rows. */
export async function predictRows(
  path: string,
  source: ScoredFolder,
  drawn: ReadonlySet<number>,
  workers: number | undefined,
  context: JobContext,
): Promise<(ModelView | undefined)[]> {
  const model = await openModel(path, workers, context);
  async function viewOf({ row, game, reference, rating }: Case): Promise<ModelView | undefined> {
    const [prediction] = game.legalMoves.size ? await model.predict([{ game, rating }]) : [];
    if (!prediction) return undefined;
    const { kl, top_move_agreement } = measure(prediction, reference);
    // By the row's own spelling of each move, as the page has it.
    const policy = must(row.reference).moves.map(({ move_uci: uci }) => [
      uci,
      prediction.policy?.get(must(game.spell(uci))),
    ]);
    return { policy: Object.fromEntries(policy), kl: must(kl), agrees: top_move_agreement === 1 };
  }
  try {
    const layout = layoutOf(source, false, context);
    checkColumns(path, model, layout, context);
    const maker = new CaseMaker(layout, model);
    const cases: Case[] = [];
    for await (const rows of readScoredRows(source, maker.columns, drawn))
      cases.push(...rows.map((row) => maker.require(row, 'Correct it, or leave out --model')));
    return await Promise.all(cases.map(viewOf));
  } finally {
    await model.close();
  }
}
