// All that the package exports. Every later release keeps it working.
export type { Score } from './chess/score.js';
export type { DatasetRow, TeacherMove } from './dataset/row.js';
export {
  type LabelledPosition,
  type LabelOptions,
  labelPositions,
  type PolicyOptions,
  policyFromScores,
  type ReadOptions,
  readDataset,
} from './library.js';
