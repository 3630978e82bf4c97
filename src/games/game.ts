// A game that has passed the filters: its id, and its moves played out on a board.

import { isAscii as isAsciiBytes } from 'node:buffer';
import { hash } from 'node:crypto';
import { attacks } from 'chessops/attacks';
import { Chess } from 'chessops/chess';
import type { NormalMove, Role } from 'chessops/types';
import { opposite } from 'chessops/util';
import { parseMove } from '../chess/moves.js';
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

const ROLES: Record<string, Role> = { N: 'knight', B: 'bishop', R: 'rook', Q: 'queen', K: 'king' };

/**
 * The common moves, such as `e4` and `Nf3`, when only one piece can reach the square. Whether the move leaves
 * the king in check is cheaper to test after it is played, so that is left to the caller.
 */
function obviousMove({ board, turn }: Chess, token: string): NormalMove | undefined {
  const file = token.charCodeAt(token.length - 2) - 97;
  const rank = token.charCodeAt(token.length - 1) - 49;
  const to = 8 * rank + file;
  if (!(file >= 0 && file < 8 && rank >= 0 && rank < 8) || board[turn].has(to)) return undefined;
  if (token.length === 2) {
    const from = to + (turn === 'white' ? -8 : 8);
    const isStep = rank > 0 && rank < 7 && !board.occupied.has(to) && board.pawn.has(from) && board[turn].has(from);
    return isStep ? { from, to } : undefined;
  }
  const role = token.length === 3 ? ROLES[token.charAt(0)] : undefined;
  if (!role) return undefined;
  const from = attacks({ color: turn, role }, to, board.occupied).intersect(board.pieces(turn, role)).singleSquare();
  return from === undefined ? undefined : { from, to };
}

/** The game's moves, or undefined if one is illegal. `visit` sees the position before each. */
export function playMainLine(
  { start, line }: Game,
  visit?: (chess: Chess, move: NormalMove) => void,
): NormalMove[] | undefined {
  const chess = start.clone();
  const moves: NormalMove[] = [];
  for (const token of line.moves.split(' ', line.plies)) {
    const move =
      obviousMove(chess, token) ?? parseMove(chess, token === 'OO' ? 'O-O' : token === 'OOO' ? 'O-O-O' : token);
    if (!move) return undefined;
    visit?.(chess, move);
    moves.push(move);
    chess.play(move);
    const king = chess.board.kingOf(opposite(chess.turn));
    if (king === undefined || chess.kingAttackers(king, chess.turn, chess.board.occupied).nonEmpty()) return undefined;
  }
  return moves;
}
