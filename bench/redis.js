import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';

export const REDIS = ['redis-server', 'valkey-server'].find((program) => !spawnSync(program, ['--version']).error);

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** A Redis of our own on loopback, which keeps nothing on disk. Returns the function that kills it. */
export async function startRedis(port, settings = []) {
  const child = spawn(REDIS, ['--bind', '127.0.0.1', '--port', port, '--save', '', ...settings].map(String), {
    cwd: tmpdir(),
  });
  const closed = once(child, 'close');
  await new Promise((resolve, reject) => {
    child.stdout.on('data', (text) => /Ready to accept/i.test(text) && resolve());
    closed.then(() => reject(new Error(`${REDIS} did not start`)), reject);
  });
  return async () => {
    child.kill('SIGKILL');
    await closed;
  };
}
