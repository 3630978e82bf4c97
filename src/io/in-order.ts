/**
 * Starts the work on each item as soon as `hasRoom` allows, and gives the results in the items' order.
 * A failure, of the work or of `items`, is thrown in its place in that order, however early it came.
 */
export async function* inOrder<Item, Result>(
  items: AsyncIterable<Item> | Iterable<Item>,
  start: (item: Item) => Promise<Result>,
  hasRoom: (underway: readonly Item[], next: Item) => boolean,
): AsyncGenerator<Result> {
  const underway: Item[] = [];
  const results: Promise<Result>[] = [];
  function add(result: Promise<Result>): void {
    // Until its turn comes, a failure must not count as unhandled.
    void Promise.allSettled([result]);
    results.push(result);
  }
  async function* itemsUntilFailure(): AsyncGenerator<Item> {
    try {
      yield* items;
    } catch (error) {
      add(Promise.reject(error));
    }
  }
  for await (const item of itemsUntilFailure()) {
    for (; underway.length && !hasRoom(underway, item); underway.shift()) yield* results.splice(0, 1);
    underway.push(item);
    add(start(item));
  }
  while (results.length) yield* results.splice(0, 1);
}
