// The players of a match, by the names that users give them.

import { availableParallelism } from 'node:os';
import type { PlayedGame } from '../../chess/played-game.js';
import type { JobContext } from '../../context.js';
import { InputError, must, ok, type Result } from '../../errors.js';
import { statIfPresent } from '../../io/files.js';
import { type EngineSpec, parseEngineSpec, type SearchOptions, searchSettings } from '../../players/engine.js';
import { EnginePlayers } from '../../players/engine-pool.js';
import { BUILT_IN_MODELS, MODEL_CHOICES } from '../../players/model/built-in.js';
import { Model } from '../../players/model/model.js';
import { drawMove, rankedMoves } from '../../players/predictor.js';

export interface PlayerOptions extends SearchOptions {
  temperature: number;
  stockfish?: string | undefined;
  workers?: number | undefined;
}

/** A legal move, or the fault with which the player loses. */
export type Mover = (game: PlayedGame, random: () => number) => Promise<Result<string>>;

export interface Player {
  /** How many games it can play at once. */
  width: number;
  /** The mover serves for one game. */
  sitDown<T>(play: (mover: Mover) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

export type PlayerSpec = { kind: 'random' | 'model'; name: string } | ({ kind: 'engine' } & EngineSpec);

export function parsePlayer(name: string, stockfish: string | undefined): PlayerSpec {
  if (name === 'random') return { kind: 'random', name };
  // The name decides, since a model on a shared disk is often marked executable.
  if (/\.onnx$/i.test(name) || BUILT_IN_MODELS.includes(name)) return { kind: 'model', name };
  const engine = parseEngineSpec(name, stockfish);
  if (engine) return { kind: 'engine', ...engine };
  const problem = statIfPresent(name)?.isFile()
    ? 'is neither executable nor named .onnx. Run `chmod +x` on an engine, or rename a model'
    : `is not a player. Give a model (${MODEL_CHOICES}), stockfish, stockfish@1400, bundled, random, or the path of a UCI engine`;
  throw new InputError(`${name} ${problem}.`);
}

const randomMover: Mover = ({ legalMoves }, random) =>
  Promise.resolve(ok(must([...legalMoves.keys()][Math.floor(random() * legalMoves.size)])));

async function startEngine(spec: EngineSpec, options: PlayerOptions, context: JobContext): Promise<Player> {
  const engines = await EnginePlayers.start(spec, searchSettings(options, false), options.workers, context);
  const limit = options.movetime ? `--movetime ${options.movetime}` : `--nodes ${options.nodes}`;
  context.log.note(`${spec.name} is ${engines.idName}, at ${limit}.`);
  return {
    width: engines.width,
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

export async function startPlayer(spec: PlayerSpec, options: PlayerOptions, context: JobContext): Promise<Player> {
  if (spec.kind === 'engine') return startEngine(spec, options, context);
  if (spec.kind === 'random')
    return {
      width: options.workers ?? availableParallelism(),
      sitDown: (play) => play(randomMover),
      close: () => Promise.resolve(),
    };
  const model = await Model.open(spec.name, options.workers, context);
  const mover: Mover = async (game, random) => {
    // Every game starts from the standard position, so any model has an answer.
    const [prediction] = await model.predict([{ game }]);
    return ok(drawMove(rankedMoves(must(prediction)), options.temperature, random));
  };
  return { width: model.width, sitDown: (play) => play(mover), close: () => model.close() };
}
