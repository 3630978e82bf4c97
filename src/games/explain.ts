// What became of the games: why one was left out and what to do about it, and what a kept one has lost.

import { opposite } from 'chessops/util';
import { makePositionFen } from '../chess/position.js';
import { must } from '../errors.js';
import { plural, printable, quote } from '../text.js';
import { lineCounter, type Rejected } from './batch.js';
import { ratingOf, resultOf } from './filters.js';
import { type Game, playMainLine } from './game.js';
import { readMainLine, type TextFault } from './movetext.js';
import { speedOf } from './speed.js';
import { tagValue, visibleText } from './tags.js';

export interface Explanation {
  /** Of the move or the fault if there is one, or else of the game's start. */
  line: number;
  /** As it is written. */
  move: string | null;
  cause: string;
  advice: string;
}

type Words = [cause: string, advice: string];

const TEXT_FAULTS: Record<TextFault, Words> = {
  too_large: ['its text is longer than 1 MiB', 'Remove its comments and variations.'],
  too_deep: ['variations are nested over 200 deep', 'Close or remove them.'],
  open_comment: ['a comment opens here and does not close', 'Add its "}".'],
  open_variation: ['a variation opens here and does not close', 'Add its ")".'],
  stray_brace: ['a "}" closes no comment', 'Add its "{", or remove it.'],
  null_move: ['it has a null move', 'End the game before that move.'],
};

const ENGLISH_MOVE = /^([KQRBN]?[a-h]?[1-8]?[a-h][1-8][QRBNqrbn]?|OOO?)$/;
const FOREIGN_MOVE = /^([A-Z_]_?[a-h]?[1-8]?[a-h][1-8]|[a-h]{1,2}[18][A-Z_])$/;

function explainAt({ place }: Rejected, at: number, isMove: boolean, words: (move: string) => Words): Explanation {
  const { movetext, from, movesLine } = place;
  const line = movesLine === undefined ? place.line : lineCounter(movetext, from, movesLine)(at);
  const move = printable(/^[^\s{}();,'"\]]*/.exec(movetext.slice(at, at + 40))?.[0] ?? '');
  const [cause, advice] = words(quote(move));
  return { line, move: isMove ? move : null, cause, advice };
}

/** The first move that cannot be played, and the position before it. */
function firstIllegalMove({ start, line }: Pick<Game, 'start' | 'line'>): { ply: number; fen: string } {
  const fens: string[] = [];
  let chess = start.chess;
  playMainLine({ start, line }, (played) => {
    chess = played;
    fens.push(makePositionFen(played));
  });
  // A move that leaves the king in check has been played already.
  const king = must(chess.board.kingOf(opposite(chess.turn)));
  if (chess.kingAttackers(king, chess.turn, chess.board.occupied).isEmpty()) fens.push(makePositionFen(chess));
  return { ply: fens.length - 1, fen: must(fens.at(-1)) };
}

function explainMoves(game: Rejected): Explanation {
  const { start, place } = game;
  const line = must(game.line);
  const { fault, faultAt, firstNumber } = line;
  if (fault) return explainAt(game, faultAt, fault === 'null_move', () => TEXT_FAULTS[fault]);
  const offsetOf = (ply: number): number => readMainLine(place.movetext, place.from, false, ply).end;
  if (!start && line.missingPlies > 0)
    return explainAt(game, faultAt, true, (move) => [
      `the move numbers jump at ${move}`,
      'Restore the missing moves, or close the comment before it.',
    ]);
  if (!start)
    return explainAt(game, offsetOf(0), true, (move) => [
      `it begins with ${move} at move ${firstNumber}`,
      'Add the earlier moves, or a FEN tag.',
    ]);
  const { ply, fen } = firstIllegalMove({ start, line });
  const token = line.moves.split(' ')[ply] ?? '';
  return explainAt(game, offsetOf(ply), true, (move) => {
    if (token.startsWith('OO') && start.droppedRights)
      return [`${move} needs castling rights that were dropped`, 'If this is Chess960, add --chess960.'];
    if (token === 'ZO') return TEXT_FAULTS.null_move;
    if (ENGLISH_MOVE.test(token))
      return [`${move} is illegal or ambiguous in ${fen}`, 'Correct the moves, or the FEN tag.'];
    if (FOREIGN_MOVE.test(token))
      return [`${move} has no English piece letter`, 'Export the games again with K, Q, R, B and N, as PGN requires.'];
    return [`${move} is not a move`, 'Correct it, or put it in braces if it is a comment.'];
  });
}

function wordsOf({ reason, tags, line, place, detail }: Rejected): Words {
  const tag = (name: string): string => {
    const value = tagValue(tags, name);
    return `${name} is ${value === undefined ? 'missing' : quote(value)}`;
  };
  const length = `it has ${plural(line?.plies ?? 0, 'half-move')}`;
  switch (reason) {
    case 'variant':
      return [tag('Variant'), 'Only standard chess and Chess960 can be used.'];
    case 'chess960':
      return [
        detail ? 'its castling rights need Chess960' : tag('Variant'),
        'Add --chess960 to `plan` to keep such games.',
      ];
    case 'rating':
      return [`${tag('WhiteElo')} and ${tag('BlackElo')}`, 'Loosen the rating filters to keep such games.'];
    case 'player':
      return [`${tag('White')} and ${tag('Black')}`, '--player takes a whole name, as these tags spell it.'];
    case 'unnamed':
    case 'held_out_opponent':
      return [`${tag('White')} and ${tag('Black')}`, 'Leave out --split-by player to keep such games.'];
    case 'excluded_game':
    case 'excluded_position':
      return ['it would give a test set away', '--exclude keeps such games out of every split.'];
    case 'already_planned':
      return ['an old or listed row is from this game', 'That row stays, and the game gives no more.'];
    case 'speed':
      return [tag('TimeControl'), `Add ${speedOf(tags, place.movetext)} to --speeds to keep such games.`];
    case 'termination':
      return [tag('Termination'), 'Loosen --terminations to keep such games.'];
    case 'bot':
      return ['a player has the title BOT', 'Leave out --no-bots to keep such games.'];
    case 'setup':
      return [tag('FEN'), 'Only `plan` keeps such games, without --no-setup or --preset.'];
    case 'length':
      return [length, 'Loosen --min-game-plies or --max-game-plies to keep such games.'];
    case 'no_positions':
      return [length, 'Lower --min-ply to keep such games.'];
    case 'clock':
      return line?.clocks.length
        ? ['no clock in the ply range is high enough', 'Lower --min-clock to keep such games.']
        : ['it has no clock times', 'Leave out --min-clock, or export the games with clocks.'];
    case 'no_moves':
      return ['no move was found', 'If it has moves, write them in SAN or UCI.'];
    case 'bad_fen':
      return detail
        ? [`${tag('FEN')}, where ${detail}`, 'Correct it.']
        : ['it starts from a set-up position, but has no FEN', 'Add its FEN tag, or a start_fen column.'];
    case 'bad_tags':
      return detail
        ? [
            `its tags are unclear at ${quote(visibleText(detail.slice(0, 500)))}`,
            'Write each tag once, on its own line, as [Name "value"].',
          ]
        : ['these moves may belong to the tags above them', 'Give each game its own tags and result.'];
    default:
      return [must(detail), 'Correct the row.'];
  }
}

/** What a game that is kept has lost. */
export interface UnreadTag {
  kind: 'castling' | 'rating' | 'result';
  text: string;
}

const NO_RATING = /^([-?0]*|n\/?a|none|null|nan|unr(ated)?)$/i;

export function unreadTagsOf({ start, tags }: Game): UnreadTag[] {
  const unreadTags: UnreadTag[] = start.droppedRights ? [{ kind: 'castling', text: '' }] : [];
  for (const color of ['White', 'Black'] as const) {
    const text = ratingOf(tags, color) ? '' : (tagValue(tags, `${color}Elo`) ?? '');
    if (!NO_RATING.test(text) && unreadTags.at(-1)?.kind !== 'rating') unreadTags.push({ kind: 'rating', text });
  }
  if (!resultOf(tags)) unreadTags.push({ kind: 'result', text: tagValue(tags, 'Result') ?? '' });
  return unreadTags;
}

export function explain(game: Rejected): Explanation {
  if (game.reason === 'illegal_move' || game.line?.fault) return explainMoves(game);
  const [cause, advice] = wordsOf(game);
  return { line: game.place.line, move: null, cause, advice };
}

export interface GameLocation {
  file: string;
  line: number | null;
  row: number | null;
}

export type Example = GameLocation & Omit<Explanation, 'line'>;

export interface GameReport {
  games_read: number;
  games_kept: number;
  games_rejected: Record<string, number>;
  /** The first game that was left out for each reason. */
  rejected_examples: Record<string, Example>;
}

export const describeLocation = ({ file, line, row }: GameLocation): string =>
  `${file}, ${line === null ? `row ${row}` : `line ${line}`}`;
