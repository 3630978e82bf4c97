// A human model with its teacher: what people of any rating would play in a position.

import { PlayedGame } from '../../chess/played-game.js';
import { winChance } from '../../chess/score.js';
import type { JobContext } from '../../context.js';
import { InputError, must } from '../../errors.js';
import type { Label } from '../../recipe/label.js';
import { printable, quote } from '../../text.js';
import { contractError } from '../model/contract.js';
import { ENCODINGS } from '../model/encodings.js';
import type { OnnxFile } from '../model/onnx-file.js';
import { type ModelThreads, startThreads } from '../model/runtime.js';
import { Teacher } from '../teacher.js';
import { FEATURES, featuresOf } from './features.js';
import { HumanPolicy } from './policy.js';
import { type HumanRecord, readRecord } from './record.js';

export class HumanModel {
  private constructor(
    private readonly name: string,
    /** Its teacher is part of its file. */
    readonly identity: string,
    readonly record: HumanRecord,
    readonly teacher: Teacher,
    private readonly threads: ModelThreads,
  ) {}

  /** `workers` is the most engines. They take longer than the network, so one thread serves two. */
  static async open(file: OnnxFile, workers: number | undefined, context: JobContext): Promise<HumanModel> {
    const record = readRecord(file);
    const { recipe, engine_id } = record.teacher;
    const teacher = await Teacher.start(recipe, { stockfish: 'bundled', workers }, context);
    try {
      if (teacher.build.engine_id !== engine_id) {
        throw new InputError(
          `${file.name} learned from the engine ${printable(engine_id)}, but the bundled one is ${teacher.build.engine_id}. ` +
            'Train it on labels from --stockfish bundled.',
        );
      }
      return await startThreads(file, Math.ceil(teacher.concurrency / 2), context.signal, async (threads) => {
        const model = new HumanModel(file.name, file.sha256, record, teacher, threads);
        // Most faults show on any position, so they are found before the work begins.
        await model.policyOf(PlayedGame.standard());
        return model;
      });
    } catch (error) {
      await teacher.close();
      throw error;
    }
  }

  /** The game has a legal move. A `stored` label, which is by the model's own teacher, saves the search. */
  async policyOf(game: PlayedGame, stored?: Label): Promise<HumanPolicy> {
    const label = stored ?? (await this.teacher.label(game));
    const moves = [...game.legalMoves.keys()];
    const { encode, shape } = ENCODINGS[this.record.position];
    const inputs = [
      { rows: [new Float32Array(featuresOf(game, label, moves))], shape: [moves.length, FEATURES] },
      { rows: [encode(game)], shape: [1, ...shape] },
    ];
    const thread = this.threads.leastBusy();
    const result = await thread.call('run', inputs, ['lines']);
    if (!result.ok) throw contractError(this.name, `fails on the features of a position: ${quote(result.reason, 400)}`);
    const { numbers } = must(result.value[0]);
    if (numbers.length !== 2 * moves.length || !numbers.every(Number.isFinite))
      throw contractError(this.name, `does not give two finite numbers for each move of ${game.position.fen}`);
    const best = must(label.searched[0]);
    const chances = new Map([...label.searched, ...label.unsearched].map(({ uci, score }) => [uci, winChance(score)]));
    const losses = moves.map((uci) => Math.max(0, winChance(best.score) - must(chances.get(uci))));
    return new HumanPolicy(moves, numbers, this.record.rating, best, losses);
  }

  async close(): Promise<void> {
    await Promise.all([this.teacher.close(), this.threads.finish()]);
  }
}
