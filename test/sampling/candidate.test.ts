import { expect, it } from 'vitest';
import { CandidateRows } from '../../src/sampling/candidate.js';

it('gives each row its history, in batches that stay small however long the game is', () => {
  const games = [2000, 3].map((plies) => Array.from({ length: plies }, (_, ply) => `${plies}:${ply}`));
  const candidates = games.flatMap((moves) =>
    moves.map((_, plies) => ({ row: `[${plies},null]`, history: { column: 1, moves, plies } })),
  );
  const stored = new CandidateRows();
  stored.add([...candidates, { row: '[0,["own"]]' }]);
  const batches = [...stored.read(new Uint8Array(2004).fill(1, 1))];
  stored.close();
  const rows = batches.flat();
  expect(rows.slice(0, -1).filter(([plies, history]) => history.length !== plies)).toEqual([]);
  expect([rows.length, rows[1998][1].at(-1), ...rows.slice(-2)]).toEqual([
    2003,
    '2000:1998',
    [2, ['3:0', '3:1']],
    [0, ['own']],
  ]);
  const largest = Math.max(...batches.map((batch) => batch.reduce((sum, [plies]) => sum + plies, 0)));
  expect(largest).toBeLessThan(300_000);
});
