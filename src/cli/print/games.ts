// What became of the games that a command read.

import { describeLocation, type Example, type GameReport } from '../../games/explain.js';
import { formatCount, printable } from '../../text.js';

const REASONS: Record<string, string> = {
  variant: 'another variant of chess',
  chess960: 'Chess960, which needs --chess960',
  rating: 'a rating is missing or out of range',
  player: 'other players',
  unnamed: 'no player is named',
  held_out_opponent: "it belongs to the split of the player's opponent",
  excluded_game: 'a game of --exclude',
  excluded_position: 'reaches a position of --exclude after its opening',
  already_planned: 'in the plan already, under another id or with other players',
  speed: 'another speed',
  termination: 'another termination, or none',
  bot: 'a bot played',
  setup: 'starts from a set-up position',
  length: 'too short or too long',
  clock: 'no clock times, or none high enough',
  no_moves: 'no moves',
  no_positions: 'no position in the ply range',
  bad_fen: 'its FEN tag is missing, or not a legal position',
  bad_tags: 'it is unclear which tags are its own',
  bad_row: 'its row cannot be read',
  illegal_move: 'its moves do not replay',
  too_large: 'over the limit of 1 MiB',
  too_deep: 'variations nested over 200 deep',
  duplicate: 'the same moves as an earlier game',
};

const describeExample = (example: Example): string => `${printable(describeLocation(example))}: ${example.cause}.`;

export function describeGames({ games_read, games_kept, games_rejected, rejected_examples }: GameReport): string[] {
  const indent = ' '.repeat(15);
  return [
    `Games: ${formatCount(games_read)} read, ${formatCount(games_kept)} kept`,
    ...Object.entries(rejected_examples).flatMap(([reason, example]) => [
      `  ${formatCount(games_rejected[reason] ?? 0).padStart(9)}  ${reason}: ${REASONS[reason]}`,
      `${indent}${describeExample(example)}`,
      `${indent}${example.advice}`,
    ]),
  ];
}

/** Why nothing was written, by the commonest reason. Undefined if games were kept, or none were found. */
export function whyNoGames({ games_kept, rejected_examples }: GameReport): string | undefined {
  const [example] = Object.values(rejected_examples);
  return example && !games_kept ? `${describeExample(example)} ${example.advice}` : undefined;
}
