import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { materialLead } from '../../src/chess/material.js';
import { playableMoves } from '../../src/players/draws.js';
import { uniformPrediction } from '../../src/players/predictor.js';
import { SearchingModel } from '../../src/players/search/search.js';
import { newFile, randomGame, run, runJson } from '../support/index.js';
import { boardModel, movesModel } from '../support/onnx.js';
import { played } from '../support/played.js';

/** It knows nothing but the material, so whatever is found is the search's doing. */
async function search(game, evaluations, limits) {
  const batches = [];
  const predict = async (queries) => {
    batches.push(queries.length);
    return queries.map((one) => ({
      ...uniformPrediction(one.game),
      value: Math.tanh(materialLead(one.game.chess) / 600),
    }));
  };
  const [prediction] = await new SearchingModel({ predict, concurrency: 1 }, evaluations).predict([{ game, limits }]);
  return { ...prediction, batches };
}

const STALEMATE = played([], '7k/8/4Q1K1/8/8/8/8/8 w - - 0 1');
/** White is a rook up, and Ra2 would repeat. */
const SHUFFLED = played('Ra2 Kd8 Ra1 Ke8', '4k3/8/8/8/8/8/7P/R3K3 w - - 0 1');
const FIFTY = played([], '4k3/8/8/8/8/8/7P/R3K3 w - - 99 80');

describe('a search', () => {
  it('keeps to its budget, gives a policy over the legal moves, and gives the same again', async () => {
    await fc.assert(
      fc.asyncProperty(fc.nat(1000), fc.nat(200), fc.integer({ min: 1, max: 80 }), async (seed, plies, budget) => {
        const game = played(randomGame(seed, plies).ucis);
        fc.pre(game.legalMoves.size > 0);
        const found = await search(game, budget);
        expect(found.batches.reduce((a, b) => a + b)).toBe(found.search.evaluations);
        expect(found.search.evaluations).toBeLessThanOrEqual(budget);
        expect([...found.policy.keys()]).toEqual([...game.legalMoves.keys()]);
        expect([...found.policy.values()].reduce((a, b) => a + b)).toBeCloseTo(1);
        expect(game.replay(found.search.line).ok).toBe(true);
        expect(await search(game, budget)).toEqual(found);
      }),
      { numRuns: 25 },
    );
  });

  it('asks about several positions at once', async () => {
    expect(Math.max(...(await search(played(), 100)).batches)).toBe(8);
  });

  it.each([
    ['a mate in 1', '6k1/5ppp/8/8/8/8/5PPP/R5K1 w - - 0 1', 1, 'a1a8', { mate: 1 }],
    ['a mate in 2 by a sacrifice', '3r2k1/5ppp/8/8/8/8/4R3/K3R3 w - - 0 1', 100, 'e2e8', { mate: 2 }],
  ])('finds %s', async (_, fen, budget, top, score) => {
    expect(await search(played([], fen), budget)).toMatchObject({ top, score });
  });

  it('sees that it is mated, and declines a pawn that would cost its queen', async () => {
    expect((await search(played([], '8/8/8/8/8/1k6/7r/K7 w - - 0 1'), 20)).score).toEqual({ mate: -1 });
    expect((await search(played([], '4k3/8/4p3/3p4/8/8/3Q4/4K3 w - - 0 1'), 300)).top).not.toBe('d2d5');
  });

  it('scores stalemate, a repetition and the fiftieth move as draws', async () => {
    const scoreOf = async (game, uci) => (await search(game, 30, { moves: [uci] })).score;
    expect(await scoreOf(STALEMATE, 'e6f7')).toEqual({ cp: 0 });
    expect(await scoreOf(SHUFFLED, 'a1a2')).toEqual({ cp: 0 });
    expect((await scoreOf(SHUFFLED, 'a1a3')).cp).toBeGreaterThan(300);
    expect((await search(FIFTY, 100)).top).toMatch(/^h2/);
  });

  it('takes a draw when it is losing', async () => {
    expect((await search(SHUFFLED.after('a1a2'), 60)).top).toBe('e8d8');
  });

  it('ends early when it is told to, and takes another budget', async () => {
    expect((await search(played(), 500, { isOver: () => true })).search.evaluations).toBe(1);
    expect((await search(played(), 5, { evaluations: 40 })).search.evaluations).toBe(40);
  });
});

describe('without a search', () => {
  const choice = (game, top, more) =>
    playableMoves(game, { ...uniformPrediction(game), top, value: 0.8, ...more }, 0)[0][0];
  /** Black has come to the same position twice by other ways, and Ra1 would let it do so again. */
  const twice = played('Rb1 Kd8 Ra1 Ke8 Ra3 Kf8 Ra2 Kf7', '4k3/8/8/8/8/8/7P/R3K3 w - - 0 1');

  it.each([
    ['stalemate', STALEMATE, 'e6f7'],
    ['a repetition', SHUFFLED, 'a1a2'],
    ["the opponent's threefold repetition", twice, 'a2a1'],
    ['the fifty-move rule', FIFTY, 'a1a2'],
    ['insufficient material', played([], '8/P7/8/8/8/8/8/K6k w - - 0 1'), 'a7a8n'],
  ])('avoids %s only if it thinks that it is winning', (_, game, uci) => {
    expect(choice(game, uci)).not.toBe(uci);
    expect([choice(game, uci, { value: -0.1 }), choice(game, uci, { value: undefined })]).toEqual([uci, uci]);
  });

  it('draws rather than play a move that it takes to lose', () => {
    const utilities = new Map([...SHUFFLED.legalMoves.keys()].map((uci) => [uci, -1]));
    expect(choice(SHUFFLED, 'a1a2', { utilities })).toBe('a1a2');
    expect(choice(SHUFFLED, 'a1a2', { utilities: utilities.set('h2h4', 0.5) })).toBe('h2h4');
  });
});

describe('M:N', () => {
  const model = boardModel();

  it('solves in evaluate what the model alone does not, on any number of workers', async () => {
    const suite = newFile('suite.epd', '3r2k1/5ppp/8/8/8/8/4R3/K3R3 w - - bm Re8+;\n');
    const solved = async (name, workers) =>
      (await runJson(['evaluate', suite, '--model', name, '--workers', workers])).solved;
    expect([await solved(model, 1), await solved(`${model}:2000`, 1), await solved(`${model}:2000`, 2)]).toEqual([
      0, 1, 1,
    ]);
  });

  it('follows go nodes, searchmoves and the clock under uci', async () => {
    const goes = [
      'go',
      'go nodes 70',
      'go searchmoves h2h3',
      'go nodes 100000 movetime 50',
      'go nodes 100000 wtime 3000',
    ];
    const { stdout } = await run(['uci', '--model', `${model}:30`], { input: `${goes.join('\nisready\n')}\n` });
    const nodes = Array.from(stdout.matchAll(/ nodes (\d+)/g), ([, count]) => Number(count));
    expect(nodes.slice(0, 3)).toEqual([30, 70, 30]);
    expect(Math.max(...nodes)).toBeLessThan(100_000);
    expect(stdout.match(/^bestmove .*/gm)).toMatchObject({ length: 5, 2: 'bestmove h2h3' });
  });

  it.each([
    [`${movesModel()}:10`, /has no value output, which a search needs/],
    ['human:10', /has no value output/],
    ['board:0', /from 1 to 100,000 evaluations/],
    ['board:100001', /from 1 to 100,000 evaluations/],
  ])('refuses %s', async (name, message) => {
    expect((await run(['match', name, 'random', '--workers', 1], { code: 2 })).stderr).toMatch(message);
  });
});
