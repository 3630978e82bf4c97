import { spawnSync } from 'node:child_process';
import { chromium } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';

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

export const PHONE = { width: 360, height: 740 };
const DESKTOP = { width: 1280, height: 800 };

/** At both widths nothing sticks out of the page or of `boxes`. In both themes the text stands out from its ground. */
export async function expectToFit(page, boxes = []) {
  for (const [size, colorScheme] of [
    [PHONE, 'dark'],
    [DESKTOP, 'light'],
  ]) {
    await page.setViewportSize(size);
    await page.emulateMedia({ colorScheme });
    for (const box of ['html', ...boxes])
      await expect.poll(() => page.$eval(box, (one) => one.scrollWidth - one.clientWidth), { timeout: 20_000 }).toBe(0);
    const isDark = (name) =>
      page.$eval('body', (body, name) => getComputedStyle(body)[name].match(/\d+/)[0] < 128, name);
    expect([await isDark('backgroundColor'), await isDark('color')]).toEqual([size === PHONE, size === DESKTOP]);
  }
}
