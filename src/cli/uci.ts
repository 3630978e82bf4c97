import { randomUUID } from 'node:crypto';
import { basename } from 'node:path';
import type { Command } from 'commander';
import type { JobContext } from '../context.js';
import { MODEL_CHOICES } from '../players/model/built-in.js';
import { seededRandom } from '../random.js';
import { makeRecipe, type RecipeChoices } from '../recipe/recipe.js';
import { addBudgetOptions, flagsAddedBy, REPAIRS, stockfishOption, temperatureOption, wholeNumber } from './options.js';
import { addCommonOptions, type CommonFlags, type Session } from './session.js';

interface UciFlags extends CommonFlags, Pick<RecipeChoices, 'preset' | 'nodes' | 'preferMates'> {
  model?: string;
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
  const { model, preset, nodes, preferMates, stockfish } = flags;
  context.log.noEffect(['--json'], 'on the UCI protocol');
  if (model) context.log.noEffect(flagsAddedBy(addTeacherOptions), 'with --model');
  if (!flags.temperature) context.log.noEffect(['--seed'], 'at --temperature 0');
  const { serveUci } = await import('../players/uci/server.js');
  const recipe = makeRecipe({ preset, nodes, preferMates });
  const predictor = model
    ? await (await import('../players/model/model.js')).Model.open(model, 1, context)
    : await (await import('../players/teacher.js')).Teacher.start(recipe, { stockfish }, context);
  const setup = {
    predictor,
    name: model ? basename(model) : 'teacher',
    // The teacher's policy has the recipe's temperature in it already.
    temperature: model ? flags.temperature : flags.temperature / recipe.temperature,
    random: seededRandom(`${flags.seed ?? randomUUID()}:uci`),
    say: (line: string) => void session.host.stdout.write(`${line}\n`),
  };
  try {
    await serveUci(process.stdin, setup, context.signal);
  } finally {
    await predictor.close();
  }
}

export function addUci(program: Command, session: Session): void {
  const command = program
    .command('uci')
    .description("be a UCI engine that plays a model, or the teacher's policy")
    .option('--model <model>', `${MODEL_CHOICES} (default: the teacher)`)
    .addOption(temperatureOption("draw moves from a model's logits, or the teacher's q, divided by this"))
    .option('--seed <n>', 'which moves are drawn (default: others each time)', wholeNumber(0));
  addCommonOptions(addTeacherOptions(command), [
    'gen-policy uci --model student.onnx',
    'gen-policy uci --temperature 0.12 --preset fast',
  ]).action((flags: UciFlags) => session.run(flags, (context) => run(flags, session, context)));
}
