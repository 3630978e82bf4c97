// The report in the browser: the figures, the charts and the sampled positions.

import { add, byId, pageData } from '../../page/dom.js';
import type { ReportPageData } from '../report.js';
import { addCharts } from './charts.js';
import { addPositions } from './positions.js';

const data = pageData<ReportPageData>();

document.title = `${data.title}: gen-policy report`;
byId('title').textContent = data.title;
byId('subtitle').textContent = data.subtitle;
for (const [name, value] of data.figures) {
  const pair = add(byId('figures'), 'div');
  add(pair, 'dt', name);
  add(pair, 'dd', value);
}
addCharts(data);
addPositions(data);
