// The published method, written plainly with node-uci: one engine with all cores, Hash 256, one query per child.
// Stock Stockfish has no depth 0, so children are searched at depth 1.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Engine } from 'node-uci';
import { after, legalMoves } from '../dist/chess/moves.js';
import { trustedPosition } from '../dist/chess/position.js';
import { shellWord } from '../dist/text.js';

/** Positions a second, start-up left out. */
export async function measurePublished({ program, args }, fens, cores, scratch, seconds) {
  // node-uci cannot pass arguments to a program.
  const launcher = join(scratch, 'engine.sh');
  writeFileSync(launcher, `#!/bin/sh\nexec ${[program, ...args].map(shellWord).join(' ')}\n`, { mode: 0o755 });
  const engine = await new Engine(launcher).init();
  await engine.setoption('Threads', String(cores));
  await engine.setoption('Hash', '256');
  const start = performance.now();
  let done = 0;
  while (done < fens.length && performance.now() - start < 1000 * seconds) {
    const position = trustedPosition(fens[done++], false);
    await engine.ucinewgame();
    await engine.setoption('MultiPV', '1');
    for (const [uci, move] of legalMoves(position)) {
      if (!after(position.chess, move).hasDests()) continue;
      await engine.position(position.fen, [uci]);
      await engine.go({ depth: 1 });
    }
    await engine.setoption('MultiPV', '8');
    await engine.position(position.fen);
    await engine.go({ nodes: 10_000 });
  }
  engine.proc.kill();
  return (1000 * done) / (performance.now() - start);
}
