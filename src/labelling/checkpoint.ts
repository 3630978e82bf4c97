// Checkpoints: each holds the labels of one range of plan rows, and is written before any shard that needs it.

import { closeSync, openSync, readSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { promisify } from 'node:util';
import { gunzipSync, gzip } from 'node:zlib';
import type { JobContext } from '../context.js';
import type { Rejection } from '../dataset/rejections.js';
import type { LabelledRow } from '../dataset/row.js';
import { InputError, must } from '../errors.js';
import { listIfPresent, statIfPresent } from '../io/files.js';
import { seal, sha256, unseal } from '../io/hash.js';
import { assertHeld } from '../io/lock.js';
import type { RowRange } from '../io/ranges.js';
import { type Build, buildKey } from '../recipe/build.js';
import { type LockedFolder, writeLocked } from '../store/write.js';

/** The section of rejected rows; no split can have this name. */
export const REJECTED = '(rejected)';
const VERSION = 2;
const USUAL_HEADER_BYTES = 2048;
const FILE_NAME = /^(\d{10})-(\d{10})\.checkpoint$/;

/** What became of a plan row. */
export type RowOutcome = LabelledRow | Rejection;

interface Section {
  split: string;
  rows: number;
  /** The `plan_index` of its last row. */
  last: number;
  offset: number;
  bytes: number;
  sha256: string;
}

/** A checkpoint is this header on one line with a checksum, then one gzipped JSON array per split. */
interface Header extends RowRange {
  version: number;
  run: string;
  builds: Build[];
  sections: Section[];
}

/** A header, its file, and where in that the sections start. */
type FoundHeader = Header & { path: string; start: number };
/** It names its build by its place in the header's `builds`. */
type StoredRow = Omit<LabelledRow, 'build'> & { build: number };

export class DamagedCheckpoint extends Error {}

/** Where a build is in the list, to which it is added if it is new. */
export function placeOfBuild(builds: Build[], build: Build): number {
  const place = builds.findIndex((known) => known === build || buildKey(known) === buildKey(build));
  return place < 0 ? builds.push(build) - 1 : place;
}

const planIndexOf = (outcome: RowOutcome): number => ('row' in outcome ? outcome.row.index : outcome.plan_index);

/** A checkpoint's sections, and what its header says of them. */
export async function encodeOutcomes(
  outcomes: readonly RowOutcome[],
): Promise<Pick<Header, 'builds' | 'sections'> & { body: Buffer }> {
  const bySplit = new Map<string, RowOutcome[]>();
  for (const outcome of outcomes) {
    const split = 'row' in outcome ? outcome.row.split : REJECTED;
    if (!bySplit.get(split)?.push(outcome)) bySplit.set(split, [outcome]);
  }
  const builds: Build[] = [];
  const sections: Section[] = [];
  const bodies: Buffer[] = [];
  let offset = 0;
  for (const [split, members] of bySplit) {
    const stored = members.map((outcome) =>
      'row' in outcome ? { ...outcome, build: placeOfBuild(builds, outcome.build) } : outcome,
    );
    const body = await promisify(gzip)(JSON.stringify(stored), { level: 1, chunkSize: 1 << 17 });
    const last = planIndexOf(must(members.at(-1)));
    sections.push({ split, rows: members.length, last, offset, bytes: body.length, sha256: sha256(body) });
    bodies.push(body);
    offset += body.length;
  }
  return { builds, sections, body: Buffer.concat(bodies) };
}

function readBytes(path: string, position: number, length: number): Buffer {
  const descriptor = openSync(path, 'r');
  try {
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(descriptor, bytes, 0, length, position));
  } finally {
    closeSync(descriptor);
  }
}

function readBody({ path, start }: FoundHeader, section: Section): Buffer {
  const body = readBytes(path, start + section.offset, section.bytes);
  if (sha256(body) !== section.sha256) throw new DamagedCheckpoint(path);
  return body;
}

function readSection<Stored>(header: FoundHeader, split: string): Stored[] {
  const section = header.sections.find((candidate) => candidate.split === split);
  return section ? JSON.parse(gunzipSync(readBody(header, section)).toString()) : [];
}

/** The checkpoints of one run, each in a file named after its range. */
export class Checkpoints {
  constructor(
    readonly folder: string,
    /** Tells this run's checkpoints from any other's. */
    readonly run: string,
  ) {}

  private pathOf({ first, end }: RowRange): string {
    return join(this.folder, `${String(first).padStart(10, '0')}-${String(end).padStart(10, '0')}.checkpoint`);
  }

  async list(): Promise<RowRange[]> {
    return (await listIfPresent(this.folder)).sort().flatMap((name) => {
      const [, first, end] = FILE_NAME.exec(name) ?? [];
      return first ? { first: Number(first), end: Number(end) } : [];
    });
  }

  async write(locked: LockedFolder, range: RowRange, outcomes: readonly RowOutcome[]): Promise<void> {
    const { builds, sections, body } = await encodeOutcomes(outcomes);
    const header: Header = { version: VERSION, run: this.run, first: range.first, end: range.end, builds, sections };
    await writeLocked(locked, this.pathOf(range), Buffer.concat([Buffer.from(seal(header)), body]));
  }

  /** Lists the sound checkpoints, and reports and removes the others. Only those of the last `thoroughRows` are read in full. */
  async keepSound(locked: LockedFolder, thoroughRows: number, { log, signal }: JobContext): Promise<RowRange[]> {
    const ranges = await this.list();
    const thoroughFrom = (ranges.at(-1)?.end ?? 0) - thoroughRows;
    const sound: RowRange[] = [];
    for (const [index, range] of ranges.entries()) {
      // Lets signals and heartbeats through.
      if (index % 256 === 255) await setImmediate();
      signal.throwIfAborted();
      const overlaps = range.first < (sound.at(-1)?.end ?? 0);
      if (this.soundHeader(range, range.end > thoroughFrom)?.version === VERSION && !overlaps) {
        sound.push(range);
        continue;
      }
      const path = this.pathOf(range);
      log.warn(`the checkpoint ${path} is damaged; rows ${range.first} to ${range.end - 1} will be labelled again.`);
      assertHeld(locked.claim);
      await rm(path, { force: true });
    }
    return sound;
  }

  /** The engines that made these checkpoints. One that is damaged names none. */
  buildsOf(ranges: readonly RowRange[]): Build[] {
    const builds = new Map<string, Build>();
    for (const range of ranges)
      for (const build of this.soundHeader(range, false)?.builds ?? []) builds.set(build.engine_id, build);
    return [...builds.values()];
  }

  /** Tests the header and the file's length. */
  readHeader(range: RowRange): FoundHeader {
    const path = this.pathOf(range);
    const size = statIfPresent(path)?.size;
    if (!size) throw new DamagedCheckpoint(path);
    const head = readBytes(path, 0, USUAL_HEADER_BYTES);
    const bytes = head.includes('\n') ? head : readBytes(path, 0, size);
    const start = bytes.indexOf('\n') + 1;
    const header = unseal<Header>(bytes.toString('utf8', 0, start));
    const isWhole = header?.sections.reduce((end, section) => end + section.bytes, start) === size;
    if (!header || !isWhole || header.first !== range.first || header.end !== range.end)
      throw new DamagedCheckpoint(path);
    if (header.run !== this.run)
      throw new InputError(
        `${path} was made from another plan or recipe. Run that command, or choose another --output.`,
      );
    return { ...header, path, start };
  }

  readLabelled(range: RowRange, split: string): LabelledRow[] {
    const header = this.readHeader(range);
    return readSection<StoredRow>(header, split).map((row) => ({ ...row, build: must(header.builds[row.build]) }));
  }

  readRejections(range: RowRange): Rejection[] {
    return readSection(this.readHeader(range), REJECTED);
  }

  /** Undefined if the checkpoint is damaged. Its checksums are tested only on request. */
  private soundHeader(range: RowRange, thoroughly: boolean): Header | undefined {
    try {
      const header = this.readHeader(range);
      if (thoroughly) for (const section of header.sections) readBody(header, section);
      return header;
    } catch (error) {
      if (error instanceof DamagedCheckpoint) return undefined;
      throw error;
    }
  }
}
