// All that we decide about text encodings; libraries do the decoding. No detector can stand in for these two rules:
// detectors judge a whole file by a sample, and so misread a late accent, or files of two encodings joined together.
import { isUtf8 } from 'node:buffer';
import { windows1252toString } from '@exodus/bytes/single-byte.js';

/** For a file that starts with a UTF-16 byte order mark, or with two Latin letters in UTF-16. */
export function utf16Decoder(head: Buffer): TextDecoder | undefined {
  const magic = head.toString('hex', 0, 4);
  if (/^(fffe|(?!00)..00(?!00)..00)/.test(magic)) return new TextDecoder('utf-16le');
  return /^(feff|00(?!00)..00(?!00)..)/.test(magic) ? new TextDecoder('utf-16be') : undefined;
}

/** One line or tag: UTF-8 if it is valid, else Windows-1252, which Node 20's own decoder gets wrong. */
export function decodeText(bytes: Buffer): string {
  return isUtf8(bytes) ? bytes.toString('utf8') : windows1252toString(bytes);
}
