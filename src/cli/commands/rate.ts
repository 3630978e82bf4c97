import type { Command } from 'commander';
import type { JobContext } from '../../context.js';
import { InputError } from '../../errors.js';
import { clamp } from '../../numbers.js';
import { isPlaceholder, nameKey } from '../../rating/names.js';
import { type RateOptions, type Ratings, rateGames } from '../../rating/rate/rate.js';
import type { PlayerRating, TellingMove } from '../../rating/rate/tally.js';
import { basisText, errorsText, gameText, ratingText } from '../../rating/wording.js';
import { alignColumns, formatCount, formatPercent, printable, quote } from '../../text.js';
import { repeatableOption } from '../given-flags.js';
import { humanModelOption, wholeNumber, workersOption } from '../options/common.js';
import { GAME_SOURCES, speedList } from '../options/games.js';
import { describeGames, whyNoGames } from '../print/games.js';
import { addCommonOptions, type CommonFlags, type Output, type Session } from '../session.js';

/** More players get a line each, and no more. */
const MOST_IN_FULL = 4;
const CURVE_ROWS = 5;
const BLOCKS = ' ▁▂▃▄▅▆▇█';
/** A lower curve would draw no block. */
const FAINTEST = 1 / (16 * CURVE_ROWS);
const POINTS_PER_LABEL = 8;

type RateFlags = CommonFlags & Omit<RateOptions, 'mostInFull'>;

function curveLines(curve: PlayerRating['curve']): string[] {
  if (curve.every(({ likelihood }) => likelihood < FAINTEST))
    return ['  No rating in the validated range explains these moves.'];
  const rows = Array.from({ length: CURVE_ROWS }, (_, row) =>
    curve
      .map(({ likelihood }) => Math.round(8 * (CURVE_ROWS * likelihood - (CURVE_ROWS - 1 - row))))
      .map((eighths) => BLOCKS[clamp(eighths, 0, 8)])
      .join(''),
  );
  const axis = curve.map((_, at) => (at % POINTS_PER_LABEL ? '─' : '┬')).join('');
  const labels = curve.flatMap(({ rating }, at) =>
    at % POINTS_PER_LABEL ? [] : String(rating).padEnd(POINTS_PER_LABEL),
  );
  return [...[...rows, axis].map((line) => `   ${line}`), `  ${labels.join('')}`].map((line) => line.trimEnd());
}

function playerLines(player: PlayerRating, range: Ratings['range']): string[] {
  const { name, scale, curve, moves_for, moves_against, in_range } = player;
  const rowsOf = (title: string, list: TellingMove[]): string[][] => [
    [],
    [title, 'Engine', `At ${range.min}`, `At ${range.max}`, ''],
    ...list.map(({ move, best_move, low_probability, high_probability, ...name }) => [
      `  ${move}`,
      best_move ?? '?',
      formatPercent(low_probability),
      formatPercent(high_probability),
      `${gameText(name)} ${name.link ?? ''}`,
    ]),
  ];
  return [
    `${printable(name)}: ${ratingText(player)} (${scale})${in_range ? ` ${errorsText(player)}` : ''}`,
    `  From ${basisText(player)}.`,
    '',
    ...curveLines(curve),
    ...alignColumns([...rowsOf('Spoke for', moves_for), ...rowsOf('Spoke against', moves_against)], 'llrrl'),
    '',
  ];
}

function ratingLines({ players, range }: Ratings): string[] {
  if (players.length <= MOST_IN_FULL) {
    const legend =
      'The true rating is within the whole error two times in three. "At" is how often people of that rating play a move:\n' +
      'it speaks for you if strong players choose it more often than weak ones, whatever the engine thinks.';
    return [...players.flatMap((player) => playerLines(player, range)), legend];
  }
  const table = players.map((player) => [
    player.name,
    formatCount(player.games),
    formatCount(player.moves),
    player.scale,
    ratingText(player),
    ...[player.statistical_error, player.systematic_error].map((error) => (player.in_range ? `± ${error}` : '')),
  ]);
  return alignColumns(
    [['Player', 'Games', 'Moves', 'Scale', 'Rating', 'Statistical', 'Systematic'], ...table],
    'lrrlrrr',
  );
}

async function run(sources: string[], flags: RateFlags, context: JobContext): Promise<Output> {
  const mostInFull = flags.json || flags.output ? Infinity : MOST_IN_FULL;
  const { result: ratings, failure } = await rateGames(sources, { ...flags, mostInFull }, context);
  if (!ratings.players.length) {
    const cause =
      whyNoGames(ratings) ?? (ratings.games_read ? 'No such player makes a move.' : 'The sources hold no games.');
    const who = flags.player?.map((name) => quote(name)).join(' or ');
    throw new InputError(`there is nobody to rate${who ? ` in the games of ${who}` : ''}. ${cause}`);
  }
  const rated = ratings.players.map(({ name }) => nameKey(name));
  for (const name of failure ? [] : (flags.player ?? []))
    if (!rated.includes(nameKey(name)) && !isPlaceholder(name))
      context.log.warn(`--player ${quote(name)} makes no move in these games.`);
  const lines = [...describeGames(ratings), '', ...ratingLines(ratings)];
  if (flags.output && !failure) lines.push(`Wrote ${flags.output}.`);
  const hint =
    ratings.players.length > MOST_IN_FULL ? ['', "--player shows a player's curve and most telling moves."] : [];
  return { json: ratings, text: lines.join('\n'), hint, failure };
}

export function define(command: Command, session: Session): void {
  command
    .argument('<games...>', `${GAME_SOURCES}, a folder, or - for stdin`)
    .addOption(repeatableOption('--player <name>', 'rate only this player (default: everyone)'))
    .option('--output <file>', 'also write a self-contained web page')
    .option(
      '--speeds <list>',
      'rate games of these speeds, such as bullet,blitz (default: those with a scale, and unknown)',
      speedList,
    )
    .option('--max-games <n>', 'stop after reading this many games', wholeNumber(1))
    .addOption(humanModelOption())
    .addOption(workersOption('engines'));
  addCommonOptions(command, [
    'gen-policy rate games.pgn',
    'gen-policy rate games.pgn --player NAME --output rating.html',
  ]).action((sources: string[], flags: RateFlags) =>
    session.run(flags, (context) => run(sources, flags, context), session.howToContinue('games')),
  );
}
