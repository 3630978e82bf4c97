import { droppedRightsWarning, PHASES, phaseOf, trustedPosition } from '../chess/position.js';
import { SPLIT_FLAGS } from '../chess/splits.js';
import { type JobContext, type Log, SILENT } from '../context.js';
import { type SourceFile, TO_READ_AS_GAMES } from '../games/sources.js';
import type { Cell } from '../io/columns.js';
import { checkPlan, listRejections, type PlanCheck, readCheckedRows } from '../plan/check.js';
import { Plan } from '../plan/plan.js';
import { bareName, MOVE_COLUMNS } from '../plan/table.js';
import { fractionOf } from '../random.js';
import { plural } from '../text.js';
import { type Candidate, makeCandidate, planColumns, stratumKey } from './candidate.js';
import type { OwnColumns } from './own-columns.js';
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

/** Makes a candidate of every valid row of a plan. Game filters and the limit per game do not apply. */
export async function* listCandidates(
  { path, member }: SourceFile,
  givenCategory: string | undefined,
  picking: Picking,
  { counts, own }: Lists,
  { log, signal }: JobContext,
): AsyncGenerator<Candidate[]> {
  const chess960 = picking.filters.chess960 === true;
  const plan = await Plan.open(path, { chess960, member, isSource: true }, signal);
  const check = await checkPlan(plan, { first: 0, end: plan.rows }, { log: SILENT, signal });
  counts.positions_read += plan.rows;
  counts.positions_invalid += check.invalidRows;
  describeList(plan, check, log);
  const columns = planColumns(picking.history);
  const kindOf = new Map(columns.map(({ name, type }) => [name, type.kind]));
  const places = new Map(
    plan.extraColumns.flatMap(({ name, type }, place) => (kindOf.get(name) === type.kind ? [[name, place]] : [])),
  );
  if (check.givesAllSplits) log.noEffect(SPLIT_FLAGS, `on ${path}, which gives every row its split`);
  if (!places.has('source_ply')) log.noEffect(['--min-ply', '--max-ply'], `on ${path}, which has no source_ply`);
  if (!places.has('history')) log.noEffect(['--history'], `on ${path}, whose rows have no history`);
  if (picking.strata.bandWidth && !places.has('player_elo'))
    log.warn(`${path} has no player_elo, so --rating-bands leaves all its rows out.`);
  const ownCellsOf = own.add(plan, (name) => !places.has(name), log);
  for await (const batch of readCheckedRows({ plan, check, splitting: picking.splitting }, [check.range])) {
    signal.throwIfAborted();
    yield batch.flatMap((row) => {
      if (!('fen' in row)) return [];
      const { fen, split, game, extras } = row;
      const cell = (name: string): Cell => extras[places.get(name) ?? -1] ?? null;
      const [ply, rating] = [cell('source_ply') as number | null, cell('player_elo') as number | null];
      const phase = PHASES.find((name) => name === cell('phase')) ?? phaseOf(trustedPosition(fen, chess960).chess);
      const category = givenCategory ?? 'positions';
      const stratum = stratumKey(picking.strata, category, phase, rating);
      if (!stratum || (ply !== null && (ply < picking.minPly || ply > picking.maxPly))) return [];
      const fields = {
        fen,
        split,
        source_game_id: game,
        source_ply: ply,
        phase,
        source_category: givenCategory ?? cell('source_category') ?? category,
        played_move: cell('played_move'),
        player_elo: rating,
        opponent_elo: cell('opponent_elo'),
        result: cell('result'),
        site: cell('site'),
        start_fen: cell('start_fen'),
        history: cell('history'),
      };
      const priority = fractionOf(`${picking.seed}:${fen}`);
      const place = { stratum, priority, game: Math.floor(fractionOf(fen) * 2 ** 48) };
      return makeCandidate(fields, columns, place, ownCellsOf(extras));
    });
  }
}
