// What the scripts of all pages use.

import type { Color, Key } from '@lichess-org/chessground/types';
import * as chartJs from 'chart.js';

export const byId = (id: string): HTMLElement => document.getElementById(id) as HTMLElement;

/** What `makePage` put into the page. */
export const pageData = <Data>(): Data => JSON.parse(byId('data').textContent ?? '');

/** Appends an element. The text is never read as markup. */
export function add<Tag extends keyof HTMLElementTagNameMap>(parent: Element, tag: Tag, text = '', className = '') {
  return Object.assign(parent.appendChild(document.createElement(tag)), { textContent: text, className });
}

export const turnOf = (fen: string): Color => (fen.split(' ')[1] === 'b' ? 'black' : 'white');

export const squaresOf = (uci: string): [from: Key, to: Key] => [uci.slice(0, 2) as Key, uci.slice(2, 4) as Key];

export const Chart = chartJs.Chart;
export const [BLUE, ORANGE] = ['#3b82cc', '#d98a1f'];

Chart.register(chartJs.BarController, chartJs.BarElement);
Chart.register(chartJs.LineController, chartJs.LineElement, chartJs.PointElement, chartJs.Filler);
Chart.register(chartJs.CategoryScale, chartJs.LinearScale, chartJs.Legend, chartJs.Tooltip);
Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.plugins.legend.display = false;
const darkTheme = matchMedia('(prefers-color-scheme: dark)');
// A canvas takes no colour from the style sheet. A chart copies its defaults, so only functions can follow a change.
Chart.defaults.color = () => (darkTheme.matches ? '#a3aebb' : '#5b6673');
Chart.defaults.borderColor = () => (darkTheme.matches ? '#39414b' : '#e4e7eb');
darkTheme.addEventListener('change', () => {
  for (const chart of Object.values(Chart.instances)) chart.update();
});
// So that a chart's numbers can be read from outside the bundle, with `Chart.getChart(canvas)`.
Object.assign(window, { Chart });
