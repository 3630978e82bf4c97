// Offers the rows of an old plan, of sources and of self-play to the sampler.

import { type JobContext, withProgress } from '../context.js';
import { InputError } from '../errors.js';
import type { GameScan } from '../games/scan.js';
import { totalBytes } from '../games/sources.js';
import { displayName } from '../io/text-file.js';
import { OwnColumns } from '../plan/own-columns.js';
import { originReader } from '../splits/identity.js';
import type { Members } from '../splits/members.js';
import type { Sampling } from '../store/provenance.js';
import { plural } from '../text.js';
import { planColumns } from './candidate.js';
import { Gate } from './gate.js';
import { categoryName, type PlanOptions, SELF_PLAY, type Source } from './options.js';
import type { Offers, Picking, PickSettings } from './pick-thread.js';
import { candidateMaker, type ListCounts, warnOfLackingColumns } from './position-list.js';
import { Sampler } from './sampler.js';
import { playGames } from './self-play.js';
import type { StoredRows } from './stored-rows.js';

export class Drawing {
  readonly sampler: Sampler;
  readonly gate: Gate;
  readonly own: OwnColumns;
  readonly counts: ListCounts = { positions_read: 0, positions_invalid: 0 };
  isCutShort = false;
  hasRespelledGames = false;

  constructor(
    private readonly options: PlanOptions,
    private readonly picking: Picking,
    readonly scan: GameScan<PickSettings, Offers>,
    private readonly context: JobContext,
  ) {
    this.gate = new Gate(picking);
    this.sampler = new Sampler(options.quotas, (game) => this.gate.keptRowsOf(game));
    this.own = new OwnColumns(planColumns(picking));
  }

  async keep(old: StoredRows): Promise<void> {
    const { options, picking, context, sampler, gate } = this;
    const names = old.extraColumns.map(({ name }) => name);
    if (names.includes('history') && !picking.history)
      context.log.warn(`${old.path} has a history column, which new rows get only with --history.`);
    if (names.includes('player') && !picking.namesPlayers)
      context.log.warn(`${old.path} has a player column, which new rows get only with --name-players.`);
    const { candidateOf } = candidateMaker(old, { isKept: true }, picking, this.own, context.log);
    const originOf = originReader(names);
    sampler.beginSource(old.path);
    await withProgress(context, { title: 'Keeping', unit: 'rows', total: old.record.rows }, async (progress) => {
      for await (const rows of progress.track(old.rows(picking.rule))) {
        const candidates = rows.filter((row) => !gate.isExcluded(originOf(row))).flatMap(candidateOf);
        gate.keep(candidates);
        sampler.keep(candidates);
      }
    });
    const dropped = old.record.rows - sampler.keptRows;
    if (dropped) context.log.warn(`--exclude drops ${plural(dropped, 'row')} of ${old.path} too.`);
    const { rows = Infinity } = options.quotas;
    if (rows >= sampler.keptRows) return;
    throw new InputError(
      `--rows ${rows} is the total, but ${old.path} alone has ${plural(sampler.keptRows, 'row')}. Raise it, or shrink a dataset with \`gen-policy select --rows\`.`,
    );
  }

  /** `kept` are the games and players of the old plan. */
  async read(sources: Source[], lists: Map<Source, StoredRows>, kept: Members | undefined): Promise<void> {
    const { context, sampler, scan } = this;
    await withProgress(context, { title: 'Reading', unit: 'bytes', total: totalBytes(sources) }, async (progress) => {
      for (const source of sources) {
        sampler.beginSource(displayName(source.path));
        const list = lists.get(source);
        if (list) {
          await this.readList(list, source.given.category, kept);
          progress.advance(source.bytes ?? 0);
        } else {
          const settings = this.settingsWith({ category: categoryName(source) });
          await scan.runFile(source, settings, this.take, progress, context.signal);
        }
      }
    });
    this.isCutShort = scan.isFull;
  }

  async play(games: number): Promise<Sampling['self_play']> {
    const { options, picking, context } = this;
    // Engine games have no player, rating, clock or termination to go by.
    const settings = this.settingsWith({
      category: SELF_PLAY,
      filters: { chess960: picking.filters.chess960 },
      rule: { ...picking.rule, split_by: 'game' },
    });
    this.scan.maxGames = Infinity;
    this.sampler.beginSource(SELF_PLAY);
    const { engine_id } = await playGames(games, picking.seed, options, context, (batch) =>
      this.scan.run({ name: SELF_PLAY, hasRows: true, batches: [batch] }, settings, this.take, context.signal),
    );
    return { games, engine_id };
  }

  /** Every valid row is offered. Game filters and the limit per game do not apply. */
  private async readList(list: StoredRows, category: string | undefined, kept: Members | undefined): Promise<void> {
    const { picking, counts, gate, context } = this;
    const place = { category, rowsBefore: counts.positions_read };
    const { has, candidateOf } = candidateMaker(list, place, picking, this.own, context.log);
    warnOfLackingColumns(list.path, has, picking, context.log);
    counts.positions_read += list.range.end;
    counts.positions_invalid += list.range.end - list.record.rows;
    const originOf = originReader(list.extraColumns.map(({ name }) => name));
    for await (const rows of list.rows(picking.rule)) {
      const candidates = rows.flatMap((row) => {
        const split = gate.splitOf(originOf(row), kept);
        return split === undefined ? [] : candidateOf({ ...row, split });
      });
      this.sampler.add(gate.admit(candidates));
    }
  }

  /** The thresholds change as the sampler fills, so each batch asks anew. */
  private settingsWith(own: Partial<PickSettings> & { category: string }): () => PickSettings {
    return () => ({ ...this.picking, ...own, thresholds: this.sampler.thresholds() });
  }

  private readonly take = (games: { product: Offers }[]): void => {
    // Most games of a dump offer nothing.
    const offers = games
      .map(({ product }) => product)
      .filter(({ candidates, excluded }) => candidates.length || excluded.length);
    this.hasRespelledGames ||= offers.some(({ isRespelled }) => isRespelled);
    this.sampler.addGames(offers.map((one) => this.gate.admitGame(one)));
  };
}
