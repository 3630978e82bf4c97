import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parsePgn } from 'chessops/pgn';
import { expect, it } from 'vitest';
import { FAKE, newFile, newPath, ROOT, run, runJson } from '../support/index.js';
import { movesModel } from '../support/onnx.js';

const [QUEEN, ROOK] = ['8/8/8/4k3/8/8/8/KQ6 w - -', '8/8/8/4k3/8/8/8/KR6 b - -'];
const gamesIn = (path) =>
  parsePgn(readFileSync(path, 'utf8')).map(({ headers, moves }) => ({
    ...Object.fromEntries(headers),
    first: Array.from(moves.mainline(), ({ san }) => san).slice(0, 2),
  }));
const match = (book, ...flags) => ['match', 'random', 'random', '--openings', book, ...flags];

it('plays each position of an EPD file once with both colours, into PGN that plan reads', async () => {
  const pgn = newPath('games.pgn');
  const book = newFile('book.epd', `\ufeff${QUEEN} id "one";\r\n\r\n${ROOK}\r\n${QUEEN} id "again";\r\n`);
  expect((await run(match(book, '--pgn', pgn))).stderr).toMatch(/1 opening of .* would repeat/);
  expect(gamesIn(pgn).map(({ FEN, White }) => [FEN, White])).toEqual(
    [QUEEN, ROOK].flatMap((fen) => ['A', 'B'].map((side) => [`${fen} 0 1`, `random (${side})`])),
  );
  expect((await run(['plan', pgn, '--output', newPath('plan.parquet')])).stdout).toContain('4 read, 4 kept');
  expect((await run(match(newFile('other.epd', ROOK), '--pgn', pgn), { code: 2 })).stderr).toMatch(/not from a match/);
});

it('plays on from the games of a PGN file, and from a FEN tag alone', async () => {
  const pgn = newPath('games.pgn');
  await run(match(newFile('book.pgn', `[Event "a"]\n\n1. f3 e5 *\n\n[FEN "${ROOK} 0 1"]\n\n*\n`), '--pgn', pgn));
  const [opened, setUp] = [{ first: ['f3', 'e5'] }, { FEN: `${ROOK} 0 1` }];
  expect(gamesIn(pgn)).toMatchObject([opened, opened, setUp, setUp]);
});

it('takes an opening that comes round again for no new evidence', async () => {
  const { stdout, stderr } = await run(match(newFile('one.epd', QUEEN), '--games', 20, '--json'));
  expect(JSON.parse(stdout)).toMatchObject({ games: 20, score_se: null });
  expect(stderr).toContain('has openings for only 2 games');
});

it('saves a forfeit before the first move, and goes on from it', async () => {
  const args = ['match', FAKE[1], 'random', '--openings', newFile('one.epd', QUEEN), '--games', 1, '--pgn', newPath()];
  const first = await runJson(args, { fake: { fault: 'illegal' } });
  expect([first.losses, await runJson(args)]).toEqual([1, first]);
});

it.each([
  ['book.epd', `${QUEEN}\n8/8/8/8/8/8/8/KQ6 w - -\n`, /book.epd, line 2: .*king/],
  ['book.epd', '7k/5Q2/6K1/8/8/8/8/8 b - -\n', /line 1: the game is over, by stalemate/],
  ['book.pgn', '[Event "a"]\n\n1. e4 *\n\n[Event "b"]\n\n1. e4 Ke7 *\n', /book.pgn, line 7: .*Ke7/],
])('refuses a bad opening in %s', async (name, text, message) => {
  expect((await run(match(newFile(name, text)), { code: 2 })).stderr).toMatch(message);
});

it('refuses positions for a model that reads moves', async () => {
  const args = ['match', 'random', movesModel(), '--openings', newFile('one.epd', QUEEN)];
  expect((await run(args, { code: 2 })).stderr).toMatch(/cannot start from a position/);
});

it('has an example that makes a book of endings', async () => {
  const book = execFileSync(process.execPath, [join(ROOT, 'examples/endings.js'), '30', '1'], { encoding: 'utf8' });
  expect(await runJson(match(newFile('endings.epd', book)))).toMatchObject({ games: 60 });
});
