// What an export and a folder of tokens have in common: a vocabulary, and a manifest that hashes every file.
import { join } from 'node:path';
import { z } from 'zod';
import { fileFault } from '../dataset/reader.js';
import { SCHEMA_VERSION } from '../dataset/schema.js';
import { type Content, writeDurably } from '../io/durable.js';
import { GENERATOR } from '../io/package.js';
import type { Vocabulary } from '../players/vocabulary.js';
import { SHA256 } from '../recipe/recipe.js';
import { guarded, type LockedFolder } from '../store/folder.js';
import { MANIFEST_FILE, parseManifest, readManifestText, trainingKindOf } from '../store/manifest.js';
import type { Fault } from './verify.js';

export const VOCABULARY_FILE = 'vocab.json';

const fileSchema = z.object({
  file: z.string().regex(/^(data\/)?\w[\w.-]{0,120}$/),
  bytes: z.int().min(0),
  sha256: SHA256,
});

export type FileRecord = z.infer<typeof fileSchema>;

export interface TrainingManifest {
  schema_version: number;
  kind: 'export' | 'tokens';
  generator: typeof GENERATOR;
  vocabulary: { name: string; size: number; mirrors_black: boolean; sha256: string };
}

export function manifestHead(kind: TrainingManifest['kind'], vocabulary: Vocabulary): TrainingManifest {
  const { name, tokens, mirrors, sha256 } = vocabulary;
  return {
    schema_version: SCHEMA_VERSION,
    kind,
    generator: GENERATOR,
    vocabulary: { name, size: tokens.length, mirrors_black: mirrors, sha256 },
  };
}

export async function writeListed(locked: LockedFolder, file: string, content: Content): Promise<FileRecord> {
  return { file, ...(await writeDurably(join(locked.folder, file), content, guarded(locked))) };
}

export function writeVocabulary(locked: LockedFolder, { tokens }: Vocabulary): Promise<FileRecord> {
  return writeListed(locked, VOCABULARY_FILE, `${JSON.stringify(tokens)}\n`);
}

/** The files that the manifest hashes. Undefined for a folder that is neither an export nor tokens. */
export async function listTrainingFiles(folder: string): Promise<FileRecord[] | undefined> {
  const text = await readManifestText(folder);
  if (text === undefined || !trainingKindOf(text)) return undefined;
  const listing = z.object({ files: z.array(fileSchema), shards: z.array(fileSchema).default([]) });
  const { files, shards } = parseManifest(join(folder, MANIFEST_FILE), text, listing);
  return [...shards, ...files];
}

export async function checkHashes(folder: string, records: FileRecord[], signal: AbortSignal): Promise<Fault[]> {
  const faults: Fault[] = [];
  for (const record of records) {
    const fault = await fileFault(folder, record, signal);
    if (fault) faults.push({ fault: `${record.file} ${fault}`, count: 1, first: record.file });
  }
  return faults;
}
