import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { start, until } from './index.js';

/** Starts `play` as a process. */
export async function startPlay(flags = [], options = {}) {
  const server = start(['play', '--no-open', '--json', '--seed', 1, ...flags], options);
  await until(() => server.output.stdout.endsWith('}\n') || server.child.exitCode !== null);
  const { url } = JSON.parse(server.output.stdout);
  async function ask(path, body, headers = {}) {
    const response = await new Promise((resolve, reject) =>
      request(new URL(path, url), { method: body ? 'POST' : 'GET', headers, agent: false }, resolve)
        .on('error', reject)
        .end(body && JSON.stringify(body)),
    );
    const answer = await text(response);
    return { status: response.statusCode, ...(answer.startsWith('{') && JSON.parse(answer)) };
  }
  function stop(signal = 'SIGINT') {
    server.child.kill(signal);
    return server.done;
  }
  return { url, ask, stop, state: async () => (await ask('/state')).view };
}

/** Does something on the page, and waits until the page shows the server's answer. */
export async function answered(page, action) {
  const [response] = await Promise.all([page.waitForResponse((one) => one.request().method() === 'POST'), action()]);
  const { view } = await response.json();
  await page.waitForFunction(
    (count) => document.querySelectorAll('#moves span').length === count,
    view.game?.moves.length ?? 0,
  );
  return view;
}

export async function typeMove(page, move) {
  await page.fill('#move', move);
  return answered(page, () => page.keyboard.press('Enter'));
}
