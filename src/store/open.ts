// Opens an output folder of any kind, and checks its files. It may have been downloaded, so nothing in it is trusted.

import { realpathSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { extname, join, relative, sep } from 'node:path';
import { fail, InputError, messageOf, ok, type Result } from '../errors.js';
import { listFiles, statIfPresent } from '../io/files.js';
import { sha256OfFile } from '../io/hash.js';
import { GENERATOR } from '../io/package.js';
import { formatCount, printable, shellWord } from '../text.js';
import {
  type DatasetManifest,
  isDataset,
  isForeign,
  KINDS,
  MANIFEST_FILE,
  type Manifest,
  REJECTED_FILE,
  RETARGET_FILE,
  SCHEMA_VERSION,
  WORK_FOLDER,
} from './manifest.js';

const MAX_MANIFEST_BYTES = 256 << 20;

export type OpenedFolder =
  | { state: 'complete'; manifest: Manifest }
  /** It has no manifest, or another tool's, or one of ours that this version cannot use. */
  | { state: 'no-manifest' | 'foreign' | 'damaged'; manifest?: undefined; problem: string };

/** What can be asked of JSON before it is known to be a manifest. */
type Unchecked = { schema_version?: unknown; kind?: unknown; part?: unknown; generator?: { name?: unknown } } | null;

function kindOf(file: string, json: Unchecked): Manifest['kind'] {
  if (file === RETARGET_FILE) return 'retargeted';
  if (json?.kind === 'export' || json?.kind === 'tokens' || json?.kind === 'foreign') return json.kind;
  return json?.part ? 'part' : 'dataset';
}

function parseManifest(folder: string, file: string, text: string): OpenedFolder {
  const unusable = (isOurs: boolean, cause: string): OpenedFolder => ({
    state: isOurs ? 'damaged' : 'foreign',
    problem: `${join(folder, file)} ${cause}`,
  });
  let json: Unchecked;
  try {
    json = JSON.parse(text);
  } catch (error) {
    const cause = `is not valid JSON (${printable(messageOf(error))}). Restore it from a copy.`;
    return unusable(text.includes(`"${GENERATOR.name}"`), cause);
  }
  const isOurs = json?.generator?.name === GENERATOR.name;
  if (Number(json?.schema_version) > SCHEMA_VERSION) {
    return unusable(isOurs, 'has a newer format than this version reads. Upgrade gen-policy.');
  }
  const kind = kindOf(file, json);
  const parsed = KINDS[kind].schema.safeParse(json);
  if (parsed.success) return { state: 'complete', manifest: { ...parsed.data, kind } as Manifest };
  const issues = parsed.error.issues.slice(0, 3).map((issue) => `${issue.path.join('.')}: ${issue.message}`);
  return unusable(isOurs, `does not match the manifest schema (${printable(issues.join('; '))}).`);
}

export function manifestFileIn(folder: string): string | undefined {
  return [MANIFEST_FILE, RETARGET_FILE].find((file) => statIfPresent(join(folder, file)));
}

/** Undefined unless a command has begun this folder and not completed it. */
export function whyUnfinished(folder: string): string | undefined {
  if (manifestFileIn(folder) || !statIfPresent(join(folder, WORK_FOLDER))) return undefined;
  return `${folder} is unfinished. \`gen-policy status ${shellWord(folder)}\` says whether it is running, or how to resume it.`;
}

export function whyNoManifest(folder: string): string {
  if (!statIfPresent(folder)?.isDirectory()) return `${folder} is not a folder. Give the folder of a dataset.`;
  return whyUnfinished(folder) ?? `${folder} has no ${MANIFEST_FILE}, so it is not a finished gen-policy dataset.`;
}

export async function openFolder(folder: string): Promise<OpenedFolder> {
  const file = manifestFileIn(folder);
  if (!file) return { state: 'no-manifest', problem: whyNoManifest(folder) };
  const path = join(folder, file);
  const stats = statIfPresent(path);
  if (!stats?.isFile() || stats.size > MAX_MANIFEST_BYTES) {
    return { state: 'damaged', problem: `${path} is not a file of at most 256 MiB, so it is no manifest of ours.` };
  }
  return parseManifest(folder, file, await readFile(path, 'utf8'));
}

/** The manifest of a dataset or a part, or why the folder is neither. */
export function asDataset(folder: string, opened: OpenedFolder): Result<DatasetManifest> {
  if (opened.state !== 'complete') return fail(opened.problem);
  if (isDataset(opened.manifest)) return ok(opened.manifest);
  const { contents } = KINDS[opened.manifest.kind];
  const lacking = isForeign(opened.manifest) ? 'whose search and engine are unknown' : 'not scores';
  return fail(`${folder} holds ${contents}, ${lacking}. This command needs a folder that labelling wrote.`);
}

export async function readDatasetManifest(folder: string): Promise<DatasetManifest> {
  const dataset = asDataset(folder, await openFolder(folder));
  if (!dataset.ok) throw new InputError(dataset.reason);
  return dataset.value;
}

/** The dataset that an `--output` already holds, if any. A folder with any other manifest is refused. */
export async function findDatasetAt(output: string): Promise<DatasetManifest | undefined> {
  const opened = await openFolder(output);
  if (opened.state === 'no-manifest') return undefined;
  const dataset = asDataset(output, opened);
  if (dataset.ok) return dataset.value;
  throw new InputError(`${dataset.reason}\n${output} will not be overwritten. Choose a new or empty --output.`);
}

export function refusePart(folder: string, manifest: DatasetManifest, verb: string): void {
  if (manifest.kind !== 'part') return;
  const { index, count } = manifest.part;
  throw new InputError(
    `${folder} is only part ${index} of ${count}. ${verb} what \`gen-policy merge\` makes of all parts.`,
  );
}

interface ListedFile {
  /** Relative to the folder. */
  file: string;
  bytes?: number;
  sha256?: string;
}

export function rejectedFileOf({ rejected_sha256 = '' }: DatasetManifest): ListedFile {
  return { file: REJECTED_FILE, sha256: rejected_sha256 };
}

/** Every file whose hash the manifest holds. */
export function listedFiles(manifest: Manifest): ListedFile[] {
  const shards = 'shards' in manifest ? manifest.shards : [];
  if (isDataset(manifest) && manifest.rejected_rows) return [...shards, rejectedFileOf(manifest)];
  return 'files' in manifest ? [...shards, ...manifest.files] : shards;
}

/** Hugging Face's cache keeps a snapshot as links to files named by their hashes. */
const CACHE_BLOB = /^(\.\.\/){2}blobs\/[0-9a-f]{40,64}$/;

/** Why a file that the manifest names cannot be trusted, if it cannot. */
export async function fileFault(
  folder: string,
  { file, bytes, sha256 }: ListedFile,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const path = join(folder, file);
  const stats = statIfPresent(path);
  if (!stats?.isFile()) return 'is missing';
  const target = relative(realpathSync(folder), realpathSync(path)).replaceAll(sep, '/');
  if (target.startsWith('../') && !CACHE_BLOB.test(target)) return 'is a link to a file outside the dataset';
  if (bytes !== undefined && stats.size !== bytes)
    return `is damaged: it has ${formatCount(stats.size)} bytes, not ${formatCount(bytes)}`;
  if (sha256 === undefined || (await sha256OfFile(path, signal)) === sha256) return undefined;
  return "is damaged: its SHA-256 differs from the manifest's";
}

/** The fault of each listed file that has one, by the file's name. */
export async function damagedFiles(
  folder: string,
  manifest: Manifest,
  signal: AbortSignal,
): Promise<Map<string, string>> {
  const faults = new Map<string, string>();
  for (const listed of listedFiles(manifest)) {
    const fault = await fileFault(folder, listed, signal);
    if (fault) faults.set(listed.file, fault);
  }
  return faults;
}

/** The files under `data/` that the manifest does not name, but that end as its shards do and so may load as data. */
export async function strayShards(folder: string, shards: readonly ListedFile[]): Promise<string[]> {
  const named = new Set(shards.map(({ file }) => file));
  const endings = shards.length ? [...new Set(shards.map(({ file }) => extname(file)))] : ['.parquet'];
  const names = statIfPresent(join(folder, 'data')) ? await listFiles(join(folder, 'data')) : [];
  return names.map((name) => `data/${name}`).filter((file) => endings.includes(extname(file)) && !named.has(file));
}

/** The path of a dataset's file, once it is known to hold what the manifest says. */
export async function checkedPath(
  folder: string,
  listed: ListedFile,
  wayOut = 'Remake it with `gen-policy repair DIR --input-plan PLAN`.',
): Promise<string> {
  const path = join(folder, listed.file);
  const fault = await fileFault(folder, listed);
  if (fault) throw new InputError(`${path} ${fault}. ${wayOut}`);
  return path;
}
