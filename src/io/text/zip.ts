// The files in a zip archive, each as a stream.

import { crc32 } from 'node:zlib';
import type { Entry, ZipFile } from 'yauzl';
import { FormatError, InputError, isSystemError, messageOf } from '../../errors.js';
import { printable } from '../../text.js';
import { compareNames, isHidden, startsWith } from '../files.js';

export interface ZipMember {
  archive: string;
  /** Within the archive. It is only ever shown: nothing is unpacked to disk. */
  name: string;
  entry: Entry;
}

/** Of an archive with files, and of an empty one. */
const MAGICS = ['PK\x03\x04', 'PK\x05\x06'];
/** Office and OpenDocument files are zip archives that hold one of these. */
const OFFICE_PARTS = ['[Content_Types].xml', 'mimetype'];

/** A file named .zip counts too, so that one cut to nothing is reported as damaged. */
export async function isZip(path: string): Promise<boolean> {
  return startsWith(path, (head) => MAGICS.includes(head) || (head.length < 4 && /\.zip$/i.test(path)));
}

async function openZip(path: string): Promise<ZipFile> {
  const { openPromise } = await import('yauzl');
  return openPromise(path, { autoClose: false, decodeStrings: false });
}

/** In the order of a folder's files, and likewise without hidden ones. */
export async function listZip(archive: string): Promise<ZipMember[]> {
  const { getFileNameLowLevel } = await import('yauzl');
  const members: ZipMember[] = [];
  let zip: ZipFile | undefined;
  try {
    zip = await openZip(archive);
    for await (const entry of zip.eachEntry()) {
      const name = getFileNameLowLevel(entry.generalPurposeBitFlag, entry.fileNameRaw, entry.extraFields, false);
      const isListed = !name.endsWith('/') && !name.split('/').some((part) => !/^\.\.?$/.test(part) && isHidden(part));
      if (isListed) members.push({ archive, name: printable(name), entry });
    }
  } catch (error) {
    if (isSystemError(error)) throw error;
    const cause = `not a whole zip archive or spreadsheet: ${printable(messageOf(error)).replace(/\..*/, '')}`;
    throw new InputError(`${archive} is truncated or corrupt (${cause}). Download or compress it again.`);
  } finally {
    zip?.close();
  }
  if (members.some(({ name }) => OFFICE_PARTS.includes(name)))
    throw new FormatError(archive, 'is a spreadsheet or a document. Save the sheet as CSV');
  return members.sort((a, b) => compareNames(a.name, b.name));
}

export const memberPath = ({ archive, name }: ZipMember): string => `${archive}/${name}`;

/** `onRead` counts bytes as stored. */
export async function* readMember(member: ZipMember, onRead?: (bytes: number) => void): AsyncGenerator<Buffer> {
  const { archive, entry } = member;
  if (!entry.canDecodeFileData()) {
    const what = entry.isEncrypted() ? 'is encrypted' : 'is packed with another method than deflate';
    throw new InputError(`${memberPath(member)} ${what}. Unzip the archive first.`);
  }
  const zip = await openZip(archive);
  let checksum = 0;
  try {
    for await (const chunk of await zip.openReadStreamPromise(entry)) {
      checksum = crc32(chunk, checksum);
      onRead?.((chunk.length * entry.compressedSize) / entry.uncompressedSize);
      yield chunk;
    }
  } finally {
    zip.close();
  }
  // yauzl checks sizes, but leaves this to its caller.
  if (checksum !== entry.crc32) throw new Error('its checksum is wrong');
}
