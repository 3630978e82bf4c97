// Which engine to take where the user names none.

import { printable } from '../text.js';
import { Engine } from './engine.js';
import { bundledEngine, type EngineCommand, hasBundledEngine, installedStockfish, locateEngine } from './locate.js';
import { EngineFault } from './parse.js';

/** The version of the bundled engine, and the day on which its package came out. */
const BUNDLED = { version: 19, date: 2026_09_15 };

/** Labels that new ones must agree with. */
export interface EarlierLabels {
  /** For messages: a folder, or "the run". */
  owner: string;
  /** Of the engines that made them. */
  names: readonly string[];
  isBundled: boolean;
}

export interface ChosenEngine extends EngineCommand {
  /** Goes on from the engine's `source`. There is none if `--stockfish` named it. */
  why?: string;
}

/** A release has a number, and a development build a date. */
export function isAsRecentAsBundled(name: string): boolean {
  const [, version, date] = /^Stockfish (?:(\d{1,2})\b|dev-(\d{8}))/i.exec(name) ?? [];
  return Number(version) >= BUNDLED.version || Number(date) >= BUNDLED.date;
}

/** Undefined if it does not answer as an engine. */
async function nameOf(command: EngineCommand): Promise<string | undefined> {
  const engine = new Engine(command);
  try {
    await engine.greet();
    return printable(engine.greeting.name);
  } catch (error) {
    if (error instanceof EngineFault) return undefined;
    throw error;
  } finally {
    await engine.stop();
  }
}

/** The engine of `--stockfish` or `STOCKFISH_PATH`, if either is given. */
export function namedEngine(choice: string | undefined, threads: number): ChosenEngine | undefined {
  if (choice !== undefined) return locateEngine(choice, threads);
  const path = process.env.STOCKFISH_PATH;
  return path ? { ...locateEngine(path, threads, 'STOCKFISH_PATH'), why: 'from STOCKFISH_PATH' } : undefined;
}

/** A named engine comes first, then the engine of any earlier labels, and then the more recent one. */
export async function chooseEngine(
  choice: string | undefined,
  threads: number,
  earlier?: EarlierLabels,
): Promise<ChosenEngine> {
  const named = namedEngine(choice, threads);
  if (named) return named;
  const installed = installedStockfish();
  const bundled = (why: string): ChosenEngine => ({ ...bundledEngine(threads), why });
  if (!installed) return bundled('as no other is installed');
  if (!hasBundledEngine()) return { ...installed, why: 'as the bundled one is not installed' };
  const keeping = `as in ${earlier?.owner}`;
  if (earlier?.isBundled) return bundled(keeping);
  const name = await nameOf(installed);
  if (name === undefined) return bundled(`as ${installed.source} does not answer`);
  if (earlier?.names.includes(name)) return { ...installed, why: keeping };
  if (isAsRecentAsBundled(name)) return { ...installed, why: 'as it is no older than the bundled one' };
  return bundled(`as ${installed.source} is only ${name}`);
}

/** Such as `Stockfish 19 WASM (bundled, as no other is installed)`. */
export const describeChoice = (name: string, { source, why }: ChosenEngine): string =>
  `${name} (${source}${why ? `, ${why}` : ''})`;
