// The two forms of the program's own help. A subcommand's help is Commander's.

import type { Command, Help, HelpConfiguration, Option } from 'commander';

const COMMON_FLAGS = ['--input-plan', '--output', '--preset', '--stockfish', '--workers', '--dry-run', '--json'];

function section(help: Help, heading: string, rows: [term: string, description: string][], width: number): string[] {
  const lines = rows.map(([term, description]) => help.formatItem(term, width, description, help));
  return help.formatItemList(heading, lines, help);
}

function commandLines({ commands }: Command, help: Help): string[] {
  const width = Math.max(...commands.map((command) => command.name().length));
  const groups = help.groupItems([...commands], [...commands], (command) => command.helpGroup());
  return [...groups].flatMap(([heading, group]) =>
    section(
      help,
      heading,
      group.map((command) => [command.name(), command.description()]),
      width,
    ),
  );
}

function optionLines(options: Option[], help: Help): string[] {
  const width = Math.max(...options.map((option) => help.optionTerm(option).length));
  return section(
    help,
    'Common options of labelling:',
    options.map((option) => [help.optionTerm(option), option.description]),
    width,
  );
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
