/** A zstd frame of raw blocks, behind a skippable frame as in Lichess's dumps. Node 20 has no encoder. */
export function zstdOf(text) {
  const bytes = Buffer.from(text);
  const parts = [Buffer.from('502a4d18040000000000000028b52ffd0058', 'hex')];
  for (let at = 0; at < bytes.length; at += 100_000) {
    const block = bytes.subarray(at, at + 100_000);
    const header = Buffer.alloc(3);
    header.writeUIntLE(8 * block.length + (at + 100_000 >= bytes.length ? 1 : 0), 0, 3);
    parts.push(header, block);
  }
  return Buffer.concat(parts);
}
