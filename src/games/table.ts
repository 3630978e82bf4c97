// Rows of a table as games: which columns stand for which tags, under the names that sites and data sets use.

import { START_FEN, withoutClocks } from '../chess/position.js';
import type { Cell } from '../io/table/columns.js';
import { bareName, MISSING, MOVE_COLUMNS } from '../plan/table.js';
import type { TableGame } from './batch.js';
import { splitGames } from './pgn.js';
import { findTag, tagValue } from './tags.js';

const forColor = (tag: string, names: string): [string, string][] =>
  ['White', 'Black'].map((color) => [`${color}${tag}`, names.replaceAll('$', color.toLowerCase())]);

/** Bare names, best first. A nested field is named by its path, as in `players.white.rating`. */
const NAMES = new Map(
  [
    ...forColor('', '$ $name $username $player $id players$username players$userid'),
    ...forColor('Elo', '$elo $rating elo$ rating$ players$rating'),
    ...forColor('Title', '$title players$usertitle'),
    ...forColor('Ending', '$result'),
    ...Object.entries({
      Site: 'site url gameurl link',
      Result: 'result',
      Winner: 'winner',
      Termination: 'termination victorystatus endtype status',
      TimeControl: 'timecontrol',
      Minutes: 'incrementcode timeincrement',
      Base: 'clockinitial',
      Increment: 'clockincrement',
      Speed: 'speed timeclass',
      Clocks: 'clocks',
      Variant: 'variant variantkey rules',
      SetUp: 'setup',
      FEN: 'fen',
      Start: 'initialfen initialsetup startfen startingfen startposition initialposition',
    }),
  ].map(([field, names]) => [field, names.split(' ')]),
);
const AS_TAGS = 'White Black WhiteElo BlackElo WhiteTitle BlackTitle Site Variant SetUp'.split(' ');
const KNOWN = new Set([...MOVE_COLUMNS, ...[...NAMES.values()].flat()]);
const NESTS = new Set(
  'players playerswhite playersblack playerswhiteuser playersblackuser white black clock variant'.split(' '),
);

/** Whether `gamesOfRow` has a use for the column. */
export const isGameColumn = (name: string): boolean => KNOWN.has(bareName(name)) || NESTS.has(bareName(name));

type Fields = Map<string, Cell>;

function addField(fields: Fields, name: string, cell: Cell | undefined): void {
  if (cell === null || cell === undefined) return;
  if (typeof cell === 'object' && !Array.isArray(cell) && NESTS.has(name)) {
    for (const [key, inner] of Object.entries(cell)) addField(fields, name + bareName(key), inner);
  } else if (!KNOWN.has(name) || fields.has(name) || (Array.isArray(cell) && !cell.length)) return;
  // A dash is PGN's time control for correspondence.
  else if (typeof cell !== 'string' || !MISSING.test(cell) || (cell === '-' && name === 'timecontrol'))
    fields.set(name, cell);
}

const asBytes = (text: string): string => (/[^\0-\x7f]/.test(text) ? Buffer.from(text).toString('latin1') : text);

const RESULTS = new Map(Object.entries({ white: '1-0', black: '0-1', draw: '1/2-1/2', '0.5-0.5': '1/2-1/2' }));
const DRAWN = /draw|agree|stalemate|repetition|insufficient|50|fifty/i;

/** One that cannot be told is passed on as it is written, so that it gets reported. */
function resultOfRow(text: (field: string) => string | undefined): string | undefined {
  const given = text('Result');
  if (/^(1-0|0-1|1\/2|\*)/.test(given ?? '')) return given;
  const winner = ['White', 'Black'].find((color) => text(`${color}Ending`) === 'win');
  const named = [given, text('Winner'), winner].map((word) => RESULTS.get(word?.toLowerCase() ?? '')).find(Boolean);
  const isDrawn = DRAWN.test(`${text('Termination')} ${text('WhiteEnding')}`);
  return named ?? (isDrawn ? '1/2-1/2' : (given ?? text('Winner')));
}

function tagsOf(fields: Fields): Map<string, string> {
  const text = (field: string): string | undefined => {
    const name = NAMES.get(field)?.find((known) => fields.has(known));
    return name && String(fields.get(name)).trim();
  };
  const start = text('Start');
  const isUsualStart = start === 'startpos' || start?.startsWith(withoutClocks(START_FEN));
  const found: Record<string, string | undefined> = {
    ...Object.fromEntries(AS_TAGS.map((tag) => [tag, text(tag)])),
    Result: resultOfRow(text),
    Termination: text('Termination') ?? [text('WhiteEnding'), text('BlackEnding')].find((word) => word !== 'win'),
    TimeControl:
      text('TimeControl') ??
      text('Minutes')?.replace(/^[\d.]+/, '$& min') ??
      (text('Base') ? `${text('Base')}+${text('Increment') ?? 0}` : text('Speed')),
    // Some sites give every game its start position, which does not make it a set-up one.
    FEN: isUsualStart && /^(standard|chess|)$/i.test(text('Variant') ?? '') ? undefined : (start ?? text('FEN')),
  };
  const tags = new Map([['Event', '']]);
  for (const [tag, value] of Object.entries(found)) if (value !== undefined) tags.set(tag, asBytes(value));
  return tags;
}

/** Tags within the cell come first; the row's other columns fill in. */
function gamesOfPgn(pgn: string, rowTags: Map<string, string>, line: number): TableGame[] {
  const games = [...splitGames(pgn)];
  const own = games.find(({ tags }) => tags.size)?.tags;
  for (const [name, value] of rowTags) if (own && tagValue(own, name) === undefined) own.set(name, value);
  return games.map(({ tags, movetext, doubt }) => ({ tags, movetext, doubt, line }));
}

/** A row's game, or its games if a cell of PGN holds several. `names` are bare. */
export function gamesOfRow(names: readonly string[], cells: readonly (Cell | undefined)[], line: number): TableGame[] {
  const fields: Fields = new Map();
  for (const [place, name] of names.entries()) addField(fields, name, cells[place]);
  const tags = tagsOf(fields);
  const column = MOVE_COLUMNS.find((name) => fields.has(name));
  const cell = fields.get(column ?? '') ?? '';
  const moves = Array.isArray(cell) ? cell : [cell];
  if (moves.some((move) => typeof move === 'object'))
    return [{ tags, movetext: '', line, fault: 'its moves are neither text nor a list of text' }];
  const text = asBytes(moves.join(' '));
  if (/^\[.*' \.\.\.\s+'/s.test(text))
    return [{ tags, movetext: '', line, fault: 'NumPy has left out moves at "..."' }];
  if (text.includes('"') && findTag(text, 0) < text.length) return gamesOfPgn(text, tags, line);
  // Lichess's API gives clocks in hundredths of a second.
  const clocks = fields.has('clockinitial') ? fields.get('clocks') : undefined;
  return [
    {
      tags,
      // Transcripts for language models begin with a semicolon, which in PGN would begin a comment.
      movetext: text.includes('.') ? text.replace(/^;(?=1\.)/, '') : text.replaceAll(';', ' '),
      line,
      clocks: Array.isArray(clocks) ? clocks.map((clock) => Number(clock) / 100) : undefined,
    },
  ];
}
