import { pathToFileURL } from 'node:url';
import { expect, it } from 'vitest';
import { topMove } from '../../src/dataset/row.js';
import { expectToFit, openPage } from '../support/browser.js';
import { label, newPath, positions, QUICK, rowsOf, run, runJson } from '../support/index.js';
import { boardModel } from '../support/onnx.js';
import { ratedPlan } from '../support/rated-plan.js';
import { foreignFolder, HOSTILE, ownFolder } from '../support/scored-folders.js';

const [folder, foreign] = [await ownFolder(), await foreignFolder()];

async function checkModelAndOrder(page) {
  const [cheap, model, output] = [
    await label(ratedPlan(), [...QUICK, '--multipv', 1]),
    boardModel(),
    newPath('r.html'),
  ];
  await run(['report', cheap, '--output', output, '--model', model, '--workers', 1]);
  await page.goto(pathToFileURL(output).href);
  await page.waitForSelector('cg-container line[stroke="#15781B"]', { state: 'attached' });
  const rows = await rowsOf(cheap);
  const entropy = (row) => row.teacher_moves.reduce((sum, { policy_probability: p }) => sum - p * Math.log(p), 0);
  await page.selectOption('#order', 'uncertain');
  expect(await page.textContent('#fen')).toBe(rows.toSorted((a, b) => entropy(b) - entropy(a))[0].fen);
  await page.selectOption('#filter', 'unsearched');
  const unsearched = rows.filter((row) => !topMove(row.teacher_moves).searched);
  expect(await page.textContent('#place')).toMatch(`1 of ${unsearched.length} sampled`);
  await expectToFit(page, ['#scroller']);

  await page.$eval('#scroller', (table) => table.scrollTo(0, 100));
  await page.selectOption('#filter', 'all');
  expect(await page.$eval('#scroller', (table) => table.scrollTop)).toBe(0);
  await page.keyboard.press('Alt+ArrowRight');
  expect(await page.textContent('#place')).toMatch(/^1 of/);
  await page.goto('about:blank');
  await page.goBack();
  expect([await page.inputValue('#order'), await page.textContent('#fen')]).toEqual(['rows', rows[0].fen]);

  const flags = ['--model', model, '--split', 'train', '--workers', 1];
  await run(['report', cheap, '--output', output, '--positions', 1, ...flags]);
  await page.reload();
  expect(await page.textContent('#place')).toMatch('1 of 1 sampled');
  await page.selectOption('#order', 'disagreement');
  const { by } = await runJson(['evaluate', cheap, '--by', 'fen', ...flags]);
  expect(await page.textContent('#fen')).toBe(by.groups.toSorted((a, b) => b.kl - a.kl)[0].group);
  expect(await page.textContent('#place')).toMatch('largest disagreements in the train split');
}

it('writes a report that works offline and keeps text as text', async ({ skip }) => {
  const { page, troubles } = await openPage(skip);
  for (const source of [foreign, folder]) {
    const output = newPath('report.html');
    await run(['report', source, '--output', output]);
    await page.goto(pathToFileURL(output).href);
    await page.waitForSelector('cg-container line', { state: 'attached' });
  }
  expect(await page.textContent('#caption')).toContain(HOSTILE);
  expect([await page.locator('img').count(), await page.locator('cg-board piece').count()]).toEqual([0, 6]);
  expect(await page.locator('canvas').count()).toBeGreaterThanOrEqual(7);
  const topShare = async () => Number.parseFloat(await page.textContent('#moves td:nth-child(4)'));
  const stored = await topShare();
  await page.locator('#temperature').fill('-2');
  expect(await topShare()).toBeGreaterThan(stored);
  await page.click('#next');
  expect(await page.textContent('#fen')).toBe(positions(1)[0]);
  expect(await page.locator('#human-play canvas').count()).toBe(0);

  const [rated, output] = [await label(ratedPlan(), [...QUICK, '--multipv', 'all']), newPath('report.html')];
  await run(['report', rated, '--output', output]);
  await page.goto(pathToFileURL(output).href);
  await page.waitForSelector('#fitted-temperature canvas');
  expect(
    await page.evaluate("Chart.getChart(document.querySelector('#human-loss canvas')).data.datasets[0].data"),
  ).toEqual((await runJson(['calibrate', rated])).bands.map((band) => band.human_loss));
  await checkModelAndOrder(page);
  expect(troubles).toEqual([]);
});
