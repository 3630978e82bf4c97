// The rating so far, and the chart of the person's moves against their own level.

import { BLUE, byId, Chart, ORANGE } from '../../../page/browser.js';
import { basisText, errorsText, ratingText } from '../../wording.js';
import type { SessionView } from '../session.js';

const chart = new Chart<'bar', number[], string>(byId('chart') as HTMLCanvasElement, {
  type: 'bar',
  data: { datasets: [] },
  options: {
    interaction: { mode: 'index', intersect: false },
    scales: {
      x: { grid: { display: false }, ticks: { maxTicksLimit: 5, maxRotation: 0 } },
      y: {
        suggestedMin: -0.3,
        suggestedMax: 0.3,
        ticks: { display: false },
        grid: { color: ({ tick }) => (tick.value ? '#0000' : '#888') },
      },
    },
  },
});

export function showEstimate({ estimate, scale, game }: SessionView): void {
  byId('rating').textContent = estimate ? ratingText(estimate) : '?';
  byId('scale').textContent = `(${scale})`;
  byId('errors').textContent = estimate?.in_range ? errorsText(estimate) : '';
  byId('basis').textContent = estimate
    ? `From ${basisText(estimate)}. Each speed has a rating of its own.`
    : 'It starts with your first move at this speed.';
  const levels = game?.levels ?? [];
  const data = levels.map(({ evidence }) => evidence);
  const backgroundColor = data.map((evidence) => (evidence < 0 ? ORANGE : BLUE));
  chart.data = {
    labels: levels.map(({ move }) => move),
    datasets: [{ label: 'Evidence', data, backgroundColor, maxBarThickness: 18 }],
  };
  chart.update();
}
