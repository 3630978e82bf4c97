import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gunzipSync, gzip } from 'node:zlib';
import { hasCode, InputError, must } from '../errors.js';
import { type WriteOptions, writeDurably } from '../io/durable.js';
import { listIfPresent } from '../io/files.js';
import { seal, sha256, unseal } from '../io/hash.js';
import type { LabelJson } from '../labeller/pool.js';
import type { PlanRow, Rejection, RowRange } from '../plan-row.js';
import { type Build, buildKey } from '../recipe/build.js';
import type { Label } from '../recipe/label.js';

/** The section of rejected rows; no split can have this name. */
export const REJECTED = '(rejected)';
const FILE_NAME = /^(\d{10})-(\d{10})\.checkpoint$/;

export interface Labelled<L = LabelJson> {
  row: PlanRow;
  label: L;
  build: Build;
}

export type Outcome = Labelled | Rejection;

export interface Section {
  split: string;
  rows: number;
  /** The `plan_index` of its last row. */
  last: number;
  offset: number;
  bytes: number;
  sha256: string;
}

/** A checkpoint is this header on one sealed line, then one gzipped JSON array per split. */
export interface Header extends RowRange {
  version: 1;
  run: string;
  builds: Build[];
  sections: Section[];
}

export class DamagedCheckpoint extends Error {}

export const indexOf = (outcome: Outcome): number => ('row' in outcome ? outcome.row.index : outcome.plan_index);

/** The finished units of work of one run: each a range of plan rows, in a file named after it. */
export class Checkpoints {
  constructor(
    readonly folder: string,
    /** Tells this run's checkpoints from any other's. */
    readonly run: string,
  ) {}

  pathOf({ first, end }: RowRange): string {
    return join(this.folder, `${String(first).padStart(10, '0')}-${String(end).padStart(10, '0')}.checkpoint`);
  }

  async list(): Promise<RowRange[]> {
    return (await listIfPresent(this.folder)).sort().flatMap((name) => {
      const [, first, end] = FILE_NAME.exec(name) ?? [];
      return first ? { first: Number(first), end: Number(end) } : [];
    });
  }

  async write(range: RowRange, outcomes: readonly Outcome[], options: WriteOptions): Promise<void> {
    const header: Header = { version: 1, run: this.run, first: range.first, end: range.end, builds: [], sections: [] };
    const buildKeys: string[] = [];
    const bySplit = new Map<string, Outcome[]>();
    for (const outcome of outcomes) {
      const split = 'row' in outcome ? outcome.row.split : REJECTED;
      if (!bySplit.get(split)?.push(outcome)) bySplit.set(split, [outcome]);
    }
    const encode = (outcome: Outcome): string => {
      if (!('row' in outcome)) return JSON.stringify(outcome);
      let build = header.builds.indexOf(outcome.build);
      if (build < 0) build = buildKeys.indexOf(buildKey(outcome.build));
      if (build < 0) build = Math.min(header.builds.push(outcome.build), buildKeys.push(buildKey(outcome.build))) - 1;
      return `{"row":${JSON.stringify(outcome.row)},"label":${outcome.label},"build":${build}}`;
    };
    const bodies: Buffer[] = [];
    let offset = 0;
    for (const [split, members] of bySplit) {
      const body = await promisify(gzip)(`[${members.map(encode).join(',')}]`, { level: 1, chunkSize: 1 << 17 });
      const last = indexOf(must(members.at(-1)));
      header.sections.push({ split, rows: members.length, last, offset, bytes: body.length, sha256: sha256(body) });
      bodies.push(body);
      offset += body.length;
    }
    await writeDurably(this.pathOf(range), Buffer.concat([Buffer.from(seal(header)), ...bodies]), options);
  }

  readHeader(range: RowRange): Header {
    return this.read(range, (header) => header);
  }

  readLabelled(range: RowRange, split: string): Labelled<Label>[] {
    return this.read(range, (header, bodyOf) => {
      const entries = this.decode<{ row: PlanRow; label: Label; build: number }>(header, split, bodyOf);
      return entries.map(({ row, label, build }) => ({ row, label, build: must(header.builds[build]) }));
    });
  }

  readRejections(range: RowRange): Rejection[] {
    return this.read(range, (header, bodyOf) => this.decode<Rejection>(header, REJECTED, bodyOf));
  }

  /** Tests the header and the length, and on request every checksum. */
  isSound(range: RowRange, thoroughly: boolean): boolean {
    try {
      return this.read(range, (header, bodyOf) => !thoroughly || header.sections.every(bodyOf));
    } catch (error) {
      if (error instanceof DamagedCheckpoint) return false;
      throw error;
    }
  }

  private decode<Entry>(header: Header, split: string, bodyOf: (section: Section) => Buffer): Entry[] {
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

/** The parts of `whole` that sorted ranges leave uncovered. */
export function gapsIn(whole: RowRange, covered: readonly RowRange[]): RowRange[] {
  const gaps: RowRange[] = [];
  let first = whole.first;
  for (const range of [...covered, { first: whole.end, end: whole.end }]) {
    if (range.first > first) gaps.push({ first, end: range.first });
    first = Math.max(first, range.end);
  }
  return gaps;
}

export const rowsIn = (ranges: readonly RowRange[]): number =>
  ranges.reduce((sum, { first, end }) => sum + end - first, 0);
