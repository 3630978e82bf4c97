// Which UCI options a recipe may set on an engine.

import { type EngineOption, refuseOption } from '../engine/engine.js';
import type { Greeting } from '../engine/parse.js';
import { quote } from '../text.js';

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
