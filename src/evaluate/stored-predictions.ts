// Predictions that were made beforehand, by a model elsewhere or by another teacher. They wait on disk, by position.

import type { PlayedGame } from '../chess/played-game.js';
import { withoutClocks } from '../chess/position.js';
import type { Score } from '../chess/score.js';
import type { Log } from '../context.js';
import { scoreOf, topMove } from '../dataset/row.js';
import { must } from '../errors.js';
import { DiskMap } from '../io/scratch.js';
import { maskWithLegality, type Prediction, type Predictor, type Query } from '../players/predictor.js';
import type { Vocabulary } from '../players/vocabulary.js';
import { plural } from '../text.js';
import type { Reference } from './measures.js';

/** A prediction as a file or a label has it, before the legality mask. */
export interface Unmasked {
  /** In UCI or SAN. Without them, the logits are those of a whole vocabulary. */
  moves?: string[] | undefined;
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

/** Language models write a move with its number. */
const spellAnswer = (game: PlayedGame, text: string): string | undefined =>
  game.spell(text) ?? game.spell(text.replace(/^\s*\d*\s*([.…]\s*)+|\s+e\.?p\.?\s*$/g, '').trim());

/** Where each legal move's logits are. Castling may be listed in two spellings. */
export function legalPlaces(game: PlayedGame, moves: string[] | undefined, vocabulary?: Vocabulary): number[][] {
  const legal = [...game.legalMoves.keys()];
  if (!moves)
    return must(vocabulary)
      .idsOfMoves(game.position.fen, legal, game.start.chess960)
      .map((id) => [id]);
  const places = new Map(legal.map((uci): [string, number[]] => [uci, []]));
  for (const [at, text] of moves.entries()) places.get(spellAnswer(game, text) ?? '')?.push(at);
  return [...places.values()];
}

const logOfSum = (a: number, b: number): number =>
  a === -Infinity ? b : Math.max(a, b) + Math.log1p(Math.exp(-Math.abs(a - b)));

export function masked(game: PlayedGame, unmasked: Unmasked, vocabulary?: Vocabulary): Prediction {
  const { moves, isBareMove, value, label } = unmasked;
  // JSON has turned minus infinity into null.
  const logits = unmasked.logits.map((logit) => logit ?? -Infinity);
  const places = legalPlaces(game, moves, vocabulary).map(([first = -1, ...others]) => {
    for (const other of others)
      [logits[first], logits[other]] = [logOfSum(must(logits[first]), must(logits[other])), -Infinity];
    return first;
  });
  const { top, policy, ...legality } = maskWithLegality(logits, game, places);
  return { top, policy: isBareMove ? undefined : policy, value, ...(label ?? legality) };
}

/** From the most exact. One position can be in several rows, with other histories and so with other predictions. */
const keysOf = (fen: string, row: number | undefined): string[] => [
  ...(row === undefined ? [] : [`${row} ${fen}`]),
  fen,
  withoutClocks(fen),
];

const joined = (a: Unmasked, b: Unmasked): Unmasked => ({
  moves: [...must(a.moves), ...must(b.moves)],
  logits: [...a.logits, ...b.logits],
  value: a.value ?? b.value,
});

/** What is kept under one of a position's keys. */
interface Entry {
  /** The number of the first prediction. */
  first: number;
  count: number;
  /** Some later prediction is not like the first. */
  differs?: boolean;
  asked?: number;
}

export class StoredPredictions implements Predictor {
  readonly history = 'unused';
  readonly concurrency = 1;
  readonly batchSize = 32;
  /** From a position's keys to an `Entry`, from `KEY #N` to the number of a later prediction, and from a number to that. */
  private readonly map: DiskMap;
  private count = 0;
  private hasPolicies = false;
  /** Counts the further predictions that no row has taken, of positions that were asked about. */
  private unused = 0;
  /** Consecutive rows of single moves, which are stored together. */
  private pending: { fen: string; row: number | undefined; unmasked: Unmasked } | undefined;

  constructor(
    mostRows: number,
    private readonly log: Log,
    private readonly vocabulary?: Vocabulary,
  ) {
    this.map = new DiskMap(5 * mostRows);
  }

  /** `fen` is normalised. Returns the prediction's number. */
  add(fen: string, row: number | undefined, unmasked: Unmasked): number {
    const [number, json] = [this.count++, JSON.stringify(unmasked)];
    this.hasPolicies ||= unmasked.logits.length > 0 && !unmasked.isBareMove;
    this.map.add(String(number), json);
    for (const key of keysOf(fen, row)) {
      const entry = this.read<Entry>(key) ?? { first: number, count: 0 };
      if (entry.count++) {
        this.map.add(`${key} #${entry.count - 1}`, String(number));
        entry.differs ||= json !== this.map.get(String(entry.first));
      }
      this.map.set(key, JSON.stringify(entry));
    }
    return number;
  }

  /** For a table with a row for each move, in any order. */
  addMove(fen: string, row: number | undefined, unmasked: Unmasked): void {
    if (this.pending?.fen !== fen || this.pending.row !== row) this.storePending();
    this.pending = { fen, row, unmasked: this.pending ? joined(this.pending.unmasked, unmasked) : unmasked };
  }

  predict(queries: readonly Query[]): Promise<(Prediction | undefined)[]> {
    this.storePending();
    return Promise.resolve(queries.map((query) => this.find(query)));
  }

  close(): Promise<void> {
    if (this.unused) {
      this.log.warn(
        `${plural(this.unused, 'prediction')} went unused, being further answers for a position. ` +
          'If they are for other rows, add a plan_index column. If they are other moves, add a probability column.',
      );
    }
    return Promise.resolve(this.map.close());
  }

  private read<T>(key: string): T | undefined {
    const json = this.map.get(key);
    return json && JSON.parse(json);
  }

  private storePending(): void {
    if (!this.pending) return;
    const { fen, row, unmasked } = this.pending;
    const number = this.map.get(`moves ${row} ${fen}`);
    if (number) this.map.set(number, JSON.stringify(joined(must(this.read(number)), unmasked)));
    else this.map.add(`moves ${row} ${fen}`, String(this.add(fen, row, unmasked)));
    this.pending = undefined;
  }

  /** Where a position repeats, as an opening does with other ratings, its predictions are taken in turn. */
  private numberFor(key: string, entry: Entry): string {
    const { first, count, differs, asked = 0 } = entry;
    if (!differs) return String(first);
    this.map.set(key, JSON.stringify({ ...entry, asked: asked + 1 }));
    this.unused += asked ? -Number(asked < count) : count - 1;
    return this.map.get(`${key} #${asked}`) ?? String(first);
  }

  private find(query: Query): Prediction | undefined {
    for (const key of keysOf(query.game.position.fen, query.row)) {
      const entry = this.read<Entry>(key);
      if (!entry) continue;
      const unmasked = must(this.read<Unmasked>(this.numberFor(key, entry)));
      // Among policies, an empty answer must count in their measures too.
      if (!unmasked.logits.length) unmasked.isBareMove = !this.hasPolicies;
      return masked(query.game, unmasked, this.vocabulary);
    }
    return undefined;
  }
}
