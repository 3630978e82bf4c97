// Tells engines apart by how they answer a few fixed searches. A hash of the answers is the `engine_id`.

import { basename } from 'node:path';
import { legalMoves } from '../chess/moves.js';
import { trustedPosition } from '../chess/position.js';
import { scoreOrder } from '../chess/score.js';
import type { Engine, EngineOption } from '../engine/engine.js';
import { DOWNLOAD_HINT, type EngineCommand } from '../engine/locate.js';
import type { Line } from '../engine/parse.js';
import { InputError } from '../errors.js';
import { readIfPresent } from '../io/files.js';
import { sha256, sha256OfFile } from '../io/hash.js';
import type { Build } from '../recipe/build.js';
import { printable } from '../text.js';

/** Any change to the probe changes every id, so it must come with a new version, and the old one must be kept. */
const PROBE = {
  version: 'p1',
  settings: { threads: 1, hashMb: 1, chess960: false },
  search: { multipv: 3, limit: { nodes: 4000 } },
  fens: [
    'r1bqk2r/pp2bppp/2n1pn2/2pp4/3P1B2/2PBPN2/PP1N1PPP/R2QK2R b KQkq - 2 7',
    '2r2rk1/1b2qppp/p2p1n2/1p2n1B1/4P3/1BN4Q/PPP3PP/3R1RK1 w - - 4 19',
    // Few pieces, so that tablebases show in the answer.
    '8/5k2/8/3P4/8/2K5/7r/4R3 w - - 3 52',
  ],
};

/** After 1. e4 e5 2. Qh5 Nc6. Each of the `blunders` gives the queen away, as any quiescence search sees. */
const HANGING_QUEEN = {
  fen: 'r1bqkbnr/pppp1ppp/2n5/4p2Q/4P3/8/PPPP1PPP/RNB1KBNR w KQkq - 2 3',
  blunders: ['h5h6', 'h5h7', 'h5g6'],
  sound: ['b1c3', 'f1c4', 'g1f3'],
  marginCp: 200,
};

export const isStockfish = (name: string): boolean => /^stockfish\b/i.test(name);

/** A fork that keeps the name, such as Fairy-Stockfish, has its own scale but the same search at depth 1. */
const searchesAsStockfish = (name: string): boolean => /stockfish/i.test(name);

/** Unsearched moves are scored at depth 1. An engine that gives them the root's value there would hide every blunder. */
async function refuseBlindEngine(engine: Engine): Promise<void> {
  const { fen, blunders, sound, marginCp } = HANGING_QUEEN;
  const moves = [...legalMoves(trustedPosition(fen, false)).keys()];
  const search = { newGame: true, position: { fen }, multipv: moves.length, limit: { depth: 1 }, searchMoves: moves };
  const scores = new Map((await engine.analyse(search)).map(({ uci, score }) => [uci, scoreOrder(score)]));
  // A move without a score fails the comparison too.
  const best = Math.max(...sound.map((move) => scores.get(move) ?? -Infinity));
  const missed = blunders.find((move) => !((scores.get(move) ?? Infinity) <= best - marginCp));
  if (!missed) return;
  throw new InputError(
    `${printable(engine.greeting.name)} cannot score the unsearched moves: at depth 1 it does not see that ${missed} ` +
      `loses the queen in ${fen}, so its blunders would look good. Give a Stockfish with --stockfish, or use \`--stockfish bundled\`.`,
  );
}

const notSearching = ({ greeting }: Engine, sign: string): InputError =>
  new InputError(
    `${printable(greeting.name)} does not search: ${sign}. A dataset would describe a search that was never made. ` +
      'Give a Stockfish with --stockfish, or use `--stockfish bundled`.',
  );

/** Some engines count nodes in their own way, and some depth, so only both together tell. */
const isShallow = ({ depth, nodes }: Line): boolean => depth <= 2 && nodes < PROBE.search.limit.nodes / 10;

/** For an engine that may print a depth and a count of nodes that mean nothing. `found` has the lines of the probe. */
async function refuseFixedAnswers(engine: Engine, found: Line[][]): Promise<void> {
  const scoresOf = (lines: Line[] = []): string => JSON.stringify(lines.map(({ uci, score }) => [uci, score]));
  for (const [at, fen] of PROBE.fens.entries()) {
    const lines = await engine.analyse({ ...PROBE.search, newGame: true, position: { fen }, limit: { nodes: 200 } });
    if (scoresOf(lines) !== scoresOf(found[at])) return;
  }
  throw notSearching(engine, 'its scores are the same with 20 times the nodes');
}

export interface ProbeResult {
  build: Build;
  /** What would give better labels for their cost, if anything would. */
  advice: string | undefined;
}

/** Of the releases that were measured, the last whose labels are worse than the bundled engine's for the same CPU. */
const LAST_OLD_STOCKFISH = 15;

async function adviceOn(engine: Engine, command: EngineCommand): Promise<string | undefined> {
  const { name } = engine.greeting;
  if (command.wasm || !isStockfish(name)) return undefined;
  if (Number(/^Stockfish (\d{1,2})\b/i.exec(name)?.[1]) <= LAST_OLD_STOCKFISH) {
    return (
      'This Stockfish is old. For about the cost of its default labels, `--stockfish bundled --preset fast` gives ' +
      'ones nearer to a deep search. docs/performance.md compares engines and budgets.'
    );
  }
  if (!/\bavx2\b/.test((await readIfPresent('/proc/cpuinfo')) ?? '')) return undefined;
  const settings = /^Compilation settings.*/m.exec(await engine.compilerReport())?.[0];
  if (!settings || settings.includes('AVX')) return undefined;
  return `This build does not use the CPU's AVX2. For more speed, get an AVX2 build ${DOWNLOAD_HINT}.`;
}

/** The engine has been greeted. The probe changes its settings, so configure it afterwards. */
export async function probeEngine(
  engine: Engine,
  command: EngineCommand,
  options: readonly EngineOption[],
): Promise<ProbeResult> {
  await engine.configure(PROBE.settings);
  const found: Line[][] = [];
  for (const fen of PROBE.fens) found.push(await engine.analyse({ newGame: true, position: { fen }, ...PROBE.search }));
  if (found.flat().every(isShallow)) throw notSearching(engine, 'it answers at once, whatever its budget of nodes');
  if (!searchesAsStockfish(engine.greeting.name)) {
    await refuseBlindEngine(engine);
    await refuseFixedAnswers(engine, found);
  }
  const answers = found
    .flat()
    .map(({ pv, score, bound, depth, seldepth, nodes, wdl }) => [pv, score, bound, depth, seldepth, nodes, wdl]);
  const networks = ['evalfile', 'evalfilesmall']
    .map(
      (key) =>
        options.find(({ name }) => name.toLowerCase() === key)?.value ?? engine.greeting.options.get(key)?.default,
    )
    .flatMap((path) => (path ? [printable(basename(path)).slice(0, 190)] : []));
  const build = {
    engine_id: `${PROBE.version}-${sha256(JSON.stringify(answers)).slice(0, 16)}`,
    name: printable(engine.greeting.name).slice(0, 200),
    network: networks.join(', ') || null,
    binary_sha256: await sha256OfFile(command.binary),
    platform: command.wasm ? 'wasm32' : `${process.platform}-${process.arch}`,
  };
  return { build, advice: await adviceOn(engine, command) };
}
