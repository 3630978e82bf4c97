// Every position of suites, puzzle files, plans, datasets and games: what `--exclude` and `--overlap` compare with.

import { setImmediate } from 'node:timers/promises';
import type { Chess } from 'chessops/chess';
import { parseUciMove } from '../chess/moves.js';
import { makePositionFen, parsePosition, trustedPosition } from '../chess/position.js';
import { positionKey } from '../chess/position-key.js';
import { type JobContext, type Progress, withProgress } from '../context.js';
import { readPlanRows } from '../dataset/plan-rows.js';
import type { Rejection } from '../dataset/rejections.js';
import type { PlanRow } from '../dataset/row.js';
import { InputError } from '../errors.js';
import { NumberSet } from '../io/number-set.js';
import { solutionColumn } from '../plan/formats/puzzles.js';
import { Plan } from '../plan/plan.js';
import { type DatasetManifest, isDataset } from '../store/manifest.js';
import { openFolder } from '../store/open.js';
import type { InputRecord } from '../store/provenance.js';
import { formatCount, plural, quote } from '../text.js';
import { type Rejected, readGames } from './batch.js';
import { explain } from './explain.js';
import { type Game, playMainLine } from './game.js';
import { recordDataset, recordFiles } from './input-records.js';
import { gamesIn } from './read.js';
import { findSourceFiles, type SourceFile } from './sources.js';
import { tagValue } from './tags.js';

/** They are held in memory. */
const MAX_POSITIONS = 100_000_000;

export interface PositionSet {
  /** Each one's `positionKey`. */
  keys: NumberSet;
  inputs: InputRecord[];
}

type ListedRow = Pick<PlanRow, 'index' | 'fen' | 'extras'> & { line?: number | undefined };

class Collector {
  readonly keys = new NumberSet();

  constructor(
    private readonly chess960: boolean,
    private readonly progress: Progress,
    private readonly context: JobContext,
  ) {}

  async addDataset(folder: string, manifest: DatasetManifest): Promise<void> {
    this.expect(folder, manifest.rows);
    const solutions = manifest.extra_columns[solutionColumn(manifest.extra_columns)];
    const batches = readPlanRows(folder, manifest, solutions ? [solutions.name] : []);
    await this.addRows(folder, batches, solutions ? 0 : -1);
  }

  async addList({ path, member }: SourceFile): Promise<void> {
    const reading = { chess960: this.chess960, member, isSource: true, isCompared: true };
    const plan = await Plan.open(path, reading, this.context.signal);
    this.expect(path, plan.rows);
    await this.addRows(path, plan.read([{ first: 0, end: plan.rows }]), solutionColumn(plan.extraColumns));
  }

  async addGames(file: SourceFile): Promise<void> {
    const { log, signal } = this.context;
    const { name, hasRows, batches } = gamesIn(file, () => undefined, signal);
    let [lines, faulty, first] = [0, 0, ''];
    for await (const batch of batches) {
      const games = readGames(batch, { chess960: this.chess960 }, false);
      let next = games.next();
      for (; !next.done; next = games.next()) {
        const fault = this.addGame(next.value);
        if (!fault || faulty++) continue;
        const { line, cause, advice } = explain(fault);
        first = `${hasRows ? 'row' : 'line'} ${lines + line}: ${cause}. ${advice}`;
      }
      lines += next.value;
      this.expect(name, 0);
      await setImmediate(undefined, { signal });
    }
    if (faulty) log.warn(`${plural(faulty, 'game')} of ${name} cannot be compared in full. The first is at ${first}`);
  }

  /** Returns the game's fault, if that hides any of its positions. */
  private addGame(game: Game | Rejected): Rejected | undefined {
    // A suite in PGN may give only a FEN tag.
    const isSetUp = 'reason' in game && this.addText(tagValue(game.tags, 'FEN') ?? '');
    if ('reason' in game) return isSetUp && game.reason === 'no_moves' ? undefined : game;
    let board: Chess | undefined;
    const moves = playMainLine(game, (chess) => {
      board = chess;
      this.add(makePositionFen(chess));
    });
    // That board has been played on to the end, or to the illegal move.
    this.add(board ? makePositionFen(board) : game.start.fen);
    return moves ? undefined : { ...game, reason: 'illegal_move' };
  }

  private async addRows(
    path: string,
    batches: AsyncIterable<(ListedRow | Rejection)[]>,
    solutions: number,
  ): Promise<void> {
    const { log, signal } = this.context;
    let [faulty, first] = [0, ''];
    for await (const rows of batches) {
      signal.throwIfAborted();
      for (const row of rows) {
        // A rejected row's fault may lie in another column than the position.
        const fault = 'fen' in row ? this.addRow(row, solutions) : !this.addText(row.input) && row.reason;
        if (!fault || faulty++) continue;
        first = `${row.line ? `line ${row.line}` : `row ${'fen' in row ? row.index : row.plan_index}`}: ${fault}`;
      }
    }
    if (faulty)
      log.warn(`${plural(faulty, 'row')} of ${path} cannot be compared in full. The first is at ${first}. Correct it.`);
  }

  /** Returns what is wrong with its solution, if anything is. */
  private addRow({ fen, extras }: ListedRow, solutions: number): string | undefined {
    this.add(fen);
    if (solutions < 0) return undefined;
    const { chess } = trustedPosition(fen, this.chess960);
    for (const [ply, uci] of (String(extras[solutions] ?? '').match(/\w+/g) ?? []).entries()) {
      const move = parseUciMove(chess, uci);
      // In a plan or dataset made from puzzles, the first move has been played already.
      if (!move && ply === 0) continue;
      if (!move) return `${quote(uci)} in the solution is not legal`;
      chess.play(move);
      this.add(makePositionFen(chess));
    }
    return undefined;
  }

  private addText(text: string): boolean {
    const position = parsePosition(text, this.chess960);
    if (position.ok) this.add(position.value.fen);
    return position.ok;
  }

  private add(fen: string): void {
    this.keys.add(positionKey(fen));
    this.progress.advance();
  }

  private expect(path: string, rows: number): void {
    if (this.keys.size + rows > MAX_POSITIONS)
      throw new InputError(
        `${path} brings the positions to compare over the limit of ${formatCount(MAX_POSITIONS)}. Divide it.`,
      );
    this.keys.reserve(this.keys.size + rows);
  }
}

async function collect(path: string, collector: Collector, { log, signal }: JobContext): Promise<InputRecord[]> {
  const { manifest } = await openFolder(path);
  if (manifest && isDataset(manifest)) {
    await collector.addDataset(path, manifest);
    const { file, sha256 } = await recordDataset(path, manifest);
    return [{ file, sha256 }];
  }
  const files = await findSourceFiles(path, log);
  for (const file of files) await (file.kind === 'positions' ? collector.addList(file) : collector.addGames(file));
  return recordFiles(path, files, signal);
}

/** `chess960` is that of the rows that the positions will be compared with. */
export function readPositionSet(
  paths: readonly string[],
  chess960: boolean,
  context: JobContext,
): Promise<PositionSet> {
  return withProgress(context, { title: 'Reading positions', unit: 'rows', total: undefined }, async (progress) => {
    const collector = new Collector(chess960, progress, context);
    const inputs: InputRecord[] = [];
    for (const path of paths) {
      const before = progress.done;
      inputs.push(...(await collect(path, collector, context)));
      // Comparing with nothing would pass for a clean result.
      if (progress.done === before) throw new InputError(`${path} holds no valid position. Check the file.`);
    }
    return { keys: collector.keys, inputs };
  });
}
