// The limit: the recipe's own commands sent to engines by the barest of drivers, with only the engines' CPU counted.

import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { legalMoves } from '../dist/chess/moves.js';
import { trustedPosition } from '../dist/chess/position.js';
import { parseSearch } from '../dist/engine/parse.js';
import { cpuSeconds } from './support.js';

async function drive({ program, args }, { multipv, nodes }, positions) {
  const child = spawn(program, args);
  let output = '';
  let waiting;
  child.stdout.setEncoding('latin1').on('data', (chunk) => {
    output += chunk;
    if (output.endsWith('\n') && output.slice(-40).includes(waiting.word)) waiting.resolve(output.trimEnd());
  });
  const ask = (commands, word) =>
    new Promise((resolve) => {
      output = '';
      waiting = { word, resolve };
      child.stdin.write(`${commands}\n`);
    });
  async function label({ fen, moves }) {
    if (!moves.length) return;
    const lines = parseSearch(
      await ask(
        `ucinewgame\nposition fen ${fen}\nsetoption name MultiPV value ${multipv}\ngo nodes ${nodes}`,
        'bestmove',
      ),
    );
    const rest = moves.filter((move) => !lines.some((line) => line.uci === move));
    if (rest.length)
      await ask(`setoption name MultiPV value ${rest.length}\ngo depth 1 searchmoves ${rest.join(' ')}`, 'bestmove');
  }
  await ask('uci\nsetoption name Hash value 1\nsetoption name UCI_ShowWDL value true\nisready', 'readyok');
  // WebAssembly is still being compiled during the first searches.
  for (const position of positions.slice(0, 30)) await label(position);
  const before = cpuSeconds(`/proc/${child.pid}`);
  for (const position of positions) await label(position);
  const seconds = cpuSeconds(`/proc/${child.pid}`) - before;
  const megabytes = (/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1] * 1024) / 1e6;
  child.stdin.end();
  return { seconds, megabytes };
}

export async function measureLimit(command, recipe, fens, cores) {
  const positions = fens.map((fen) => ({ fen, moves: [...legalMoves(trustedPosition(fen, false)).keys()] }));
  const shares = Array.from({ length: cores }, (_, core) => positions.filter((_, index) => index % cores === core));
  const results = await Promise.all(shares.map((share) => drive(command, recipe, share)));
  const seconds = results.reduce((sum, result) => sum + result.seconds, 0);
  return { rate: (cores * fens.length) / seconds, megabytes: results[0].megabytes };
}
