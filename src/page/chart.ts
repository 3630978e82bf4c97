// Chart.js, with the parts that the pages use.

import {
  BarController,
  BarElement,
  CategoryScale,
  Chart,
  Filler,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
} from 'chart.js';

Chart.register(
  BarController,
  BarElement,
  CategoryScale,
  Filler,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
);
// So that a chart's numbers can be read from outside the bundle, with `Chart.getChart(canvas)`.
Object.assign(window, { Chart });

export { Chart };

export const [BLUE, ORANGE] = ['#2f6fb3', '#d98a1f'];
