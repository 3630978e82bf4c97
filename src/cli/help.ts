// The two forms of the program's own help. A subcommand's help is Commander's.

import type { Command, Help, HelpConfiguration, Option } from 'commander';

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
