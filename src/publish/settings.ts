import { homedir } from 'node:os';
import { join } from 'node:path';
import { InputError } from '../errors.js';
import { readIfPresent } from '../io/files.js';

export interface HubSettings {
  endpoint: string;
  token: string | undefined;
  /** How long the Hub may take to answer a request that is no upload. */
  timeoutSeconds: number;
}

const expandHome = (path: string): string => path.replace(/^~(?=$|[\\/])/, homedir());

/** Looks where the Python client looks, in its order. */
export async function hubSettings(env = process.env): Promise<HubSettings> {
  const home = env.HF_HOME || join(env.XDG_CACHE_HOME || '~/.cache', 'huggingface');
  const token =
    env.HF_TOKEN?.trim() ||
    env.HUGGING_FACE_HUB_TOKEN?.trim() ||
    (await readIfPresent(expandHome(env.HF_TOKEN_PATH || join(home, 'token'))))?.trim() ||
    undefined;
  if (token && !/^[!-~]+$/.test(token))
    throw new InputError('the Hugging Face token holds a space or a special character. Copy it again.');
  const endpoint = (env.HF_ENDPOINT || 'https://huggingface.co').replace(/\/+$/, '');
  if (!/^https?:\/\/[^@\s]+$/.test(endpoint) || !URL.canParse(endpoint)) {
    throw new InputError('HF_ENDPOINT must be an http:// or https:// address, without a user or password.');
  }
  return { endpoint, token, timeoutSeconds: Number(env.GEN_POLICY_HUB_TIMEOUT) || 120 };
}
