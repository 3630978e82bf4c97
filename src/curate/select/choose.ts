// `select`'s first pass: settles which rows stay, in which split, and in what order.

import { setImmediate } from 'node:timers/promises';
import { type JobContext, withProgress } from '../../context.js';
import { miscounted } from '../../dataset/plan-rows.js';
import { Scan, shardSlices } from '../../dataset/scan.js';
import { InputError, must } from '../../errors.js';
import { compiledUrl } from '../../io/package.js';
import { KeySpill } from '../../io/spill.js';
import { seededRandom } from '../../random.js';
import type { SplitRule } from '../../splits/deal.js';
import { compareSplits, MAX_SPLITS, STANDARD_SPLITS } from '../../splits/names.js';
import type { TestSet } from '../../splits/test-set.js';
import { rangeOf } from '../../store/manifest.js';
import { LEFT_OUT_REASONS, type LeftOutReason } from '../../store/provenance.js';
import type { ChooseScan, RowKeys } from './choose-thread.js';
import { type Parents, settingsOf } from './parents.js';

const LEFT_OUT = -1;

export interface Choosing {
  where: string | undefined;
  /** Only to deal the rows anew. */
  rule: SplitRule | undefined;
  isByPlayer: boolean;
  keepDuplicates: boolean;
  rows: number | undefined;
  shuffle: boolean;
  seed: number;
  workers: number | undefined;
}

/** The arrays have an entry for each slot, and are shared with threads. */
export interface Choice {
  /** In the order of `compareSplits`, after an empty name for a slot without a row. */
  splitNames: string[];
  splits: Uint8Array;
  /** The new `plan_index`, or a negative number for a row that is left out. */
  indices: Int32Array;
  rows: number;
  leftOut: Record<LeftOutReason, number>;
}

class Chooser {
  readonly choice: Choice;
  private readonly players = new KeySpill();
  private readonly games = new KeySpill();
  private readonly positions = new KeySpill();
  private readonly lastIndex = new Map<string, number>();

  constructor(
    private readonly parents: Parents,
    private readonly options: Choosing,
  ) {
    const given = parents.all.flatMap(({ shards }) => shards.map(({ split }) => split));
    const names = [...new Set(options.rule ? STANDARD_SPLITS : given)].sort(compareSplits);
    if (names.length > MAX_SPLITS)
      throw new InputError(`the datasets have over ${MAX_SPLITS} splits together. Deal the games anew with --splits.`);
    this.choice = {
      splitNames: ['', ...names],
      splits: new Uint8Array(new SharedArrayBuffer(parents.slots)),
      indices: new Int32Array(new SharedArrayBuffer(4 * parents.slots)).fill(LEFT_OUT),
      rows: 0,
      leftOut: Object.fromEntries(Object.keys(LEFT_OUT_REASONS).map((reason) => [reason, 0])) as Choice['leftOut'],
    };
  }

  add({ parent, shard: place, index, position, leftOut: reasons, games, player, newSplit }: RowKeys): void {
    const { splitNames, splits, indices, leftOut } = this.choice;
    const { folder, manifest, shards, slotOfZero } = must(this.parents.all[parent]);
    const shard = must(shards[place]);
    const { first, end } = rangeOf(manifest);
    const stream = `${parent} ${shard.split}`;
    let next = Math.max(first, shard.first_row, this.lastIndex.get(stream) ?? 0);
    const limit = Math.min(end, shard.end_row);
    for (let at = 0; at < index.length; at++) {
      const own = index[at] as number;
      const slot = slotOfZero + own;
      // The second pass finds a shard's rows by their slots.
      if (!(own >= next && own < limit) || splits[slot]) throw miscounted(folder);
      next = own + 1;
      const split = splitNames.indexOf(newSplit ? (newSplit[at] ?? 'train') : shard.split);
      splits[slot] = split;
      const reason = reasons[at];
      if (reason) leftOut[reason]++;
      else {
        indices[slot] = 0;
        this.choice.rows++;
        for (const id of games?.[at] ?? []) this.games.add(id, split, slot);
        if (player?.[at]) this.players.add(player[at] as string, split, slot);
        this.positions.add(position[at] as string, split, slot);
      }
    }
    this.lastIndex.set(stream, next);
  }

  /** What is in several splits stays only in the first. But a game that is dealt by player goes to the last, as in `plan`. */
  async resolve(signal: AbortSignal): Promise<void> {
    const ofGames = this.options.rule?.split_by === 'player' ? Math.max : Math.min;
    await this.players.forEachGroup(
      (splits, slots) => this.keepOneSplit(splits, slots, 'player_in_two_splits'),
      signal,
    );
    await this.games.forEachGroup(
      (splits, slots) => this.keepOneSplit(splits, slots, 'game_in_two_splits', ofGames),
      signal,
    );
    await this.positions.forEachGroup((splits, slots) => {
      if (slots.length === 1) return;
      this.keepOneSplit(splits, slots, 'position_in_two_splits');
      if (this.options.keepDuplicates) return;
      const left = slots.filter((slot) => this.isKept(slot));
      const first = left.reduce((a, b) => Math.min(a, b), Infinity);
      for (const slot of left) if (slot !== first) this.leaveOut(slot, 'duplicate');
    }, signal);
  }

  /** A sample is the start of the shuffle, so a larger one with the same seed holds a smaller one. */
  async number(signal: AbortSignal): Promise<void> {
    const { indices } = this.choice;
    const { rows: wanted = Infinity, shuffle, seed } = this.options;
    const order = new Uint32Array(shuffle || wanted < this.choice.rows ? this.choice.rows : 0);
    for (let slot = 0, at = 0; at < order.length; slot++) if (this.isKept(slot)) order[at++] = slot;
    const random = seededRandom(`${seed}:select`);
    for (let at = 0; at < order.length; at++) {
      // Lets signals and heartbeats through.
      if (at % 65_536 === 0) await setImmediate(undefined, { signal });
      const other = at < wanted ? at + Math.floor(random() * (order.length - at)) : at;
      const slot = order[other] as number;
      order[other] = order[at] as number;
      if (at < wanted) indices[slot] = at;
      else this.leaveOut(slot, 'not_drawn');
    }
    if (!shuffle) for (let slot = 0, at = 0; slot < indices.length; slot++) if (this.isKept(slot)) indices[slot] = at++;
  }

  close(): void {
    this.players.close();
    this.games.close();
    this.positions.close();
  }

  private isKept(slot: number): boolean {
    return this.choice.indices[slot] !== LEFT_OUT;
  }

  private keepOneSplit(
    splits: readonly number[],
    slots: readonly number[],
    reason: LeftOutReason,
    choose = Math.min,
  ): void {
    let chosen: number | undefined;
    for (const [at, slot] of slots.entries())
      if (this.isKept(slot)) chosen = choose(chosen ?? must(splits[at]), must(splits[at]));
    for (const [at, slot] of slots.entries())
      if (this.isKept(slot) && splits[at] !== chosen) this.leaveOut(slot, reason);
  }

  private leaveOut(slot: number, reason: LeftOutReason): void {
    this.choice.indices[slot] = LEFT_OUT;
    this.choice.rows--;
    this.choice.leftOut[reason]++;
  }
}

export async function chooseRows(
  parents: Parents,
  options: Choosing,
  testSet: TestSet | undefined,
  context: JobContext,
): Promise<Choice> {
  const { where, rule, isByPlayer, workers } = options;
  const { all, extraColumns } = parents;
  // Within one dataset no game is in two splits, until it is dealt anew.
  const wantsGames = all.length > 1 || rule !== undefined;
  const settings = {
    parents: settingsOf(parents),
    extraColumns,
    where,
    testSet,
    wantsGames,
    isByPlayer,
    rule,
  };
  const rows = all.reduce((sum, { manifest }) => sum + manifest.rows, 0);
  const slices = all.flatMap(({ shards }, parent) =>
    shards.flatMap(({ stored }, shard) => shardSlices(stored, { parent, shard })),
  );
  const chooser = new Chooser(parents, options);
  try {
    const module = compiledUrl('curate/select/choose-thread.js');
    await Scan.run({ module, settings, title: 'Choosing', rows, workers }, context, async (scan: Scan<ChooseScan>) => {
      for await (const keys of scan.read(slices)) chooser.add(keys);
    });
    await withProgress(context, { title: 'Finding repeats', unit: 'rows', total: undefined }, async () => {
      await chooser.resolve(context.signal);
      await chooser.number(context.signal);
    });
    return chooser.choice;
  } finally {
    chooser.close();
  }
}
