// The subcommands, and the program's own help, which lists them.

import type { Command, Help, HelpConfiguration, Option } from 'commander';
import type { Session } from './session.js';

type Load = () => Promise<{ define(command: Command, session: Session): void }>;

/** A summary fits on one line of a terminal that is 80 wide. */
const GROUPS: Record<string, Record<string, [summary: string, load: Load]>> = {
  'Make a dataset:': {
    plan: ['sample positions from games into a plan, ready to label', () => import('./commands/plan.js')],
    status: ['say how far a labelling run has come, from any shell or host', () => import('./commands/status.js')],
    verify: ['check the manifest, every hash and every row of a dataset', () => import('./commands/verify.js')],
    repair: ['remake the missing or damaged shards of a finished dataset', () => import('./commands/repair.js')],
    publish: ['verify a dataset and upload it to the Hugging Face Hub', () => import('./commands/publish.js')],
  },
  'Look at labels:': {
    show: ['print the board and the policy of one position', () => import('./commands/show.js')],
    stats: ['count and measure the labels of a dataset', () => import('./commands/stats.js')],
    report: ['write a web page of charts and sampled positions', () => import('./commands/report.js')],
    audit: ['measure a sample of the labels against a far deeper search', () => import('./commands/audit.js')],
  },
  'Prepare for training:': {
    select: ['filter, combine, sample, shuffle or resplit datasets', () => import('./commands/select.js')],
    retarget: ['compute a new policy from stored scores, without an engine', () => import('./commands/retarget.js')],
    export: ['write a dataset for our trainer, Lc0, nnue-pytorch or bullet', () => import('./commands/export.js')],
    tokenize: ['write whole games as move tokens, for sequence models', () => import('./commands/tokenize.js')],
  },
  'Measure and play models:': {
    evaluate: ['score a model, predictions, other labels or an engine', () => import('./commands/evaluate.js')],
    match: ['play two models or engines against each other, for an Elo figure', () => import('./commands/match.js')],
    uci: ['be a UCI engine that plays a model, the teacher or like a person', () => import('./commands/uci.js')],
  },
  'Play and rate people:': {
    play: ['play a bot at your own level in the browser, and be rated', () => import('./commands/play.js')],
    rate: ['estimate the ratings of players from their moves alone', () => import('./commands/rate.js')],
    calibrate: [
      'measure how people play, and fit a temperature or a model to it',
      () => import('./commands/calibrate.js'),
    ],
  },
  'Label on many machines:': {
    merge: ['join the parts of a job array into one dataset', () => import('./commands/merge.js')],
    worker: ['label positions for the runs on a queue', () => import('./commands/worker.js')],
  },
};

export const COMMANDS = Object.entries(GROUPS).flatMap(([group, commands]) =>
  Object.entries(commands).map(([name, [summary, load]]) => ({ name, group, summary, load })),
);

const COMMON_FLAGS = ['--input-plan', '--output', '--preset', '--stockfish', '--workers', '--dry-run', '--json'];

function commandLines({ commands }: Command, help: Help): string[] {
  const width = Math.max(...commands.map((command) => command.name().length));
  const groups = help.groupItems([...commands], [...commands], (command) => command.helpGroup());
  const line = (command: Command): string => help.formatItem(command.name(), width, command.description(), help);
  return [...groups].flatMap(([heading, group]) => help.formatItemList(heading, group.map(line), help));
}

function optionLines(options: Option[], help: Help): string[] {
  const width = Math.max(...options.map((option) => help.optionTerm(option).length));
  const line = (option: Option): string => help.formatItem(help.optionTerm(option), width, option.description, help);
  return help.formatItemList('Common options of labelling:', options.map(line), help);
}

/** `--help`: the commands, and then the options that most runs need. */
export const overview: HelpConfiguration = {
  formatHelp(program, help) {
    const common = COMMON_FLAGS.flatMap((flag) => program.options.filter(({ long }) => long === flag));
    return [
      `Usage: ${help.commandUsage(program)}\n`,
      `${program.description()}\n`,
      ...commandLines(program, help),
      ...optionLines(common, help),
      'gen-policy --help-all        shows every option of labelling',
      "gen-policy <command> --help  shows a command's options\n",
    ].join('\n');
  },
};

/** `--help-all`: every option of labelling. */
export const labellingHelp: HelpConfiguration = { visibleCommands: () => [] };
