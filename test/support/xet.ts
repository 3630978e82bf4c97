// Reads what a Xet client uploads, so that the stand-in Hub can put files together again and check their hashes.

/** Xet writes a hash as four little-endian 64-bit words. */
const hashAt = (bytes, at) =>
  Buffer.from(bytes.subarray(at, at + 32))
    .swap64()
    .toString('hex');

function unpackLz4Block(block, into) {
  let at = 0;
  const lengthFrom = (nibble) => {
    let length = nibble;
    for (let more = nibble === 15; more; more = block[at++] === 255) length += block[at];
    return length;
  };
  while (at < block.length) {
    const token = block[at++];
    for (let left = lengthFrom(token >> 4); left > 0; left--) into.push(block[at++]);
    if (at >= block.length) return;
    const distance = block.readUInt16LE(at);
    at += 2;
    for (let left = lengthFrom(token & 15) + 4; left > 0; left--) into.push(into[into.length - distance]);
  }
}

function unpackLz4Frame(frame) {
  const bytes = [];
  for (let at = 7, word = frame.readUInt32LE(at); word; word = frame.readUInt32LE(at)) {
    const block = frame.subarray(at + 4, at + 4 + (word & 0x7fffffff));
    if (word >>> 31) for (const byte of block) bytes.push(byte);
    else unpackLz4Block(block, bytes);
    at += 4 + block.length;
  }
  return Buffer.from(bytes);
}

/** Undoes the grouping that puts every fourth byte together. */
function ungroup(grouped) {
  const bytes = Buffer.alloc(grouped.length);
  let next = 0;
  for (const first of [0, 1, 2, 3]) for (let at = first; at < bytes.length; at += 4) bytes[at] = grouped[next++];
  return bytes;
}

const SCHEMES = [(bytes) => bytes, unpackLz4Frame, (bytes) => ungroup(unpackLz4Frame(bytes))];

export function chunksOfXorb(xorb) {
  const chunks = [];
  for (let at = 0; at < xorb.length; ) {
    const end = at + 8 + xorb.readUIntLE(at + 1, 3);
    chunks.push(SCHEMES[xorb[at + 4]](xorb.subarray(at + 8, end)));
    at = end;
  }
  return chunks;
}

/** Each file that a Xet shard describes: its claimed SHA-256, and its bytes from the chunks of `xorbs`. */
export function* filesOfShard(shard, xorbs) {
  const ENTRY = 48;
  for (let at = ENTRY; hashAt(shard, at) !== 'f'.repeat(64); ) {
    const terms = shard.readUInt32LE(at + 36);
    const chunks = Array.from({ length: terms }, (_, term) => at + ENTRY * (1 + term)).flatMap((entry) =>
      xorbs.get(hashAt(shard, entry)).slice(shard.readUInt32LE(entry + 40), shard.readUInt32LE(entry + 44)),
    );
    // The terms are followed by one check each, and then by the file's SHA-256.
    at += ENTRY * (2 + 2 * terms);
    yield { oid: hashAt(shard, at - ENTRY), bytes: Buffer.concat(chunks) };
  }
}
