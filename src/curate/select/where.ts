// `--where`: jsep parses the text, and its tree is checked and walked here. Nothing in it is run as code.

import jsep from 'jsep';
import { messageOf, must } from '../../errors.js';
import type { Cell, Column } from '../../io/columns.js';
import type { Vector } from '../../io/vector.js';
import { printable, quote } from '../../text.js';
import { type Name, whereNames } from './where-names.js';
import { binary, constant, EXAMPLE, list, need, refusal, type Term, unary } from './where-terms.js';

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

export class Where {
  readonly used: Name[] = [];
  private readonly names: Map<string, Name>;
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
