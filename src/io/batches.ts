type Batches<T> = AsyncIterable<T[]> | Iterable<T[]>;

/** The same items in batches of exactly `size`, but for the last. */
export async function* regroup<T>(batches: Batches<T>, size: number): AsyncGenerator<T[]> {
  let group: T[] = [];
  for await (const batch of batches) {
    for (const item of batch) {
      if (group.push(item) < size) continue;
      yield group;
      group = [];
    }
  }
  if (group.length) yield group;
}

/** Cuts a stream into consecutive streams of `size` items. Each must be read to its end before the next is taken. */
export async function* cutInto<T>(batches: AsyncIterable<T[]>, size: number): AsyncGenerator<AsyncGenerator<T[]>> {
  const source = batches[Symbol.asyncIterator]();
  let held: T[] = [];
  async function hasMore(): Promise<boolean> {
    while (!held.length) {
      const next = await source.next();
      if (next.done) return false;
      held = [...next.value];
    }
    return true;
  }
  async function* piece(): AsyncGenerator<T[]> {
    for (let left = size; left > 0 && (await hasMore()); ) {
      const batch = held.splice(0, left);
      left -= batch.length;
      yield batch;
    }
  }
  try {
    while (await hasMore()) yield piece();
  } finally {
    await source.return?.();
  }
}
