import { writeFileSync } from 'node:fs';
import { Engine } from 'node-uci';
import { describe, expect, it, onTestFinished } from 'vitest';
import { shellWord } from '../../src/text.js';
import { commandOf, ENGINES, IDLE, newFile, newPath, run, runJson, start, until } from '../support/index.js';
import { boardModel, movesModel } from '../support/onnx.js';
import { played } from '../support/played.js';
import { MATE } from '../support/scored-folders.js';
import { wrapEngine } from '../support/wrap-engine.js';

const MODEL = ['--model', boardModel()];
const TEACHER = ['--stockfish', ENGINES[0], '--nodes', 300];

/** The answer to a whole script, which ends when the input does. */
const talk = async (flags, ...lines) => (await run(['uci', ...flags], { input: `${lines.join('\r\n')}\r\n` })).stdout;
const movesIn = (output) => Array.from(output.matchAll(/^bestmove (.*)/gm), ([, move]) => move);

/** `ask` sends lines, and gives what is printed up to and including the one that starts with `reply`. */
function converse(flags) {
  const { child, output, done } = start(['uci', ...flags], { input: IDLE });
  onTestFinished(() => child.kill('SIGKILL'));
  async function ask(reply, ...lines) {
    output.stdout = '';
    child.stdin.write(`${lines.join('\n')}\n`);
    await until(() => child.exitCode !== null || new RegExp(`^${reply}.*\n`, 'm').test(output.stdout));
    return output.stdout;
  }
  return { ask, child, done };
}

describe.each([
  ['a model', MODEL],
  ['the teacher', TEACHER],
])('playing %s', (_, flags) => {
  it('holds its answer back until it is due, and survives anything meanwhile', async () => {
    const { ask, child, done } = converse(flags);
    const declared = await ask('uciok', 'uci');
    for (const name of ['Move Overhead', 'Threads', 'Hash', 'SyzygyPath', 'UCI_ShowWDL', 'Ponder', 'MultiPV'])
      expect(declared).toContain(`option name ${name} type`);
    const lines = await ask(
      'info.* multipv 3',
      'setoption name multipv value 3',
      'position startpos moves e2e4',
      'go infinite',
    );
    const [, best] = /multipv 1 score cp -?\d+ .*pv (\w+)/.exec(lines);
    expect(lines + (await ask('readyok', 'position startpos', '\0 nonsense', 'ponderhit', 'isready'))).not.toContain(
      'bestmove',
    );
    expect(await ask('bestmove', 'stop')).toBe(`bestmove ${best}\n`);
    expect(played('e4').legalMoves.has(best)).toBe(true);

    const pondering = await ask('info.* pv', 'go ponder wtime 60000 btime 60000 searchmoves h2h3 e2e5');
    expect(pondering + (await ask('readyok', 'isready'))).not.toContain('bestmove');
    expect(await ask('bestmove', 'ponderhit')).toBe('bestmove h2h3\n');
    expect(await ask('readyok', 'stop', 'setoption name MultiPV value 0', 'x isready')).toMatch(
      /^info string MultiPV takes.*\nreadyok\n$/,
    );

    const noMoves = [
      'startpos moves f2f3 e7e5 g2g4 d8h4',
      'fen 7k/5Q2/6K1/8/8/8/8/8 b - -',
      'startpos moves e2e5',
      'fen 8/8',
    ];
    for (const position of noMoves)
      expect(movesIn(await ask('bestmove', `position ${position}`, 'go'))).toEqual(['(none)']);
    expect(await ask('bestmove', `position fen ${MATE}`, 'go searchmoves a1a8')).toMatch(/score mate 1 /);
    const castling = ['position fen 1r2k3/8/8/8/8/8/8/1R2K3 w Bb - 0 1', 'go searchmoves e1b1'];
    expect(await ask('bestmove', ...castling)).toMatch(/set UCI_Chess960[\s\S]*\(none\)/);
    expect(await ask('bestmove', 'setoption name UCI_Chess960 value true', ...castling)).toMatch(
      /^info depth.*\nbestmove e1b1/,
    );
    child.stdin.write('go infinite\nquit\n');
    expect((await done).code).toBe(0);
  });

  it('draws other moves at a temperature, by the seed', async () => {
    const draw = (...first) => talk([...flags, '--temperature', 1, '--seed', 4], ...first, ...new Array(80).fill('go'));
    const outputs = await Promise.all([draw(), draw('setoption name MultiPV value 3')]);
    const [moves, again] = outputs.map(movesIn);
    expect([moves.length, again]).toEqual([80, moves]);
    for (const output of outputs)
      expect(Array.from(output.matchAll(/ multipv 1 .* pv (\w+)/g), ([, move]) => move)).toEqual(moves);
    expect(new Set(moves).size).toBeGreaterThan(3);
  });
});

it("shows the teacher's own policy and scores", async () => {
  const fen = played('e4 e5 Nf3 Qh4').position.fen;
  const [top] = (await runJson(['show', fen, ...TEACHER])).teacher_moves;
  const output = await talk(
    TEACHER,
    'setoption name UCI_ShowWDL value true',
    `position fen ${fen}`,
    'go movetime 60000',
  );
  expect(output).toMatch(new RegExp(`score cp ${top.score_cp} wdl \\d+ \\d+ \\d+ .* pv f3h4\nbestmove f3h4\n$`));
});

it('plays like a person at --elo, or once the GUI limits its strength', async () => {
  const draws = ['position startpos moves e2e4', ...new Array(25).fill('go')];
  const limit = ['setoption name UCI_LimitStrength value true', 'setoption name UCI_Elo value 2400', 'isready'];
  const [flagged, told] = await Promise.all([
    talk(['--elo', 2400, '--seed', 1], 'uci', ...draws, 'setoption name UCI_Elo value 800', ...draws),
    talk([...TEACHER, '--seed', 1], ...limit, ...draws),
  ]);
  expect(flagged).toMatch(
    /UCI_LimitStrength type check default true\n.*UCI_Elo type spin default 2400 min 800 max 2400/,
  );
  const [expert, beginner] = [movesIn(flagged).slice(0, 25), movesIn(flagged).slice(25)];
  expect(told).toMatch(/^readyok\n/);
  expect(movesIn(told)).toEqual(expert);
  const sicilians = (moves) => moves.filter((move) => move === 'c7c5').length;
  expect(sicilians(expert)).toBeGreaterThan(2 * sicilians(beginner));
  expect(new Set(beginner).size).toBeGreaterThan(1);
  expect((await run(['uci', '--elo', 3000], { code: 2 })).stderr).toMatch(/from 800 to 2400, not at 3000/);
  expect((await run(['match', 'human@500', 'random'], { code: 2 })).stderr).toMatch(/not at 500/);
});

it('says so when a moves model has no moves to read', async () => {
  const output = await talk(
    ['--model', movesModel()],
    'position startpos moves e2e4',
    'go',
    `position fen ${MATE}`,
    'go',
  );
  expect(output).toMatch(/^info depth.*\nbestmove.*\ninfo string the model needs the moves.*\n.*\nbestmove a1a8\n$/);
});

it('says so once a game is longer than the context of a moves model', async () => {
  const goAfter = (moves) =>
    talk(['--model', movesModel({ context_length: '4' })], `position startpos moves ${moves}`, 'go');
  expect(await goAfter('e2e4 e7e5 g1f3')).not.toContain('info string');
  expect(await goAfter('e2e4 e7e5 g1f3 b8c6')).toMatch(/^info string the game is longer than.*\n.*\nbestmove \w{4}\n$/);
});

it('says uciok before its player is ready, and readyok after', async () => {
  const gate = newPath();
  const slow = newPath('engine');
  const engine = shellWord(wrapEngine(ENGINES[0], ''));
  writeFileSync(slow, `#!/bin/sh\nuntil [ -e ${shellWord(gate)} ]; do sleep 0.05; done\nexec ${engine}\n`, {
    mode: 0o755,
  });
  const { ask } = converse(['--stockfish', slow]);
  expect(await ask('uciok', 'uci', 'isready')).toMatch(/uciok\n$/);
  const ready = ask('readyok');
  writeFileSync(gate, '');
  expect(await ready).toBe('readyok\n');
});

it('ends at a signal while it waits for input', async () => {
  const { ask, child, done } = converse(MODEL);
  await ask('info', 'go infinite');
  child.kill('SIGTERM');
  expect((await done).code).toBe(143);
});

it('plays a whole game for another client', async () => {
  const script = newPath('engine');
  writeFileSync(
    script,
    `#!/bin/sh\nexec ${commandOf(['uci', ...MODEL, '--temperature', 1, '--seed', 1])
      .map(shellWord)
      .join(' ')}\n`,
    { mode: 0o755 },
  );
  const client = await new Engine(script).init();
  onTestFinished(() => client.quit());
  let game = played();
  while (!game.ending) {
    await client.position('startpos', game.history);
    const { bestmove } = await client.go({ wtime: 600_000, btime: 600_000 });
    expect([...game.legalMoves.keys()]).toContain(bestmove);
    game = game.after(bestmove);
  }
});

it('mates with a rook as the default teacher, against a real engine', async () => {
  const script = newPath('teacher');
  writeFileSync(script, `#!/bin/sh\nexec ${commandOf(['uci', '--stockfish', 'bundled']).map(shellWord).join(' ')}\n`, {
    mode: 0o755,
  });
  const book = newFile('rook.epd', '8/8/8/4k3/8/8/8/KR6 w - -');
  const flags = ['--openings', book, '--games', 1, '--nodes', 2000, '--stockfish', ENGINES[0], '--workers', 1];
  expect(await runJson(['match', script, 'stockfish', ...flags])).toMatchObject({ wins: 1, endings: { checkmate: 1 } });
});
