import { isAscii as isAsciiBytes } from 'node:buffer';
import { hash } from 'node:crypto';
import { Chess } from 'chessops/chess';
import { parsePosition, START_FEN, withoutClocks } from '../chess/position.js';
import { type GameFilters, tagRejection } from './filters.js';
import { type MainLine, readMainLine, toAscii } from './movetext.js';
import { MAX_GAME_BYTES, type RawGame, splitGames } from './pgn.js';

/** Games as they travel to a thread: whole games of PGN, or ones that came with their tags apart. */
export type GameBatch = Uint8Array | RawGame[];

/** A game that has passed the filters. Its moves are not yet known to be legal. */
export interface Game {
  id: string;
  tags: ReadonlyMap<string, string>;
  startFen: string;
  start: Chess;
  line: MainLine;
}

const START = { fen: START_FEN, chess: Chess.default() };
const STARTS_WITH_MOVE = /^([KQRBN]?[a-h]?[1-8]?[a-h][1-8]|OO)/;
const HAS_MOVE_NUMBER = /\d\.\s*[a-hKQRBNO]/;

/** Pinned by test vectors, since the id decides the split. */
export function gameId(startFen: string, moves: string): string {
  return hash('sha256', `${withoutClocks(startFen)}\n${moves}`).slice(0, 16);
}

function admit(tags: Game['tags'], line: MainLine, filters: GameFilters): Game | string {
  if (line.fault) return line.fault;
  if (!line.plies) return 'no_moves';
  if (line.plies < (filters.minGamePlies ?? 0) || line.plies > (filters.maxGamePlies ?? Infinity)) return 'length';
  const fen = tags.get('FEN');
  const parsed = fen ? parsePosition(fen, filters.chess960 === true) : undefined;
  if (parsed && !parsed.ok) return parsed.reason.includes('Chess960') ? 'chess960' : 'bad_fen';
  const start = parsed?.value ?? START;
  return { id: gameId(start.fen, line.moves), tags, startFen: start.fen, start: start.chess, line };
}

/** For each game of the batch in turn, the game or the reason to leave it out. */
export function* readGames(batch: GameBatch, filters: GameFilters, wantsClocks: boolean): Generator<Game | string> {
  const text = Array.isArray(batch) ? '' : Buffer.from(batch.buffer, batch.byteOffset, batch.length).toString('latin1');
  const isAscii = !Array.isArray(batch) && isAsciiBytes(batch);
  for (const raw of Array.isArray(batch) ? batch : splitGames(text)) {
    const rejection = raw.tags.size ? tagRejection(raw.tags, filters) : undefined;
    if (rejection || raw.movetext.length > MAX_GAME_BYTES) {
      yield rejection ?? 'too_large';
      continue;
    }
    const movetext = isAscii ? raw.movetext : toAscii(raw.movetext);
    for (let at = 0, { tags } = raw; at < movetext.length || tags.size; tags = new Map()) {
      const line = readMainLine(movetext, at, wantsClocks);
      // Text outside any game, such as a title, is no game.
      if (tags.size) yield admit(tags, line, filters);
      else if (
        line.plies &&
        (STARTS_WITH_MOVE.test(line.moves) || HAS_MOVE_NUMBER.test(movetext.slice(at, line.end)))
      ) {
        yield tagRejection(tags, filters) ?? admit(tags, line, filters);
      }
      at = line.end;
    }
  }
}
