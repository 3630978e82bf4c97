// The report's charts.

import type { ChartDataset } from 'chart.js';
import { BLUE, Chart, ORANGE } from '../../page/chart.js';
import { add, byId } from '../../page/dom.js';
import type { Band } from '../human-loss.js';
import type { ReportPageData } from '../report.js';
import type { Distribution, Groups } from '../stats.js';

const COLORS = [BLUE, '#9db8d6'];

function addChart(title: string, labels: string[], series: Record<string, number[]>): void {
  if (!labels.length) return;
  const figure = add(byId('charts'), 'figure');
  add(figure, 'h2', title);
  const datasets = Object.entries(series).map(([label, values], index) => ({
    label,
    data: values,
    backgroundColor: COLORS[index],
    maxBarThickness: 60,
  }));
  const scales = {
    x: { grid: { display: false }, ticks: { maxTicksLimit: 10, maxRotation: 0 } },
    y: { ticks: { precision: 0 } },
  };
  new Chart(add(add(figure, 'div'), 'canvas'), {
    type: 'bar',
    data: { labels, datasets },
    options: { animation: false, scales, plugins: { legend: { display: datasets.length > 1 } } },
  });
}

function addHistogram(title: string, { histogram: { width, counts } }: Distribution, lastBin = Infinity): void {
  const shown = counts.slice(0, lastBin);
  const labels = shown.map((_, bin) => String(Number((bin * width).toFixed(2))));
  if (counts.length > lastBin) {
    shown.push(counts.slice(lastBin).reduce((sum, count) => sum + count));
    labels.push(`${lastBin}+`);
  }
  addChart(title, labels, { count: shown });
}

function addGroups(title: string, groups: Groups): void {
  const values = Object.values(groups);
  addChart(title, Object.keys(groups), {
    rows: values.map(({ rows }) => rows),
    games: values.map(({ games }) => games),
  });
}

interface Curve {
  label: string;
  values: (number | null)[];
  color: string;
  /** Makes it a shaded area, from these up to `values`. */
  lows?: (number | null)[];
}

function addCurves(id: string, title: string, note: string, bands: Band[], curves: Curve[]): void {
  const figure = add(byId('human-play'), 'figure');
  figure.id = id;
  add(figure, 'h2', title);
  const datasets = curves.flatMap(({ label, values, color, lows }): ChartDataset<'line'>[] => {
    const base = { label, data: values, borderColor: color, backgroundColor: color };
    const hidden = { ...base, borderWidth: 0, pointRadius: 0 };
    if (lows)
      return [
        { ...hidden, fill: '+1' },
        { ...hidden, label: '', data: lows },
      ];
    return [{ ...base, pointRadius: 4, pointBackgroundColor: bands.map(({ thin }) => (thin ? 'white' : color)) }];
  });
  const legend = { display: curves.length > 1, labels: { filter: ({ text }: { text: string }) => text !== '' } };
  const scales = { x: { title: { display: true, text: 'Rating band, from' } }, y: { beginAtZero: true } };
  new Chart(add(add(figure, 'div'), 'canvas'), {
    type: 'line',
    data: { labels: bands.map(({ min_elo }) => String(min_elo)), datasets },
    options: { animation: false, scales, plugins: { legend } },
  });
  add(figure, 'p', note).className = 'quiet';
}

function addHumanPlay({ bands, bandsWarning }: ReportPageData): void {
  if (!bands.length) return;
  const edge = (sign: number): (number | null)[] =>
    bands.map(({ human_loss: loss, human_loss_se: error }) =>
      loss === null || error === null ? null : Math.max(0, loss + sign * error),
    );
  const caution = bandsWarning ? ` Note that ${bandsWarning}` : '';
  addCurves('human-loss', 'Win chance given away per move (points)', `Hollow points are thin bands.${caution}`, bands, [
    { label: 'humans', values: bands.map((band) => band.human_loss), color: BLUE },
    { label: 'fitted policy, held out', values: bands.map((band) => band.held_out.policy_loss), color: ORANGE },
    { label: '± standard error', values: edge(1), lows: edge(-1), color: `${BLUE}33` },
  ]);
  addCurves('fitted-temperature', 'Temperature that gives away as much', 'Fitted on the train split.', bands, [
    { label: 'temperature', values: bands.map((band) => band.temperature), color: ORANGE },
  ]);
}

export function addCharts(data: ReportPageData): void {
  const { stats } = data;
  addHumanPlay(data);
  addHistogram('Legal moves per position', stats.legal_moves);
  addHistogram('Policy entropy (nats)', stats.policy_entropy);
  addHistogram('Probability on unsearched moves', stats.unsearched_probability);
  addHistogram('Depth of searched lines', stats.depth, 20);
  addHistogram('Searched moves per position', stats.searched_moves);
  addGroups('Splits', stats.splits);
  addGroups('Phases', stats.phases);
  addGroups('Sources', stats.sources);
  addChart('Zero-weight rows', Object.keys(stats.zero_weight), { rows: Object.values(stats.zero_weight) });
}
