import { droppedRightsWarning, PHASES, phaseOf, trustedPosition } from '../chess/position.js';
import { SPLIT_FLAGS } from '../chess/splits.js';
import { type JobContext, type Log, SILENT } from '../context.js';
import type { PlanRow } from '../dataset/row.js';
import { isWantedPlayer } from '../games/players.js';
import { type SourceFile, TO_READ_AS_GAMES } from '../games/sources.js';
import type { Cell } from '../io/columns.js';
import { checkPlan, listRejections, type PlanCheck, readCheckedRows } from '../plan/check.js';
import { Plan } from '../plan/plan.js';
import { bareName, MOVE_COLUMNS } from '../plan/table.js';
import { fractionOf } from '../random.js';
import { plural } from '../text.js';
import { type Candidate, makeCandidate, planColumns, rowKey, stratumKey } from './candidate.js';
import type { ColumnSource, OwnColumns } from './own-columns.js';
import type { Picking } from './pick-thread.js';

export interface ListCounts {
  positions_read: number;
  positions_invalid: number;
}

/** What the lists of one plan add up to. */
export interface Lists {
  counts: ListCounts;
  own: OwnColumns;
}

function describeList(plan: Plan, { invalidRows, firstInvalid, droppedRights }: PlanCheck, log: Log): void {
  if (invalidRows)
    log.warn(
      `${plural(invalidRows, 'invalid row')} left out:\n${listRejections(plan, firstInvalid.slice(0, 3), invalidRows)}`,
    );
  if (droppedRights) log.warn(droppedRightsWarning(`${plural(droppedRights, 'row')} of ${plan.path}`));
  for (const warning of plan.warnings) log.warn(warning);
  for (const note of plan.notes) log.note(note);
  const names = plan.extraColumns.map(({ name }) => bareName(name));
  if (!names.includes('puzzleid') && names.some((name) => MOVE_COLUMNS.includes(name)))
    log.note(`${plan.path} is read as positions. ${TO_READ_AS_GAMES}`);
}

/** Opens and checks a list, and says what is wrong with its rows. */
export async function openList(
  { path, member }: Pick<SourceFile, 'path' | 'member'>,
  chess960: boolean,
  { log, signal }: JobContext,
): Promise<{ plan: Plan; check: PlanCheck }> {
  const plan = await Plan.open(path, { chess960, member, isSource: true }, signal);
  const check = await checkPlan(plan, { first: 0, end: plan.rows }, { log: SILENT, signal });
  describeList(plan, check, log);
  return { plan, check };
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

/** Makes a candidate of every valid row of a plan. Game filters and the limit per game do not apply. */
export async function* listCandidates(
  file: SourceFile,
  category: string | undefined,
  picking: Picking,
  { counts, own }: Lists,
  context: JobContext,
): AsyncGenerator<Candidate[]> {
  const { path } = file;
  const { log, signal } = context;
  const { plan, check } = await openList(file, picking.filters.chess960 === true, context);
  const { has, candidateOf } = candidateMaker(plan, { category, rowsBefore: counts.positions_read }, picking, own, log);
  counts.positions_read += plan.rows;
  counts.positions_invalid += check.invalidRows;
  if (check.givesAllSplits) log.noEffect(SPLIT_FLAGS, `on ${path}, which gives every row its split`);
  if (!has('source_ply')) log.noEffect(['--min-ply', '--max-ply'], `on ${path}, which has no source_ply`);
  if (!has('history')) log.noEffect(['--history'], `on ${path}, whose rows have no history`);
  if (!has('player')) log.noEffect(['--name-players'], `on ${path}, which has no player column`);
  if (picking.filters.players && !has('player'))
    log.warn(`${path} has no player column, so --player leaves all its rows out.`);
  if (picking.strata.bandWidth && !has('player_elo'))
    log.warn(`${path} has no player_elo, so --rating-bands leaves all its rows out.`);
  for await (const batch of readCheckedRows({ plan, check, splitting: picking.splitting }, [check.range])) {
    signal.throwIfAborted();
    yield batch.flatMap((row) => ('fen' in row ? candidateOf(row) : []));
  }
}
