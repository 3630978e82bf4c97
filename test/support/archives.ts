import { crc32, deflateRawSync } from 'node:zlib';

function fields(...sized) {
  return Buffer.concat(
    sized.map(([bytes, value]) => {
      const field = Buffer.alloc(bytes);
      field.writeUIntLE(value, 0, bytes);
      return field;
    }),
  );
}

/** A zip archive of these files, by name. */
export function zipOf(files, { method = 8, flags = 0 } = {}) {
  const [parts, directory] = [[], []];
  let offset = 0;
  for (const [path, content] of Object.entries(files)) {
    const [name, bytes] = [Buffer.from(path), Buffer.from(content)];
    const packed = method ? deflateRawSync(bytes) : bytes;
    const sizes = fields([4, crc32(bytes)], [4, packed.length], [4, bytes.length], [2, name.length], [2, 0]);
    const shared = Buffer.concat([fields([2, 20], [2, flags], [2, method], [4, 0]), sizes]);
    parts.push(Buffer.concat([fields([4, 0x04034b50]), shared, name, packed]));
    directory.push(fields([4, 0x02014b50], [2, 20]), shared, Buffer.alloc(10), fields([4, offset]), name);
    offset += parts.at(-1).length;
  }
  const listing = Buffer.concat(directory);
  const end = fields(
    [4, 0x06054b50],
    [4, 0],
    [2, parts.length],
    [2, parts.length],
    [4, listing.length],
    [4, offset],
    [2, 0],
  );
  return Buffer.concat([...parts, listing, end]);
}

export const BZIP2_TEXT = '[Event "a"]\n\n1. e4 e5 *\n\n'.repeat(20_000);
/** `BZIP2_TEXT` through `bzip2 -1`, which makes several blocks of it. Node cannot write the format. */
export const BZIP2 = Buffer.from(
  'QlpoMTFBWSZTWSzqDMEAfPjfgAAQUBEmAAIAAAoiAQUAMAC4CmAAmhTAATQTVUTCegnqdAoNgUGsCg/AoMAoOQUGAUHgKD7AoOgUHIKD2BQe1Ugx8BQeQKDiBQZqpBxVSDNVIM1Ug/mKCskymsrK/WowATh2/AAAgoCJMAAQAABREAgoAYAFwFMABNCmAAmgmqoT1NME9OaqQfAUGoFB/BQacAoNwUHAKDuqkH4Cg5BQfQUHkCg8BQagoO6qkGIFBkFBgFBkFBkFB6YoKyTKaz03QP3ADLFr8AACCgIkwABAAAFEQCCgBgAXAUwAE0KYACaCaqhqMJk9OgUGAUGsCg/goOQUHPFVINAUHYKDiBQdVUg3BQa+AUHgKDYFB3AoMAUGQUHwFBkFBkFB6YoKyTKaySBP2+AE4cb8AACCgIkwABAAAFEQCCgBgAbAKYACaFMABNBNVTSYmTGp0Cg+VUgwBQegoOaqQcAoOQUHYKD6BQdAoOAUHgFB4CgwCg7gUGwKDGgKDIKDYFBkFBkFB/MUFZJlNZLOoMwQB8+N+AABBQESYAAgAACiIBBQAwALgKYACaFMABNBNVRMJ6Cep0Cg2BQawKD8CgwCg5BQYBQeAoPsCg6BQcgoPYFB7VSDHwFB5AoOIFBmqkHFVIM1UgzVSD+YoKyTKaz6OOjUAAAE78AACCgIkwABAAAFEQCCgBAAKiNTRkZGagVSEyMEymCUTH8SuelzR8MFjY3E40KiEMCCPi7kinChIPHSrdo=',
  'base64',
);
