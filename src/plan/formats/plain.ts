// Stockfish's text format for training data: lines of `fen`, `move`, `score`, `ply` and `result`, and then `e`.

import { gameIdOfPosition } from '../../splits/row-origin.js';
import { NOT_A_POSITION } from './fen-list.js';
import type { Lines, RecordSource, TextRecord } from './records.js';

const KEYS = ['fen', 'move', 'score', 'ply', 'result'];
const NAMES = ['fen', 'played_move', 'score', 'source_ply', 'result', 'source_game_id'];
const [FEN, PLY, RESULT, GAME] = [0, 3, 4, 5];
const MAX_GAME_ROWS = 2000;

type Entry = TextRecord<string>;

/** The file's result is 1, 0 or -1 for the side to move. */
function resultOf({ values }: Entry): string | undefined {
  const forWhite = Number(values[RESULT]) * (values[FEN]?.includes(' w ') ? 1 : -1);
  return ['0-1', '1/2-1/2', '1-0'][forWhite + 1];
}

/** The format names no games, but writes each in order. Its last position names it, since first ones repeat. */
function asGame(entries: Entry[]): Entry[] {
  const fields = (entries.at(-1)?.values[FEN] ?? '').split(/\s+/);
  const id = gameIdOfPosition(`${fields.slice(0, 4).join(' ')} 0 1`);
  for (const entry of entries) [entry.values[RESULT], entry.values[GAME]] = [resultOf(entry), id];
  return entries;
}

const continues = (last: Entry, next: Entry): boolean =>
  Number(next.values[PLY]) > Number(last.values[PLY]) && resultOf(next) === resultOf(last);

async function* readEntries(lines: Lines): AsyncGenerator<Entry[]> {
  let line = 0;
  const game: Entry[] = [];
  let open: Entry | undefined;
  let done: Entry[] = [];
  const close = (entry: Entry, fault?: string): void => {
    const last = game.at(-1);
    if (last && (!continues(last, entry) || game.length === MAX_GAME_ROWS)) done.push(...asGame(game.splice(0)));
    game.push(fault ? { ...entry, fault, text: entry.values[FEN] ?? '' } : entry);
    open = undefined;
  };
  const cut = 'the entry does not end with a line "e"';
  for await (const batch of lines()) {
    for (const text of batch) {
      line++;
      if (NOT_A_POSITION.test(text.trim())) continue;
      const [key = '', ...words] = text.trim().split(/\s+/);
      if (key === 'fen' && open) close(open, cut);
      const entry: Entry = open ?? { values: [], line };
      open = entry;
      if (key === 'e') close(entry);
      else if (KEYS.includes(key)) entry.values[KEYS.indexOf(key)] = words.join(' ');
      else Object.assign(entry, { fault: `line ${line} is none of ${KEYS.join(', ')} and e`, text });
    }
    yield done;
    done = [];
  }
  if (open) close(open, open.values[RESULT] === undefined ? cut : undefined);
  yield done.concat(asGame(game));
}

export const plainSource = (lines: Lines): RecordSource<string> => ({
  names: NAMES,
  records: () => readEntries(lines),
});
