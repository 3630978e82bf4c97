import { type Command, InvalidArgumentError, Option } from 'commander';
import { InputError } from '../../errors.js';
import { describeLocation, type Example, type GameReport } from '../../games/explain.js';
import { FILTER_PRESETS, type GameFilters } from '../../games/filters.js';
import { SPEEDS, type Speed } from '../../games/speed.js';
import { formatCount, printable } from '../../text.js';
import { lowerCaseList, wholeNumber } from './common.js';

export const GAME_SOURCES = 'PGN or a table of games (plain, .gz, .zst, .bz2 or .zip)';

export interface GameFlags extends GameFilters {
  preset?: keyof typeof FILTER_PRESETS;
  maxGames?: number;
}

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

export function speedList(text: string): Speed[] {
  return lowerCaseList(text).map((name) => {
    const speed = SPEEDS.find((known) => known === name);
    if (!speed) throw new InvalidArgumentError(`Choose among ${SPEEDS.join(', ')}.`);
    return speed;
  });
}

export function addGameOptions(command: Command): Command {
  return command
    .optionsGroup('Game filters:')
    .addOption(
      new Option('--preset <name>', 'a set of filters; other flags override it').choices(Object.keys(FILTER_PRESETS)),
    )
    .option('--min-elo <elo>', 'least rating of both players', wholeNumber(0))
    .option('--max-elo <elo>', 'greatest rating of both players', wholeNumber(0))
    .option('--speeds <list>', `keep only these of ${SPEEDS.join(', ')}`, speedList)
    .option('--terminations <list>', 'keep only these Termination tags, such as "normal,time forfeit"', lowerCaseList)
    .option('--min-game-plies <n>', 'least length of a game', wholeNumber(0))
    .option('--max-game-plies <n>', 'greatest length of a game', wholeNumber(1))
    .option('--no-bots', 'leave out games with a BOT title')
    .option('--no-setup', 'leave out games with a FEN tag')
    .option('--max-games <n>', 'stop after reading this many games', wholeNumber(1));
}

export function refuseEmptyRange(name: string, min: number | undefined, max: number | undefined): void {
  if ((min ?? 0) > (max ?? Infinity))
    throw new InputError(`--min-${name} ${min} is above --max-${name} ${max}, so nothing can pass.`);
}

export function filtersOf(flags: GameFlags): GameFilters {
  const preset: GameFilters = flags.preset ? FILTER_PRESETS[flags.preset] : {};
  const filters = {
    minElo: flags.minElo ?? preset.minElo,
    maxElo: flags.maxElo ?? preset.maxElo,
    speeds: flags.speeds ?? preset.speeds,
    terminations: flags.terminations ?? preset.terminations,
    minGamePlies: flags.minGamePlies ?? preset.minGamePlies,
    maxGamePlies: flags.maxGamePlies ?? preset.maxGamePlies,
    bots: flags.bots && preset.bots,
    setup: flags.setup && preset.setup,
    chess960: flags.chess960,
  };
  refuseEmptyRange('elo', filters.minElo, filters.maxElo);
  refuseEmptyRange('game-plies', filters.minGamePlies, filters.maxGamePlies);
  return filters;
}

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
