// `--where`: jsep parses the text, and its tree is checked and walked here. Nothing in it is run as code.

import jsep from 'jsep';
import { MoveColumns } from '../../dataset/move-columns.js';
import { InputError, messageOf, must } from '../../errors.js';
import type { Cell, Column, ColumnType } from '../../io/table/columns.js';
import type { Vector } from '../../io/table/vector.js';
import { valuesOf } from '../../io/table/vector-cells.js';
import { printable, quote } from '../../text.js';

/** `null` is the kind of what is always missing, and goes with any other. */
export type ValueKind = 'number' | 'text' | 'boolean' | 'null' | 'struct' | { listOf: ValueKind };

export interface WhereName {
  kind: ValueKind;
  /** The column that must be read for it. */
  column: string;
  isDerived: boolean;
  read(columns: ReadonlyMap<string, Vector>): Cell[];
}

/** The fields of `teacher_moves` that the derived names need. */
export const DERIVED_FROM = ['policy_probability', 'mate_distance'];

type Figure = (moves: MoveColumns, row: number) => Cell;

const matesOf = (moves: MoveColumns, row: number): Float64Array =>
  moves.field('mate_distance').subarray(moves.start(row), moves.end(row));

/** A row without moves has no policy. */
function ofPolicy(figure: Figure): Figure {
  return (moves, row) => (moves.end(row) > moves.start(row) ? figure(moves, row) : null);
}

const DERIVED: Record<string, [ValueKind, Figure]> = {
  entropy: ['number', ofPolicy((moves, row) => moves.entropy(row))],
  top_probability: ['number', ofPolicy((moves, row) => must(moves.field('policy_probability')[moves.top(row)]))],
  has_mate: ['boolean', (moves, row) => matesOf(moves, row).some((mate) => mate > 0)],
  has_mate_score: ['boolean', (moves, row) => matesOf(moves, row).some(Boolean)],
};

function kindOf(type: ColumnType): ValueKind {
  if (type.kind === 'list') return { listOf: kindOf(type.item) };
  if (type.kind === 'null' || type.kind === 'struct') return type.kind;
  if (type.kind === 'bool') return 'boolean';
  return ['string', 'binary', 'date', 'timestamp'].includes(type.kind) ? 'text' : 'number';
}

const DAY_MS = 86_400_000;
const isoText = (ms: number): string | null => new Date(ms).toJSON();

/** As people write the value: a cell holds dates as numbers. */
function readable(type: ColumnType, cell: Cell): Cell {
  if (cell === null) return null;
  if (type.kind === 'list') return (cell as Cell[]).map((item) => readable(type.item, item));
  if (type.kind === 'date') return isoText(Number(cell) * (type.bits === 32 ? DAY_MS : 1))?.slice(0, 10) ?? null;
  if (type.kind === 'timestamp') return isoText(Number(cell) / 1000 ** (type.unit - 1));
  if (typeof cell !== 'string' || kindOf(type) !== 'number') return cell;
  return cell === 'NaN' ? null : Number(cell);
}

function* namesIn(column: string, type: ColumnType, path: string[]): Generator<[string, WhereName]> {
  const inner = (cell: Cell): Cell =>
    path.reduce<Cell>((outer, field) => (outer as Record<string, Cell> | null)?.[field] ?? null, cell);
  const read: WhereName['read'] = (columns) =>
    valuesOf(must(columns.get(column))).map((cell) => readable(type, inner(cell)));
  yield [[column, ...path].join('.'), { kind: kindOf(type), column, isDerived: false, read }];
  for (const field of type.kind === 'struct' ? type.fields : [])
    yield* namesIn(column, field.type, [...path, field.name]);
}

/** A column hides a derived figure of the same name. */
export function whereNames(columns: readonly Column[]): Map<string, WhereName> {
  const names = new Map(columns.flatMap(({ name, type }) => [...namesIn(name, type, [])]));
  for (const [name, [kind, figure]] of Object.entries(DERIVED)) {
    const read: WhereName['read'] = (vectors) => {
      const moves = new MoveColumns(must(vectors.get('teacher_moves')));
      return Array.from({ length: moves.lists.length }, (_, row) => figure(moves, row));
    };
    if (!names.has(name)) names.set(name, { kind, column: 'teacher_moves', isDerived: true, read });
  }
  return names;
}

const MAX_CHARS = 100_000;
const MAX_DEPTH = 200;

/** People come from Python, SQL and JavaScript. */
const SPELLINGS = new Map([
  ['||', 'or'],
  ['&&', 'and'],
  ['!', 'not'],
  ['=', '=='],
]);
for (const [word, precedence] of Object.entries({ or: 1, and: 2, in: 7, 'not in': 7, '=': 6 }))
  for (const spelled of [word, word.toUpperCase()]) jsep.addBinaryOp(spelled, precedence);
for (const word of ['not', 'NOT']) jsep.addUnaryOp(word);
for (const [word, value] of Object.entries({ True: true, False: false, None: null })) jsep.addLiteral(word, value);

const operatorOf = ({ operator }: jsep.UnaryExpression | jsep.BinaryExpression): string =>
  SPELLINGS.get(operator) ?? operator.toLowerCase();

/** jsep reads `not a == b` as `(not a) == b`. In Python and SQL, `not` takes in the whole comparison. */
function withLooseNot(node: jsep.CoreExpression): jsep.CoreExpression {
  if (node.type !== 'BinaryExpression' || ['and', 'or'].includes(operatorOf(node))) return node;
  const left = withLooseNot(node.left as jsep.CoreExpression);
  if (left.type !== 'UnaryExpression' || operatorOf(left) !== 'not') return node;
  return { ...left, argument: { ...node, left: left.argument } };
}

/** The text of `a` or `a.b.c`. */
function dottedName(node: jsep.CoreExpression): string | undefined {
  if (node.type === 'Identifier') return node.name;
  const outer = node.type === 'MemberExpression' && !node.computed && dottedName(node.object as jsep.CoreExpression);
  return outer ? `${outer}.${(node.property as jsep.Identifier).name}` : undefined;
}

/** Level by level, since all else here recurses. */
function refuseDeepTree(tree: jsep.Expression): void {
  for (let level: object[] = [tree], depth = 0; level.length; depth++) {
    if (depth > MAX_DEPTH) throw refusal(`it has over ${MAX_DEPTH} operators in a chain. Use "in" with a list.`);
    level = level.flatMap((node) => Object.values(node).filter((child) => child && typeof child === 'object'));
  }
}

const EXAMPLE = `Write it like 'phase == "endgame" and player_elo >= 2000'.`;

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
interface Term {
  kind: ValueKind;
  /** For messages. */
  text: string;
  at(cells: Cell[][], row: number): Cell;
}

const refusal = (cause: string): InputError => new InputError(`--where: ${cause}`);

const describe = ({ kind, text }: Term): string =>
  `${text} (${typeof kind === 'object' ? 'a list' : kind === 'boolean' ? 'true or false' : kind})`;

const agree = (a: ValueKind, b: ValueKind): boolean => a === 'null' || b === 'null' || (a === b && a !== 'struct');

/** Where a number is needed, a list counts as its length. */
function need(term: Term, kind: ValueKind, operator: string): Term {
  if (kind === 'number' && typeof term.kind === 'object')
    return { ...term, kind, at: (cells, row) => (term.at(cells, row) as Cell[] | null)?.length ?? null };
  if (agree(term.kind, kind)) return term;
  throw refusal(
    `${operator} needs ${kind === 'boolean' ? 'a condition' : `a ${kind}`}, not ${describe(term)}. ${EXAMPLE}`,
  );
}

function join(kind: ValueKind, left: Term, right: Term, operator: string, apply: (a: Cell, b: Cell) => Cell): Term {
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

function binary(operator: string, left: Term, right: Term): Term {
  const both = (kind: ValueKind): [Term, Term] => [need(left, kind, operator), need(right, kind, operator)];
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

function unary(operator: string, argument: Term): Term {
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

function constant(value: Cell, text: string): Term {
  const kind =
    value === null ? 'null' : typeof value === 'string' ? 'text' : typeof value === 'number' ? 'number' : 'boolean';
  return { kind, text: printable(text), at: () => value };
}

function list(items: Term[]): Term {
  const kind = items.find((item) => item.kind !== 'null')?.kind ?? 'null';
  const odd = items.find((item) => !agree(item.kind, kind));
  if (odd) throw refusal(`${describe(odd)} does not go with the rest of its list. Make them all numbers, or all text.`);
  return { kind: { listOf: kind }, text: '[...]', at: (cells, row) => items.map((item) => item.at(cells, row)) };
}

export class Where {
  readonly used: WhereName[] = [];
  private readonly names: Map<string, WhereName>;
  private readonly root: Term;

  constructor(text: string, columns: readonly Column[]) {
    this.names = whereNames(columns);
    if (text.length > MAX_CHARS) throw refusal('it is longer than the limit of 100,000 characters. Shorten it.');
    let tree: jsep.Expression;
    try {
      tree = jsep(text);
    } catch (error) {
      throw refusal(`${printable(messageOf(error))} in ${quote(text)}. ${EXAMPLE}`);
    }
    refuseDeepTree(tree);
    this.root = need(this.termOf(tree), 'boolean', 'it');
  }

  /** Whether each row passes. `columns` has those that the used names need. */
  test(columns: ReadonlyMap<string, Vector>, rows: number): boolean[] {
    const cells = this.used.map((name) => name.read(columns));
    return Array.from({ length: rows }, (_, row) => this.root.at(cells, row) === true);
  }

  private named(text: string): Term {
    const name = this.names.get(text);
    if (!name) {
      const known = printable([...this.names.keys()].join(', '));
      throw refusal(`there is no ${quote(text)}; if it is text, put it in quotes. The names are: ${known}.`);
    }
    if (!this.used.includes(name)) this.used.push(name);
    const place = this.used.indexOf(name);
    return { kind: name.kind, text: printable(text), at: (cells, row) => must(cells[place])[row] ?? null };
  }

  private termOf(given: jsep.Expression | null): Term {
    const inner = (child: jsep.Expression | null): Term => this.termOf(child);
    const node = given && withLooseNot(given as jsep.CoreExpression);
    const name = node && dottedName(node);
    if (name) return this.named(name);
    switch (node?.type) {
      case 'Literal':
        return constant(node.value as Cell, node.raw);
      case 'ArrayExpression':
        return list(node.elements.map(inner));
      // `in ("a", "b")`, as Python and SQL write it.
      case 'SequenceExpression':
        return list(node.expressions.map(inner));
      case 'UnaryExpression':
        return unary(operatorOf(node), inner(node.argument));
      case 'BinaryExpression':
        return binary(operatorOf(node), inner(node.left), inner(node.right));
      case 'CallExpression': {
        const [callee, [argument, ...others]] = [dottedName(node.callee as jsep.CoreExpression), node.arguments];
        if (argument && !others.length && callee === 'abs') return unary('abs', inner(argument));
        if (typeof argument?.value === 'string' && !others.length && callee === 'column')
          return this.named(argument.value);
        throw refusal('the only functions are abs(NUMBER) and column("ANY NAME").');
      }
      default:
        throw refusal(`it is not one condition. ${EXAMPLE}`);
    }
  }
}
