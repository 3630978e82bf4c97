// A label as one short string: its numbers in base64. So it passes between threads, the cache and checkpoints
// without being taken apart. This layout is part of the checkpoint format.

import { codeOfUci, uciOfCode } from '../chess/move-code.js';
import { ZERO_WEIGHT_REASONS } from '../chess/moves.js';
import type { Score } from '../chess/score.js';
import type { Label, ScoredMove, SearchedMove } from './label.js';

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

/** Every move of the label is known to be legal. */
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
