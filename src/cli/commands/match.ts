import type { Command } from 'commander';
import type { JobContext } from '../../context.js';
import { type MatchOptions, playMatch, USUAL_GAMES } from '../../match/match.js';
import { MAX_ELO, type MatchResult } from '../../match/score.js';
import { PLAYER_CHOICES, type PlayerOptions, parsePlayer } from '../../players/kinds.js';
import { formatCount, formatPercent, plural, printable, shellWord } from '../../text.js';
import { flagsAddedBy, wholeNumber, workersOption } from '../options/common.js';
import { addSearchOptions, stockfishOption, temperatureOption } from '../options/engine.js';
import { addCommonOptions, type CommonFlags, type Output, type Session } from '../session.js';

type MatchFlags = CommonFlags & MatchOptions & PlayerOptions;

const learningSteps = (pgn: string): string[] => [
  '',
  'To add the positions to a DATASET that you train on:',
  `  gen-policy plan ${shellWord(printable(pgn))} --output reached.parquet`,
  '  gen-policy --input-plan reached.parquet --like DATASET --output output/reached',
  '  gen-policy select DATASET output/reached --output output/grown',
];

function formatElo(elo: number): string {
  const whole = Math.round(elo);
  return Math.abs(elo) === MAX_ELO ? `${elo > 0 ? '+' : '-'}infinity` : `${whole > 0 ? '+' : ''}${whole}`;
}

function describe(a: string, b: string, result: MatchResult): string {
  const { games, wins, draws, losses, score, elo, elo_low, elo_high, endings, forfeits } = result;
  const counts = Object.entries(endings).sort((x, y) => y[1] - x[1]);
  return [
    `${a} against ${b}, ${plural(games, 'game')}: ${formatCount(wins)} won, ${formatCount(draws)} drawn, ${formatCount(losses)} lost`,
    `Score: ${formatPercent(score)}`,
    `Elo difference: ${formatElo(elo)}, with 95% confidence from ${formatElo(elo_low)} to ${formatElo(elo_high)}`,
    `Endings: ${counts.map(([ending, count]) => `${formatCount(count)} ${ending.replaceAll('_', ' ')}`).join(', ')}`,
    ...(forfeits.length ? [`Forfeits by: ${[...new Set(forfeits.map(({ player }) => player))].join(', ')}`] : []),
  ]
    .map(printable)
    .join('\n');
}

async function run(a: string, b: string, options: MatchFlags, context: JobContext): Promise<Output> {
  const { log } = context;
  const specs = [await parsePlayer(a, options), await parsePlayer(b, options)] as const;
  const families = specs.map(({ family }) => family);
  if (!families.includes('engine')) log.noEffect(flagsAddedBy(addSearchOptions), 'without an engine');
  if (!families.includes('model'))
    log.noEffect(['--temperature'], families.includes('bot') ? 'on a player with a rating' : 'without a model');
  if (families.every((family) => family === 'random')) log.noEffect(['--workers'], 'on two random players');
  if (![a, b].some((name) => /^stockfish(@|$)/.test(name))) log.noEffect(['--stockfish'], 'unless stockfish plays');
  const isDrawn = options.temperature || families.some((family) => family === 'random' || family === 'bot');
  if (options.openings && !isDrawn) log.noEffect(['--seed'], 'with --openings, unless moves are drawn');
  if ((options.games ?? 0) % 2)
    log.warn('--games is odd, so the last opening is played with only one choice of colours.');
  const { result, failure } = await playMatch(...specs, options, context);
  return { json: result, text: describe(a, b, result), hint: options.pgn ? learningSteps(options.pgn) : [], failure };
}

export function define(command: Command, session: Session): void {
  command
    .argument('<a>', PLAYER_CHOICES)
    .argument('<b>', 'its opponent')
    .option(
      '--games <n>',
      `games to play, in pairs with the colours swapped (default: ${USUAL_GAMES}, or as many as --openings has pairs for)`,
      wholeNumber(1, 1_000_000),
    )
    .option('--openings <file>', 'start from these positions or games, in EPD or PGN (default: common openings)')
    .option('--pgn <file>', 'write the games, and go on from those of this match that it has')
    .option('--seed <n>', 'which openings, and which moves where they are drawn', wholeNumber(0), 0)
    .addOption(temperatureOption())
    .addOption(workersOption('games at once'));
  addSearchOptions(command).addOption(stockfishOption());
  addCommonOptions(command, [
    'gen-policy match student.onnx random --games 200',
    'gen-policy match student.onnx stockfish@1400 --games 200 --pgn match.pgn',
    'gen-policy match board:200 stockfish --openings endings.epd',
  ]).action((a: string, b: string, flags: MatchFlags) =>
    session.run(flags, (context) => run(a, b, flags, context), session.howToContinue('games')),
  );
}
