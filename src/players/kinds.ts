// The kinds of player, and the one parser of their names. A new kind is one more entry of KINDS.

import { availableParallelism } from 'node:os';
import type { PlayedGame } from '../chess/played-game.js';
import type { JobContext } from '../context.js';
import { InputError, must, ok, type Result } from '../errors.js';
import { statIfPresent } from '../io/files.js';
import type { Recipe } from '../recipe/recipe.js';
import { formatCount } from '../text.js';
import { playableMoves } from './draws.js';
import { EnginePlayers, type EngineSpec, parseEngineSpec, type SearchOptions, searchSettings } from './engine.js';
import { BotLevels, HumanPredictor } from './human/bot.js';
import { HumanModel } from './human/model.js';
import { isHumanModel, readRecord } from './human/record.js';
import { BUILT_IN_MODELS, MODEL_CHOICES } from './model/built-in.js';
import { Model } from './model/model.js';
import { type OnnxFile, readOnnxFile } from './model/onnx-file.js';
import { drawMove, type Predictor, uniformPrediction } from './predictor.js';
import { MOST_EVALUATIONS, SearchingModel } from './search/search.js';
import { Teacher } from './teacher.js';

/** `nodes` is required if the player may be an engine. */
export interface PlayerOptions extends Partial<SearchOptions> {
  temperature?: number | undefined;
  stockfish?: string | undefined;
  /** The most threads or engines. */
  workers?: number | undefined;
  chess960?: boolean | undefined;
}

/** Gives a legal move, or the fault with which the player loses. */
export type Mover = (game: PlayedGame, random: () => number) => Promise<Result<string>>;

export interface Player {
  predictor: Predictor;
  /** Moves are drawn from the policy raised to the power of 1 over this. At 0 the top move is played. */
  temperature: number;
  /** All that its moves depend on. It goes into the `MatchId` of stored games, so its form must not change. */
  identity: unknown;
  /** Lends a mover for a whole game, through which an engine keeps its hash table. */
  withMover<T>(play: (mover: Mover) => Promise<T>): Promise<T>;
}

/** A player that is yet to start. */
export interface PlayerSpec {
  /** Its model, if it has one. */
  file?: OnnxFile;
  start(context: JobContext): Promise<Player>;
}

/** It says which flags apply. `match` takes any family, `--model` only models, and `--engine` only engines. */
type Family = 'model' | 'bot' | 'random' | 'engine';

export type NamedPlayer = PlayerSpec & { name: string; family: Family };

interface PlayerKind {
  family: Family;
  /** As help and messages list it. */
  choices: string;
  /** Undefined for a name of another kind. `wanted` is the family that a flag asks for. */
  parse(name: string, options: PlayerOptions, wanted?: Family): Promise<PlayerSpec | undefined>;
}

/** The name decides, since a model on a shared disk is often marked executable. */
const isModelName = (name: string): boolean => /\.(onnx|gz)$/i.test(name) || BUILT_IN_MODELS.includes(name);

/** The first that takes a name gets it. */
const KINDS: PlayerKind[] = [
  {
    family: 'model',
    choices: `a model (${MODEL_CHOICES}), board:200 for a search`,
    async parse(name, options, wanted) {
      const [, model = '', evaluations] = /^(.+):(\d*)$/.exec(name) ?? [];
      if (evaluations !== undefined && (wanted || isModelName(model)))
        return searchSpec(await readOnnxFile(model), Number(evaluations), options);
      return wanted || isModelName(name) ? modelSpec(await readOnnxFile(name), options) : undefined;
    },
  },
  {
    family: 'bot',
    choices: 'human@1500',
    async parse(name, options) {
      const [, model = '', rating] = /^(.*)@(\d+)$/.exec(name) ?? [];
      return isModelName(model) ? botSpec(await readOnnxFile(model), Number(rating), options) : undefined;
    },
  },
  {
    family: 'random',
    choices: 'random',
    async parse(name, options) {
      return name === 'random' ? { start: async () => randomPlayer(options) } : undefined;
    },
  },
  {
    family: 'engine',
    choices: 'stockfish, stockfish@1400, bundled, or the path of a UCI engine',
    async parse(name, options) {
      const engine = await parseEngineSpec(name, options.stockfish);
      return engine && { start: (context) => startEnginePlayer(engine, options, context) };
    },
  },
];

export const PLAYER_CHOICES = KINDS.map(({ choices }) => choices).join(', ');

export async function parsePlayer(name: string, options: PlayerOptions, wanted?: Family): Promise<NamedPlayer> {
  for (const { family, parse } of KINDS) {
    const spec = family === (wanted ?? family) && (await parse(name, options, wanted));
    if (spec) return { ...spec, name, family };
  }
  if (wanted === 'engine')
    throw new InputError(`--engine ${name} is not an executable file. Give a UCI engine, or \`stockfish\`.`);
  const problem = statIfPresent(name)?.isFile()
    ? 'is neither executable nor named .onnx. Run `chmod +x` on an engine, or rename a model'
    : `is not a player. Give ${PLAYER_CHOICES}`;
  throw new InputError(`${name} ${problem}.`);
}

/** A player that draws its moves from a predictor's policy. */
function playerOf(predictor: Predictor, temperature = 0, rating?: number): Player {
  const mover: Mover = async (game, random) => {
    const [prediction] = await predictor.predict([{ game, rating }]);
    return ok(drawMove(playableMoves(game, must(prediction), temperature), temperature, random));
  };
  // Games from before such a player avoided draws must not pass for its own.
  const identity = [predictor.identity, temperature, rating, ...(predictor.hasValue ? ['avoids draws'] : [])];
  return { predictor, temperature, identity, withMover: (play) => play(mover) };
}

function modelSpec(file: OnnxFile, { workers, temperature }: PlayerOptions): PlayerSpec {
  async function start(context: JobContext): Promise<Player> {
    const model = isHumanModel(file)
      ? new HumanPredictor(await HumanModel.open(file, workers, context))
      : await Model.open(file, workers, context);
    return playerOf(model, temperature);
  }
  return { file, start };
}

function searchSpec(file: OnnxFile, evaluations: number, { workers, temperature }: PlayerOptions): PlayerSpec {
  const { name } = file;
  if (evaluations < 1 || evaluations > MOST_EVALUATIONS)
    throw new InputError(
      `a search takes from 1 to ${formatCount(MOST_EVALUATIONS)} evaluations a move, as in ${name}:200.`,
    );
  async function start(context: JobContext): Promise<Player> {
    const model = isHumanModel(file) ? undefined : await Model.open(file, workers, context);
    if (model?.hasValue) return playerOf(new SearchingModel(model, evaluations), temperature);
    await model?.close();
    throw new InputError(`${name} has no value output, which a search needs. Leave out :${evaluations}.`);
  }
  return { file, start };
}

/** Refuses a rating outside the bot's `range`. Without one, each query gives its own. */
export function botSpec(file: OnnxFile, rating: number | undefined, { workers }: PlayerOptions) {
  const levels = new BotLevels(file.name, readRecord(file));
  if (rating !== undefined) levels.at(rating);
  const start = async (context: JobContext): Promise<Player> =>
    playerOf(new HumanPredictor(await HumanModel.open(file, workers, context), levels), 1, rating);
  return { range: levels.range, start };
}

/** The teacher has no name, since only `uci` offers it, as its default. */
export function teacherSpec(recipe: Recipe, { stockfish, workers, temperature }: PlayerOptions): PlayerSpec {
  const start = async (context: JobContext): Promise<Player> =>
    playerOf(await Teacher.start(recipe, { stockfish, workers }, context), temperature);
  return { start };
}

function randomPlayer({ workers = availableParallelism() }: PlayerOptions): Player {
  const uniform: Predictor = {
    history: 'unused',
    concurrency: workers,
    predict: async (queries) => queries.map(({ game }) => uniformPrediction(game)),
    close: () => Promise.resolve(),
  };
  // The same move as a draw from that policy, but games take a third less time.
  const mover: Mover = async ({ legalMoves }, random) =>
    ok(must([...legalMoves.keys()][Math.floor(random() * legalMoves.size)]));
  return { predictor: uniform, temperature: 1, identity: 'random', withMover: (play) => play(mover) };
}

async function startEnginePlayer(spec: EngineSpec, options: PlayerOptions, context: JobContext): Promise<Player> {
  const { movetime, chess960 = false, workers } = options;
  const nodes = must(options.nodes);
  const engines = await EnginePlayers.start(spec, searchSettings({ ...options, nodes }, chess960), workers, context);
  const limit = movetime ? `--movetime ${movetime}` : `--nodes ${nodes}`;
  context.log.note(`${spec.name} is ${engines.description}, at ${limit}.`);
  const withMover: Player['withMover'] = (play) =>
    engines.lend((engine) => {
      let moves = 0;
      return play(async (game) => {
        const choice = await engine.choose(game, moves++ === 0);
        return choice.ok ? ok(choice.value.top) : choice;
      });
    });
  return { predictor: engines, temperature: 0, identity: engines.identity, withMover };
}

/** What `--model` names, for a caller that wants only its predictions. `workers` is the most threads or engines. */
export async function openModel(name: string, workers: number | undefined, context: JobContext): Promise<Predictor> {
  const spec = await parsePlayer(name, { workers }, 'model');
  return (await spec.start(context)).predictor;
}
