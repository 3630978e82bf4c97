// What the two fits of `calibrate --model` share: they read a dataset's held-out moves, and write the model again.
// The rating map is fitted in map/calibrate.ts, and the bot in fit-bot.ts.

import { dirname, resolve } from 'node:path';
import { gameOfRow, type PlayedGame } from '../chess/played-game.js';
import { type JobContext, type Log, withProgress } from '../context.js';
import { ownLabels, readRows } from '../dataset/labels.js';
import { type DatasetRow, labelOf, withNamedExtras } from '../dataset/row.js';
import { InputError, must } from '../errors.js';
import { RATING_BAND } from '../games/rating-band.js';
import { makeFolder, writeDurably } from '../io/durable.js';
import { assertWritable, statIfPresent } from '../io/files.js';
import { inOrder } from '../io/in-order.js';
import { Journal } from '../io/journal.js';
import { HumanModel } from '../players/human/model.js';
import type { HumanPolicy } from '../players/human/policy.js';
import { isHumanModel, recordKey } from '../players/human/record.js';
import { type OnnxFile, readOnnxFile, withMetadata } from '../players/model/onnx-file.js';
import { type PackedLabel, packLabel, unpackLabel } from '../recipe/label.js';
import type { DatasetManifest } from '../store/manifest.js';
import { readDatasetManifest } from '../store/open.js';
import { formatCount, plural, quote } from '../text.js';
import type { Pace } from './pace.js';

/** The first is fitted on, and the second measured on. */
const SPLITS = ['validation', 'test'];
const COLUMNS = ['played_move', 'player_elo', 'source_ply', 'history'];
/** What is kept of each row stays in memory. */
const MAX_ROWS = 500_000;

export interface CalibrateOptions {
  model: string;
  output: string;
  scale: string;
  speeds: Pace[];
  workers?: number | undefined;
}

export interface HeldOut {
  folder: string;
  manifest: DatasetManifest;
  rows: number;
}

interface HeldOutMove {
  row: DatasetRow;
  game: PlayedGame;
  played: string;
  rating: number;
}

export async function openHeldOut(folder: string): Promise<HeldOut> {
  const manifest = await readDatasetManifest(folder);
  const column = COLUMNS.find((name) => !manifest.extra_columns.some((extra) => extra.name === name));
  const split = SPLITS.find((name) => !manifest.splits[name]);
  if (column || split) {
    throw new InputError(
      `${folder} has no ${column ? `${column} column` : `${split} split`}. Label a plan from rated games, made with \`gen-policy plan GAMES --history --splits 60,20,20\`.`,
    );
  }
  const rows = SPLITS.reduce((sum, name) => sum + must(manifest.splits[name]).rows, 0);
  if (rows > MAX_ROWS) {
    throw new InputError(
      `${folder} has ${formatCount(rows)} held-out rows, over the limit of ${formatCount(MAX_ROWS)}. Make its plan with --max-games, or other --splits.`,
    );
  }
  return { folder, manifest, rows };
}

async function* heldOutMoves({ folder, manifest }: HeldOut): AsyncGenerator<HeldOutMove> {
  for await (const rows of readRows(ownLabels(folder, manifest), ({ split }) => SPLITS.includes(split))) {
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

/** With `relabel` the model's teacher labels each position again. Without it, the model reads the stored labels. */
export async function readHeldOut<Kept>(
  heldOut: HeldOut,
  { file, relabel, workers }: { file: OnnxFile; relabel: boolean; workers: number | undefined },
  keep: (move: HeldOutMove, policy: HumanPolicy) => Kept,
  context: JobContext,
): Promise<[validation: Kept[], test: Kept[]]> {
  const model = await HumanModel.open(file, workers, context);
  const { teacher, record } = model;
  let journal: Journal<PackedLabel> | undefined;
  async function predict(move: HeldOutMove): Promise<[HeldOutMove, HumanPolicy]> {
    const { game, row } = move;
    const packed = await journal?.remember(game.position.fen, async () => packLabel(await teacher.label(game)));
    return [move, await model.policyOf(game, packed ? unpackLabel(packed) : labelOf(row))];
  }
  const validation: Kept[] = [];
  const test: Kept[] = [];
  try {
    if (relabel) journal = await Journal.open('calibrate', [record.teacher, resolve(heldOut.folder)], context);
    const predicted = inOrder(heldOutMoves(heldOut), predict, ({ length }) => length < 8 * teacher.concurrency);
    await withProgress(context, { title: 'Reading', unit: 'rows', total: heldOut.rows }, async (progress) => {
      for await (const [move, policy] of predicted) {
        context.signal.throwIfAborted();
        (move.row.split === 'test' ? test : validation).push(keep(move, policy));
        progress.advance();
      }
    });
  } finally {
    journal?.close();
    await model.close();
  }
  const skipped = heldOut.rows - validation.length - test.length;
  if (skipped) context.log.warn(`${plural(skipped, 'row')} without a played_move or a player_elo cannot be used.`);
  return [validation, test];
}

export function tooFewBands({ folder }: HeldOut, needed: string): InputError {
  return new InputError(
    `${folder} has no two neighbouring bands of ${RATING_BAND} points with ${needed} in both validation and test. ` +
      'Use more games, or other --splits.',
  );
}

/**
 * Checks `output` before the work begins, and gives the function that writes the model there with its new fit.
 * It may replace a model with the same weights, whose other fits it then keeps, and nothing else.
 * `kept` is the file whose `part` is being changed.
 */
export async function modelWriter(
  file: OnnxFile,
  part: 'rating_map' | 'bot',
  output: string,
  log: Log,
): Promise<{ kept: OnnxFile; write: (fit: object) => Promise<void> }> {
  if (!/\.onnx$/i.test(output)) throw new InputError(`--output ${output} is a model, so it must end in .onnx.`);
  assertWritable(dirname(output));
  const old = statIfPresent(output) && (await readOnnxFile(output));
  const weightsOf = (model: OnnxFile): Uint8Array => withMetadata(model, new Map());
  if (old && (!isHumanModel(old) || Buffer.compare(weightsOf(old), weightsOf(file))))
    throw new InputError(`${output} exists, and is another model. Give --output another path, or remove it.`);
  const metadata = new Map(file.metadata);
  const otherKey = recordKey(part === 'bot' ? 'rating_map' : 'bot');
  const otherFit = old?.metadata.get(otherKey);
  if (otherFit && otherFit !== metadata.get(otherKey)) {
    log.note(`${output} keeps the ${part === 'bot' ? 'rating map' : 'bot'} that was fitted to it before.`);
    metadata.set(otherKey, otherFit);
  }
  async function write(fit: object): Promise<void> {
    await makeFolder(dirname(output));
    await writeDurably(output, withMetadata(file, metadata.set(recordKey(part), JSON.stringify(fit))));
  }
  return { kept: old?.metadata.has(recordKey(part)) ? old : file, write };
}
