import { createHash } from 'node:crypto';
import { open } from 'node:fs/promises';
import { basename, delimiter, join, resolve } from 'node:path';
import { InputError } from '../errors.js';
import { listFiles, statIfPresent } from '../io/files.js';
import { sha256, sha256OfFile } from '../io/hash.js';
import { type RecordedOption, UCI_TEXT } from '../recipe/recipe.js';
import { compareText, quote } from '../text.js';
import type { DeclaredOption, Greeting } from '../uci/parse.js';

/** An option as the engine is to get it. */
export interface EngineOption {
  name: string;
  value: string;
  /** From a manifest or a queue, not from this user. */
  untrusted?: boolean;
}

export interface EngineOptions {
  live: EngineOption[];
  recorded: RecordedOption[];
}

const RANDOM = 'it adds randomness';
const REFUSED = new Map([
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

const NAMES_FILES = /(file|path|dir|directory|folder)(small|big)?$/i;
const SAMPLE_BYTES = 65_536;

function refuse(name: string, cause: string): never {
  throw new InputError(`the engine option ${quote(name)} is refused: ${cause}.`);
}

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
    const stats = statIfPresent(path) ?? refuse(name, `${path} does not exist`);
    digests.push(await (stats.isDirectory() ? digestOfFolder(path) : sha256OfFile(path)));
  }
  const value = paths.map((path) => basename(path)).join(':');
  return { name, value, sha256: digests.length === 1 ? digests[0] : sha256(digests.join()) };
}

function splitPair(pair: string): EngineOption {
  const [, name, value] = /^\s*([^=]*[^=\s])\s*=(.*)$/s.exec(pair) ?? [];
  if (name === undefined || value === undefined) refuse(pair, 'write it as NAME=VALUE');
  if (!UCI_TEXT.safeParse(pair).success) refuse(name, 'it is too long, or holds a line break or control character');
  const cause = REFUSED.get(name.toLowerCase());
  return cause ? refuse(name, cause) : { name, value: value.trim() };
}

/** Reads `NAME=VALUE` pairs. Their order makes no difference, and the record holds no path. */
export async function parseEngineOptions(pairs: readonly string[]): Promise<EngineOptions> {
  const options: EngineOptions = { live: [], recorded: [] };
  const sorted = pairs.map(splitPair).sort((a, b) => compareText(a.name.toLowerCase(), b.name.toLowerCase()));
  for (const { name, value } of sorted) {
    if (options.live.at(-1)?.name.toLowerCase() === name.toLowerCase()) refuse(name, 'it is given twice');
    const namesFiles = NAMES_FILES.test(name) && value !== '' && value !== '<empty>';
    const paths = namesFiles ? value.split(delimiter).map((path) => resolve(path)) : [];
    options.live.push({ name, value: namesFiles ? paths.join(delimiter) : value });
    options.recorded.push(namesFiles ? await recordFiles(name, paths) : { name, value });
  }
  return options;
}

const askFor = (name: string): string =>
  `it can name a file, so you must give it yourself with --engine-option ${quote(`${name}=...`)}`;

/** The options of a recipe that somebody else wrote. Those that name files must come from this user, and match. */
export async function adoptEngineOptions(
  recorded: readonly RecordedOption[],
  ownPairs: readonly string[],
): Promise<EngineOption[]> {
  const own = await parseEngineOptions(ownPairs);
  const isNamed = (name: string) => (option: { name: string }) => option.name.toLowerCase() === name.toLowerCase();
  for (const { name } of own.live) if (!recorded.some(isNamed(name))) refuse(name, 'the recipe does not use it');
  return recorded.map(({ name, value, sha256: digest }) => {
    const given = own.recorded.find(isNamed(name));
    if (given && (digest ? given.sha256 !== digest : given.value !== value)) {
      refuse(name, `it differs from the recipe's ${quote(value)}`);
    }
    if (!given && digest) refuse(name, askFor(name));
    return own.live.find(isNamed(name)) ?? { name, value, untrusted: true };
  });
}

function valueFault({ type, min, max, choices }: DeclaredOption, value: string): string | undefined {
  if (type === 'string') return undefined;
  if (type === 'check') return value === 'true' || value === 'false' ? undefined : 'it takes true or false';
  if (type === 'combo') return choices.includes(value) ? undefined : `it takes one of ${choices.join(', ')}`;
  if (type !== 'spin') return 'it takes no value';
  const fits = /^-?\d+$/.test(value) && Number(value) >= min && Number(value) <= max;
  return fits ? undefined : `it takes a whole number from ${min} to ${max}`;
}

/** The `setoption` command, once the engine is known to accept it: Stockfish ignores a bad one in silence. */
export function optionCommand(greeting: Greeting, { name, value, untrusted }: EngineOption): string {
  const usable = [...greeting.options].filter(([key]) => !REFUSED.has(key));
  const declared =
    new Map(usable).get(name.toLowerCase()) ??
    refuse(
      name,
      REFUSED.get(name.toLowerCase()) ?? `${greeting.name} offers only ${usable.map(([, one]) => one.name).join(', ')}`,
    );
  const fault = untrusted && declared.type === 'string' ? askFor(name) : valueFault(declared, value);
  return fault ? refuse(name, fault) : `setoption name ${declared.name} value ${value}`;
}
