import { join } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { JobContext, Log } from '../../context.js';
import { InputError } from '../../errors.js';
import { statIfPresent } from '../../io/files.js';
import { findSources, type GivenSource, type PlanOptions, type PlanSource } from '../../sampling/options.js';
import { makePlan, type PlanSummary } from '../../sampling/plan.js';
import type { Shortfall } from '../../sampling/sampler.js';
import { describeHoldout } from '../../splits/holdout.js';
import { playerKey } from '../../splits/row-origin.js';
import { formatCount, plural, printable, shellWord } from '../../text.js';
import { repeatableOption } from '../given-flags.js';
import { flagsAddedBy, positiveNumber, wholeNumber } from '../options/common.js';
import { addGameOptions, filtersOf, GAME_SOURCES, type GameFlags, refuseEmptyRange } from '../options/games.js';
import { addRuleOptions, askedRule, positionsOption, type RuleFlags, threeShares } from '../options/splits.js';
import { describeGames, whyNoGames } from '../print/games.js';
import { addCommonOptions, type CommonFlags, type Output, type Session } from '../session.js';

function describeShortfall({ source_category, phase, min_elo, wanted, found }: Shortfall): string {
  const stratum = [source_category, phase, min_elo === null ? null : `ratings from ${min_elo}`]
    .filter(Boolean)
    .join(', ');
  return `  ${stratum || 'all'}: only ${formatCount(found)} of ${plural(wanted, 'row')}`;
}

function describePlan({ output, keep }: PlanOptions, summary: PlanSummary): string[] {
  if (!summary.rows) return ['No position qualified, so no plan was written.'];
  const { kept_rows, blank_rows } = summary;
  const list = (counts: Record<string, number>): string =>
    Object.entries(counts)
      .map(([name, count]) => `${printable(name)} ${formatCount(count)}`)
      .join(', ');
  return [
    `${output}: ${plural(summary.rows, 'row')}${keep ? `, ${formatCount(kept_rows ?? 0)} of them from ${keep}` : ''}`,
    ...(['splits', 'phases', 'sources'] as const)
      .filter((key) => Object.keys(summary[key]).length)
      .map((key) => `  ${`${key}:`.padEnd(8)} ${list(summary[key])}`),
    ...(blank_rows
      ? [`  and ${plural(blank_rows, 'blank row')} for those that were rejected, so that the others keep their numbers`]
      : []),
    describeHoldout(summary.holdout),
  ];
}

function describeExcluded({ excluded_rows = 0, excluded_games = 0, excluded_history_rows }: PlanSummary): string {
  const history = excluded_history_rows ? `, and ${plural(excluded_history_rows, 'row')} for their history` : '';
  return `--exclude left out ${plural(excluded_games, 'whole game')} and ${plural(excluded_rows, 'other position')}${history}.`;
}

function adviceWithoutRows(summary: PlanSummary): string {
  const { games_read, positions_read, positions_invalid, excluded_rows, excluded_games, excluded_history_rows } =
    summary;
  if (excluded_rows || excluded_games || excluded_history_rows)
    return `${describeExcluded(summary)} Give other sources.`;
  if (games_read || positions_read > positions_invalid) return 'Loosen the filters, or give other sources.';
  return positions_read ? 'Correct the rows.' : 'The sources hold no games.';
}

export function planOutput(options: PlanOptions, summary: PlanSummary, log: Log): Output {
  const { rows, shortfalls, positions_read, positions_invalid, excluded_rows, shared_positions } = summary;
  if (shared_positions) {
    log.warn(
      `--keep-duplicates puts ${plural(shared_positions, 'position')} into more than one split, so held-out figures will flatter a model that memorises. \`gen-policy select --keep-duplicates\` removes them from the held-out splits.`,
    );
  }
  if (rows && shortfalls.length) {
    const lines = shortfalls.map(describeShortfall).join('\n');
    log.warn(`the input cannot fill the quota:\n${lines}\nAdd games, raise --per-game or lower --rows.`);
  }
  if (!rows) log.warn(`no position qualified. ${whyNoGames(summary) ?? adviceWithoutRows(summary)}`);
  const lines = [
    ...(summary.games_read || !(positions_read || options.keep) ? describeGames(summary) : []),
    ...(positions_read
      ? [`Listed positions: ${formatCount(positions_read)} read, ${formatCount(positions_invalid)} invalid`]
      : []),
    ...(excluded_rows === undefined ? [] : [describeExcluded(summary)]),
    ...describePlan(options, summary),
  ];
  const text = lines.join('\n');
  if (!rows) return { json: { output: null, ...summary }, text, exitCode: 2 };
  const { output, keep, chess960 } = options;
  const labelled = keep && statIfPresent(join(keep, 'manifest.json')) ? ['--like', keep, '--reuse', keep] : undefined;
  const flags = [...(labelled ?? (chess960 ? ['--chess960'] : [])), ...(summary.blank_rows ? ['--skip-invalid'] : [])];
  const hint = ['Label it with:', `  gen-policy --input-plan ${[output, ...flags].map(shellWord).join(' ')}`];
  return { json: { output, ...summary }, text, hint };
}

interface PlanFlags extends CommonFlags, GameFlags, RuleFlags, Omit<PlanOptions, SettledHere> {
  source?: GivenSource[];
  category?: string;
  minPly?: number;
  maxPly?: number;
  player?: string[];
}

type SettledHere = 'chess960' | 'filters' | 'asked' | 'minPly' | 'maxPly';

function splitAtEquals(text: string, form: string): [string, string] {
  const [, name, value] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new InvalidArgumentError(`Write it as ${form}.`);
  return [name.trim(), value];
}

function namedSource(text: string, earlier: GivenSource[] = []): GivenSource[] {
  const [category, path] = splitAtEquals(text, 'CATEGORY=PATH');
  return [...earlier, { path, category }];
}

function categoryShares(text: string): Map<string, number> {
  const pairs = text.split(',').map((pair) => splitAtEquals(pair, 'CATEGORY=SHARE,CATEGORY=SHARE'));
  return new Map(pairs.map(([category, share]) => [category, positiveNumber(share)]));
}

function optionsOf(flags: PlanFlags): PlanOptions {
  const { rows, phases, shares, ratingBands, minPly = 0, maxPly = Infinity, chess960 = false } = flags;
  if (rows === undefined && (phases || shares || ratingBands))
    throw new InputError('--phases, --shares and --rating-bands divide a total. Give it with --rows.');
  refuseEmptyRange('ply', minPly, maxPly);
  const filters = { ...filtersOf(flags), players: flags.player?.map(playerKey) };
  return { ...flags, chess960, filters, asked: askedRule(flags), minPly, maxPly };
}

/** Warns of flags that miss all the sources, or some of them. */
function warnOfIdleFlags(paths: string[], flags: PlanFlags, sources: PlanSource[], log: Log): void {
  const lists = sources.filter(({ kind }) => kind === 'positions').map(({ path }) => path);
  const games = sources.length - lists.length;
  const { selfPlay } = flags;
  const filters = flagsAddedBy(addGameOptions);
  if (!sources.length && !selfPlay) {
    const sampling = ['--per-game', '--min-ply', '--max-ply', '--min-clock', '--player', '--keep-duplicates', '--seed'];
    const others = ['--stockfish', '--category', '--workers'];
    const shaping = flags.exclude
      ? []
      : ['--rows', '--phases', '--shares', '--rating-bands', '--history', '--name-players'];
    log.noEffect([...filters, ...sampling, ...shaping, ...others], 'without a source to draw from');
    return;
  }
  if (lists.length) {
    const where = `on ${lists.length > 1 ? 'position lists such as' : 'the position list'} ${lists[0]}, only on games`;
    log.noEffect([...filters, '--per-game', '--min-clock'], where);
  }
  if (selfPlay) log.noEffect([...filters, '--player', '--name-players', '--split-by'], 'on self-play games');
  else log.noEffect(['--stockfish'], 'without --self-play');
  if (!paths.length) log.noEffect(['--category'], 'on --source or --self-play, which have their own categories');
  if (!games && !selfPlay) log.noEffect(['--workers'], 'without games');
  if (!selfPlay && flags.rows === undefined && (!games || flags.perGame === Infinity))
    log.noEffect(['--seed'], 'when every position is taken; add --rows to draw a sample');
}

async function plan(paths: string[], { source = [], ...flags }: PlanFlags, context: JobContext): Promise<Output> {
  const given = [...paths.map((path) => ({ path, category: flags.category })), ...source];
  if (!given.length && !flags.selfPlay && flags.keep === undefined)
    throw new InputError('there is nothing to sample. Name a PGN file or a folder, or add --self-play N.');
  const options = optionsOf(flags);
  const sources = await findSources(given, options, context.log);
  warnOfIdleFlags(paths, flags, sources, context.log);
  return planOutput(options, await makePlan(sources, options, context), context.log);
}

export function define(command: Command, session: Session): void {
  command
    .argument('[source...]', `${GAME_SOURCES}, a position list, a folder, or - for stdin`)
    .optionsGroup('Sources:')
    .requiredOption('--output <plan>', 'the Parquet file to write')
    .option('--category <name>', 'source_category of the sources given as arguments (default: games, or positions)')
    .addOption(repeatableOption('--source <category=path>', 'a further source with its own category', namedSource))
    .option('--keep <plan>', 'keep all rows and splits of this plan or dataset, and draw the rest of --rows')
    .addOption(positionsOption('--exclude', 'leave out'))
    .option('--self-play <games>', 'add seeded engine games, in the category self-play', wholeNumber(1))
    .option('--stockfish <path>', 'the engine for --self-play, or "bundled"')
    .option('--chess960', 'keep Chess960 games too; label the plan with --chess960')
    .option('--workers <n>', 'threads or engines; never changes the plan (default: from cores)', wholeNumber(1, 1024));
  addGameOptions(command)
    .optionsGroup('Sampling:')
    .option('--rows <n>', 'rows to draw from the whole input (default: all that --per-game gives)', wholeNumber(1, 2e8))
    .option(
      '--per-game <k>',
      'most positions from one game, or "all"',
      (text) => (text === 'all' ? Infinity : wholeNumber(1)(text)),
      3,
    )
    .option('--phases <opening,middlegame,endgame>', 'shares of the rows, such as 20,60,20', threeShares)
    .option('--shares <category=share,...>', 'shares of the rows, such as human=80,self-play=20', categoryShares)
    .addOption(
      new Option('--rating-bands [width]', "equal rows per band of the mover's rating")
        .preset('200')
        .argParser(wholeNumber(25)),
    )
    .option('--min-ply <n>', 'least half-moves before a position', wholeNumber(0))
    .option('--max-ply <n>', 'most half-moves before a position', wholeNumber(0))
    .option('--min-clock <seconds>', "least time on the mover's clock", wholeNumber(0))
    .addOption(repeatableOption('--player <name>', "take only this player's moves"))
    .option('--keep-duplicates', 'keep positions that repeat, even across splits')
    .option('--name-players', "add the mover's name, as the column player")
    .option('--history', 'add the moves that led to each position')
    .option('--seed <n>', 'seed of the sampling; never changes a split', wholeNumber(0), 0);
  addRuleOptions(command, '--keep');
  addCommonOptions(command, [
    'gen-policy plan lichess.pgn.zst --preset philidor --rows 100000 --phases 20,60,20 --output plan.parquet',
    'gen-policy plan --source human=games/ --self-play 500 --shares human=9,self-play=1 --rows 10k --output p.parquet',
    'gen-policy plan games/ --keep output/plan --rows 200k --exclude puzzles.csv --output larger.parquet',
  ]).action((paths: string[], flags: PlanFlags) =>
    session.run(flags, (context) => plan(paths, flags, context), 'No plan was written.'),
  );
}
