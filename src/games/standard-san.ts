// Respells a main line in standard SAN, so that a game has one id in every spelling. Most games of a dump need this
// and nothing more, so it runs on a bare array of squares, which is far quicker than a replay by chessops.

const [EMPTY, PAWN, KNIGHT, BISHOP, ROOK, QUEEN, KING] = [0, 1, 2, 3, 4, 5, 6];
const LETTERS = '  NBRQK';
const ROLES = Uint8Array.from({ length: 128 }, (_, code) => Math.max(0, LETTERS.indexOf(String.fromCharCode(code))));
const [SPACE, LOWER_CASE, RANK_1, RANK_8, CASTLE, FILE_A, FILE_H] = [32, 32, 49, 56, 79, 97, 104];

// A square is 16 times its rank plus its file. The difference of two squares then tells the line between them.
const OFF_BOARD = 0x88;
const NO_DIFFERENCE = 119;
/** By the difference of two squares: one step along their line, and a bit for each role that moves that way. */
const STEPS = new Int8Array(240);
const MOVERS = new Uint8Array(240);
for (let ranks = -7; ranks <= 7; ranks++) {
  for (let files = -7; files <= 7; files++) {
    const [at, area] = [NO_DIFFERENCE + 16 * ranks + files, Math.abs(ranks * files)];
    const slider = area === 0 ? ROOK : Math.abs(ranks) === Math.abs(files) ? BISHOP : EMPTY;
    STEPS[at] = slider ? 16 * Math.sign(ranks) + Math.sign(files) : 16 * ranks + files;
    MOVERS[at] = slider ? (1 << slider) | (1 << QUEEN) | (1 << KING) : area === 2 ? 1 << KNIGHT : 0;
  }
}

/** White's pieces are positive, and Black's negative. */
const board = new Int8Array(128);
/** For each piece but pawns, 16 places: how many there are, and then their squares. */
const lists = new Uint8Array(16 * 13);
/** The squares of the pieces that can make the move at hand. */
const movers = new Uint8Array(16);

/** The moves at hand. Bytes are quicker to read than a string's characters. */
let text = Buffer.alloc(4096);

const byteAt = (at: number): number => text[at] as number;
const listOf = (piece: number): number => 16 * (piece + KING);

function put(square: number, piece: number): void {
  board[square] = piece;
  if (piece !== PAWN && piece !== -PAWN) lists[listOf(piece) + ++(lists[listOf(piece)] as number)] = square;
}

function remove(square: number): void {
  const piece = board[square] as number;
  board[square] = EMPTY;
  if (piece >= -PAWN && piece <= PAWN) return;
  const list = listOf(piece);
  const last = list + (lists[list] as number)--;
  for (let at = list + 1; at < last; at++) if (lists[at] === square) lists[at] = lists[last] as number;
}

for (const [file, role] of [ROOK, KNIGHT, BISHOP, QUEEN, KING, BISHOP, KNIGHT, ROOK].entries())
  for (const [rank, piece] of [role, PAWN, EMPTY, EMPTY, EMPTY, EMPTY, -PAWN, -role].entries())
    if (piece) put(16 * rank + file, piece);
const START = { board: board.slice(), lists: lists.slice() };

const fileName = (square: number): string => String.fromCharCode(FILE_A + (square & 7));
const rankName = (square: number): string => String.fromCharCode(RANK_1 + (square >> 4));

const pieceAt = (square: number): number => (square & OFF_BOARD ? EMPTY : (board[square] as number));
const stepOf = (from: number, to: number): number => STEPS[NO_DIFFERENCE + to - from] as number;
const movesAlong = (role: number, from: number, to: number): boolean =>
  ((MOVERS[NO_DIFFERENCE + to - from] as number) & (1 << role)) !== 0;

/** The first square along a line that is `end`, holds a piece or is off the board. */
function slide(from: number, step: number, end: number): number {
  let square = from + step;
  while (square !== end && !(square & OFF_BOARD) && !board[square]) square += step;
  return square;
}

/** Whether the way is clear, and the move would not expose the king. */
function isFree(from: number, to: number, side: number): boolean {
  const king = lists[listOf(side * KING) + 1] as number;
  const line = stepOf(king, from);
  if (slide(from, stepOf(from, to), to) !== to) return false;
  if (line === stepOf(king, to) || slide(king, line, from) !== from) return true;
  const behind = slide(from, line, king);
  const attacker = -side * pieceAt(behind);
  return attacker < BISHOP || attacker > QUEEN || !movesAlong(attacker, king, from);
}

/** Fills `movers`, and returns how many there are. A lone one is not checked for pins or blocks. */
function findMovers(role: number, to: number, side: number): number {
  const list = listOf(side * role);
  let count = 0;
  for (let at = list + (lists[list] as number); at > list; at--) {
    const from = lists[at] as number;
    if (from !== to && movesAlong(role, from, to)) movers[count++] = from;
  }
  if (count < 2) return count;
  let free = 0;
  for (let at = 0; at < count; at++) if (isFree(movers[at] as number, to, side)) movers[free++] = movers[at] as number;
  return free;
}

/** The file, rank or both that tell the mover from the others. */
function disambiguation(from: number, count: number): string {
  let sharesFile = false;
  let sharesRank = false;
  for (let at = 0; at < count; at++) {
    const difference = (movers[at] as number) ^ from;
    sharesFile ||= difference !== 0 && !(difference & 7);
    sharesRank ||= difference !== 0 && !(difference >> 4);
  }
  return (count > 1 && (sharesRank || !sharesFile) ? fileName(from) : '') + (sharesFile ? rankName(from) : '');
}

/** Undefined if a piece is missing or in the way. */
function castle(isShort: boolean, side: number): string | undefined {
  const king = side > 0 ? 4 : 116;
  const rook = isShort ? king + 3 : king - 4;
  const step = isShort ? 1 : -1;
  if (board[king] !== side * KING || board[rook] !== side * ROOK || slide(king, step, rook) !== rook) return undefined;
  move(rook, king + step, side * ROOK);
  move(king, king + 2 * step, side * KING);
  return isShort ? 'OO' : 'OOO';
}

function move(from: number, to: number, piece: number): void {
  remove(from);
  if (board[to]) remove(to);
  put(to, piece);
}

/** The square that two characters name, or -1. */
function squareAt(at: number): number {
  const file = byteAt(at) - FILE_A;
  const rank = byteAt(at + 1) - RANK_1;
  return (file | rank) >>> 3 ? -1 : 16 * rank + file;
}

/** `file` is the pawn's own. False if it is not there. */
function movePawn(file: number, to: number, side: number, becomes: number): boolean {
  const sideways = file - (to & 7);
  let from = to - 16 * side + sideways;
  if (!sideways && !board[from]) from -= 16 * side;
  if (board[from] !== side) return false;
  // En passant.
  if (sideways && !board[to]) remove(to - 16 * side);
  move(from, to, side * becomes);
  return true;
}

/** For a move that has only one spelling. False if it is unclear. */
function playPlain(start: number, end: number, side: number): boolean {
  const first = byteAt(start);
  const to = squareAt(end - 2);
  if (to < 0) return false;
  if (first >= FILE_A) return movePawn(first - FILE_A, to, side, PAWN);
  const role = ROLES[first] as number;
  if (!role || findMovers(role, to, side) !== 1) return false;
  move(movers[0] as number, to, side * role);
  return true;
}

/** For any other move. Returns its standard spelling, or undefined if it is unclear. */
function playAndRespell(start: number, end: number, side: number): string | undefined {
  const last = byteAt(end - 1);
  const promotion = last > RANK_8 ? (ROLES[last & ~LOWER_CASE] as number) : EMPTY;
  const target = last > RANK_8 ? end - 3 : end - 2;
  const to = squareAt(target);
  if (to < 0) return undefined;
  let role = ROLES[byteAt(start)] as number;
  let file = -1;
  let rank = -1;
  for (let at = role ? start + 1 : start; at < target; at++) {
    const code = byteAt(at);
    if (code >= FILE_A && code <= FILE_H) file = code - FILE_A;
    else if (code >= RANK_1 && code <= RANK_8) rank = code - RANK_1;
    else return undefined;
  }
  if (!role) role = file >= 0 && rank >= 0 ? side * pieceAt(16 * rank + file) : PAWN;
  const square = fileName(to) + rankName(to);
  if (role <= PAWN) {
    if (file < 0) file = to & 7;
    if (role < PAWN || !movePawn(file, to, side, promotion || PAWN)) return undefined;
    return (file === (to & 7) ? '' : fileName(file)) + square + (promotion ? LETTERS.charAt(promotion) : '');
  }
  if (role === KING && file === 4 && rank === to >> 4 && Math.abs((to & 7) - 4) > 1) return castle((to & 7) > 4, side);
  const count = findMovers(role, to, side);
  for (let at = 0; at < count; at++) {
    const from = movers[at] as number;
    if ((file >= 0 && file !== (from & 7)) || (rank >= 0 && rank !== from >> 4)) continue;
    move(from, to, side * role);
    return LETTERS.charAt(role) + disambiguation(from, count) + square;
  }
  return undefined;
}

/** `e4`, `Nf3` and `ed5` have no other spelling, unlike `Nge2`, `e2e4`, `ee4` and `e8q`. */
function hasOtherSpellings(start: number, end: number): boolean {
  if (end - start !== 3) return end - start > 3;
  const first = byteAt(start);
  return first >= FILE_A && (first === byteAt(start + 1) || byteAt(end - 1) > RANK_8);
}

/** Copies the moves of a `MainLine` to `text`. Returns where the last that may need respelling ends, or 0. */
function load(moves: string): number {
  if (moves.length > text.length) text = Buffer.alloc(2 * moves.length);
  let end = text.write(moves, 'latin1') - 1;
  for (let at = end - 1; at >= -1; at--) {
    if (at >= 0 && byteAt(at) !== SPACE) continue;
    if (hasOtherSpellings(at + 1, end)) return end;
    end = at;
  }
  return 0;
}

export const mayNeedRespelling = (moves: string): boolean => load(moves) > 0;

/** For a game from the usual start. Undefined if a move is unclear. It does not check that the moves are legal. */
export function inStandardSan(moves: string): string | undefined {
  const last = load(moves);
  board.set(START.board);
  lists.set(START.lists);
  let done = '';
  let copied = 0;
  for (let start = 0, end = 0, side = 1; start < last; start = ++end, side = -side) {
    while (byteAt(end) !== SPACE) end++;
    const isCastling = byteAt(start) === CASTLE;
    if (!isCastling && !hasOtherSpellings(start, end)) {
      if (playPlain(start, end, side)) continue;
      return undefined;
    }
    const standard = isCastling ? castle(end - start === 2, side) : playAndRespell(start, end, side);
    if (standard === undefined) return undefined;
    if (standard.length === end - start && moves.startsWith(standard, start)) continue;
    done += moves.slice(copied, start) + standard;
    copied = end;
  }
  return done + moves.slice(copied);
}
