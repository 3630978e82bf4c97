// The held-out rows of a dataset of people's moves, each with what a human model says of it.

import { resolve } from 'node:path';
import { gameOfRow } from '../../chess/history.js';
import type { PlayedGame } from '../../chess/played-game.js';
import { type JobContext, withProgress } from '../../context.js';
import { readRows } from '../../dataset/reader.js';
import { type DatasetRow, labelOf, withNamedExtras } from '../../dataset/row.js';
import { InputError } from '../../errors.js';
import { inOrder } from '../../io/in-order.js';
import { Journal } from '../../io/journal.js';
import type { HumanModel } from '../../players/human/model.js';
import type { Outlook } from '../../players/human/outlook.js';
import { type PackedLabel, packLabel, unpackLabel } from '../../recipe/packed-label.js';
import type { DatasetManifest } from '../../store/manifest.js';
import { formatCount, plural, quote } from '../../text.js';

/** The first is fitted on, and the second measured on. */
const SPLITS = ['validation', 'test'] as const;
const COLUMNS = ['played_move', 'player_elo', 'source_ply', 'history'];
/** What is kept of each row stays in memory. */
const MAX_ROWS = 500_000;

export type HeldOutSplit = (typeof SPLITS)[number];

export interface HumanMove {
  row: DatasetRow;
  game: PlayedGame;
  played: string;
  rating: number;
}

export class HeldOut {
  private readonly rows: number;

  constructor(
    readonly folder: string,
    readonly manifest: DatasetManifest,
  ) {
    const lacking = [
      ...COLUMNS.filter((name) => !manifest.extra_columns.some((column) => column.name === name)).map(
        (name) => `${name} column`,
      ),
      ...SPLITS.filter((name) => !manifest.splits[name]).map((name) => `${name} split`),
    ];
    if (lacking[0]) {
      throw new InputError(
        `${folder} has no ${lacking[0]}. Label a plan from rated games, made with \`gen-policy plan GAMES --history --splits 60,20,20\`.`,
      );
    }
    this.rows = SPLITS.reduce((sum, name) => sum + (manifest.splits[name]?.rows ?? 0), 0);
    if (this.rows > MAX_ROWS) {
      throw new InputError(
        `${folder} has ${formatCount(this.rows)} held-out rows, over the limit of ${formatCount(MAX_ROWS)}. Make its plan with --max-games, or other --splits.`,
      );
    }
  }

  /** With `isOwnRecipe` the model reads the stored labels. Without it, its teacher labels each position again. */
  async read<Kept>(
    model: HumanModel,
    isOwnRecipe: boolean,
    keep: (move: HumanMove, outlook: Outlook) => Kept,
    context: JobContext,
  ): Promise<Record<HeldOutSplit, Kept[]>> {
    const kept: Record<HeldOutSplit, Kept[]> = { validation: [], test: [] };
    const identity = [model.record.teacher, resolve(this.folder)];
    const journal = isOwnRecipe ? undefined : await Journal.open<PackedLabel>('calibrate', identity, context);
    async function ask(move: HumanMove): Promise<[HumanMove, Outlook]> {
      const { game, row } = move;
      const packed = await journal?.remember(game.position.fen, async () => packLabel(await model.label(game)));
      return [move, await model.outlookOf(game, packed ? unpackLabel(packed) : labelOf(row))];
    }
    await withProgress(context, { title: 'Reading', unit: 'rows', total: this.rows }, async (progress) => {
      for await (const [move, outlook] of inOrder(this.moves(), ask, ({ length }) => length < 8 * model.concurrency)) {
        context.signal.throwIfAborted();
        kept[move.row.split as HeldOutSplit].push(keep(move, outlook));
        progress.advance();
      }
    }).finally(() => journal?.close());
    const skipped = this.rows - kept.validation.length - kept.test.length;
    if (skipped) context.log.warn(`${plural(skipped, 'row')} without a played_move or a player_elo cannot be used.`);
    return kept;
  }

  private async *moves(): AsyncGenerator<HumanMove> {
    const { folder, manifest } = this;
    for await (const rows of readRows(folder, manifest, ({ split }) => SPLITS.includes(split as HeldOutSplit))) {
      for (const row of rows.map((stored) => withNamedExtras(stored, manifest.extra_columns))) {
        const { fen, history, start_fen, played_move, plan_index } = row;
        const rating = Number(row.player_elo);
        if (!played_move || !(rating > 0)) continue;
        const game = gameOfRow(fen, history, start_fen, manifest.recipe.chess960);
        const played = game.ok && game.value.spell(String(played_move));
        if (game.ok && played) yield { row, game: game.value, played, rating };
        else {
          const cause = game.ok ? `played_move ${quote(String(played_move))} is not a legal move` : game.reason;
          throw new InputError(`${folder}, row ${plan_index}: ${cause}. Correct the plan, and label it again.`);
        }
      }
    }
  }
}
