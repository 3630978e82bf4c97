// The UCI options that a recipe may carry: how they are read, recorded in a manifest, and taken from somebody else's.

import { createHash } from 'node:crypto';
import { open } from 'node:fs/promises';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import type { Log } from '../context.js';
import { type EngineOption, refuseOption } from '../engine/engine.js';
import type { Greeting } from '../engine/parse.js';
import { listFiles, statIfPresent } from '../io/files.js';
import { sha256, sha256OfFile } from '../io/hash.js';
import { type RecordedOption, UCI_TEXT } from '../recipe/recipe.js';
import { compareText, quote, shellWord } from '../text.js';

export interface EngineOptions {
  live: LiveOption[];
  recorded: RecordedOption[];
}

const NAMES_FILES = /(file|path|dir|directory|folder)(small|big)?$/i;
const SAMPLE_BYTES = 65_536;

/** UCI spells an empty text `<empty>`. */
const isEmpty = (value: string): boolean => value === '' || value === '<empty>';

/** Tablebases run to terabytes, so each file counts by name, size and both ends; Syzygy files end in a checksum. */
async function digestOfFolder(folder: string): Promise<string> {
  const digest = createHash('sha256');
  for (const name of await listFiles(folder)) {
    const file = await open(join(folder, name), 'r');
    try {
      const { size } = await file.stat();
      digest.update(`${name}\0${size}\0`);
      for (const start of [0, Math.max(0, size - SAMPLE_BYTES)]) {
        digest.update((await file.read(Buffer.alloc(SAMPLE_BYTES), 0, SAMPLE_BYTES, start)).buffer);
      }
    } finally {
      await file.close();
    }
  }
  return digest.digest('hex');
}

async function recordFiles(name: string, paths: string[]): Promise<RecordedOption> {
  const digests: string[] = [];
  for (const path of paths) {
    const stats = statIfPresent(path) ?? refuseOption(name, `${path} does not exist`);
    digests.push(await (stats.isDirectory() ? digestOfFolder(path) : sha256OfFile(path)));
  }
  const value = paths.map((path) => basename(path)).join(':');
  return { name, value, sha256: digests.length === 1 ? digests[0] : sha256(digests.join()) };
}

function splitPair(pair: string): EngineOption {
  const [, untrimmed, value] = /^([^=]*)=(.*)$/s.exec(pair) ?? [];
  const name = untrimmed?.trim();
  if (!name || value === undefined) refuseOption(pair, 'write it as NAME=VALUE');
  if (!UCI_TEXT.safeParse(pair).success)
    refuseOption(name, 'it is too long, or holds a line break or control character');
  const cause = REFUSED.get(name.toLowerCase());
  return cause ? refuseOption(name, cause) : { name, value: value.trim() };
}

/** Reads `NAME=VALUE` pairs. Their order makes no difference, and the record holds no path. */
export async function parseEngineOptions(pairs: readonly string[]): Promise<EngineOptions> {
  const options: EngineOptions = { live: [], recorded: [] };
  const sorted = pairs.map(splitPair).sort((a, b) => compareText(a.name.toLowerCase(), b.name.toLowerCase()));
  for (const { name, value } of sorted) {
    if (options.live.at(-1)?.name.toLowerCase() === name.toLowerCase()) refuseOption(name, 'it is given twice');
    const namesFiles = NAMES_FILES.test(name) && !isEmpty(value);
    const paths = namesFiles ? value.split(delimiter).map((path) => resolve(path)) : [];
    options.live.push({ name, value: namesFiles ? paths.join(delimiter) : value });
    options.recorded.push(namesFiles ? await recordFiles(name, paths) : { name, value });
  }
  return options;
}

/**
 * Stockfish looks for tablebases only directly in the folders that it is given, and says nothing when it finds none.
 * A run that was begun with such a path may go on, since its labels so far are without them too.
 */
export async function checkTablebases(
  options: readonly EngineOption[],
  log: Log,
  { isResumed = false } = {},
): Promise<void> {
  const option = options.find(({ name }) => name.toLowerCase() === 'syzygypath');
  if (!option || isEmpty(option.value)) return;
  const folders = option.value.split(delimiter);
  for (const folder of folders) {
    const files = statIfPresent(folder)?.isDirectory() ? await listFiles(folder) : [];
    const holders = new Set(files.filter((name) => /\.rtb[wz]$/.test(name)).map((name) => join(folder, dirname(name))));
    const missed = [...holders].filter((holder) => !folders.includes(holder));
    if (!holders.size) log.warn(`${folder} holds no .rtbw or .rtbz file, so the engine finds no tablebases there.`);
    if (!missed.length) continue;
    const cause = `the engine does not look in the subfolders of ${folder}. Name them, as in ${shellWord(`${option.name}=${[...holders].join(delimiter)}`)}`;
    if (isResumed || holders.has(folder)) log.warn(`${cause}.`);
    else refuseOption(option.name, cause);
  }
}

/** The options of a recipe that somebody else wrote. Those that name files must come from this user, and match. */
export async function adoptEngineOptions(
  recorded: readonly RecordedOption[],
  ownPairs: readonly string[],
): Promise<LiveOption[]> {
  const own = await parseEngineOptions(ownPairs);
  const isNamed = (name: string) => (option: { name: string }) => option.name.toLowerCase() === name.toLowerCase();
  for (const { name } of own.live) if (!recorded.some(isNamed(name))) refuseOption(name, 'the recipe does not use it');
  return recorded.map(({ name, value, sha256: digest }) => {
    const given = own.recorded.find(isNamed(name));
    if (given && (digest ? given.sha256 !== digest : given.value !== value)) {
      refuseOption(name, `it differs from the recipe's ${quote(value)}`);
    }
    if (!given && digest) refuseOption(name, askFor(name));
    return own.live.find(isNamed(name)) ?? { name, value, untrusted: true };
  });
}

/** A recipe's option as the engine is to get it, with real paths. */
export interface LiveOption extends EngineOption {
  /** From a manifest or a queue, not from this user. */
  untrusted?: boolean;
}

const RANDOM = 'it adds randomness';
/** The causes, by lower-case name. */
export const REFUSED = new Map([
  ['threads', 'use --threads'],
  ['hash', 'use --hash-mb'],
  ['multipv', 'use --multipv'],
  ['uci_chess960', 'use --chess960'],
  ['uci_showwdl', 'the recipe sets it'],
  ['ponder', 'the recipe never ponders'],
  ['debug log file', 'every engine would write to the same file'],
  ['skill level', RANDOM],
  ['uci_limitstrength', RANDOM],
  ['uci_elo', RANDOM],
]);

export const askFor = (name: string): string =>
  `it can name a file, so you must give it yourself with --engine-option ${quote(`${name}=...`)}`;

/** Refuses an option that this engine lacks or that no recipe may set, and untrusted text, which could name a file. */
export function refuseUnusableOption(greeting: Greeting, { name, untrusted }: LiveOption): void {
  const usable = new Map([...greeting.options].filter(([key]) => !REFUSED.has(key)));
  const declared = usable.get(name.toLowerCase());
  if (!declared) {
    const offered = Array.from(usable.values(), (option) => option.name).join(', ');
    refuseOption(name, REFUSED.get(name.toLowerCase()) ?? `${greeting.name} offers only ${offered}`);
  }
  if (untrusted && declared.type === 'string') refuseOption(name, askFor(name));
}
