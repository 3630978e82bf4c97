// Serves the game's page to this machine alone, and takes requests from that page alone.

import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import PQueue from 'p-queue';
import * as z from 'zod';
import { hasCode, InputError } from '../../errors.js';
import { parseJson } from '../../text.js';
import { gameChoiceSchema } from './game.js';
import type { Series, SeriesView } from './series.js';

export const LOOPBACK = '127.0.0.1';
const MAX_BODY_BYTES = 1000;
/** It also bounds the requests that wait for their turn. */
const MAX_WAITING = 32;
const HEADERS = { 'Cache-Control': 'no-store', 'X-Content-Type-Options': 'nosniff', 'X-Frame-Options': 'DENY' };

const moveSchema = z.strictObject({ move: z.string().max(20), fen: z.string() });

/** A request that was refused still gets the state, so that the page catches up. */
export interface PlayReply {
  view?: SeriesView;
  error?: string;
}

interface Reply {
  status: number;
  type: string;
  body: string;
}

const json = (status: number, answer: PlayReply): Reply => ({
  status,
  type: 'application/json',
  body: JSON.stringify(answer),
});

function parse<Shape>(schema: z.ZodType<Shape>, body: string): Shape {
  const parsed = schema.safeParse(parseJson(body));
  if (!parsed.success) throw new InputError('The request is not one that the page sends. Reload the page.');
  return parsed.data;
}

const ACTIONS = new Map<string, (series: Series, body: string) => Promise<void> | void>([
  ['GET /state', () => undefined],
  ['POST /new', (series, body) => series.newGame(parse(gameChoiceSchema, body))],
  [
    'POST /move',
    (series, body) => {
      const { move, fen } = parse(moveSchema, body);
      return series.move(move, fen);
    },
  ],
  ['POST /resign', (series) => series.resign()],
  ['POST /reset', (series) => series.reset()],
]);

/** Another site can make a browser send requests here, even under a name of its own that points to this machine. */
function isFromOwnPage({ headers: { host, origin }, socket }: IncomingMessage): boolean {
  const own = [LOOPBACK, 'localhost'].map((name) => new URL(`http://${name}:${socket.localPort}`));
  return own.some((url) => host === url.host && (origin ?? url.origin) === url.origin);
}

async function act(series: Series, page: string, route: string, body: string): Promise<Reply> {
  if (route === 'GET /') return { status: 200, type: 'text/html', body: page };
  if (route === 'GET /games.pgn') return { status: 200, type: 'application/x-chess-pgn', body: series.pgn };
  const action = ACTIONS.get(route);
  if (!action) return json(404, { error: 'There is no such page.' });
  try {
    await action(series, body);
    return json(200, { view: series.view });
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return json(400, { view: series.view, error: error.message });
  }
}

/** The server emits `error` if the engine or the model fails. Port 0 is any that is free. */
export async function serveSeries(series: Series, page: string, port: number): Promise<Server> {
  const queue = new PQueue({ concurrency: 1 });
  async function replyTo(request: IncomingMessage): Promise<Reply> {
    const { method, url = '', headers } = request;
    if (!isFromOwnPage(request)) return json(403, { error: 'Only the page of this server may ask.' });
    if (headers['transfer-encoding'] || Number(headers['content-length']) > MAX_BODY_BYTES)
      return json(413, { error: `A request must state its length, of at most ${MAX_BODY_BYTES} bytes.` });
    const body = await readText(request);
    if (queue.size >= MAX_WAITING) return json(503, { error: 'Too many requests are waiting. Try again.' });
    return queue.add(() => act(series, page, `${method} ${url.replace(/\?.*/, '')}`, body));
  }
  const server = createServer((request, response) => {
    replyTo(request).then(
      ({ status, type, body }) =>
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
