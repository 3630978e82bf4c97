// Respells a main line in standard SAN, so that a game has one id in every spelling. Most games of a dump need this
// and nothing more, so it runs on a bare array of squares, some twenty times as fast as a replay by chessops.

const [EMPTY, PAWN, KNIGHT, BISHOP, ROOK, QUEEN, KING] = [0, 1, 2, 3, 4, 5, 6];
const LETTERS = '  NBRQK';
const ROLES = Uint8Array.from({ length: 128 }, (_, code) => Math.max(0, LETTERS.indexOf(String.fromCharCode(code))));
const [SPACE, RANK_1, RANK_8, CASTLE, FILE_A, FILE_H] = [32, 49, 56, 79, 97, 104];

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
const movesSo = (role: number, from: number, to: number): boolean =>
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
  return attacker < BISHOP || attacker > QUEEN || !movesSo(attacker, king, from);
}

/** Fills `movers`, and returns how many there are. A lone one is taken on trust. */
function findMovers(role: number, to: number, side: number): number {
  const list = listOf(side * role);
  let count = 0;
  for (let at = list + (lists[list] as number); at > list; at--) {
    const from = lists[at] as number;
    if (from !== to && movesSo(role, from, to)) movers[count++] = from;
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

function castle(isShort: boolean, side: number): string {
  const king = side > 0 ? 4 : 116;
  const step = isShort ? 1 : -1;
  remove(king);
  remove(isShort ? king + 3 : king - 4);
  put(king + step, side * ROOK);
  put(king + 2 * step, side * KING);
  return isShort ? 'OO' : 'OOO';
}

/** Plays one move. Returns its standard spelling, nothing if it has no letters to spare, or undefined if it is unclear. */
function play(text: string, start: number, end: number, side: number): string | undefined {
  const first = text.charCodeAt(start);
  const last = text.charCodeAt(end - 1);
  if (first === CASTLE) return castle(end - start === 2, side);
  const promotion = last > RANK_8 ? (ROLES[last & ~32] as number) : EMPTY;
  const target = last > RANK_8 ? end - 3 : end - 2;
  const toFile = text.charCodeAt(target) - FILE_A;
  const toRank = text.charCodeAt(target + 1) - RANK_1;
  if (target < start || (toFile | toRank) >>> 3) return undefined;
  const to = 16 * toRank + toFile;
  let role = ROLES[first] as number;
  let file = -1;
  let rank = -1;
  for (let at = role ? start + 1 : start; at < target; at++) {
    const code = text.charCodeAt(at);
    if (code >= FILE_A && code <= FILE_H) file = code - FILE_A;
    else if (code >= RANK_1 && code <= RANK_8) rank = code - RANK_1;
    else return undefined;
  }
  if (!role) role = file >= 0 && rank >= 0 ? side * pieceAt(16 * rank + file) : PAWN;
  if (role === KING && file === 4 && rank === toRank && Math.abs(toFile - 4) > 1) return castle(toFile > 4, side);
  let from = -1;
  let lead = '';
  if (role === PAWN) {
    const isCapture = file >= 0 && file !== toFile;
    from = to - 16 * side + (isCapture ? file - toFile : 0);
    if (!isCapture && !pieceAt(from)) from -= 16 * side;
    if (pieceAt(from) !== side * PAWN) return undefined;
    // En passant.
    if (isCapture && !board[to]) remove(to - 16 * side);
    if (isCapture) lead = fileName(from);
  } else if (role > PAWN) {
    const count = findMovers(role, to, side);
    for (let at = 0; at < count; at++) {
      const square = movers[at] as number;
      if ((file < 0 || file === (square & 7)) && (rank < 0 || rank === square >> 4)) from = square;
    }
    if (from >= 0 && end - start > 3) lead = LETTERS.charAt(role) + disambiguation(from, count);
  }
  if (from < 0) return undefined;
  remove(from);
  remove(to);
  put(to, side * (promotion || role));
  if (!isDoubtful(text, start, end)) return '';
  return lead + text.slice(target, target + 2) + (promotion ? LETTERS.charAt(promotion) : '');
}

/** `e4`, `Nf3` and `ed5` have no other spelling, unlike `Nge2`, `e2e4`, `ee4` and `e8q`. */
function isDoubtful(text: string, start: number, end: number): boolean {
  if (end - start !== 3) return end - start > 3;
  return text.charCodeAt(end - 1) > RANK_8 || text.charCodeAt(start) === text.charCodeAt(start + 1);
}

/** Where the last move that may have letters to spare ends, or 0. `moves` are those of a `MainLine`. */
export function endOfDoubt(moves: string): number {
  let end = moves.length - 1;
  for (let at = end - 1; at >= -1; at--) {
    if (at >= 0 && moves.charCodeAt(at) !== SPACE) continue;
    if (isDoubtful(moves, at + 1, end)) return end;
    end = at;
  }
  return 0;
}

/** For a game from the usual start. Undefined if a move is unclear. It does not check that the moves are legal. */
export function inStandardSan(moves: string): string | undefined {
  const last = endOfDoubt(moves);
  board.set(START.board);
  lists.set(START.lists);
  let done = '';
  let copied = 0;
  for (let start = 0, end = 0, side = 1; start < last; start = ++end, side = -side) {
    while (moves.charCodeAt(end) !== SPACE) end++;
    const standard = play(moves, start, end, side);
    if (standard === undefined) return undefined;
    if (!standard || (standard.length === end - start && moves.startsWith(standard, start))) continue;
    done += moves.slice(copied, start) + standard;
    copied = end;
  }
  return done + moves.slice(copied);
}
