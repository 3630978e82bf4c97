// All that the package exports. Every later release keeps it working.
export type { Score } from './chess/score.js';
export type { DatasetRow, TeacherMove } from './dataset/row.js';
export { type LabelledPosition, type LabelOptions, labelPositions } from './library/label-positions.js';
export { type PolicyOptions, policyFromScores } from './library/policy-from-scores.js';
export { type ReadOptions, readDataset } from './library/read-dataset.js';
