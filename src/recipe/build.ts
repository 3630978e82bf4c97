import { z } from 'zod';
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
