// `tokenize`: writes whole games as move tokens.

import { basename, join } from 'node:path';
import { type JobContext, withProgress } from '../../context.js';
import { must } from '../../errors.js';
import type { GameReport } from '../../games/explain.js';
import { GameScan } from '../../games/scan.js';
import { findGameFiles } from '../../games/sources.js';
import { readTestSets } from '../../games/test-sets.js';
import { GENERATOR } from '../../io/package.js';
import { Vocabulary } from '../../players/vocabulary.js';
import type { SplitRule } from '../../splits/assign.js';
import { type Holdout, ruleOf } from '../../splits/holdout.js';
import { inheritHoldout } from '../../splits/inherit.js';
import { STANDARD_SPLITS } from '../../splits/names.js';
import {
  type FileRecord,
  SCHEMA_VERSION,
  type TokenAddition,
  type TokensManifest,
  VOCABULARY_FILE,
} from '../../store/manifest.js';
import {
  checkNewFolder,
  completeFolder,
  type LockedFolder,
  writeListedFile,
  writeNewFolder,
} from '../../store/write.js';
import { PendingFile, type TokenizedGame } from './pending-file.js';
import type { TokenSettings } from './thread.js';

export interface TokenizeOptions extends Pick<TokenSettings, 'filters'> {
  output: string;
  asked: Partial<SplitRule>;
  exclude?: string[];
  with?: TokenAddition[];
  maxGames?: number;
  workers?: number;
}

export interface TokenSummary extends GameReport {
  holdout: Holdout;
  tokens: number;
  splits: Record<string, { games: number; tokens: number }>;
}

const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

function writeSplits(
  locked: LockedFolder,
  pending: PendingFile[],
  context: JobContext,
): Promise<Pick<TokensManifest, 'splits' | 'files'>> {
  return withProgress(context, { title: 'Writing tokens', unit: 'bytes', total: undefined }, async (progress) => {
    const splits: TokenSummary['splits'] = {};
    const files: FileRecord[] = [];
    // An empty split gets no files, since `numpy.memmap` cannot open those.
    for (const file of pending.filter(({ isEmpty }) => !isEmpty)) {
      const written = await writeListedFile(locked, `${file.split}.${file.ending}`, progress.track(file.bytes()));
      files.push(written);
      if (file.ending !== 'bin') continue;
      const offsets = await writeListedFile(locked, `${file.split}.offsets.bin`, progress.track(file.offsets()));
      files.push(offsets);
      splits[file.split] = { games: offsets.bytes / 8 - 1, tokens: written.bytes / 2 };
    }
    return { splits, files };
  });
}

/** Writes nothing if no game qualifies, or if a source is damaged. */
export async function tokenizeGames(
  paths: string[],
  options: TokenizeOptions,
  outer: JobContext,
): Promise<TokenSummary> {
  const { filters, asked, maxGames } = options;
  const sources = await findGameFiles(paths, outer.log);
  await checkNewFolder(options.output, outer);
  const testSets = await readTestSets(options.exclude ?? [], false, outer);
  const excluded = testSets?.records ?? [];
  const { game_ids: _ofRows, ...holdout } = await inheritHoldout([], { asked, assigns: 'new', excluded });
  const rule = must(ruleOf(holdout));
  const settings = { filters, rule, testSet: testSets?.testSet };

  async function write(locked: LockedFolder, context: JobContext): Promise<TokenSummary> {
    const saved = join(locked.work, 'games');
    const scan = await GameScan.start<TokenSettings, TokenizedGame>('export/tokens/thread.js', options, context, saved);

    let duplicateBits = new Uint8Array();
    const isKept = (game: number): boolean => !(must(duplicateBits[game >>> 3]) & (1 << (game % 8)));
    const players = rule.split_by === 'player' ? (['players.txt'] as const) : [];
    const additions = (options.with ?? []).map((name) => `${name}.bin` as const);
    const endings = ['bin', 'ids.txt', ...players, ...additions] as const;
    const pending = STANDARD_SPLITS.flatMap((split) =>
      endings.map((ending) => new PendingFile(locked.work, split, ending, isKept)),
    );
    let passed = 0;
    function take(games: TokenizedGame[]): void {
      for (const file of pending) file.add(games, passed);
      passed += games.length;
    }
    try {
      await scan.runFiles(sources, settings, take);
      duplicateBits = new Uint8Array(Math.ceil(passed / 8));
      const counts = await scan.result((game) => {
        duplicateBits[game >>> 3] = must(duplicateBits[game >>> 3]) | (1 << (game % 8));
      });
      const { splits, files } = await writeSplits(locked, pending, context);
      const tokens = Object.values(splits).reduce((sum, split) => sum + split.tokens, 0);
      const summary = { ...counts, holdout, tokens, splits };
      if (!tokens) return summary;
      const vocabulary = new Vocabulary('philidor');
      const flags = Object.entries({ ...filters, maxGames }).map(([name, value]) => [snakeCase(name), value]);
      await completeFolder(locked, {
        schema_version: SCHEMA_VERSION,
        kind: 'tokens',
        generator: GENERATOR,
        vocabulary: vocabulary.record,
        sources: sources.map(({ path, bytes }) => ({ file: basename(path), bytes })),
        filters: Object.fromEntries(flags),
        splitting: rule,
        ...summary,
        files: [...files, await writeListedFile(locked, VOCABULARY_FILE, vocabulary.json)],
      });
      return summary;
    } finally {
      for (const file of pending) file.close();
      await scan.close();
    }
  }
  // The sources are no part of it, since each batch of games is compared with the one that was saved.
  return writeNewFolder(options.output, outer, write, [filters, rule, excluded]);
}
