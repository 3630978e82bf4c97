import { verifyDataset } from '../../src/integrity/verify.js';
import { readDatasetManifest } from '../../src/store/open.js';
import { newFile, positions, QUIET } from './index.js';

// A plan with two given splits, one invalid row, and one position in both splits.
export const fens = positions(30);
export const plan = newFile('plan.csv', [
  'fen,split,source_game_id',
  ...[...fens, 'bad', fens[0]].map((fen, n) => `${fen},${n % 3 ? 'test' : 'train'},g${n}`),
]);
export const FLAGS = ['--shard-rows', 10, '--skip-invalid'];

export const faultsOf = async (folder) =>
  (await verifyDataset(folder, await readDatasetManifest(folder), {}, QUIET)).faults.map(({ fault }) => fault).join();
