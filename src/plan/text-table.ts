import { readTextBytes } from '../io/bytes.js';
import { readLines } from '../io/lines.js';
import { openFenList } from './fen-list.js';
import type { PlanTable } from './table.js';

export async function openTextTable(path: string, signal: AbortSignal): Promise<PlanTable> {
  return openFenList(async function* () {
    for await (const batch of readLines(path, readTextBytes(path))) {
      signal.throwIfAborted();
      yield batch;
    }
  });
}
