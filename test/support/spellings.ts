import { Chess } from 'chessops/chess';
import { makeSan } from 'chessops/san';
import { makeSquare, parseUci } from 'chessops/util';

/** Each way to write a move, from its SAN and its UCI. */
export const SPELLINGS = {
  san: (san) => san,
  needless: (san, uci) => san.replace(/^([NBRQK])(?=x?[a-h][1-8])(?![a-h][1-8].*[a-h][1-8])/, `$1${uci[0]}`),
  long: (san, uci) =>
    san.replace(/^([NBRQK]?)[a-h]?[1-8]?(x?)(?=[a-h][1-8])/, (_, role, x) => `${role}${uci.slice(0, 2)}${x || '-'}`),
  uci: (_, uci) => uci,
  shouted: (_, uci) => uci.toUpperCase(),
  rookward: (san, uci) => (san.startsWith('O') ? uci.replace('g', 'h').replace('c', 'a') : uci),
};

export function spelled({ ucis }, spell, chess = Chess.default()) {
  return ucis.map((uci) => {
    const move = parseUci(uci);
    const text = spell(makeSan(chess, move), makeSquare(move.from) + uci.slice(2));
    chess.play(move);
    return text;
  });
}
