// Checkpoints: each holds the labels of one range of plan rows, and is written before any shard that needs it.

import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gunzipSync, gzip } from 'node:zlib';
import type { JobContext } from '../context.js';
import type { Rejection } from '../dataset/rejections.js';
import type { LabelledRow, PlanRow } from '../dataset/row.js';
import { hasCode, InputError, must } from '../errors.js';
import { listIfPresent } from '../io/files.js';
import { seal, sha256, unseal } from '../io/hash.js';
import { assertHeld } from '../io/lock.js';
import type { RowRange } from '../io/ranges.js';
import { type Build, buildKey } from '../recipe/build.js';
import type { Label } from '../recipe/label.js';
import { type PackedLabel, packLabel } from '../recipe/packed-label.js';
import { type LockedFolder, writeLocked } from '../store/folder.js';

/** The section of rejected rows; no split can have this name. */
export const REJECTED = '(rejected)';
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

/** A checkpoint is this header on one sealed line, then one gzipped JSON array per split. */
interface Header extends RowRange {
  /** Version 1 has each label as an object, and version 2 has it packed. */
  version: 1 | 2;
  run: string;
  builds: Build[];
  sections: Section[];
}

export class DamagedCheckpoint extends Error {}

const planIndexOf = (outcome: RowOutcome): number => ('row' in outcome ? outcome.row.index : outcome.plan_index);

/** A checkpoint's sections, and what its header says of them. A row names its build by its place in `builds`. */
export async function encodeOutcomes(
  outcomes: readonly RowOutcome[],
): Promise<Pick<Header, 'builds' | 'sections'> & { body: Buffer }> {
  const bySplit = new Map<string, RowOutcome[]>();
  for (const outcome of outcomes) {
    const split = 'row' in outcome ? outcome.row.split : REJECTED;
    if (!bySplit.get(split)?.push(outcome)) bySplit.set(split, [outcome]);
  }
  const builds: Build[] = [];
  const placeOf = (build: Build): number => {
    const place = builds.findIndex((known) => known === build || buildKey(known) === buildKey(build));
    return place < 0 ? builds.push(build) - 1 : place;
  };
  const sections: Section[] = [];
  const bodies: Buffer[] = [];
  let offset = 0;
  for (const [split, members] of bySplit) {
    const stored = members.map((outcome) =>
      'row' in outcome ? { ...outcome, build: placeOf(outcome.build) } : outcome,
    );
    const body = await promisify(gzip)(JSON.stringify(stored), { level: 1, chunkSize: 1 << 17 });
    const last = planIndexOf(must(members.at(-1)));
    sections.push({ split, rows: members.length, last, offset, bytes: body.length, sha256: sha256(body) });
    bodies.push(body);
    offset += body.length;
  }
  return { builds, sections, body: Buffer.concat(bodies) };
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
    const header: Header = { version: 2, run: this.run, first: range.first, end: range.end, builds, sections };
    await writeLocked(locked, this.pathOf(range), Buffer.concat([Buffer.from(seal(header)), body]));
  }

  /** Lists the sound checkpoints, and reports and removes the others. Only those of the last `thoroughRows` are read in full. */
  async keepSound(locked: LockedFolder, thoroughRows: number, { log, signal }: JobContext): Promise<RowRange[]> {
    const ranges = await this.list();
    const thoroughFrom = (ranges.at(-1)?.end ?? 0) - thoroughRows;
    const sound: RowRange[] = [];
    for (const [index, range] of ranges.entries()) {
      // Lets signals and heartbeats through.
      if (index % 256 === 255) await new Promise(setImmediate);
      signal.throwIfAborted();
      const overlaps = range.first < (sound.at(-1)?.end ?? 0);
      if (this.isSound(range, range.end > thoroughFrom) && !overlaps) {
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
    for (const range of ranges.filter((one) => this.isSound(one, false)))
      for (const build of this.readHeader(range).builds) builds.set(build.engine_id, build);
    return [...builds.values()];
  }

  readHeader(range: RowRange): Header {
    return this.read(range, (header) => header);
  }

  readLabelled(range: RowRange, split: string): LabelledRow[] {
    return this.read(range, (header, bodyOf) => {
      const stored = this.decode<{ row: PlanRow; label: PackedLabel | Label; build: number }>(header, split, bodyOf);
      return stored.map(({ row, label, build }) => ({
        row,
        label: typeof label === 'string' ? label : packLabel(label),
        build: must(header.builds[build]),
      }));
    });
  }

  readRejections(range: RowRange): Rejection[] {
    return this.read(range, (header, bodyOf) => this.decode<Rejection>(header, REJECTED, bodyOf));
  }

  /** Tests the header and the length, and on request every checksum. */
  private isSound(range: RowRange, thoroughly: boolean): boolean {
    try {
      return this.read(range, (header, bodyOf) => !thoroughly || header.sections.every(bodyOf));
    } catch (error) {
      if (error instanceof DamagedCheckpoint) return false;
      throw error;
    }
  }

  private decode<Stored>(header: Header, split: string, bodyOf: (section: Section) => Buffer): Stored[] {
    const section = header.sections.find((candidate) => candidate.split === split);
    return section ? JSON.parse(gunzipSync(bodyOf(section)).toString()) : [];
  }

  private read<T>(range: RowRange, use: (header: Header, bodyOf: (section: Section) => Buffer) => T): T {
    const path = this.pathOf(range);
    let descriptor: number;
    try {
      descriptor = openSync(path, 'r');
    } catch (error) {
      throw hasCode(error, 'ENOENT') ? new DamagedCheckpoint(path) : error;
    }
    const bytesAt = (position: number, length: number): Buffer => {
      const bytes = Buffer.allocUnsafe(length);
      return bytes.subarray(0, readSync(descriptor, bytes, 0, length, position));
    };
    try {
      const { size } = fstatSync(descriptor);
      const start = bytesAt(0, 2048).indexOf(10) + 1 || bytesAt(0, size).indexOf(10) + 1;
      const header = unseal<Header>(bytesAt(0, start).toString());
      const isWhole = header?.sections.reduce((end, section) => end + section.bytes, start) === size;
      if (!header || !isWhole || header.first !== range.first || header.end !== range.end)
        throw new DamagedCheckpoint(path);
      if (header.run !== this.run) {
        throw new InputError(
          `${path} was made from another plan or recipe. Run that command, or choose another --output.`,
        );
      }
      return use(header, (section) => {
        const body = bytesAt(start + section.offset, section.bytes);
        if (sha256(body) !== section.sha256) throw new DamagedCheckpoint(path);
        return body;
      });
    } finally {
      closeSync(descriptor);
    }
  }
}
