// A move as a person types it: in any case, with or without its signs, and perhaps short of a detail.

import { roleToChar } from 'chessops/util';
import type { PlayedGame } from '../../chess/played-game.js';
import { fail, must, ok, type Result } from '../../errors.js';
import { quote } from '../../text.js';

const lettersOf = (text: string): string =>
  text
    .toLowerCase()
    .replaceAll('0', 'o')
    .replace(/[-x:=+#!?\s]/g, '');

/** With as much of its first square as anyone may give, and with and without its promotion. */
function spellingsOf(game: PlayedGame, uci: string): string[] {
  const role = must(game.chess.board.getRole(must(game.legalMoves.get(uci)).from));
  const [file, rank, to] = [uci.charAt(0), uci.charAt(1), uci.slice(2, 4)];
  const piece = role === 'pawn' ? '' : roleToChar(role);
  const starts = piece ? ['', file, rank, file + rank] : [file === to[0] ? '' : file];
  const moves = [file + rank, ...starts.map((start) => piece + start)].map((start) => start + to);
  return [lettersOf(game.sanOf(uci)), ...moves, ...moves.map((move) => move + uci.slice(4))];
}

/** The move in UCI. Proper SAN comes first, so `bxc3` is a pawn's move if a pawn can make it. */
export function parseTypedMove(game: PlayedGame, text: string): Result<string> {
  const exact = game.spell(text);
  if (exact) return ok(exact);
  const isBishop = /^B[xa-h]/.test(text);
  const meant = [...game.legalMoves.keys()].filter(
    (uci) => spellingsOf(game, uci).includes(lettersOf(text)) && (!isBishop || game.sanOf(uci).startsWith('B')),
  );
  if (meant.length > 1) return fail(`${quote(text)} could be ${meant.map((uci) => game.sanOf(uci)).join(' or ')}`);
  return meant[0] ? ok(meant[0]) : fail(`${quote(text)} is not a legal move here. Write it like Nf3, e8=Q or g1f3`);
}
