import { randomUUID } from 'node:crypto';
import { basename } from 'node:path';
import type { Command } from 'commander';
import type { JobContext } from '../../context.js';
import { parsePlayer, teacherSpec } from '../../players/kinds.js';
import { SEARCH_CHOICES } from '../../players/model/built-in.js';
import { seededRandom } from '../../random.js';
import { makeRecipe, type RecipeChoices } from '../../recipe/recipe.js';
import { type ServerSetup, serveUci } from '../../uci-server/server.js';
import { flagsAddedBy, wholeNumber } from '../options/common.js';
import { stockfishOption, temperatureOption } from '../options/engine.js';
import { addBudgetOptions, REPAIRS } from '../options/recipe.js';
import { addCommonOptions, type CommonFlags, type Session } from '../session.js';

interface UciFlags extends CommonFlags, Pick<RecipeChoices, 'preset' | 'nodes' | 'preferMates'> {
  model?: string;
  elo?: number;
  temperature: number;
  seed?: number;
  stockfish?: string;
}

function addTeacherOptions(command: Command): Command {
  return addBudgetOptions(command.optionsGroup('The teacher:'))
    .option('--prefer-mates', REPAIRS.preferMates)
    .addOption(stockfishOption());
}

async function run(flags: UciFlags, session: Session, context: JobContext): Promise<undefined> {
  const { model, elo, temperature, stockfish, preset, nodes, preferMates } = flags;
  const { log } = context;
  log.noEffect(['--json'], 'on the UCI protocol');
  if (model) log.noEffect(flagsAddedBy(addTeacherOptions), 'with --model');
  if (elo !== undefined)
    log.noEffect([...(model ? [] : flagsAddedBy(addTeacherOptions)), '--temperature'], 'while it plays at --elo');
  else if (!temperature) log.noEffect(['--seed'], 'at --temperature 0, unless UCI_LimitStrength is set');
  if (!model && elo === undefined && !temperature)
    log.noEffect(['--prefer-mates'], 'at --temperature 0, where the quickest mate is always played');
  const options = { temperature, stockfish, workers: 1 };
  const recipe = makeRecipe({ preset, nodes, preferMates });
  const builtIn = elo === undefined ? 'teacher' : 'human';
  const setup: ServerSetup = {
    name: `${model ? basename(model) : builtIn}${elo === undefined ? '' : `@${elo}`}`,
    player: model === undefined ? teacherSpec(recipe, options) : await parsePlayer(model, options, 'model'),
    elo,
    random: seededRandom(`${flags.seed ?? randomUUID()}:uci`),
    say: (line) => void session.host.stdout.write(`${line}\n`),
  };
  await serveUci(process.stdin, setup, context);
}

export function define(command: Command, session: Session): void {
  command
    .option('--model <model>', `${SEARCH_CHOICES} (default: the teacher)`)
    .option('--elo <rating>', 'play like a person of this rating, with a human model', wholeNumber(0))
    .addOption(temperatureOption())
    .option('--seed <n>', 'which moves are drawn (default: others each time)', wholeNumber(0));
  addCommonOptions(addTeacherOptions(command), [
    'gen-policy uci --model student.onnx:200',
    'gen-policy uci --elo 1500',
    'gen-policy uci --temperature 1 --preset fast',
  ]).action((flags: UciFlags) => session.run(flags, (context) => run(flags, session, context)));
}
