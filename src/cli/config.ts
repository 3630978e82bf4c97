// `--config`: options from a JSON file, which count as if they were flags that had not been given.

import type { EventEmitter } from 'node:events';
import { type Command, InvalidArgumentError, type Option } from 'commander';
import { InputError, messageOf } from '../errors.js';
import { statIfPresent } from '../io/files.js';
import { readLines, readTextBytes, STDIN } from '../io/text/text-file.js';
import { printable, quote } from '../text.js';
import { isRepeatable } from './given-flags.js';

const MAX_CHARS = 1 << 20;
/** They say how to print, or where to find options, and nothing of the labelling. */
const ONLY_FLAGS = ['config', 'json', 'quiet', 'help', 'help-all', 'version'];

/** `input_plan`, `input-plan`, `--input-plan` and `inputPlan` are one key. */
const bare = (key: string): string => key.toLowerCase().replace(/[-_]/g, '');

async function readObject(path: string): Promise<object> {
  if (path !== STDIN && statIfPresent(path)?.isDirectory() !== false)
    throw new InputError(`the config ${path} is not a file. Check the path.`);
  let text = '';
  for await (const lines of readLines(path, readTextBytes(path))) {
    text += `${lines.join('\n')}\n`;
    if (text.length > MAX_CHARS)
      throw new InputError(`${path} is over the limit of 1 MiB for a config. Check the path.`);
  }
  const example = 'Write it like {"nodes": 100000, "prefer_mates": true}.';
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw new InputError(`${path} is not valid JSON (${printable(messageOf(error))}). ${example}`);
  }
  if (!json || typeof json !== 'object' || Array.isArray(json))
    throw new InputError(`${path} does not hold one JSON object. ${example}`);
  // Of a key that is repeated, JSON.parse has kept only the last value.
  const keys = [...text.matchAll(/("(?:[^"\\]|\\.)*")(\s*:)?/g)].flatMap(([, key = '', colon]): string[] =>
    colon ? [JSON.parse(key)] : [],
  );
  const twice = keys.find((key, at) => Object.hasOwn(json, key) && keys.indexOf(key) < at);
  if (twice === undefined) return json;
  throw new InputError(`${path} has ${quote(twice)} twice. Keep one; a flag that is repeatable takes a list.`);
}

const isWord = (value: unknown): boolean => typeof value === 'string' || typeof value === 'number';

/** Each use of the flag that the value stands for: its text, or undefined for a flag without one. */
function usesOf(option: Option, value: unknown): (string | undefined)[] {
  if (value === null || (value === false && !option.required)) return [];
  if (value === true && !option.required) return [undefined];
  if (option.isBoolean()) throw new InvalidArgumentError('Give true or false.');
  // `--splits` takes a list, with commas.
  const takesList = isRepeatable(option) || option.flags.includes(',');
  const words = takesList && Array.isArray(value) ? value : [value];
  if (!words.every(isWord)) throw new InvalidArgumentError(`Give a number or text${takesList ? ', or a list' : ''}.`);
  const uses = isRepeatable(option) ? words.map(String) : [words.join()];
  for (const use of uses) option.parseArg?.(use, undefined);
  return uses;
}

/** Of two that exclude each other, such as `--nodes` and `--nodes-per-move`. Commander has no public way to ask. */
function areRivals(a: Option, b: Option): boolean {
  const rules = (option: Option): string[] => (option as Option & { conflictsWith: string[] }).conflictsWith;
  return rules(a).includes(b.attributeName()) || rules(b).includes(a.attributeName());
}

export async function applyConfig(command: Command, path: string): Promise<void> {
  const known = command.options.filter((option) => !ONLY_FLAGS.includes(option.name()));
  const flagged = known.filter((option) => command.getOptionValueSource(option.attributeName()) === 'cli');
  const set = new Map<Option, string>();
  for (const [key, value] of Object.entries(await readObject(path))) {
    const option = known.find((one) => bare(one.name()) === bare(key));
    if (!option) {
      const names = known.map((one) => one.name().replaceAll('-', '_'));
      throw new InputError(`${path}: ${quote(key)} is not a labelling option. The keys are ${names.join(', ')}.`);
    }
    let uses: (string | undefined)[];
    try {
      uses = usesOf(option, value);
    } catch (error) {
      if (!(error instanceof InvalidArgumentError)) throw error;
      throw new InputError(`${path}: ${quote(key)} cannot be ${quote(JSON.stringify(value))}. ${error.message}`);
    }
    const clashes = (other: Option): boolean => other === option || areRivals(other, option);
    const earlier = [...set].find(([other]) => clashes(other))?.[1];
    if (earlier && uses.length) throw new InputError(`${path} has both ${quote(earlier)} and ${quote(key)}. Keep one.`);
    if (uses.length) set.set(option, key);
    if (!flagged.some(clashes))
      for (const use of uses) (command as Command & EventEmitter).emit(`option:${option.name()}`, use);
  }
}
