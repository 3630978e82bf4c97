// Reads the test sets of `--exclude` and `--overlap`: suites, puzzle files, plans, datasets, token folders and games.

import { setImmediate } from 'node:timers/promises';
import type { Chess } from 'chessops/chess';
import { parseUciMove } from '../chess/moves.js';
import { parsePosition, trustedPosition } from '../chess/position.js';
import { keyOfChess, positionKey } from '../chess/position-key.js';
import { type JobContext, type Progress, withProgress } from '../context.js';
import { readPlanRows } from '../dataset/plan-rows.js';
import type { Rejection } from '../dataset/rejections.js';
import type { PlanRow } from '../dataset/row.js';
import { InputError } from '../errors.js';
import { sha256 } from '../io/hash.js';
import { NumberSet } from '../io/number-set.js';
import { solutionColumn } from '../plan/formats/puzzles.js';
import { Plan } from '../plan/plan.js';
import { type ParsedRow, placeOfRow } from '../plan/row.js';
import type { Exclusion, InputRecord } from '../splits/holdout.js';
import { haveIdsFromMoves, type Parent } from '../splits/inherit.js';
import { isOriginColumn, originReader } from '../splits/row-origin.js';
import { playerNumber, StoredGameCollector, type TestSet } from '../splits/stored-games.js';
import { type DatasetManifest, isDataset, type TokensManifest } from '../store/manifest.js';
import { openFolder } from '../store/open.js';
import { parentOf, recordFolder } from '../store/parents.js';
import { readTokenGames, refuseDamagedTokens } from '../store/token-games.js';
import { formatCount, plural, quote } from '../text.js';
import { type Rejected, readGames } from './batch.js';
import { explain } from './explain.js';
import { type Game, playMainLine } from './game.js';
import { gamesIn } from './read.js';
import { gameOfTokens, idsOfGame, type KnownGame } from './recognise.js';
import { findSourceFiles, recordFiles, type SourceFile } from './sources.js';
import { playersOf, tagValue } from './tags.js';

/** They are held in memory. */
const MAX_POSITIONS = 100_000_000;

export interface TestSets {
  testSet: TestSet;
  records: Exclusion[];
  /** Those that gen-policy made. */
  parents: Parent[];
}

class TestSetReader {
  readonly positions = new NumberSet();
  readonly heldOutPlayers = new NumberSet();
  readonly stored = new StoredGameCollector();
  readonly parents: Parent[] = [];
  /** The sum of one test set's position keys, which is the same for any order and format. */
  private sum = 0;

  constructor(
    private readonly chess960: boolean,
    private readonly progress: Progress,
    private readonly context: JobContext,
  ) {}

  async read(path: string): Promise<Exclusion[]> {
    const positionsBefore = this.progress.done;
    const gamesBefore = this.stored.gamesAdded;
    this.sum = 0;
    const inputs = await this.addPath(path);
    // Comparing with nothing would pass for a clean result.
    if (this.progress.done === positionsBefore)
      throw new InputError(`${path} holds no valid position. Check the file.`);
    const contents = sha256(`${this.sum} ${this.stored.gamesAdded > gamesBefore}`).slice(0, 16);
    return inputs.map((input) => ({ ...input, contents }));
  }

  private async addPath(path: string): Promise<InputRecord[]> {
    const { manifest } = await openFolder(path);
    if (manifest && (isDataset(manifest) || manifest.kind === 'tokens')) {
      await (manifest.kind === 'tokens' ? this.addTokens(path, manifest) : this.addDataset(path, manifest));
      return [await recordFolder(path)];
    }
    const files = await findSourceFiles(path, this.context.log);
    for (const file of files) await (file.kind === 'positions' ? this.addList(file) : this.addGames(file));
    return recordFiles(path, files, this.context.signal);
  }

  private async addDataset(folder: string, manifest: DatasetManifest): Promise<void> {
    this.makeRoom(folder, manifest.rows);
    const solutions = manifest.extra_columns[solutionColumn(manifest.extra_columns)]?.name;
    const names = manifest.extra_columns
      .map(({ name }) => name)
      .filter((name) => name === solutions || isOriginColumn(name));
    const rows = readPlanRows(folder, manifest, names);
    await this.addRows(folder, rows, names, names.indexOf(solutions ?? ''), [parentOf(folder, manifest)]);
  }

  private async addList({ path, member }: SourceFile): Promise<void> {
    const reading = { chess960: this.chess960, member, isSource: true, isCompared: true };
    const plan = await Plan.open(path, reading, this.context.signal);
    this.makeRoom(path, plan.rows);
    const { extraColumns, rows, parents } = plan;
    const names = extraColumns.map(({ name }) => name);
    await this.addRows(path, plan.read([{ first: 0, end: rows }]), names, solutionColumn(extraColumns), parents);
  }

  private async addTokens(folder: string, manifest: TokensManifest): Promise<void> {
    await refuseDamagedTokens(folder, manifest, this.context.signal);
    this.parents.push(parentOf(folder, manifest));
    for await (const games of readTokenGames(folder, manifest)) {
      for (const game of games) {
        this.addMoves(gameOfTokens(game), game.split);
        this.stored.addGame([game.id], game.split);
        for (const name of game.players) {
          this.stored.addPlayer(name, game.split);
          this.holdOut(name, game.split);
        }
      }
      this.makeRoom(folder, 0);
      this.context.signal.throwIfAborted();
    }
  }

  private async addGames(file: SourceFile): Promise<void> {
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
      this.makeRoom(name, 0);
      await setImmediate(undefined, { signal });
    }
    if (faulty) log.warn(`${plural(faulty, 'game')} of ${name} cannot be compared in full. The first is at ${first}`);
  }

  /** Returns the game's fault, if that hides any of its positions. */
  private addGame(game: Game | Rejected): Rejected | undefined {
    // A suite in PGN may give only a FEN tag.
    if ('reason' in game)
      return this.addText(tagValue(game.tags, 'FEN') ?? '') && game.reason === 'no_moves' ? undefined : game;
    for (const name of playersOf(game.tags)) this.stored.addPlayer(name, '');
    return this.addMoves(game, '') ? undefined : { ...game, reason: 'illegal_move' };
  }

  /** False if a move is illegal. */
  private addMoves(game: KnownGame, split: string): boolean {
    let board: Chess | undefined;
    const moves = playMainLine(game, (chess) => {
      board = chess;
      this.add(keyOfChess(chess));
    });
    // The replay has gone on with that board, so it now holds the last position.
    this.add(keyOfChess(board ?? game.start.chess));
    this.stored.addGame(idsOfGame(game, moves), split);
    return moves !== undefined;
  }

  private async addRows(
    path: string,
    batches: AsyncIterable<(PlanRow | ParsedRow | Rejection)[]>,
    names: string[],
    solutions: number,
    parents: Parent[],
  ): Promise<void> {
    const { log, signal } = this.context;
    const originOf = originReader(names);
    const hasIdsFromMoves = haveIdsFromMoves(parents);
    const isByPlayer = parents.some(({ holdout }) => holdout.split_by === 'player');
    this.parents.push(...parents);
    let [faulty, first] = [0, ''];
    for await (const rows of batches) {
      signal.throwIfAborted();
      for (const row of rows) {
        if ('fen' in row) {
          const split = 'split' in row ? row.split : (row.givenSplit ?? '');
          const origin = originOf({ ...row, split });
          this.stored.addRow(origin, hasIdsFromMoves);
          if (isByPlayer) this.holdOut(origin.player, split);
        }
        // A rejected row's fault may lie in another column than the position.
        const fault = 'fen' in row ? this.addRow(row, solutions) : !this.addText(row.input) && row.reason;
        if (!fault || faulty++) continue;
        first = `${placeOfRow(row)}: ${fault}`;
      }
    }
    if (faulty)
      log.warn(`${plural(faulty, 'row')} of ${path} cannot be compared in full. The first is at ${first}. Correct it.`);
  }

  /** Returns what is wrong with its solution, if anything is. */
  private addRow({ fen, extras }: PlanRow | ParsedRow, solutions: number): string | undefined {
    this.add(positionKey(fen));
    if (solutions < 0) return undefined;
    const { chess } = trustedPosition(fen, this.chess960);
    for (const [ply, uci] of (String(extras[solutions] ?? '').match(/\w+/g) ?? []).entries()) {
      const move = parseUciMove(chess, uci);
      // In a plan or dataset made from puzzles, the first move has been played already.
      if (!move && ply === 0) continue;
      if (!move) return `${quote(uci)} in the solution is not legal`;
      chess.play(move);
      this.add(keyOfChess(chess));
    }
    return undefined;
  }

  private holdOut(player: string | undefined, split: string): void {
    if (player && split !== 'train') this.heldOutPlayers.add(playerNumber(player));
  }

  private addText(text: string): boolean {
    const position = parsePosition(text, this.chess960);
    if (position.ok) this.add(keyOfChess(position.value.chess));
    return position.ok;
  }

  private add(key: number): void {
    this.positions.add(key);
    this.sum = (this.sum + key) % 2 ** 52;
    this.progress.advance();
  }

  private makeRoom(path: string, rows: number): void {
    if (this.positions.size + rows > MAX_POSITIONS)
      throw new InputError(
        `${path} brings the positions to compare over the limit of ${formatCount(MAX_POSITIONS)}. Divide it.`,
      );
    this.positions.reserve(this.positions.size + rows);
  }
}

/** Undefined without paths. `chess960` is that of the rows that they will be compared with. */
export async function readTestSets(
  paths: readonly string[],
  chess960: boolean,
  context: JobContext,
): Promise<TestSets | undefined> {
  if (!paths.length) return undefined;
  return withProgress(context, { title: 'Reading positions', unit: 'rows', total: undefined }, async (progress) => {
    const reader = new TestSetReader(chess960, progress, context);
    const records: Exclusion[] = [];
    for (const path of paths) records.push(...(await reader.read(path)));
    const { positions, heldOutPlayers, stored, parents } = reader;
    const testSet = { ...stored.finish(), positions: positions.share(), heldOutPlayers: heldOutPlayers.share() };
    return { testSet, records, parents };
  });
}
