// Reads the old plan, the sources and self-play games, and gives the sampler the rows that may get into the plan.

import { type JobContext, withProgress } from '../context.js';
import type { PlanRow } from '../dataset/row.js';
import { InputError } from '../errors.js';
import type { GameScan } from '../games/scan.js';
import { totalBytes } from '../games/sources.js';
import { NumberSet } from '../io/number-set.js';
import { displayName } from '../io/text/text-file.js';
import { OwnColumns } from '../plan/own-columns.js';
import { hashNumber } from '../random.js';
import { haveIdsFromMoves } from '../splits/inherit.js';
import { idsOfRow, type RowOrigin } from '../splits/row-origin.js';
import {
  type Excluded,
  findStoredGame,
  StoredGameCollector,
  type StoredGames,
  storedSplitOfPlayer,
  whyExcluded,
} from '../splits/stored-games.js';
import type { Sampling } from '../store/provenance.js';
import { plural } from '../text.js';
import type { PlanSettings } from './candidate.js';
import { categoryOfSource, type PlanSource, SELF_PLAY } from './options.js';
import type { Offers, PickSettings } from './pick-thread.js';
import type { Sampler } from './sampler.js';
import { playGames } from './self-play.js';
import { ListRows, type StoredRows } from './stored-rows.js';

type Collectors = (StoredGameCollector | undefined)[];

function addMembers({ originOf, parents }: StoredRows, rows: PlanRow[], collectors: Collectors): void {
  const hasIdsFromMoves = haveIdsFromMoves(parents);
  for (const collector of collectors) for (const row of rows) collector?.addRow(originOf(row), hasIdsFromMoves);
}

export class CandidateCollector {
  readonly own: OwnColumns;
  readonly listCounts = { positions_read: 0, positions_invalid: 0 };
  /** Rows that `--exclude` removed. Those of a whole game from a source are never made, so they are not counted. */
  readonly excludedRows: Record<Excluded, number> = { position: 0, game: 0, history: 0 };
  /** The games of the stored rows that were removed for their game. */
  readonly excludedGames = new NumberSet();
  hasRespelledGames = false;
  private readonly seenGames = new NumberSet();
  /** The old plan's games and players, whose splits the rows of a list take. */
  private keptGames: StoredGames | undefined;
  /** Those of the old plan and the lists, whose splits the rows of a game take. */
  private storedGames: StoredGames | undefined;

  constructor(
    private readonly settings: PlanSettings,
    private readonly sampler: Sampler,
    private readonly scan: GameScan<PickSettings, Offers>,
    private readonly context: JobContext,
  ) {
    this.own = new OwnColumns(settings.columns);
  }

  async read(sources: PlanSource[], lists: Map<PlanSource, StoredRows>, old: StoredRows | undefined): Promise<void> {
    const { settings, context, sampler, scan } = this;
    const hasGames = sources.length > lists.size || settings.selfPlay;
    const kept = old && lists.size ? new StoredGameCollector() : undefined;
    const stored = hasGames && (old || lists.size) ? new StoredGameCollector() : undefined;
    if (old) await this.keep(old, [kept, stored]);
    for (const list of stored ? lists.values() : [])
      for await (const rows of list.rows(settings.rule)) addMembers(list, rows, [stored]);
    this.keptGames = kept?.finish();
    this.storedGames = stored?.finish();
    await withProgress(context, { title: 'Reading', unit: 'bytes', total: totalBytes(sources) }, async (progress) => {
      for (const source of sources) {
        sampler.beginSource(displayName(source.path));
        const list = lists.get(source);
        if (list) {
          await this.readList(list, source.given.category);
          progress.advance(source.bytes ?? 0);
        } else {
          const pickSettings = this.settingsOfGames(categoryOfSource(source), settings);
          await scan.runFile(source, pickSettings, this.takeGames, progress);
        }
      }
    });
  }

  async play(games: number): Promise<Sampling['self_play']> {
    const { settings, context, scan } = this;
    // Engine games have no player, rating, clock or termination to go by.
    const pickSettings = this.settingsOfGames(SELF_PLAY, {
      ...settings,
      filters: { chess960: settings.chess960 },
      rule: { ...settings.rule, split_by: 'game' },
    });
    scan.maxGames = Infinity;
    this.sampler.beginSource(SELF_PLAY);
    const engine_id = await playGames(games, settings, context, (batch) =>
      scan.run({ name: SELF_PLAY, hasRows: true, batches: [batch] }, pickSettings, this.takeGames),
    );
    return { games, engine_id };
  }

  private async keep(old: StoredRows, collectors: Collectors): Promise<void> {
    const { settings, context, sampler } = this;
    const listRows = new ListRows(old, settings, this.own, context.log);
    sampler.beginSource(old.path);
    await withProgress(context, { title: 'Keeping', unit: 'rows', total: old.record.rows }, async (progress) => {
      for await (const rows of progress.track(old.rows(settings.rule))) {
        addMembers(old, rows, collectors);
        sampler.keep(rows.filter((row) => !this.isExcluded(old, row)).map((row) => listRows.kept(row)));
      }
    });
    const dropped = old.record.rows - sampler.keptRows;
    if (dropped) context.log.warn(`--exclude drops ${plural(dropped, 'row')} of ${old.path} too.`);
    const { rows = Infinity } = settings;
    if (rows >= sampler.keptRows) return;
    throw new InputError(
      `--rows ${rows} is the total, but ${old.path} alone has ${plural(sampler.keptRows, 'row')}. Raise it, or shrink a dataset with \`gen-policy select --rows\`.`,
    );
  }

  /** Game filters and the limit per game do not apply to a list. */
  private async readList(list: StoredRows, category: string | undefined): Promise<void> {
    const { settings, listCounts, sampler } = this;
    const listRows = new ListRows(list, settings, this.own, this.context.log);
    listRows.warnOfLackingColumns();
    for await (const rows of list.rows(settings.rule)) {
      const candidates = rows.flatMap((row) => {
        if (this.isExcluded(list, row) || sampler.isKept(row)) return [];
        const split = this.keptGames ? this.splitOfListed(this.keptGames, list.originOf(row)) : row.split;
        if (split === undefined) return [];
        return listRows.candidate({ ...row, split }, category, listCounts.positions_read + row.index);
      });
      sampler.add(candidates);
    }
    listCounts.positions_read += list.range.end;
    listCounts.positions_invalid += list.range.end - list.record.rows;
  }

  private isExcluded({ originOf }: StoredRows, row: PlanRow): boolean {
    const { testSet } = this.settings;
    const reason = testSet && whyExcluded(testSet, originOf(row));
    if (reason) this.excludedRows[reason]++;
    if (reason === 'game') this.excludedGames.add(hashNumber(row.game));
    return reason !== undefined;
  }

  /** A list's row takes its game's split in the old plan. Undefined if that would put its player into two splits. */
  private splitOfListed(kept: StoredGames, row: RowOrigin): string | undefined {
    const split = findStoredGame(kept, idsOfRow(row))?.split ?? row.split;
    if (!row.player || this.settings.rule.split_by === 'game') return split;
    return split === (storedSplitOfPlayer(kept, row.player) ?? row.split) ? split : undefined;
  }

  /** The thresholds change as the sampler fills, so each batch asks anew. */
  private settingsOfGames(category: string, settings: PlanSettings): () => PickSettings {
    return () => ({ ...settings, category, stored: this.storedGames, thresholds: this.sampler.thresholds() });
  }

  private readonly takeGames = (games: Offers[]): void => {
    const candidates = games.flatMap(({ candidates, excluded, isRespelled }) => {
      for (const reason of excluded) this.excludedRows[reason]++;
      if (candidates.length || excluded.length) this.hasRespelledGames ||= isRespelled;
      // Most games of a dump offer nothing.
      if (!candidates[0]) return [];
      // Other players may have played the same moves, and would put the same game into another split.
      if (this.settings.rule.split_by === 'player' && !this.seenGames.add(candidates[0].game)) return [];
      return this.sampler.besideKept(candidates);
    });
    this.sampler.add(candidates);
  };
}
