// `tokenize`: writes whole games as move tokens.

import { basename } from 'node:path';
import { type JobContext, withProgress } from '../../context.js';
import { must } from '../../errors.js';
import type { GameReport } from '../../games/report.js';
import { GameScan, scanWorkers } from '../../games/scan.js';
import { findGameFiles, type SourceFile, totalBytes } from '../../games/sources.js';
import { readTestSets, warnOfPlayers } from '../../games/test-sets.js';
import { compiledUrl, GENERATOR } from '../../io/package.js';
import { Vocabulary } from '../../players/vocabulary.js';
import type { SplitRule } from '../../splits/deal.js';
import { type Holdout, ruleOf } from '../../splits/holdout.js';
import { inheritHoldout } from '../../splits/inherit.js';
import { STANDARD_SPLITS } from '../../splits/names.js';
import type { LockedFolder } from '../../store/folder.js';
import {
  type FileRecord,
  SCHEMA_VERSION,
  type TokenAddition,
  type TokensManifest,
  VOCABULARY_FILE,
} from '../../store/manifest.js';
import { completeFolder, writeListedFile, writeNewFolder } from '../../store/write.js';
import { TokenSpool } from './spool.js';
import type { GameFacts, TokenSettings } from './thread.js';

export interface TokenizeOptions extends Pick<TokenSettings, 'filters'> {
  asked: Partial<SplitRule>;
  exclude: string[];
  output: string;
  sources: string[];
  additions: TokenAddition[];
  maxGames: number | undefined;
  workers: number | undefined;
}

export interface TokenSummary extends GameReport {
  holdout: Holdout;
  tokens: number;
  splits: Record<string, { games: number; tokens: number }>;
}

type Spools = Map<string, TokenSpool>;

const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

async function spoolGames(
  files: SourceFile[],
  scan: GameScan<TokenSettings, GameFacts>,
  settings: TokenSettings,
  spools: Spools,
  context: JobContext,
): Promise<number> {
  let passed = 0;
  const take = (scanned: { product: GameFacts }[]): void => {
    const games = scanned.map(({ product }) => ({ ...product, number: passed++ }));
    for (const [split, spool] of spools) spool.add(games.filter((game) => game.split === split));
  };
  await withProgress(context, { title: 'Reading', unit: 'bytes', total: totalBytes(files) }, async (progress) => {
    for (const file of files) await scan.runFile(file, () => settings, take, progress, context.signal);
  });
  return passed;
}

async function writeSplits(
  locked: LockedFolder,
  spools: Spools,
  additions: TokenAddition[],
  { split_by }: SplitRule,
  context: JobContext,
): Promise<Pick<TokensManifest, 'splits' | 'files'>> {
  const splits: TokenSummary['splits'] = {};
  const files: FileRecord[] = [];
  await withProgress(context, { title: 'Writing tokens', unit: 'bytes', total: undefined }, async (progress) => {
    for (const [split, spool] of spools) {
      // An empty split gets no files, since `numpy.memmap` cannot open those.
      if (spool.isEmpty) continue;
      const contents = { bin: spool.tokenBytes(), 'offsets.bin': spool.offsetBytes(), 'ids.txt': spool.idLines() };
      for (const [ending, chunks] of Object.entries(contents))
        files.push(await writeListedFile(locked, `${split}.${ending}`, progress.track(chunks)));
      splits[split] = { games: must(files.at(-2)).bytes / 8 - 1, tokens: must(files.at(-3)).bytes / 2 };
      if (split_by === 'player')
        files.push(await writeListedFile(locked, `${split}.players.txt`, progress.track(spool.playerLines())));
      for (const name of additions)
        files.push(await writeListedFile(locked, `${split}.${name}.bin`, progress.track(spool.additionBytes(name))));
    }
  });
  return { splits, files };
}

/** Writes nothing if no game qualifies, or if a source is damaged. */
export async function tokenizeGames(options: TokenizeOptions, outer: JobContext): Promise<TokenSummary> {
  const sources = await findGameFiles(options.sources, outer.log);
  const workers = await scanWorkers(options.workers);
  return writeNewFolder(options.output, outer, async (locked, context) => {
    const testSets = await readTestSets(options.exclude, false, context);
    const { game_ids: _ofRows, ...holdout } = await inheritHoldout([], {
      asked: options.asked,
      deals: 'new',
      excluded: testSets?.records ?? [],
    });
    if (testSets) warnOfPlayers(testSets, holdout, context.log);
    const rule = must(ruleOf(holdout));
    const settings = { filters: options.filters, rule, testSet: testSets?.testSet };
    const scan = new GameScan<TokenSettings, GameFacts>(
      compiledUrl('export/tokens/thread.js'),
      workers,
      options.maxGames ?? Infinity,
    );
    let duplicateBits = new Uint8Array();
    const isKept = (game: number): boolean => !(must(duplicateBits[game >>> 3]) & (1 << (game % 8)));
    const spools: Spools = new Map(STANDARD_SPLITS.map((split) => [split, new TokenSpool(locked.work, isKept)]));
    try {
      duplicateBits = new Uint8Array(Math.ceil((await spoolGames(sources, scan, settings, spools, context)) / 8));
      const counts = await scan.result(context, (game) => {
        duplicateBits[game >>> 3] = must(duplicateBits[game >>> 3]) | (1 << (game % 8));
      });
      if (!counts.games_kept) return { ...counts, holdout, tokens: 0, splits: {} };
      const { splits, files } = await writeSplits(locked, spools, options.additions, rule, context);
      const summary = {
        ...counts,
        holdout,
        tokens: Object.values(splits).reduce((sum, split) => sum + split.tokens, 0),
        splits,
      };
      const vocabulary = new Vocabulary('philidor');
      const filters = Object.entries({ ...options.filters, maxGames: options.maxGames });
      const manifest: TokensManifest = {
        schema_version: SCHEMA_VERSION,
        kind: 'tokens',
        generator: GENERATOR,
        vocabulary: vocabulary.record,
        sources: sources.map(({ path, bytes }) => ({ file: basename(path), bytes })),
        filters: Object.fromEntries(filters.map(([name, value]) => [snakeCase(name), value])),
        splitting: rule,
        ...summary,
        files: [...files, await writeListedFile(locked, VOCABULARY_FILE, vocabulary.json)],
      };
      await completeFolder(locked, manifest);
      return summary;
    } finally {
      for (const spool of spools.values()) spool.close();
      await scan.close();
    }
  });
}
