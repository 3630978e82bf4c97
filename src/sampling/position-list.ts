import { PHASES, phaseOf, trustedPosition } from '../chess/position.js';
import { SPLIT_FLAGS } from '../chess/splits.js';
import { type JobContext, SILENT } from '../context.js';
import type { Cell } from '../io/columns.js';
import { checkPlan, listRejections, readCheckedRows } from '../plan/check.js';
import { Plan } from '../plan/plan.js';
import { fractionOf } from '../random.js';
import { plural, printable } from '../text.js';
import { type Candidate, makeCandidate, planColumns, stratumKey } from './candidate.js';
import type { Picking } from './pick-thread.js';

export interface ListCounts {
  positions_read: number;
  positions_invalid: number;
}

/** Makes a candidate of every valid row of a plan. Game filters and the limit per game do not apply. */
export async function* listCandidates(
  path: string,
  givenCategory: string | undefined,
  picking: Picking,
  counts: ListCounts,
  { log, signal }: JobContext,
): AsyncGenerator<Candidate[]> {
  const chess960 = picking.filters.chess960 === true;
  const plan = await Plan.open(path, chess960, signal);
  const check = await checkPlan(plan, { first: 0, end: plan.rows }, { log: SILENT, signal });
  const { invalidRows, firstInvalid } = check;
  counts.positions_read += plan.rows;
  counts.positions_invalid += invalidRows;
  if (invalidRows)
    log.warn(
      `${plural(invalidRows, 'invalid row')} left out:\n${listRejections(plan, firstInvalid.slice(0, 3), invalidRows)}`,
    );
  for (const warning of plan.warnings) log.warn(warning);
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
  const dropped = plan.extraColumns.map(({ name }) => name).filter((name) => !places.has(name));
  if (dropped.length) log.note(`Columns of ${path} that the plan leaves out: ${printable(dropped.join(', '))}`);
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
      return makeCandidate(fields, columns, { stratum, priority, game: Math.floor(fractionOf(fen) * 2 ** 48) });
    });
  }
}
