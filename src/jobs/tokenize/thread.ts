import { spellMove } from '../../chess/moves.js';
import { START_FEN, withoutClocks } from '../../chess/position.js';
import { type Splitting, splitOfGame } from '../../chess/splits.js';
import { type GameFilters, ratingOf, resultOf, WHITE_OUTCOMES } from '../../games/filters.js';
import { type Game, playMainLine } from '../../games/game.js';
import { type Kept, type ScanApi, scanBatch } from '../../games/scan-batch.js';
import { serve } from '../../io/thread.js';
import { Vocabulary } from '../../players/vocabulary.js';
import type { TokenAddition } from '../../store/manifest.js';
import type { SpooledGame } from './spool.js';

export interface TokenSettings {
  filters: GameFilters;
  splitting: Splitting;
}

export interface GameFacts extends Pick<SpooledGame, 'id' | TokenAddition> {
  split: string;
}

const vocabulary = new Vocabulary('philidor');
const [BOS, EOS] = ['<bos>', '<eos>'].map((token) => String.fromCharCode(vocabulary.idOfToken(token)));
const START = withoutClocks(START_FEN);

/**
 * Duplicates are found by the tokens themselves, one UTF-16 unit each, and not by the game id.
 * That id depends on how moves are spelled, so `Nf3` and `Ngf3` would count as two games.
 */
function tokenize(game: Game, splitting: Splitting): Kept<GameFacts> | string {
  // Moves alone cannot say where such a game began.
  if (withoutClocks(game.start.fen) !== START) return 'setup';
  const moves: string[] = [];
  if (!playMainLine(game, (chess, move) => moves.push(spellMove(chess, move, false)))) return 'illegal_move';
  const tokens = moves.map((move) => String.fromCharCode(vocabulary.idOfToken(move))).join('');
  const { id, tags, line } = game;
  const ratings = [ratingOf(tags, 'White') ?? Number.NaN, ratingOf(tags, 'Black') ?? Number.NaN];
  const result = WHITE_OUTCOMES.get(resultOf(tags, line.result) ?? '*') ?? Number.NaN;
  return { id: `${BOS}${tokens}${EOS}`, product: { id, split: splitOfGame(id, splitting), ratings, result } };
}

serve({
  scan: (batch, { filters, splitting }) => scanBatch(batch, filters, false, (game) => tokenize(game, splitting)),
} satisfies ScanApi<TokenSettings, GameFacts>);
