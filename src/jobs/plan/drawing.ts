// Offers the rows of an old plan, of sources and of self-play to the sampler.

import { type JobContext, withProgress } from '../../context.js';
import { InputError } from '../../errors.js';
import type { GameScan } from '../../games/scan.js';
import { totalBytes } from '../../games/sources.js';
import { displayName } from '../../io/text-file.js';
import { type Candidate, planColumns } from '../../sampling/candidate.js';
import type { Gate } from '../../sampling/gate.js';
import type { OldPlan } from '../../sampling/old-plan.js';
import { OwnColumns } from '../../sampling/own-columns.js';
import type { PickSettings } from '../../sampling/pick-thread.js';
import { candidateMaker, type Lists, listCandidates } from '../../sampling/position-list.js';
import { Sampler } from '../../sampling/sampler.js';
import { playGames } from '../../sampling/self-play.js';
import type { Sampling } from '../../store/provenance.js';
import { plural } from '../../text.js';
import { categoryOf, type PlanOptions, SELF_PLAY, type Source } from './options.js';

/** Other games could follow other shares without harm. Other players could not, since a player's rows are everywhere. */
function compareSplitting({ path, sampling }: OldPlan, { picking }: PlanOptions, { log }: JobContext): void {
  const flagsOf = ({ splits, split_seed, split_by }: Pick<Sampling, 'splits' | 'split_seed' | 'split_by'>): string =>
    `--splits ${splits} --split-seed ${split_seed} --split-by ${split_by}`;
  const [was, is] = [sampling && flagsOf(sampling), flagsOf({ ...picking.splitting, split_by: picking.splitBy })];
  if (was === is) return;
  if (picking.splitBy === 'player' || sampling?.split_by === 'player') {
    const way = was
      ? `was sampled with ${was}. Give the same`
      : 'does not say that it is split by player. Leave out --split-by';
    throw new InputError(`a player could end up in two splits, because ${path} ${way}.`);
  }
  if (was) log.warn(`${path} was sampled with ${was}. Its games keep their splits, but new ones go by ${is}.`);
}

export class Drawing {
  readonly sampler: Sampler;
  readonly lists: Lists;
  isCutShort = false;

  constructor(
    private readonly options: PlanOptions,
    private readonly gate: Gate,
    readonly scan: GameScan<PickSettings, Candidate[]>,
    private readonly context: JobContext,
  ) {
    this.sampler = new Sampler(options.quotas, (game) => gate.keptRowsOf(game));
    const own = new OwnColumns(planColumns(options.picking));
    this.lists = { counts: { positions_read: 0, positions_invalid: 0 }, own };
  }

  async keep(old: OldPlan): Promise<void> {
    const { options, context, sampler } = this;
    compareSplitting(old, options, context);
    const has = (name: string): boolean => old.extraColumns.some((column) => column.name === name);
    if (has('history') && !options.picking.history)
      context.log.warn(`${old.path} has a history column, which new rows get only with --history.`);
    if (has('player') && !options.picking.namesPlayers)
      context.log.warn(`${old.path} has a player column, which new rows get only with --name-players.`);
    const { candidateOf } = candidateMaker(old, { isKept: true }, options.picking, this.lists.own, context.log);
    sampler.beginSource(old.path);
    await withProgress(context, { title: 'Keeping', unit: 'rows', total: old.record.rows }, async (progress) => {
      for await (const rows of progress.track(old.rows())) sampler.keep(this.gate.keep(rows.flatMap(candidateOf)));
    });
    const { rows = Infinity } = options.quotas;
    if (rows >= sampler.keptRows) return;
    throw new InputError(
      `--rows ${rows} is the total, but ${old.path} alone has ${plural(sampler.keptRows, 'row')}. Raise it, or shrink a dataset with \`gen-policy select --rows\`.`,
    );
  }

  async read(sources: Source[]): Promise<void> {
    const { options, context, sampler, scan } = this;
    await withProgress(context, { title: 'Reading', unit: 'bytes', total: totalBytes(sources) }, async (progress) => {
      for (const source of sources) {
        sampler.beginSource(displayName(source.path));
        if (source.kind === 'positions') {
          for await (const batch of listCandidates(source, source.given.category, options.picking, this.lists, context))
            sampler.add(this.gate.admit(batch));
          progress.advance(source.bytes ?? 0);
        } else {
          const settings = this.settingsWith({ category: categoryOf(source) });
          await scan.runFile(source, settings, this.take, progress, context.signal);
        }
      }
    });
    this.isCutShort = scan.isFull;
  }

  async play(games: number): Promise<Sampling['self_play']> {
    const { options, context } = this;
    // Engine games have no player, rating, clock or termination to go by.
    const settings = this.settingsWith({
      category: SELF_PLAY,
      filters: { chess960: options.picking.filters.chess960 },
      splitBy: 'game',
    });
    this.scan.maxGames = Infinity;
    this.sampler.beginSource(SELF_PLAY);
    const { engine_id } = await playGames(games, options.picking.seed, options, context, (batch) =>
      this.scan.run({ name: SELF_PLAY, hasRows: true, batches: [batch] }, settings, this.take, context.signal),
    );
    return { games, engine_id };
  }

  /** The thresholds change as the sampler fills, so each batch asks anew. */
  private settingsWith(own: Partial<PickSettings> & { category: string }): () => PickSettings {
    return () => ({ ...this.options.picking, ...own, thresholds: this.sampler.thresholds() });
  }

  private readonly take = (kept: { product: Candidate[] }[]): void =>
    this.sampler.addGames(kept.map(({ product }) => this.gate.admitGame(product)));
}
