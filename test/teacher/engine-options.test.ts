import { expect, it } from 'vitest';
import { optionCommand } from '../../src/engine/engine.js';
import { parseGreeting } from '../../src/engine/parse.js';
import { adoptEngineOptions, parseEngineOptions, refuseUnusableOption } from '../../src/teacher/engine-options.js';
import { newFile } from '../support/index.js';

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
  expect(() => refuseUnusableOption(greeting, { name: 'Width', value: '1' })).toThrow(/offers only Depth, Book/);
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
    expect(() => refuseUnusableOption(greeting, option)).toThrow(/refused/);
  }
});
