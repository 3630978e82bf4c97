// The players of a match, by the names that users give them.

import { availableParallelism } from 'node:os';
import type { PlayedGame } from '../chess/played-game.js';
import type { JobContext } from '../context.js';
import { InputError, must, ok, type Result } from '../errors.js';
import { statIfPresent } from '../io/files.js';
import { type EngineSpec, parseEngineSpec, type SearchOptions, searchSettings } from '../players/engine.js';
import { EnginePlayers } from '../players/engine-players.js';
import { BotLevels, HumanPredictor } from '../players/human/bot.js';
import { HumanModel } from '../players/human/model.js';
import { readRecord } from '../players/human/record.js';
import { BUILT_IN_MODELS, MODEL_CHOICES } from '../players/model/built-in.js';
import { readOnnxFile } from '../players/model/onnx-file.js';
import { openModel } from '../players/open-model.js';
import { drawMove, type Predictor, rankedMoves } from '../players/predictor.js';

export interface PlayerOptions extends SearchOptions {
  temperature: number;
  stockfish?: string | undefined;
  workers?: number | undefined;
}

/** A legal move, or the fault with which the player loses. */
export type Mover = (game: PlayedGame, random: () => number) => Promise<Result<string>>;

export interface Player {
  /** How many games it can play at once. */
  concurrency: number;
  /** All that its moves depend on. */
  identity: unknown;
  /** The mover serves for one game. */
  sitDown<T>(play: (mover: Mover) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

export type PlayerSpec =
  | { kind: 'random' | 'model'; name: string }
  | { kind: 'bot'; name: string; model: string; rating: number }
  | ({ kind: 'engine' } & EngineSpec);

export async function parsePlayer(name: string, stockfish: string | undefined): Promise<PlayerSpec> {
  if (name === 'random') return { kind: 'random', name };
  // The name decides, since a model on a shared disk is often marked executable.
  const [, model = name, rating] = /^(.*)@(\d+)$/.exec(name) ?? [];
  if (/\.(onnx|gz)$/i.test(model) || BUILT_IN_MODELS.includes(model))
    return rating ? { kind: 'bot', name, model, rating: Number(rating) } : { kind: 'model', name };
  const engine = await parseEngineSpec(name, stockfish);
  if (engine) return { kind: 'engine', ...engine };
  const problem = statIfPresent(name)?.isFile()
    ? 'is neither executable nor named .onnx. Run `chmod +x` on an engine, or rename a model'
    : `is not a player. Give a model (${MODEL_CHOICES}), human@1500, stockfish, stockfish@1400, bundled, random, or the path of a UCI engine`;
  throw new InputError(`${name} ${problem}.`);
}

const randomMover: Mover = ({ legalMoves }, random) =>
  Promise.resolve(ok(must([...legalMoves.keys()][Math.floor(random() * legalMoves.size)])));

async function startEngine(spec: EngineSpec, options: PlayerOptions, context: JobContext): Promise<Player> {
  const engines = await EnginePlayers.start(spec, searchSettings(options, false), options.workers, context);
  const limit = options.movetime ? `--movetime ${options.movetime}` : `--nodes ${options.nodes}`;
  context.log.note(`${spec.name} is ${engines.description}, at ${limit}.`);
  return {
    concurrency: engines.concurrency,
    identity: engines.identity,
    sitDown: (play) =>
      engines.lend((engine) => {
        let moves = 0;
        return play(async (game) => {
          const choice = await engine.choose(game, moves++ === 0);
          return choice.ok ? ok(choice.value.top) : choice;
        });
      }),
    close: () => engines.close(),
  };
}

function drawingPlayer(model: Predictor, temperature: number, rating?: number): Player {
  const mover: Mover = async (game, random) => {
    // Every game starts from the standard position, so any model has an answer.
    const [prediction] = await model.predict([{ game, rating }]);
    return ok(drawMove(rankedMoves(must(prediction)), temperature, random));
  };
  const identity = [model.identity, temperature, rating];
  return { concurrency: model.concurrency, identity, sitDown: (play) => play(mover), close: () => model.close() };
}

export async function startPlayer(spec: PlayerSpec, options: PlayerOptions, context: JobContext): Promise<Player> {
  if (spec.kind === 'engine') return startEngine(spec, options, context);
  if (spec.kind === 'random')
    return {
      concurrency: options.workers ?? availableParallelism(),
      identity: 'random',
      sitDown: (play) => play(randomMover),
      close: () => Promise.resolve(),
    };
  if (spec.kind !== 'bot')
    return drawingPlayer(await openModel(spec.name, options.workers, context), options.temperature);
  const file = await readOnnxFile(spec.model);
  const levels = new BotLevels(file.name, readRecord(file));
  const { rating } = levels.at(spec.rating);
  return drawingPlayer(new HumanPredictor(await HumanModel.open(file, options.workers, context), levels), 1, rating);
}
