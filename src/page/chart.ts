// Chart.js, with the parts that the pages use.

import * as chartJs from 'chart.js';

export const Chart = chartJs.Chart;
export const [BLUE, ORANGE] = ['#2f6fb3', '#d98a1f'];

Chart.register(chartJs.BarController, chartJs.BarElement);
Chart.register(chartJs.LineController, chartJs.LineElement, chartJs.PointElement, chartJs.Filler);
Chart.register(chartJs.CategoryScale, chartJs.LinearScale, chartJs.Legend, chartJs.Tooltip);
Chart.defaults.animation = false;
Chart.defaults.plugins.legend.display = false;
// So that a chart's numbers can be read from outside the bundle, with `Chart.getChart(canvas)`.
Object.assign(window, { Chart });
