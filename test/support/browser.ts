import { spawnSync } from 'node:child_process';
import { chromium } from 'playwright-core';
import { onTestFinished } from 'vitest';

const executablePath =
  process.env.CHROMIUM ||
  spawnSync('sh', ['-c', 'command -v chromium || command -v chromium-browser'], { encoding: 'utf8' }).stdout.trim();

/** `troubles` collects the page's errors, and its requests to anywhere but a file or this machine. */
export async function openPage(skip, options = {}) {
  if (!executablePath) skip('no Chromium on the PATH; set CHROMIUM to one');
  const browser = await chromium.launch({ executablePath });
  onTestFinished(() => browser.close());
  const page = await browser.newPage(options);
  const troubles = [];
  page.on('pageerror', (error) => troubles.push(error.message));
  page.on(
    'request',
    (request) => /^(file:|data:|http:\/\/127\.0\.0\.1:)/.test(request.url()) || troubles.push(request.url()),
  );
  return { page, troubles };
}
