// A scripted UCI engine, for faults and volume only. It answers at once, with scores that follow from the position.
// FAKE is JSON: { fault, on, once, lines, salt, slowMs, log, pids, name, quits }.
//   fault  what to do instead of searching a FEN that contains `on` (or any plan position, without `on`)
//   once   a file whose creation uses the fault up
//   lines  how many sets of lines to print for a search; Stockfish prints about twelve
//   salt   changes every score; slowMs delays each search; log and pids are files that list FENs and process ids
//   name   what it calls itself; quits is a file that lists the process ids that were told to quit

import { appendFileSync, readFileSync, writeSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { legalMoves } from '../../dist/chess/moves.js';
import { PlayedGame } from '../../dist/chess/played-game.js';
import { trustedPosition } from '../../dist/chess/position.js';

const script = JSON.parse(process.env.FAKE ?? '{}');
let fen = '';
let moves = [];
let multipv = 1;
let hasClaimed = false;

const say = (text) => writeSync(1, `${text}\n`);
const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

const FAULTS = {
  crash: () => process.kill(process.pid, 'SIGSEGV'),
  stall: () => block(Number.POSITIVE_INFINITY),
  chatter: () => setInterval(() => say('info depth 1 currmove e2e4 currmovenumber 1'), 5),
  garbage: () => say(`info depth 1 multipv 1 score cp 1 pv ${moves[0]}\n\x01\x02 \xff!\nbestmove ${moves[0]}`),
  illegal: () => say('info depth 1 multipv 1 score cp 1 pv a1a1\nbestmove a1a1'),
  illegalLine: () => say(`info depth 1 multipv 1 score cp 1 pv ${moves[0]} a1a1\nbestmove ${moves[0]}`),
};

function scoreOf(move) {
  let hash = script.salt ?? 0;
  for (const text of [move, fen])
    for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) | 0;
  return hash % 300;
}

function isFaultDue() {
  if (!script.fault || !fen.includes(script.on ?? '')) return false;
  if (!script.once) return true;
  // Two engines may get here at the same moment, and only the first to append has the fault.
  const claim = `${process.pid}\n`;
  appendFileSync(script.once, claim);
  const isFirst = !hasClaimed && readFileSync(script.once, 'utf8').startsWith(claim);
  hasClaimed = true;
  return isFirst;
}

function search(command) {
  const restricted = command.split(' searchmoves ')[1]?.split(' ');
  // The probe's own budget tells it from the plan's searches.
  if (!restricted && command !== 'go nodes 4000') {
    if (script.log) appendFileSync(script.log, `${fen}\n`);
    if (isFaultDue()) return FAULTS[script.fault]();
    if (script.slowMs) block(script.slowMs);
  }
  const best = (restricted ?? moves)
    .map((move) => [move, scoreOf(move)])
    .sort((a, b) => b[1] - a[1])
    .slice(0, multipv);
  const set = best
    .map(
      ([move, cp], index) =>
        `info depth 9 seldepth 14 multipv ${index + 1} score cp ${cp} wdl 100 800 100 nodes 10000 nps 700000 hashfull 90 tbhits 0 time 14 pv ${move}\n`,
    )
    .join('');
  say(`${set.repeat(restricted ? 1 : (script.lines ?? 1))}bestmove ${best[0][0]}`);
}

if (script.pids) appendFileSync(script.pids, `${process.pid}\n`);
createInterface({ input: process.stdin }).on('line', (line) => {
  if (line.startsWith('go ')) search(line);
  else if (line.startsWith('setoption name MultiPV')) multipv = Number(line.split(' ').pop());
  else if (line === 'isready') say('readyok');
  else if (line === 'quit') {
    if (script.quits) appendFileSync(script.quits, `${process.pid}\n`);
    process.exit();
  } else if (line === 'uci') {
    say(`id name ${script.name ?? 'Stockfish (scripted)'}\noption name MultiPV type spin default 1 min 1 max 256`);
    say(
      'option name SyzygyPath type string default <empty>\noption name Contempt type spin default 0 min 0 max 9\nuciok',
    );
  } else if (line.startsWith('position fen ')) {
    const [start, played] = line.slice('position fen '.length).split(' moves ');
    fen = played ? PlayedGame.from(trustedPosition(start, false)).replay(played.split(' ')).value.position.fen : start;
    moves = [...legalMoves(trustedPosition(fen, false)).keys()];
  }
});
