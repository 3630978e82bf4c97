// The options that filter games.

import { type Command, InvalidArgumentError, Option } from 'commander';
import { InputError } from '../../errors.js';
import { FILTER_PRESETS, type GameFilters } from '../../games/filters.js';
import { SPEEDS } from '../../games/speed.js';
import { lowerCaseList, wholeNumber } from './common.js';

export const GAME_SOURCES = 'PGN or a table of games (plain, .gz, .zst, .bz2 or .zip)';

export interface GameFlags extends GameFilters {
  preset?: keyof typeof FILTER_PRESETS;
  maxGames?: number;
}

export const listAmong =
  <Name extends string>(names: readonly Name[]) =>
  (text: string): Name[] =>
    lowerCaseList(text).map((given) => {
      const name = names.find((known) => known === given);
      if (!name) throw new InvalidArgumentError(`Choose among ${names.join(', ')}.`);
      return name;
    });

export const speedList = listAmong(SPEEDS);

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
