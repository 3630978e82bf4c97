// `play`: starts the bot, and serves its page to this machine alone, until it is stopped.

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import PQueue from 'p-queue';
import * as z from 'zod';
import type { JobContext } from '../../context.js';
import { hasCode, InputError } from '../../errors.js';
import { makePage } from '../../page/page.js';
import { BotLevels } from '../../players/human/bot.js';
import { HumanModel } from '../../players/human/model.js';
import { type RatingRange, readRecord } from '../../players/human/record.js';
import { readOnnxFile } from '../../players/model/onnx-file.js';
import { seededRandom } from '../../random.js';
import { parseJson } from '../../text.js';
import { rangeOfMap, requireRatingMap } from '../map/rating-map.js';
import { gameSetupSchema } from './game.js';
import { PlaySession, type SessionView } from './session.js';

const LOOPBACK = '127.0.0.1';
const MAX_BODY_BYTES = 1000;
const MAX_WAITING = 32;
const HEADERS = { 'Cache-Control': 'no-store', 'X-Content-Type-Options': 'nosniff', 'X-Frame-Options': 'DENY' };

const moveSchema = z.strictObject({ move: z.string().max(20), fen: z.string() });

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

/** A request that was refused still gets the state, so that the page catches up. */
export interface PlayReply {
  view?: SessionView;
  error?: string;
}

type Reply = [status: number, type: string, body: string];

const json = (status: number, reply: PlayReply): Reply => [status, 'application/json', JSON.stringify(reply)];

function parse<Shape>(schema: z.ZodType<Shape>, body: string): Shape {
  const parsed = schema.safeParse(parseJson(body));
  if (!parsed.success) throw new InputError('The request is not one that the page sends. Reload the page.');
  return parsed.data;
}

/** Another site can make a browser send requests here, even under a name of its own that points to this machine. */
function isFromOwnPage({ headers: { host, origin }, socket }: IncomingMessage): boolean {
  const own = [LOOPBACK, 'localhost'].map((name) => new URL(`http://${name}:${socket.localPort}`));
  return own.some((url) => host === url.host && (origin ?? url.origin) === url.origin);
}

async function act(session: PlaySession, page: string, route: string, body: string): Promise<Reply> {
  if (route === 'GET /') return [200, 'text/html', page];
  if (route === 'GET /games.pgn') return [200, 'application/x-chess-pgn', session.pgn];
  try {
    if (route === 'POST /new') await session.newGame(parse(gameSetupSchema, body));
    else if (route === 'POST /move') {
      const { move, fen } = parse(moveSchema, body);
      await session.move(move, fen);
    } else if (route === 'POST /resign') session.resign();
    else if (route === 'POST /reset') session.reset();
    else if (route !== 'GET /state') return json(404, { error: 'There is no such page.' });
    return json(200, { view: session.view });
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return json(400, { view: session.view, error: error.message });
  }
}

/** The server emits `error` if the engine or the model fails. Port 0 is any that is free. */
export async function serveSession(session: PlaySession, page: string, port: number): Promise<Server> {
  const queue = new PQueue({ concurrency: 1 });
  async function replyTo(request: IncomingMessage): Promise<Reply> {
    const { method, url = '', headers } = request;
    if (!isFromOwnPage(request)) return json(403, { error: 'Only the page of this server may ask.' });
    if (headers['transfer-encoding'] || Number(headers['content-length']) > MAX_BODY_BYTES)
      return json(413, { error: `A request must state its length, of at most ${MAX_BODY_BYTES} bytes.` });
    const body = await readText(request);
    if (queue.size >= MAX_WAITING) return json(503, { error: 'Too many requests are waiting. Try again.' });
    return queue.add(() => act(session, page, `${method} ${url.replace(/\?.*/, '')}`, body));
  }
  const server = createServer((request, response) => {
    replyTo(request).then(
      ([status, type, body]) =>
        response.writeHead(status, { ...HEADERS, 'Content-Type': `${type}; charset=utf-8` }).end(body),
      // A browser that hangs up in the middle of a request is no failure of ours.
      (error: unknown) => hasCode(error, 'ECONNRESET') || !server.listening || server.emit('error', error),
    );
  });
  try {
    await once(server.listen(port, LOOPBACK), 'listening');
  } catch (error) {
    if (!hasCode(error, 'EADDRINUSE', 'EACCES')) throw error;
    throw new InputError(`port ${port} is taken, or not allowed. Give another --port, or leave it out for a free one.`);
  }
  return server;
}

/** It ends only by an interruption or a failure, and throws either. */
export async function play(options: PlayOptions, onReady: (url: string) => void, context: JobContext): Promise<never> {
  const file = await readOnnxFile(options.model);
  const map = requireRatingMap(file);
  const levels = new BotLevels(file.name, readRecord(file));
  const clocks = gameSetupSchema.shape.clock.options;
  const data: PlayPageData = { clocks, range: rangeOfMap(map), botRange: levels.range };
  const page = await makePage('play', data);
  const random = seededRandom(`${options.seed ?? randomUUID()}:play`);
  const model = await HumanModel.open(file, 1, context);
  const session = new PlaySession({ model, levels, map }, random, () => performance.now());
  let server: Server | undefined;
  try {
    server = await serveSession(session, page, options.port ?? 0);
    onReady(`http://${LOOPBACK}:${(server.address() as AddressInfo).port}/`);
    const [failure] = await once(server, 'error', { signal: context.signal });
    throw failure;
  } finally {
    server?.close().closeAllConnections();
    await model.close();
  }
}
