// The hash of a plan's files, and a cheap test that they still have it.

import { relative, sep } from 'node:path';
import { RunError } from '../errors.js';
import { fileStamp } from '../io/files.js';
import { sha256OfFile, sha256OfListing } from '../io/hash.js';

interface Seen {
  stamp: string | undefined;
  sha256: string;
}

export class Fingerprint {
  private constructor(
    private readonly root: string,
    private readonly files: Map<string, Seen>,
  ) {}

  /** `stamps` are those of the files from before they were first read. */
  static async take(root: string, stamps: Map<string, string | undefined>, signal: AbortSignal): Promise<Fingerprint> {
    const files = new Map<string, Seen>();
    for (const [path, stamp] of stamps) {
      files.set(path, { stamp, sha256: await sha256OfFile(path, signal) });
      if (fileStamp(path) !== stamp)
        throw new RunError(`${path} is still being written. Run the command again when it is whole.`);
    }
    return new Fingerprint(root, files);
  }

  /** Of a file, its own hash. Of a folder, the hash of what `sha256sum` prints for its shards. */
  get sha256(): string {
    const shards = Array.from(this.files, ([path, { sha256 }]) => {
      return { file: relative(this.root, path).replaceAll(sep, '/'), sha256 };
    });
    return this.files.get(this.root)?.sha256 ?? sha256OfListing(shards);
  }

  async assertUnchanged(paths: Iterable<string> = this.files.keys()): Promise<void> {
    for (const path of paths) {
      const seen = this.files.get(path);
      const stamp = fileStamp(path);
      if (!seen || stamp === seen.stamp) continue;
      if (stamp === undefined || (await sha256OfFile(path)) !== seen.sha256) {
        throw new RunError(
          `the plan changed during the run: ${path} was ${stamp ? 'rewritten' : 'removed'}. ` +
            'Put the original back to continue, or label the new plan into another --output.',
        );
      }
      seen.stamp = stamp;
    }
  }
}
