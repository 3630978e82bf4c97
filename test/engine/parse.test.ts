import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { EngineFault, parseSearch } from '../../src/engine/parse.js';
import { info } from '../support/info.js';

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

  it("reads Stockfish's usual line as it reads any other", () => {
    const number = fc.oneof(fc.integer({ min: -2, max: 1002 }), fc.constantFrom(0, '-0', '007', 40_000, 2e6));
    const outcome = (output) => {
      try {
        return parseSearch(`${output}\nbestmove e7e8q`);
      } catch (error) {
        return error.constructor;
      }
    };
    fc.assert(
      fc.property(fc.array(number, { minLength: 7, maxLength: 7 }), fc.constantFrom('', ' a1a2 b7b8n'), (n, more) => {
        const usual = `info depth ${n[0]} seldepth ${n[1]} multipv 1 score cp ${n[2]} wdl ${n[3]} ${n[4]} ${n[5]} nodes ${n[6]} nps 9 time 1 pv e7e8q${more}`;
        expect(outcome(usual)).toEqual(outcome(usual.replace(' ', '  ')));
      }),
      { numRuns: 1000 },
    );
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
