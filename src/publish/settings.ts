// The address, the token and the proxies for the Hub, from the environment.

import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { InputError } from '../errors.js';
import { readIfPresent } from '../io/files.js';

export interface HubSettings {
  endpoint: string;
  token: string | undefined;
  /** The token is from a browser login, which lapses unless the Python client renews it. */
  isStoredLogin: boolean;
  /** In the form that undici takes. An empty one is not set. */
  proxies: { httpProxy: string; httpsProxy: string; noProxy: string };
  /** How long the Hub may take to answer a request that is no upload. */
  timeoutSeconds: number;
  /** The wait before the first retry, which then doubles. Its variable is for tests. */
  retrySeconds: number;
}

const expandHome = (path: string): string => path.replace(/^~(?=$|[\\/])/, homedir());

/** As curl reads it: lower case first, and `http://` where no scheme is given. */
function proxyOf(env: NodeJS.ProcessEnv, name: string): string {
  const value = (env[name.toLowerCase()] ?? env[name] ?? '').trim();
  const url = value && !value.includes('://') ? `http://${value}` : value;
  if (!url || (/^https?:/i.test(url) && URL.canParse(url))) return url;
  throw new InputError(`${name} must be http://[user:password@]host[:port], or https://. Correct it or unset it.`);
}

/** The Python client lists its logins in an INI file beside the token, with `expires_at` for those that lapse. */
async function isOAuthLogin(token: string, tokenPath: string): Promise<boolean> {
  const logins = (await readIfPresent(join(dirname(tokenPath), 'stored_tokens')))?.split(/^\[/m) ?? [];
  return token.startsWith('hf_oauth_') || logins.some((login) => login.includes(token) && /^expires_at/m.test(login));
}

/** Looks where the Python client looks, in its order. */
export async function hubSettings(env = process.env): Promise<HubSettings> {
  const home = env.HF_HOME || join(env.XDG_CACHE_HOME || '~/.cache', 'huggingface');
  const given = env.HF_TOKEN?.trim() || env.HUGGING_FACE_HUB_TOKEN?.trim();
  const tokenPath = expandHome(env.HF_TOKEN_PATH || join(home, 'token'));
  const token = given || (await readIfPresent(tokenPath))?.trim() || undefined;
  if (token && !/^[!-~]+$/.test(token))
    throw new InputError('the Hugging Face token holds a space or a special character. Copy it again.');
  const endpoint = (env.HF_ENDPOINT || 'https://huggingface.co').replace(/(?<!\/)\/+$/, '');
  if (!/^https?:\/\/[^@\s]+$/.test(endpoint) || !URL.canParse(endpoint)) {
    throw new InputError('HF_ENDPOINT must be an http:// or https:// address, without a user or password.');
  }
  return {
    endpoint,
    token,
    isStoredLogin: !given && token !== undefined && (await isOAuthLogin(token, tokenPath)),
    proxies: {
      httpProxy: proxyOf(env, 'HTTP_PROXY'),
      httpsProxy: proxyOf(env, 'HTTPS_PROXY'),
      noProxy: env.no_proxy ?? env.NO_PROXY ?? '',
    },
    timeoutSeconds: Number(env.GEN_POLICY_HUB_TIMEOUT) || 120,
    retrySeconds: Number(env.GEN_POLICY_HUB_RETRY) || 0.5,
  };
}
