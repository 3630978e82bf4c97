// The numberings of all moves that models' policies use. docs/outputs.md lists them.

import { kingAttacks, knightAttacks, queenAttacks } from 'chessops/attacks';
import { SquareSet } from 'chessops/squareSet';
import { makeSquare, parseSquare } from 'chessops/util';
import { codeOfUci, MOVE_CODES, RANK_BITS } from '../chess/moves.js';
import { trustedPosition } from '../chess/position.js';
import { must } from '../errors.js';
import { sha256 } from '../io/hash.js';
import type { TokensManifest } from '../store/manifest.js';

interface Rule {
  tokens(): string[];
  /** Black's moves are spelled with the ranks mirrored, as if White made them. */
  mirrors: boolean;
  /** Castling is king takes rook, and a knight promotion is the plain move. */
  lc0Spelling: boolean;
}

/** Files to the side of a pawn's own. */
const [STRAIGHT, TOWARD_A, TOWARD_H] = [0, -1, 1];

const queenTargets = (from: number): SquareSet => queenAttacks(from, SquareSet.empty());

function plainMoves(targetsOf: (from: number) => Iterable<number>): string[] {
  return [...SquareSet.full()].flatMap((from) =>
    Array.from(targetsOf(from), (to) => makeSquare(from) + makeSquare(to)),
  );
}

function promotions(rank: 2 | 7, sides: number[], pieces: string): string[] {
  const forward = rank === 7 ? 8 : -8;
  return [...SquareSet.fromRank(rank - 1)].flatMap((from) =>
    sides
      .map((side) => from + forward + side)
      .filter((to) => kingAttacks(from).has(to) && to >> 3 === (from + forward) >> 3)
      .flatMap((to) => Array.from(pieces, (piece) => makeSquare(from) + makeSquare(to) + piece)),
  );
}

const allPromotions = (rank: 2 | 7): string[] => promotions(rank, [STRAIGHT, TOWARD_A, TOWARD_H], 'qrbn');

const chessbench = (): string[] => [
  ...plainMoves((from) => [...queenTargets(from), ...knightAttacks(from)]),
  ...allPromotions(2),
  ...allPromotions(7),
];

const lc0 = (): string[] => [
  ...plainMoves((from) => queenTargets(from).union(knightAttacks(from))),
  ...promotions(7, [TOWARD_A, STRAIGHT, TOWARD_H], 'qrb'),
];

const maia2 = (): string[] => [
  ...plainMoves((from) => [...queenTargets(from).reversed(), ...knightAttacks(from).reversed()]),
  ...allPromotions(7),
];

const RULES = {
  chessbench: { tokens: chessbench, mirrors: false, lc0Spelling: false },
  philidor: { tokens: () => ['<pad>', '<bos>', '<eos>', ...chessbench().sort()], mirrors: false, lc0Spelling: false },
  lc0: { tokens: lc0, mirrors: true, lc0Spelling: true },
  maia2: { tokens: maia2, mirrors: true, lc0Spelling: false },
  fastelo: { tokens: () => maia2().sort(), mirrors: true, lc0Spelling: false },
} satisfies Record<string, Rule>;

export type VocabularyName = keyof typeof RULES;

export const VOCABULARY_NAMES = Object.keys(RULES) as VocabularyName[];

const KING_TAKES_ROOK = new Map([
  ['e1g1', 'e1h1'],
  ['e1c1', 'e1a1'],
  ['e8g8', 'e8h8'],
  ['e8c8', 'e8a8'],
]);

function inLc0Spelling(fen: string, uci: string, chess960: boolean): string {
  if (uci.length === 5 && uci.endsWith('n')) return uci.slice(0, 4);
  const castling = chess960 || uci[0] !== 'e' ? undefined : KING_TAKES_ROOK.get(uci);
  // A rook or a queen can also go from e1 to g1.
  return castling && trustedPosition(fen, false).chess.board.king.has(must(parseSquare(uci.slice(0, 2))))
    ? castling
    : uci;
}

/** A numbering of all moves, as one family of models uses it. */
export class Vocabulary {
  readonly tokens: string[];
  readonly mirrors: boolean;
  readonly lc0Spelling: boolean;
  private readonly ids: Map<string, number>;
  /** By a move's code. */
  private readonly moveIds = new Array<number | undefined>(MOVE_CODES).fill(undefined);

  constructor(readonly name: VocabularyName) {
    const rule: Rule = RULES[name];
    this.tokens = rule.tokens();
    this.mirrors = rule.mirrors;
    this.lc0Spelling = rule.lc0Spelling;
    this.ids = new Map(this.tokens.map((token, id) => [token, id]));
    for (const [token, id] of this.ids) if (codeOfUci(token) >= 0) this.moveIds[codeOfUci(token)] = id;
  }

  /** As a manifest describes it. */
  get record(): TokensManifest['vocabulary'] {
    const { name, tokens, mirrors } = this;
    return { name, size: tokens.length, mirrors_black: mirrors, sha256: sha256(tokens.join('\n')) };
  }

  /** The text of `vocab.json`. */
  get json(): string {
    return `${JSON.stringify(this.tokens)}\n`;
  }

  idOfToken(token: string): number {
    return must(this.ids.get(token));
  }

  /** For legal moves of a valid position, spelled as in a dataset. */
  idsOfMoves(fen: string, moves: readonly string[], chess960: boolean): number[] {
    const flipped = this.mirrors && fen.includes(' b ') ? RANK_BITS : 0;
    const ids: number[] = [];
    for (const uci of moves) {
      const code = codeOfUci(this.lc0Spelling ? inLc0Spelling(fen, uci, chess960) : uci);
      ids.push(must(this.moveIds[code ^ flipped]));
    }
    return ids;
  }
}
