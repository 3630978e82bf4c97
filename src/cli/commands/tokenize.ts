import { join } from 'node:path';
import type { Command } from 'commander';
import type { JobContext } from '../../context.js';
import { describeHoldout } from '../../splits/holdout.js';
import { TOKEN_ADDITIONS, type TokenAddition } from '../../store/manifest.js';
import { alignColumns, plural } from '../../text.js';
import { withOption, workersOption } from '../options/common.js';
import {
  addGameOptions,
  describeGames,
  filtersOf,
  GAME_SOURCES,
  type GameFlags,
  whyNoGames,
} from '../options/games.js';
import { addRuleOptions, askedRule, positionsOption, type RuleFlags } from '../options/splits.js';
import { addCommonOptions, type CommonFlags, type Output, type Session } from '../session.js';

interface TokenizeFlags extends CommonFlags, GameFlags, RuleFlags {
  exclude?: string[];
  output: string;
  with?: TokenAddition[];
  workers?: number;
}

const NOTHING = 'No game qualified, so nothing was written.';

async function tokenize(sources: string[], flags: TokenizeFlags, context: JobContext): Promise<Output> {
  const { output, maxGames, workers, with: additions = [] } = flags;
  const options = {
    output,
    sources,
    maxGames,
    workers,
    additions,
    filters: filtersOf(flags),
    asked: askedRule(flags),
    exclude: flags.exclude ?? [],
  };
  const { tokenizeGames } = await import('../../export/tokens/tokenize.js');
  const summary = await tokenizeGames(options, context);
  const splits = Object.entries(summary.splits);
  if (!splits[0]) {
    context.log.warn(`no game qualified. ${whyNoGames(summary) ?? 'The sources hold no games.'}`);
    return { json: { output: null, ...summary }, text: [...describeGames(summary), NOTHING].join('\n'), exitCode: 2 };
  }
  const table = splits.map(([name, { games, tokens }]) => [
    '',
    name,
    `${plural(tokens, 'token')} from ${plural(games, 'game')}`,
  ]);
  const lines = [
    ...describeGames(summary),
    `${output}: ${plural(summary.tokens, 'token')}`,
    ...alignColumns(table, 'lll'),
    describeHoldout(summary.holdout),
    'Load it in Python:',
    `  import numpy; tokens = numpy.memmap(${JSON.stringify(join(output, `${splits[0][0]}.bin`))}, "<u2", "r")`,
  ];
  return { json: { output, ...summary }, text: lines.join('\n') };
}

export function define(command: Command, session: Session): void {
  command
    .argument('<source...>', `${GAME_SOURCES}, a folder, or - for stdin`)
    .requiredOption('--output <dir>', 'a new folder')
    .addOption(withOption('a file for each of these', TOKEN_ADDITIONS))
    .addOption(positionsOption('--exclude', 'leave out'))
    .addOption(workersOption());
  addCommonOptions(addRuleOptions(addGameOptions(command)), [
    'gen-policy tokenize lichess.pgn.zst --preset philidor --output output/tokens',
  ]).action((sources: string[], flags: TokenizeFlags) =>
    session.run(flags, (context) => tokenize(sources, flags, context), 'Run the same command again to start over.'),
  );
}
