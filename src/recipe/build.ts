// What is recorded of the engine that made a label.

import * as z from 'zod';
import { InputError } from '../errors.js';
import { printable } from '../text.js';
import { SHA256 } from './recipe.js';

/** One compiled engine. Builds that answer alike share an `engine_id`. */
export const buildSchema = z.object({
  engine_id: z
    .string()
    .regex(/^[\w.-]{1,64}$/)
    .describe('Fingerprint of behaviour: the probe version, then a hash of the answers to the probe'),
  name: z.string().max(200),
  network: z.string().max(400).nullable(),
  binary_sha256: SHA256,
  platform: z.string().max(100),
});

export type Build = z.infer<typeof buildSchema>;

export function buildKey(build: Build): string {
  return `${build.engine_id} ${build.binary_sha256} ${build.platform} ${build.name}`;
}

export const describeEngine = ({ name, engine_id }: Build): string => `${printable(name)} (engine_id ${engine_id})`;

/** Another build with the same `engine_id` gives the same labels, so only another id is refused. */
export function refuseEngineChange(folder: string, before: readonly Build[], now: Build, wayOut: string): void {
  const [first] = before;
  if (!first || before.some((build) => build.engine_id === now.engine_id)) return;
  throw new InputError(
    `${folder} was labelled by ${describeEngine(first)}, but this is a different engine, ${describeEngine(now)}. ` +
      `Give the first with --stockfish, or ${wayOut}.`,
  );
}

export const isBundledName = (name: string): boolean => name.startsWith('Stockfish 19 WASM');
