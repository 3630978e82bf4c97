// `play`: starts the bot and its server, and runs until it is stopped.

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import type { JobContext } from '../../context.js';
import { makePage } from '../../page/page.js';
import { BotLevels } from '../../players/human/bot.js';
import { HumanModel } from '../../players/human/model.js';
import { type RatingRange, rangeOfMap, readRecord, requireRatingMap } from '../../players/human/record.js';
import { readOnnxFile } from '../../players/model/onnx-file.js';
import { seededRandom } from '../../random.js';
import { gameChoiceSchema } from './game.js';
import { Series } from './series.js';
import { LOOPBACK, serveSeries } from './server.js';

export interface PlayOptions {
  model: string;
  port?: number | undefined;
  seed?: number | undefined;
}

export interface PlayPageData {
  clocks: string[];
  /** Where the estimate was validated, and where the bot was. */
  range: RatingRange;
  botRange: RatingRange;
}

/** It ends only by an interruption or a failure, and throws either. */
export async function play(options: PlayOptions, onReady: (url: string) => void, context: JobContext): Promise<never> {
  const file = await readOnnxFile(options.model);
  const [map, levels] = [requireRatingMap(file), new BotLevels(file.name, readRecord(file))];
  const page = await makePage('play', {
    clocks: gameChoiceSchema.shape.clock.options,
    range: rangeOfMap(map),
    botRange: levels.range,
  } satisfies PlayPageData);
  const model = await HumanModel.open(file, 1, context);
  try {
    const random = seededRandom(`${options.seed ?? randomUUID()}:play`);
    const server = await serveSeries(
      new Series({ model, levels, map }, random, () => performance.now()),
      page,
      options.port ?? 0,
    );
    try {
      onReady(`http://${LOOPBACK}:${(server.address() as AddressInfo).port}/`);
      const [failure] = await once(server, 'error', { signal: context.signal });
      throw failure;
    } finally {
      server.close().closeAllConnections();
    }
  } finally {
    await model.close();
  }
}
