import { join } from 'node:path';
import type { Command } from 'commander';
import type { JobContext } from '../../context.js';
import { type TokenizeOptions, tokenizeGames } from '../../export/tokens/tokenize.js';
import { describeHoldout } from '../../splits/holdout.js';
import { TOKEN_ADDITIONS } from '../../store/manifest.js';
import { alignColumns, plural } from '../../text.js';
import { withOption, workersOption } from '../options/common.js';
import { addGameOptions, filtersOf, GAME_SOURCES, type GameFlags } from '../options/games.js';
import { addRuleOptions, askedRule, positionsOption, type RuleFlags } from '../options/splits.js';
import { describeGames, whyNoGames } from '../print/games.js';
import { addCommonOptions, type CommonFlags, type Output, type Session } from '../session.js';

type TokenizeFlags = CommonFlags & GameFlags & RuleFlags & Omit<TokenizeOptions, 'filters' | 'asked'>;

const NOTHING = 'No game qualified, so nothing was written.';

async function tokenize(sources: string[], flags: TokenizeFlags, context: JobContext): Promise<Output> {
  const { output } = flags;
  const options = { ...flags, filters: filtersOf(flags), asked: askedRule(flags) };
  const summary = await tokenizeGames(sources, options, context);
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
  ];
  const hint = [
    'Load it in Python:',
    `  import numpy; tokens = numpy.memmap(${JSON.stringify(join(output, `${splits[0][0]}.bin`))}, "<u2", "r")`,
  ];
  return { json: { output, ...summary }, text: lines.join('\n'), hint };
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
    session.run(flags, (context) => tokenize(sources, flags, context), session.howToContinue('games')),
  );
}
