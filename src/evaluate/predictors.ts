// Opens what `evaluate` is to score.

import type { JobContext } from '../context.js';
import { InputError, must } from '../errors.js';
import { NumberSet } from '../io/number-set.js';
import { parseEngineSpec, type SearchOptions, searchSettings } from '../players/engine.js';
import { EnginePlayers } from '../players/engine-players.js';
import { USUAL_RATING } from '../players/human/bot.js';
import { openModel } from '../players/open-model.js';
import type { Predictor } from '../players/predictor.js';
import { Vocabulary, type VocabularyName } from '../players/vocabulary.js';
import { CaseMaker, queriesOf } from './cases.js';
import { loadPredictions } from './prediction-file.js';
import { loadLabels, positionNumber } from './stored.js';
import type { Layout, Target } from './target.js';

/** One of the first four is given. */
export interface PredictorOptions extends SearchOptions {
  model?: string | undefined;
  predictions?: string | undefined;
  dataset?: string | undefined;
  engine?: string | undefined;
  vocab?: VocabularyName | undefined;
  workers?: number | undefined;
}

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

export async function openPredictor(
  target: Target,
  options: PredictorOptions,
  context: JobContext,
): Promise<Predictor> {
  const { model, predictions, dataset, engine, vocab, workers } = options;
  const { chess960 } = target;
  if (model) return openModel(model, workers, context);
  if (predictions)
    return loadPredictions(predictions, { chess960, vocabulary: vocab && new Vocabulary(vocab) }, context);
  if (dataset) return loadLabels(dataset, await positionsOf(target, context), chess960, context);
  const spec = await parseEngineSpec(must(engine), undefined);
  if (!spec) throw new InputError(`--engine ${engine} is not an executable file. Give a UCI engine, or \`stockfish\`.`);
  const players = await EnginePlayers.start(spec, searchSettings(options, chess960), workers, context);
  context.log.note(`Engine: ${players.description}`);
  return players;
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
