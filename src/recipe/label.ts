// A label, what it depends on, and its packed form.

import * as z from 'zod';
import { codeOfUci, UCI_MOVE, uciOfCode, ZERO_WEIGHT_REASONS, type ZeroWeightReason } from '../chess/moves.js';
import type { Bound, Score, Wdl } from '../chess/score.js';
import type { Recipe } from './recipe.js';

export interface ScoredMove {
  uci: string;
  score: Score;
}

export interface SearchedMove extends ScoredMove {
  nodes: number;
  depth: number;
  seldepth: number;
  bound: Bound | null;
}

/** All that the engine and the rules say about a position. The policy follows from it without an engine. */
export interface Label {
  /** In rank order. */
  searched: SearchedMove[];
  unsearched: ScoredMove[];
  pv: string[];
  wdl: Wdl | null;
  zeroWeight: ZeroWeightReason | null;
}

/** What a label depends on, apart from the recipe and the engine. The cache, the pool and the queue pass it on whole. */
export const requestSchema = z.strictObject({
  fen: z.string().max(100),
  /** A move that must get a real search. */
  played: z.string().regex(UCI_MOVE).optional(),
});

export type LabelRequest = z.infer<typeof requestSchema>;

/** Gives the request for a row of a plan or of a dataset. */
export type RequestMaker = (row: { fen: string; extras: readonly unknown[] }) => LabelRequest;

export function requestMaker(recipe: Recipe, extraColumns: readonly { name: string }[]): RequestMaker {
  const place = recipe.search_played ? extraColumns.findIndex(({ name }) => name === 'played_move') : -1;
  return ({ fen, extras }) => {
    const played = place < 0 ? null : extras[place];
    return typeof played === 'string' ? { fen, played } : { fen };
  };
}

export type PackedLabel = string & { readonly brand: 'PackedLabel' };

const BOUNDS = [null, 'lower', 'upper'] as const;
/** Set beside a move's code if its score is a mate. */
const MATE = 1 << 15;
const NO_WDL = 0xffff;

// Little-endian. A head of seven uint16: the counts of searched moves, other moves and plies of the line, the reason
// for a weight of 0, and win, draw and loss. Then the moves: code (uint16) and score (int32), and for a searched one
// also nodes (float64), depth, seldepth and bound (uint16). Then the codes of the line.
const HEAD_BYTES = 14;
const MOVE_BYTES = 6;
const SEARCH_BYTES = 14;

/** Has room for 256 moves and a line of 256 plies. */
const bytes = Buffer.alloc(8192);
const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

function putMove({ uci, score }: ScoredMove, at: number): number {
  view.setUint16(at, codeOfUci(uci) | ('mate' in score ? MATE : 0), true);
  view.setInt32(at + 2, 'mate' in score ? score.mate : score.cp, true);
  return at + MOVE_BYTES;
}

/** The caller has checked that every move is legal. */
export function packLabel({ searched, unsearched, pv, wdl, zeroWeight }: Label): PackedLabel {
  const reason = zeroWeight ? ZERO_WEIGHT_REASONS.indexOf(zeroWeight) + 1 : 0;
  const head = [searched.length, unsearched.length, pv.length, reason, wdl?.win ?? NO_WDL, wdl?.draw, wdl?.loss];
  for (let place = 0; place < head.length; place++) view.setUint16(2 * place, head[place] ?? 0, true);
  let at = HEAD_BYTES;
  for (const move of searched) {
    at = putMove(move, at);
    view.setFloat64(at, move.nodes, true);
    view.setUint16(at + 8, move.depth, true);
    view.setUint16(at + 10, move.seldepth, true);
    view.setUint16(at + 12, BOUNDS.indexOf(move.bound), true);
    at += SEARCH_BYTES;
  }
  for (const move of unsearched) at = putMove(move, at);
  for (const uci of pv) {
    view.setUint16(at, codeOfUci(uci), true);
    at += 2;
  }
  return bytes.toString('base64', 0, at) as PackedLabel;
}

const uint16At = (at: number): number => view.getUint16(at, true);
const uciAt = (at: number): string => uciOfCode(uint16At(at) & ~MATE);

function scoreAt(at: number): Score {
  const value = view.getInt32(at + 2, true);
  return uint16At(at) & MATE ? { mate: value } : { cp: value };
}

export function unpackLabel(packed: PackedLabel): Label {
  bytes.write(packed, 'base64');
  const searched: SearchedMove[] = [];
  const unsearched: ScoredMove[] = [];
  const pv: string[] = [];
  let at = HEAD_BYTES;
  for (let left = uint16At(0); left > 0; left--, at += MOVE_BYTES + SEARCH_BYTES) {
    const search = at + MOVE_BYTES;
    searched.push({
      uci: uciAt(at),
      score: scoreAt(at),
      nodes: view.getFloat64(search, true),
      depth: uint16At(search + 8),
      seldepth: uint16At(search + 10),
      bound: BOUNDS[uint16At(search + 12)] ?? null,
    });
  }
  for (let left = uint16At(2); left > 0; left--, at += MOVE_BYTES)
    unsearched.push({ uci: uciAt(at), score: scoreAt(at) });
  for (let left = uint16At(4); left > 0; left--, at += 2) pv.push(uciAt(at));
  const wdl = uint16At(8) === NO_WDL ? null : { win: uint16At(8), draw: uint16At(10), loss: uint16At(12) };
  return { searched, unsearched, pv, wdl, zeroWeight: ZERO_WEIGHT_REASONS[uint16At(6) - 1] ?? null };
}
