import { spawn } from 'node:child_process';
import type { Command } from 'commander';
import type { JobContext, Log } from '../../context.js';
import { type PlayOptions, play } from '../../rating/play/play.js';
import { humanModelOption, wholeNumber } from '../options/common.js';
import { addCommonOptions, type CommonFlags, type Session } from '../session.js';

interface PlayFlags extends CommonFlags, PlayOptions {
  open: boolean;
}

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: 'open', win32: 'explorer' };

function openBrowser(url: string, log: Log): void {
  spawn(OPENERS[process.platform] ?? 'xdg-open', [url], { stdio: 'ignore', detached: true })
    .on('error', ({ message }) => log.warn(`no browser could be started (${message}). Open the address yourself.`))
    .unref();
}

function run(flags: PlayFlags, session: Session, context: JobContext): Promise<never> {
  function announce(url: string): void {
    if (flags.json) session.printJson({ url });
    else session.host.stdout.write(`Play at ${url}\n`);
    context.log.note('Ctrl-C stops the server.');
    if (flags.open) openBrowser(url, context.log);
  }
  return play(flags, announce, context);
}

export function define(command: Command, session: Session): void {
  command
    .option('--pgn <file>', 'where the games are kept (default: ~/.local/share/gen-policy/games.pgn)')
    .option('--port <n>', 'on 127.0.0.1 (default: 8640, or else a free one)', wholeNumber(0, 65_535))
    .option('--no-open', 'only print the address, and start no browser')
    .option('--seed <n>', 'which moves the bot draws (default: others each time)', wholeNumber(0))
    .addOption(humanModelOption());
  addCommonOptions(command, ['gen-policy play', 'gen-policy play --port 8080 --no-open']).action((flags: PlayFlags) =>
    session.run(
      flags,
      (context) => run(flags, session, context),
      'Your games are saved, and `play` goes on from them.',
    ),
  );
}
