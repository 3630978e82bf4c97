// The report in the browser: its figures and charts. positions.ts adds the board.

import type { ChartConfiguration, ChartDataset } from 'chart.js';
import { add, BLUE, byId, Chart, ORANGE, pageData } from '../../page/browser.js';
import type { Band } from '../human-loss.js';
import type { ReportPageData } from '../report.js';
import type { Distribution, Groups } from '../stats.js';
import { addPositions } from './positions.js';

const COLORS = [BLUE, '#9db8d6'];

function addFigure(parent: string, title: string, config: ChartConfiguration): HTMLElement {
  const figure = add(byId(parent), 'figure');
  add(figure, 'h2', title);
  new Chart(add(add(figure, 'div'), 'canvas'), config);
  return figure;
}

function addBars(title: string, labels: string[], bars: Record<string, number[]>, isScale = false): void {
  if (!labels.length) return;
  const datasets = Object.entries(bars).map(([label, data], at) => ({ label, data, backgroundColor: COLORS[at] }));
  const scales = {
    // A number that is left out can be read from its neighbours, but a name cannot.
    x: { grid: { display: false }, ticks: isScale ? { maxTicksLimit: 10, maxRotation: 0 } : { autoSkip: false } },
    y: { ticks: { precision: 0 } },
  };
  const options = { scales, maxBarThickness: 60, plugins: { legend: { display: datasets.length > 1 } } };
  addFigure('charts', title, { type: 'bar', data: { labels, datasets }, options });
}

function addHistogram(title: string, { histogram: { width, counts } }: Distribution, lastBin = Infinity): void {
  const shown = counts.slice(0, lastBin);
  const labels = shown.map((_, bin) => String(Number((bin * width).toFixed(2))));
  if (counts.length > lastBin) {
    shown.push(counts.slice(lastBin).reduce((sum, count) => sum + count));
    labels.push(`${lastBin}+`);
  }
  addBars(title, labels, { count: shown }, true);
}

function addGroups(title: string, groups: Groups): void {
  const values = Object.values(groups);
  addBars(title, Object.keys(groups), {
    rows: values.map(({ rows }) => rows),
    games: values.map(({ games }) => games),
  });
}

function addHumanPlay({ bands, bandsWarning }: ReportPageData): void {
  function line(label: string, color: string, valueOfBand: (band: Band) => number | null): ChartDataset<'line'> {
    const points = { pointRadius: 4, pointBackgroundColor: bands.map(({ thin }) => (thin ? 'transparent' : color)) };
    return { label, data: bands.map(valueOfBand), borderColor: color, backgroundColor: color, ...points };
  }
  function errorEdge(label: string, sign: number): ChartDataset<'line'> {
    const data = bands.map(({ human_loss: loss, human_loss_se: error }) =>
      loss === null || error === null ? null : Math.max(0, loss + sign * error),
    );
    return { label, data, backgroundColor: `${BLUE}33`, borderWidth: 0, pointRadius: 0 };
  }
  function addLines(id: string, title: string, note: string, datasets: ChartDataset<'line'>[]): void {
    const legend = { display: datasets.length > 1, labels: { filter: ({ text }: { text: string }) => text !== '' } };
    const scales = { x: { title: { display: true, text: 'Rating band, from' } }, y: { beginAtZero: true } };
    const data = { labels: bands.map(({ min_elo }) => String(min_elo)), datasets };
    const figure = addFigure('human-play', title, { type: 'line', data, options: { scales, plugins: { legend } } });
    figure.id = id;
    add(figure, 'p', note, 'quiet');
  }
  const caution = bandsWarning ? ` Note that ${bandsWarning}` : '';
  addLines('human-loss', 'Win chance given away per move (points)', `Hollow points are thin bands.${caution}`, [
    line('humans', BLUE, (band) => band.human_loss),
    line('fitted policy, held out', ORANGE, (band) => band.held_out.policy_loss),
    { ...errorEdge('± standard error', 1), fill: '+1' },
    errorEdge('', -1),
  ]);
  addLines('fitted-temperature', 'Temperature that gives away as much', 'Fitted on the train split.', [
    line('temperature', ORANGE, (band) => band.temperature),
  ]);
}

const data = pageData<ReportPageData>();
const { stats } = data;

document.title = `${data.title}: gen-policy report`;
byId('title').textContent = data.title;
byId('subtitle').textContent = data.subtitle;
for (const [name, value] of data.figures) {
  const pair = add(byId('figures'), 'div');
  add(pair, 'dt', name);
  add(pair, 'dd', value);
}
if (data.bands.length) addHumanPlay(data);
addHistogram('Legal moves per position', stats.legal_moves);
addHistogram('Policy entropy (nats)', stats.policy_entropy);
addHistogram('Probability on unsearched moves', stats.unsearched_probability);
addHistogram('Depth of searched lines', stats.depth, 20);
addHistogram('Searched moves per position', stats.searched_moves);
addGroups('Splits', stats.splits);
addGroups('Phases', stats.phases);
addGroups('Sources', stats.sources);
addBars('Zero-weight rows', Object.keys(stats.zero_weight), { rows: Object.values(stats.zero_weight) });
addPositions(data);
