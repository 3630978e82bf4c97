import { type Command, InvalidArgumentError, Option } from 'commander';
import type { JobContext, Log } from '../../context.js';
import { InputError } from '../../errors.js';
import { findSources, type GivenSource, type PlanOptions, type PlanSource } from '../../sampling/options.js';
import { makePlan } from '../../sampling/plan.js';
import { playerKey } from '../../splits/row-origin.js';
import { repeatableOption } from '../given-flags.js';
import { flagsAddedBy, positiveNumber, wholeNumber } from '../options/common.js';
import { addGameOptions, filtersOf, GAME_SOURCES, type GameFlags, refuseEmptyRange } from '../options/games.js';
import { addRuleOptions, askedRule, positionsOption, type RuleFlags, threeShares } from '../options/splits.js';
import { planOutput } from '../print/plan.js';
import { addCommonOptions, type CommonFlags, type Output, type Session } from '../session.js';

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
