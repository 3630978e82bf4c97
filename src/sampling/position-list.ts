// Makes candidates of the rows of a position list or an old plan.

import { PHASES, phaseOf, trustedPosition } from '../chess/position.js';
import type { Log } from '../context.js';
import type { PlanRow } from '../dataset/row.js';
import { isWantedPlayer } from '../games/players.js';
import type { Cell } from '../io/columns.js';
import type { ColumnSource, OwnColumns } from '../plan/own-columns.js';
import { fractionOf } from '../random.js';
import { type Candidate, makeCandidate, planColumns, rowKey, stratumKey } from './candidate.js';
import type { Picking } from './pick-thread.js';

export interface ListCounts {
  positions_read: number;
  positions_invalid: number;
}

/** Turns a list's rows into candidates. The rows of an old plan pass every filter, and keep their values. */
export function candidateMaker(
  list: ColumnSource,
  {
    category: givenCategory,
    isKept,
    rowsBefore,
  }: { category?: string | undefined; isKept?: true; rowsBefore?: number },
  picking: Picking,
  own: OwnColumns,
  log: Log,
): { has(column: string): boolean; candidateOf(row: PlanRow): Candidate | [] } {
  const chess960 = picking.filters.chess960 === true;
  const columns = planColumns(picking);
  const kindOf = new Map(columns.map(({ name, type }) => [name, type.kind]));
  const places = new Map(
    list.extraColumns.flatMap(({ name, type }, place) => (kindOf.get(name) === type.kind ? [[name, place]] : [])),
  );
  const playerPlace = list.extraColumns.findIndex(({ name }) => name === 'player');
  const ownCellsOf = own.add(list, (name) => !places.has(name), log);
  function candidateOf({ index, fen, split, game, extras }: PlanRow): Candidate | [] {
    const cell = (name: string): Cell => extras[places.get(name) ?? -1] ?? null;
    const [ply, rating] = [cell('source_ply') as number | null, cell('player_elo') as number | null];
    const phase = PHASES.find((name) => name === cell('phase')) ?? phaseOf(trustedPosition(fen, chess960).chess);
    const category = givenCategory ?? cell('source_category') ?? 'positions';
    const stratum = stratumKey(
      picking.strata,
      isKept ? String(category) : (givenCategory ?? 'positions'),
      phase,
      rating,
    );
    const isInRange = ply === null || (ply >= picking.minPly && ply <= picking.maxPly);
    const isWanted = stratum && isInRange && isWantedPlayer(extras[playerPlace]?.toString(), picking.filters.players);
    if (!isWanted && !isKept) return [];
    const fields = {
      fen,
      split,
      source_game_id: game,
      source_ply: ply,
      phase: isKept ? (cell('phase') ?? phase) : phase,
      source_category: category,
      played_move: cell('played_move'),
      player_elo: rating,
      opponent_elo: cell('opponent_elo'),
      result: cell('result'),
      site: cell('site'),
      player: cell('player'),
      opponent: cell('opponent'),
      start_fen: cell('start_fen'),
      history: cell('history'),
    };
    // Where repeats are kept, each row is drawn by itself.
    const owner = picking.keepDuplicates ? String((rowsBefore ?? 0) + index) : undefined;
    const place = {
      stratum: stratum ?? '',
      priority: fractionOf(`${picking.seed}:${fen}${owner ? `:${owner}` : ''}`),
      position: rowKey(fen, owner),
      game: Math.floor(fractionOf(fen + (owner ?? '')) * 2 ** 48),
    };
    return makeCandidate(fields, columns, place, ownCellsOf(extras));
  }
  return { has: (column) => (column === 'player' ? playerPlace >= 0 : places.has(column)), candidateOf };
}

export function warnOfLackingColumns(path: string, has: (column: string) => boolean, picking: Picking, log: Log): void {
  if (!has('source_ply')) log.noEffect(['--min-ply', '--max-ply'], `on ${path}, which has no source_ply`);
  if (!has('history')) log.noEffect(['--history'], `on ${path}, whose rows have no history`);
  if (!has('player')) log.noEffect(['--name-players'], `on ${path}, which has no player column`);
  if (picking.filters.players && !has('player'))
    log.warn(`${path} has no player column, so --player leaves all its rows out.`);
  if (picking.strata.bandWidth && !has('player_elo'))
    log.warn(`${path} has no player_elo, so --rating-bands leaves all its rows out.`);
}
