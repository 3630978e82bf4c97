import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { cgroupCores, defaultWorkers } from '../src/io/resources.js';
import { adoptEngineOptions, optionCommand, parseEngineOptions } from '../src/labeller/engine-options.js';
import { makeLabel, prepareRoot } from '../src/labeller/label-position.js';
import { DEFAULT_RECIPE } from '../src/recipe/recipe.js';
import { EngineFault, parseGreeting, parseSearch } from '../src/uci/parse.js';
import { newFile, newPath } from './support/index.js';

const info = (slot, move, score = 'cp 5') =>
  `info depth 3 seldepth 4 multipv ${slot} score ${score} nodes 9 pv ${move}\n`;

describe('reading a search', () => {
  it('takes the last set whole, never merging by slot', () => {
    const lines = parseSearch(`${info(1, 'e2e4')}${info(2, 'd2d4')}${info(1, 'd2d4')}bestmove d2d4`);
    expect(lines.map((line) => line.uci)).toEqual(['d2d4']);
  });

  it('reads bounds on either side of wdl', () => {
    for (const score of ['cp -7 upperbound wdl 1 2 997', 'cp -7 wdl 1 2 997 upperbound']) {
      const [line] = parseSearch(`${info(1, 'e7e8q', score)}info string done\r\nbestmove e7e8q ponder a1a2`);
      expect(line).toMatchObject({ score: { cp: -7 }, bound: 'upper', wdl: { win: 1, draw: 2, loss: 997 } });
    }
  });

  it('gives sound lines or a fault, whatever is done to the output', () => {
    const output = `${info(1, 'e2e4')}${info(2, 'd2d4', 'mate -2')}bestmove e2e4`;
    fc.assert(
      fc.property(fc.nat(output.length), fc.string({ maxLength: 4 }), (at, noise) => {
        try {
          for (const { uci, score } of parseSearch(output.slice(0, at) + noise + output.slice(at + 2))) {
            expect(uci).toMatch(/^([a-h][1-8]){2}[qrbn]?$/);
            expect(Number.isInteger(score.cp ?? score.mate)).toBe(true);
          }
        } catch (error) {
          expect(error).toBeInstanceOf(EngineFault);
        }
      }),
    );
  });
});

it('moves a searched stalemate to the place that a draw earns', () => {
  const root = prepareRoot({ fen: '7k/8/4Q1K1/8/8/8/8/8 w - - 0 1' }, DEFAULT_RECIPE);
  const lines = parseSearch(
    `${info(1, 'e6f7', 'cp 900')}${info(2, 'e6e1 h8g8', 'cp 800')}${info(3, 'e6g8', 'cp -9')}bestmove e6f7`,
  );
  const { searched, pv } = makeLabel(root, { lines, rest: [] }, DEFAULT_RECIPE);
  expect(searched.map(({ uci, score }) => [uci, score.cp])).toEqual([
    ['e6e1', 800],
    ['e6f7', 0],
    ['e6g8', -9],
  ]);
  expect(pv).toEqual(['e6e1', 'h8g8']);
});

describe('engine options', () => {
  const greeting = parseGreeting(
    'option name Depth type spin default 1 min 1 max 9\noption name Book type string default \noption name Skill Level type spin default 1 min 0 max 9',
  );

  it.each(['Threads=2', 'skill level=3', 'Debug Log File=x', 'Depth=1\ngo', 'Depth', 'EvalFile=no-such-file'])(
    'refuses %j',
    (pair) => expect(parseEngineOptions([pair])).rejects.toThrow(/refused/),
  );

  it('checks names and values against what the engine offers', () => {
    expect(optionCommand(greeting, { name: 'depth', value: '9' })).toBe('setoption name Depth value 9');
    expect(() => optionCommand(greeting, { name: 'Depth', value: '10' })).toThrow(/1 to 9/);
    expect(() => optionCommand(greeting, { name: 'Width', value: '1' })).toThrow(/offers only Depth, Book/);
  });

  it("takes no file and no randomness from somebody else's recipe", async () => {
    const path = newFile('net.nnue', 'weights');
    const { recorded } = await parseEngineOptions([`EvalFile=${path}`]);
    expect(recorded).toEqual([{ name: 'EvalFile', value: 'net.nnue', sha256: expect.any(String) }]);
    await expect(adoptEngineOptions(recorded, [])).rejects.toThrow(/give it yourself/);
    await expect(adoptEngineOptions(recorded, [`EvalFile=${newFile('net.nnue', 'other')}`])).rejects.toThrow(/differs/);
    expect(await adoptEngineOptions(recorded, [`EvalFile=${path}`])).toEqual([{ name: 'EvalFile', value: path }]);
    for (const name of ['Book', 'Skill Level']) {
      const [option] = await adoptEngineOptions([{ name, value: '1' }], []);
      expect(() => optionCommand(greeting, option)).toThrow(/refused/);
    }
  });
});

describe('sizing the pool', () => {
  it.each([
    [
      {
        'proc/self/cgroup': '0::/a/b\n',
        'sys/fs/cgroup/a/b/cpu.max': 'max 100000',
        'sys/fs/cgroup/a/cpu.max': '250000 100000',
      },
      2.5,
    ],
    [
      {
        'proc/self/cgroup': '3:cpu,cpuacct:/x\n',
        'sys/fs/cgroup/cpu/cpu.cfs_quota_us': '400000',
        'sys/fs/cgroup/cpu/cpu.cfs_period_us': '100000',
      },
      4,
    ],
    [{ 'proc/self/cgroup': '0::/\n' }, Infinity],
  ])("reads a container's quota", async (files, cores) => {
    const root = newPath();
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(root, name)), { recursive: true });
      writeFileSync(join(root, name), text);
    }
    expect(await cgroupCores(root)).toBe(cores);
  });

  it('is limited by memory and by threads, but is never empty', () => {
    const size = (cores, memoryMb, threads = 1) =>
      defaultWorkers({ cores, memoryMb }, { memoryMb: 299 }, { ...DEFAULT_RECIPE, threads });
    expect([size(64, 2000), size(8, 1e5, 4), size(2, 100, 4)]).toEqual([5, 2, 1]);
  });
});
