// Prints random endgame positions as an EPD book for `gen-policy match --openings`. White is to move.
//   node examples/endings.js COUNT SEED [MATERIAL...]    such as: node examples/endings.js 50 1 KQvK KRvK

import { createHash } from 'node:crypto';
import { Board } from 'chessops/board';
import { Chess } from 'chessops/chess';
import { makeFen } from 'chessops/fen';
import { defaultSetup } from 'chessops/setup';
import { SquareSet } from 'chessops/squareSet';
import { charToRole } from 'chessops/util';

/** People resign before most of these, so their games teach little about them. */
const USUAL = 'KQvK KRvK KRvK KRvK KPvK KRRvK KBBvK KQvKP KQvKN KRvKP KRPvKB KPPvKP KBPvKP KNPPvKP KRPPvKR'.split(' ');

const [count, seed, ...given] = process.argv.slice(2);
const materials = given.length ? given : USUAL;
const isMaterial = (text) => /^K[QRBNP]{0,6}vK[QRBNP]{0,6}$/.test(text) && !/^K[BN]?vK$|^KvK[BN]$/.test(text);
if (!/^\d{1,5}$/.test(count) || !/^\d+$/.test(seed) || !materials.every(isMaterial)) {
  console.error('Give a count below 100000, a seed, and any material that can mate, such as: 50 1 KQvK KRvKP');
  process.exit(2);
}

/** Undefined if the position is illegal, or the game is over. */
function placeAtRandom(material, attempt) {
  const bytes = createHash('sha256').update(`${seed} ${attempt}`).digest();
  const board = Board.empty();
  for (const [at, letter] of [...material].entries()) {
    const piece = { role: charToRole(letter), color: at < material.indexOf('v') ? 'white' : 'black' };
    if (letter !== 'v' && board.set(bytes[at] % 64, piece)) return undefined;
  }
  const setup = { ...defaultSetup(), board, castlingRights: SquareSet.empty() };
  const chess = Chess.fromSetup(setup);
  return chess.isOk && !chess.value.isEnd() ? makeFen(setup, { epd: true }) : undefined;
}

const book = new Set();
for (let attempt = 0; book.size < Number(count); attempt++) {
  const position = placeAtRandom(materials[book.size % materials.length], attempt);
  if (position) book.add(position);
}
console.log([...book].join('\n'));
