// The thread that turns games into tokens.

import { spellMove } from '../../chess/moves.js';
import { START_FEN, withoutClocks } from '../../chess/position.js';
import { type GameFilters, ratingOf, resultOf, WHITE_OUTCOMES } from '../../games/filters.js';
import { type Game, playMainLine } from '../../games/game.js';
import { recognise } from '../../games/recognise.js';
import { type GameScanApi, type Kept, scanBatch } from '../../games/scan-batch.js';
import { playersOf } from '../../games/tags.js';
import { serve } from '../../io/thread.js';
import { Vocabulary } from '../../players/vocabulary.js';
import { assignGame, type SplitRule } from '../../splits/assign.js';
import { firstGivenAway, hasHeldOutPlayer, type TestSet } from '../../splits/stored-games.js';
import { printable } from '../../text.js';
import type { TokenizedGame } from './pending-file.js';

export interface TokenSettings {
  filters: GameFilters;
  rule: SplitRule;
  testSet: TestSet | undefined;
}

const vocabulary = new Vocabulary('philidor');
const [BOS, EOS] = ['<bos>', '<eos>'].map((token) => String.fromCharCode(vocabulary.idOfToken(token)));
const START = withoutClocks(START_FEN);

function tokenize(game: Game, { rule, testSet }: TokenSettings): Kept<TokenizedGame> | string {
  const { id, tags, line, start } = game;
  // Moves alone cannot say where such a game began.
  if (withoutClocks(start.fen) !== START) return 'setup';
  const names = rule.split_by === 'player' ? playersOf(tags) : [];
  const assigned = assignGame(rule, id, names);
  if (!assigned) return 'unnamed';
  if (testSet && hasHeldOutPlayer(testSet, playersOf(tags))) return 'excluded_game';
  const ucis: string[] = [];
  const moves = playMainLine(game, (chess, move) => ucis.push(spellMove(chess, move, false)));
  if (!moves) return 'illegal_move';
  if (testSet && recognise(testSet, game, moves)) return 'excluded_game';
  if (testSet && firstGivenAway(testSet, start.chess, moves) < Infinity) return 'excluded_position';
  const tokens = ucis.map((uci) => String.fromCharCode(vocabulary.idOfToken(uci))).join('');
  const ratings = [ratingOf(tags, 'White') ?? Number.NaN, ratingOf(tags, 'Black') ?? Number.NaN];
  const result = WHITE_OUTCOMES.get(resultOf(tags, line.result) ?? '*') ?? Number.NaN;
  const players = names.map((name, at) => (name && assigned.owners[at] ? printable(name) : '')).join('\t');
  return { id, product: { id, split: assigned.split, tokens: `${BOS}${tokens}${EOS}`, players, ratings, result } };
}

serve({
  scan: (batch, settings) => scanBatch(batch, settings.filters, false, (game) => tokenize(game, settings)),
} satisfies GameScanApi<TokenSettings, TokenizedGame>);
