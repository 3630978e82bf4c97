// Predictions that were made beforehand, by a model elsewhere or by another teacher. They wait on disk, by position.

import type { Reference } from '../../analysis/measures.js';
import { parsePosition, withoutClocks } from '../../chess/position.js';
import type { Score } from '../../chess/score.js';
import { type JobContext, withProgress } from '../../context.js';
import { scoreOf, topMove } from '../../dataset/row.js';
import { openScoredFolder } from '../../dataset/scored.js';
import { must } from '../../errors.js';
import { DiskMap } from '../../io/disk-map.js';
import type { NumberSet } from '../../io/number-set.js';
import { applyMask, type Prediction, type Predictor, type Query } from '../../players/predictor.js';
import type { Vocabulary } from '../../players/vocabulary.js';
import { hashNumber } from '../../random.js';
import { readScoredRows } from './target.js';

/** A prediction before the legality mask. */
export interface Unmasked {
  /** In UCI or SAN. Without them, the logits are those of a whole vocabulary. */
  moves?: string[];
  logits: number[];
  /** It names one move, and says nothing of the others. */
  isBareMove?: boolean;
  value?: number | undefined;
  /** Only of a label. */
  label?: { score: Score; isTopUnsearched: boolean };
}

export function unmaskedLabel({ moves }: Reference): Unmasked {
  return {
    moves: moves.map((move) => String(move.move_uci)),
    logits: moves.map((move) => Math.log(move.policy_probability)),
    label: { score: scoreOf(must(moves[0])), isTopUnsearched: !topMove(moves)?.searched },
  };
}

export function masked({ game }: Pick<Query, 'game'>, unmasked: Unmasked, vocabulary?: Vocabulary): Prediction {
  const { moves, logits, isBareMove, value, label } = unmasked;
  const legal = [...game.legalMoves.keys()];
  const spelled = moves?.map((text) => game.spell(text));
  const places = spelled
    ? legal.map((uci) => spelled.indexOf(uci))
    : must(vocabulary).idsOfMoves(game.position.fen, legal, game.start.chess960);
  const { top, policy, ...legality } = applyMask(logits, game, places);
  return { top, policy: isBareMove ? undefined : policy, value, ...(label ?? legality) };
}

/** From the most exact. One position can be in several rows, with other histories and so with other predictions. */
const keysOf = (fen: string, row: number | undefined): string[] => [
  ...(row === undefined ? [] : [`${row} ${fen}`]),
  fen,
  withoutClocks(fen),
];

export class StoredPredictions implements Predictor {
  readonly history = 'unused';
  readonly width = 1;
  /** From a position's keys to a number, and from that to the prediction. */
  private readonly map: DiskMap;
  private count = 0;

  constructor(
    mostRows: number,
    private readonly vocabulary?: Vocabulary,
  ) {
    this.map = new DiskMap(4 * mostRows);
  }

  /** `fen` is normalised. */
  add(fen: string, row: number | undefined, unmasked: Unmasked): void {
    const number = String(this.count++);
    // JSON turns a logit of minus infinity into null, which the mask reads as that again.
    this.map.add(number, JSON.stringify(unmasked));
    for (const key of keysOf(fen, row)) this.map.add(key, number);
  }

  predict(queries: readonly Query[]): Promise<(Prediction | undefined)[]> {
    return Promise.resolve(queries.map((query) => this.find(query)));
  }

  close(): Promise<void> {
    return Promise.resolve(this.map.close());
  }

  private find(query: Query): Prediction | undefined {
    for (const key of keysOf(query.game.position.fen, query.row)) {
      const number = this.map.get(key);
      if (number) return masked(query, JSON.parse(must(this.map.get(number))), this.vocabulary);
    }
    return undefined;
  }
}

export const positionNumber = (fen: string): number => hashNumber(withoutClocks(fen));

/** The labels of another dataset. `wanted` has the `positionNumber` of all that will be asked, and no others are kept. */
export async function loadLabels(
  folder: string,
  wanted: NumberSet,
  chess960: boolean,
  context: JobContext,
): Promise<StoredPredictions> {
  const source = await openScoredFolder(folder, context);
  const stored = new StoredPredictions(source.rows);
  await withProgress(context, { title: 'Reading labels', unit: 'rows', total: source.rows }, async (progress) => {
    for await (const rows of progress.track(readScoredRows(source, []))) {
      for (const { fen, index, reference } of rows) {
        // A position that is not valid cannot be one of the target's.
        const position = parsePosition(fen, chess960);
        if (position.ok && reference?.moves.length && wanted.has(positionNumber(position.value.fen)))
          stored.add(position.value.fen, index, unmaskedLabel(reference));
      }
    }
  });
  return stored;
}
