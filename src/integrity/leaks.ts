// The check of `verify` that no game is in two splits, nor any player if the folder is split by player.

import { join } from 'node:path';
import { type JobContext, withProgress } from '../context.js';
import { cellsIn, originsIn, readBatches } from '../dataset/reader.js';
import { readTokenGames } from '../dataset/tokens.js';
import { DistinctCounter, describeOverlap } from '../io/spill.js';
import { isPlayerColumn, playerKey } from '../splits/identity.js';
import type { DatasetManifest, Manifest } from '../store/manifest.js';
import { holdoutOf } from '../store/parents.js';

export interface Fault {
  fault: string;
  count: number;
  /** Where it first occurs. */
  first: string;
}

export class LeakFinder {
  private readonly games = new DistinctCounter();
  private readonly players = new DistinctCounter();
  private readonly isByPlayer: boolean;

  constructor(manifest: Manifest) {
    this.isByPlayer = holdoutOf(manifest).split_by === 'player';
  }

  add(game: string, players: readonly (string | undefined)[], split: string, row: number): void {
    if (game) this.games.add(game, split, row);
    for (const name of this.isByPlayer ? players : []) if (name) this.players.add(playerKey(name), split, row);
  }

  /** `place` says what the rows' numbers are. `games` are those of each split. */
  async result(signal: AbortSignal, place?: string): Promise<{ faults: Fault[]; games: Map<string, number> }> {
    const [game, player] = [await this.games.count(signal), await this.players.count(signal)];
    const faults = Object.entries({ game, player })
      .filter(([, { overlap }]) => overlap.count)
      .map(([unit, { overlap }]) => ({
        fault: `a ${unit} is in two splits`,
        count: overlap.count,
        first: describeOverlap(overlap, place),
      }));
    return { faults, games: game.distinct };
  }

  close(): void {
    this.games.close();
    this.players.close();
  }
}

/** For a folder whose other rules we cannot check. Its files must be known to be sound. */
export function findLeaks(
  folder: string,
  manifest: Exclude<Manifest, DatasetManifest>,
  context: JobContext,
): Promise<Fault[]> {
  return withProgress(context, { title: 'Checking splits', unit: 'rows', total: undefined }, async (progress) => {
    const finder = new LeakFinder(manifest);
    let row = 0;
    try {
      if (manifest.kind === 'tokens') {
        for await (const games of progress.track(readTokenGames(folder, manifest)))
          for (const { id, players, split } of games) finder.add(id, players, split, row++);
        return (await finder.result(context.signal, 'game')).faults;
      }
      const named =
        manifest.kind === 'export' ? manifest.extra_columns.map(({ name }) => name).filter(isPlayerColumn) : [];
      const columns = ['fen', 'plan_index', 'split', 'source_game_id', ...named];
      for (const shard of manifest.shards) {
        for await (const batch of progress.track(readBatches(join(folder, shard.file), { columns }))) {
          const indices = cellsIn(batch, 'plan_index');
          // Another tool's rows may say their split, and lie in one file.
          for (const [at, { game, player, split }] of originsIn(batch).entries())
            finder.add(
              game,
              [player],
              (manifest.kind === 'retargeted' && split) || shard.split,
              Number(indices[at] ?? row++),
            );
        }
      }
      return (await finder.result(context.signal)).faults;
    } finally {
      finder.close();
    }
  });
}
