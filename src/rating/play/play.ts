// `play`: starts the bot, and serves its page to this machine alone, until it is stopped.

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import PQueue from 'p-queue';
import * as z from 'zod';
import { type JobContext, withProgress } from '../../context.js';
import { hasCode, InputError } from '../../errors.js';
import { Journal } from '../../io/journal.js';
import { makePage } from '../../page/page.js';
import { BotLevels } from '../../players/human/bot.js';
import { HumanModel } from '../../players/human/model.js';
import { type RatingRange, readRecord } from '../../players/human/record.js';
import { readOnnxFile } from '../../players/model/onnx-file.js';
import { seededRandom } from '../../random.js';
import { parseJson, plural } from '../../text.js';
import { Scales } from '../map/scales.js';
import { gameSetupSchema } from './game.js';
import { GamesFile, usualGamesPath } from './games-file.js';
import { PlaySession, type SessionView } from './session.js';

const LOOPBACK = '127.0.0.1';
/** The same each time, so that an open page finds the server again after a restart. */
const USUAL_PORT = 8640;
const MAX_BODY_BYTES = 1000;
const MAX_WAITING = 32;
const HEADERS = { 'Cache-Control': 'no-store', 'X-Content-Type-Options': 'nosniff', 'X-Frame-Options': 'DENY' };

/** `game` is the id of the one that the page shows. */
const resignSchema = z.strictObject({ game: z.string() });
const moveSchema = resignSchema.extend({ move: z.string().max(20), fen: z.string() });
const newSchema = gameSetupSchema.extend({ game: z.string().optional() });

export interface PlayOptions {
  model: string;
  pgn?: string | undefined;
  port?: number | undefined;
  seed?: number | undefined;
}

export interface PlayPageData {
  clocks: string[];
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

async function change(session: PlaySession, path: string, body: string): Promise<void> {
  if (path === '/new') {
    const { game, ...setup } = parse(newSchema, body);
    await session.newGame(setup, game);
  } else if (path === '/move') {
    const { move, game, fen } = parse(moveSchema, body);
    await session.move(move, game, fen);
  } else if (path === '/resign') session.resign(parse(resignSchema, body).game);
  else await session.reset();
}

async function act(session: PlaySession, page: string, route: string, body: string): Promise<Reply> {
  if (route === 'GET /') return [200, 'text/html', page];
  const [, path] = /^POST (\/(?:new|move|resign|reset))$/.exec(route) ?? [];
  if (!path && route !== 'GET /state' && route !== 'GET /games.pgn')
    return json(404, { error: 'There is no such page.' });
  let error: string | undefined;
  try {
    await session.refresh();
    if (path) await change(session, path, body);
  } catch (cause) {
    if (!(cause instanceof InputError)) throw cause;
    error = cause.message;
  }
  await session.save();
  if (route === 'GET /games.pgn') return [200, 'application/x-chess-pgn', session.pgn];
  return json(error ? 400 : 200, { view: session.view, ...(error && { error }) });
}

async function listen(server: Server, port: number | undefined): Promise<void> {
  try {
    await once(server.listen(port ?? USUAL_PORT, LOOPBACK), 'listening');
  } catch (error) {
    if (port === 0 || !hasCode(error, 'EADDRINUSE', 'EACCES')) throw error;
    if (port === undefined) return listen(server, 0);
    throw new InputError(`port ${port} is taken, or not allowed. Give another --port, or leave it out for a free one.`);
  }
}

/** The server emits `error` if the engine or the model fails. Port 0 is any that is free. */
export async function serveSession(session: PlaySession, page: string, port: number | undefined): Promise<Server> {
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
  await listen(server, port);
  return server;
}

/** It ends only by an interruption or a failure, and throws either. */
export async function play(options: PlayOptions, onReady: (url: string) => void, context: JobContext): Promise<never> {
  const file = await readOnnxFile(options.model);
  const scales = Scales.of(file);
  const levels = new BotLevels(file.name, readRecord(file));
  const clocks = gameSetupSchema.shape.clock.options;
  const data: PlayPageData = { clocks, botRange: levels.range };
  const page = await makePage('play', data);
  const random = seededRandom(`${options.seed ?? randomUUID()}:play`);
  const games = new GamesFile(options.pgn ?? usualGamesPath());
  const model = await HumanModel.open(file, 1, context);
  let [server, curves]: [Server?, Journal<number[]>?] = [];
  try {
    curves = await Journal.open('play', model.identity, context, { isQuiet: true });
    const session = new PlaySession({ model, levels, scales, curves }, games, random, () => performance.now());
    await withProgress(context, { title: 'Rating your games', unit: 'games', total: undefined }, (progress) =>
      session.refresh(() => {
        context.signal.throwIfAborted();
        progress.advance();
      }),
    );
    const known = session.view.games;
    context.log.note(`Every move is saved to ${games.path}${known ? `, which has ${plural(known, 'game')}` : ''}.`);
    server = await serveSession(session, page, options.port);
    onReady(`http://${LOOPBACK}:${(server.address() as AddressInfo).port}/`);
    const [failure] = await once(server, 'error', { signal: context.signal });
    throw failure;
  } finally {
    server?.close().closeAllConnections();
    curves?.close();
    await model.close();
  }
}
