// Checks that the files of a finished dataset are still those that its manifest names.

import { type JobContext, withProgress } from '../context.js';
import { RunError } from '../errors.js';
import { CARD_FILE, type DatasetManifest } from '../store/manifest.js';
import { damagedFiles } from '../store/open.js';
import { cardFault } from './card/card.js';

/** The fault of each file that has one, the card included, by the file's name. */
export async function datasetDamage(
  folder: string,
  manifest: DatasetManifest,
  context: JobContext,
): Promise<Map<string, string>> {
  const task = { title: 'Checking files', unit: 'bytes', total: undefined } as const;
  const faults = await withProgress(context, task, () => damagedFiles(folder, manifest, context.signal));
  const ofCard = await cardFault(folder, manifest);
  return ofCard ? faults.set(CARD_FILE, ofCard) : faults;
}

/** For a command that finds its output already there: a manifest alone does not show that the files still are. */
export async function confirmComplete(
  folder: string,
  manifest: DatasetManifest,
  { license, wayOut }: { license: string | undefined; wayOut: string },
  context: JobContext,
): Promise<void> {
  const [first] = await datasetDamage(folder, manifest, context);
  if (first) throw new RunError(`${folder} was finished, but now ${first.join(' ')}. ${wayOut}`);
  if (license && license !== manifest.license)
    context.log.warn('the finished card keeps its licence; `gen-policy publish --license` sets another.');
}
