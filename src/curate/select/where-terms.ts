// The operators of `--where`: which kinds of value each takes, and what it makes of them.

import { InputError } from '../../errors.js';
import type { Cell } from '../../io/columns.js';
import { printable } from '../../text.js';
import type { Kind } from './where-names.js';

export const EXAMPLE = `Write it like 'phase == "endgame" and player_elo >= 2000'.`;

/** None of these gets a null. Those of `ORDER` may get two texts. */
const ARITHMETIC = new Map<string, (a: number, b: number) => number>([
  ['+', (a, b) => a + b],
  ['-', (a, b) => a - b],
  ['*', (a, b) => a * b],
  ['/', (a, b) => a / b],
  ['%', (a, b) => a % b],
]);
const ORDER = new Map<string, (a: number, b: number) => boolean>([
  ['<', (a, b) => a < b],
  ['<=', (a, b) => a <= b],
  ['>', (a, b) => a > b],
  ['>=', (a, b) => a >= b],
]);

/** A part of the expression. `cells` has a column for each name that is used. */
export interface Term {
  kind: Kind;
  /** For messages. */
  text: string;
  at(cells: Cell[][], row: number): Cell;
}

export const refusal = (cause: string): InputError => new InputError(`--where: ${cause}`);

const describe = ({ kind, text }: Term): string =>
  `${text} (${typeof kind === 'object' ? 'a list' : kind === 'boolean' ? 'true or false' : kind})`;

const agree = (a: Kind, b: Kind): boolean => a === 'null' || b === 'null' || (a === b && a !== 'struct');

/** Where a number is needed, a list counts as its length. */
export function need(term: Term, kind: Kind, operator: string): Term {
  if (kind === 'number' && typeof term.kind === 'object')
    return { ...term, kind, at: (cells, row) => (term.at(cells, row) as Cell[] | null)?.length ?? null };
  if (agree(term.kind, kind)) return term;
  throw refusal(
    `${operator} needs ${kind === 'boolean' ? 'a condition' : `a ${kind}`}, not ${describe(term)}. ${EXAMPLE}`,
  );
}

function join(kind: Kind, left: Term, right: Term, operator: string, apply: (a: Cell, b: Cell) => Cell): Term {
  return {
    kind,
    text: `${left.text} ${operator} ${right.text}`,
    at: (cells, row) => apply(left.at(cells, row), right.at(cells, row)),
  };
}

function membership(left: Term, right: Term, operator: string): Term {
  const item = typeof right.kind === 'object' ? right.kind.listOf : right.kind === 'text' ? 'text' : 'struct';
  if (right.kind !== 'null' && (item === 'struct' || !agree(left.kind, item)))
    throw refusal(
      `cannot look for ${describe(left)} in ${describe(right)}. Write it like 'phase in ["opening", "endgame"]'.`,
    );
  const has = (a: Cell, b: Cell): boolean =>
    typeof b === 'string' ? a !== null && b.includes(a as string) : (b as Cell[] | null)?.includes(a) === true;
  return join('boolean', left, right, operator, operator === 'in' ? has : (a, b) => !has(a, b));
}

export function binary(operator: string, left: Term, right: Term): Term {
  const both = (kind: Kind): [Term, Term] => [need(left, kind, operator), need(right, kind, operator)];
  if (operator === 'and') return join('boolean', ...both('boolean'), operator, (a, b) => a === true && b === true);
  if (operator === 'or') return join('boolean', ...both('boolean'), operator, (a, b) => a === true || b === true);
  if (operator === 'in' || operator === 'not in') return membership(left, right, operator);
  const [compute, compare] = [ARITHMETIC.get(operator), ORDER.get(operator)];
  if (compute)
    return join('number', ...both('number'), operator, (a, b) =>
      a === null || b === null ? null : compute(a as number, b as number),
    );
  if (!compare && operator !== '==' && operator !== '!=') throw refusal(`there is no operator ${operator}. ${EXAMPLE}`);
  const hasLength =
    [left, right].some(({ kind }) => kind === 'number') && [left, right].some(({ kind }) => typeof kind === 'object');
  const [a, b] = hasLength ? both('number') : [left, right];
  if (!agree(a.kind, b.kind) || (compare && a.kind === 'boolean'))
    throw refusal(`cannot compare ${describe(a)} with ${describe(b)}. ${EXAMPLE}`);
  if (!compare) return join('boolean', a, b, operator, (x, y) => (x === y) === (operator === '=='));
  return join('boolean', a, b, operator, (x, y) => x !== null && y !== null && compare(x as number, y as number));
}

export function unary(operator: string, argument: Term): Term {
  if (!['not', '-', 'abs'].includes(operator)) throw refusal(`there is no operator ${operator}. ${EXAMPLE}`);
  const { at } = need(argument, operator === 'not' ? 'boolean' : 'number', operator);
  const text = `${operator}(${argument.text})`;
  if (operator === 'not') return { kind: 'boolean', text, at: (cells, row) => at(cells, row) !== true };
  const apply = operator === '-' ? (value: number): number => -value : Math.abs;
  return {
    kind: 'number',
    text,
    at: (cells, row) => (at(cells, row) === null ? null : apply(at(cells, row) as number)),
  };
}

export function constant(value: Cell, text: string): Term {
  const kind =
    value === null ? 'null' : typeof value === 'string' ? 'text' : typeof value === 'number' ? 'number' : 'boolean';
  return { kind, text: printable(text), at: () => value };
}

export function list(items: Term[]): Term {
  const kind = items.find((item) => item.kind !== 'null')?.kind ?? 'null';
  const odd = items.find((item) => !agree(item.kind, kind));
  if (odd) throw refusal(`${describe(odd)} does not go with the rest of its list. Make them all numbers, or all text.`);
  return { kind: { listOf: kind }, text: '[...]', at: (cells, row) => items.map((item) => item.at(cells, row)) };
}
