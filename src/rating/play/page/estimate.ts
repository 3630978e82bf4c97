// The rating so far, and the chart of the person's moves against their own level.

import { BLUE, byId, Chart, ORANGE } from '../../../page/browser.js';
import type { RatingRange } from '../../../players/human/record.js';
import { plural } from '../../../text.js';
import { errorsText, ratingText } from '../../wording.js';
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

export function showEstimate({ estimate, game, games, moves, unseenSpeeds }: SessionView, range: RatingRange): void {
  byId('rating').textContent = estimate ? ratingText(estimate, range) : '?';
  byId('errors').textContent = estimate?.in_range ? errorsText(estimate) : '';
  byId('basis').textContent = estimate
    ? `From ${plural(moves, 'move')} in ${plural(games, 'game')}.`
    : 'It starts with your first move.';
  byId('warning').textContent = unseenSpeeds.length
    ? `The model has not seen ${unseenSpeeds.join(' or ')} games, so the rating may be off by more than its errors.`
    : '';
  const levels = game?.levels ?? [];
  const data = levels.map(({ evidence }) => evidence);
  const backgroundColor = data.map((evidence) => (evidence < 0 ? ORANGE : BLUE));
  chart.data = {
    labels: levels.map(({ move }) => move),
    datasets: [{ label: 'Evidence', data, backgroundColor, maxBarThickness: 18 }],
  };
  chart.update();
}
