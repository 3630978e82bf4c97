// Opens what `evaluate` is to score: a player, a file of predictions, or the labels of another dataset.

import { join } from 'node:path';
import { parsePosition, withoutClocks } from '../chess/position.js';
import { type JobContext, withProgress } from '../context.js';
import { openScoredFolder } from '../dataset/scored-folder.js';
import { InputError, must } from '../errors.js';
import { statIfPresent } from '../io/files.js';
import { sha256OfFile } from '../io/hash.js';
import { NumberSet } from '../io/number-set.js';
import { USUAL_RATING } from '../players/human/bot.js';
import { type PlayerOptions, parsePlayer } from '../players/kinds.js';
import type { OnnxFile } from '../players/model/onnx-file.js';
import type { Predictor } from '../players/predictor.js';
import { Vocabulary, type VocabularyName } from '../players/vocabulary.js';
import { hashNumber } from '../random.js';
import { CaseMaker, queriesOf } from './cases.js';
import { loadPredictions } from './prediction-file.js';
import { StoredPredictions, unmaskedLabel } from './stored-predictions.js';
import { type Layout, readScoredRows, type Target, type TargetOptions } from './target.js';

/** One of the first four is given. */
export interface PredictorOptions extends PlayerOptions, TargetOptions {
  model?: string | undefined;
  predictions?: string | undefined;
  dataset?: string | undefined;
  engine?: string | undefined;
  vocab?: VocabularyName | undefined;
}

const positionNumber = (fen: string): number => hashNumber(withoutClocks(fen));

async function positionsOf(target: Target, { signal }: JobContext): Promise<NumberSet> {
  const [numbers, maker] = [new NumberSet(), new CaseMaker(target)];
  for await (const rows of target.read(maker.columns)) {
    signal.throwIfAborted();
    // Invalid rows are reported when their turn comes.
    for (const made of rows.map((row) => maker.make(row)))
      for (const { game } of made.ok ? queriesOf(made.value) : []) numbers.add(positionNumber(game.position.fen));
  }
  return numbers;
}

/** Only labels of the target's positions are kept. */
async function loadLabels(folder: string, target: Target, context: JobContext): Promise<StoredPredictions> {
  const wanted = await positionsOf(target, context);
  const source = await openScoredFolder(folder, context);
  const stored = new StoredPredictions(source.rows, context.log);
  await withProgress(context, { title: 'Reading labels', unit: 'rows', total: source.rows }, async (progress) => {
    for await (const rows of progress.track(readScoredRows(source, []))) {
      for (const { fen, index, reference } of rows) {
        // A position that is not valid cannot be one of the target's.
        const position = parsePosition(fen, target.chess960);
        if (position.ok && reference?.moves.length && wanted.has(positionNumber(position.value.fen)))
          stored.add(position.value.fen, index, unmaskedLabel(reference));
      }
    }
  });
  return stored;
}

/** A dataset without a held-out split would otherwise measure how well a model remembers. */
async function refuseLearnedRows({ name, metadata }: OnnxFile, { path }: Target): Promise<void> {
  const manifest = join(path, 'manifest.json');
  const learned = metadata.get('gen_policy.trained_on');
  if (!learned || !statIfPresent(manifest) || !learned.includes(await sha256OfFile(manifest))) return;
  throw new InputError(
    `${name} was trained on ${path}, which has no test or validation split. Give other rows, or add --split train.`,
  );
}

export async function openPredictor(
  target: Target,
  options: PredictorOptions,
  context: JobContext,
): Promise<Predictor> {
  const { model, predictions, dataset, engine, vocab } = options;
  const { chess960 } = target;
  if (predictions)
    return loadPredictions(predictions, { chess960, vocabulary: vocab && new Vocabulary(vocab) }, context);
  if (dataset) return loadLabels(dataset, target, context);
  const spec = await parsePlayer(must(model || engine), { ...options, chess960 }, model ? 'model' : 'engine');
  if (spec.file && !options.split && target.split === 'all') await refuseLearnedRows(spec.file, target);
  return (await spec.start(context)).predictor;
}

/** Refuses a model that cannot work without a column that the rows lack, and warns of one that works less well. */
export function checkColumns(
  name: string,
  { history, readsRating }: Predictor,
  { path, columns }: Layout,
  { log }: JobContext,
): void {
  const has = (wanted: string): boolean => columns.some((column) => column.name === wanted);
  if (readsRating && !has('player_elo'))
    log.warn(`${path} has no player_elo column, so ${name} takes every player to be rated ${USUAL_RATING}.`);
  if (history === 'unused' || has('history')) return;
  const wayOut = 'Positions from games get one with `gen-policy plan --history`.';
  if (history === 'needed')
    throw new InputError(`${name} reads a game's moves, but ${path} has no history column. ${wayOut}`);
  log.warn(`${name} also reads earlier positions, but ${path} has no history column, so it may do worse. ${wayOut}`);
}
