// Random chains of commands, over games in mixed spellings. CHAINS=200 draws more of them.
import { expect, it } from 'vitest';
import { seededRandom } from '../../src/random.js';
import { editManifest, newFile, newPath, pgnOf, QUICK, randomGame, run } from '../support/index.js';
import { boardOf, leaksIn, ratingOfGame, samplesIn } from '../support/leak-oracle.js';
import { SPELLINGS, spelled } from '../support/spellings.js';

const PLAYERS = 14;
const games = Array.from({ length: 42 }, (_, n) => ({
  ...randomGame(n, 36),
  n,
  players: [n % PLAYERS, (n + 1 + Math.floor(n / PLAYERS)) % PLAYERS],
}));

/** Each export lacks another fifth of the games, and has its own way with moves and names. */
const exports = Object.entries({ san: 'P, A', needless: 'P,A', long: 'p ,  a', uci: 'P,a' }).flatMap(
  ([spelling, name], at) => {
    const rows = games
      .filter(({ n }) => n % 5 !== at)
      .map((game) => {
        const [White, Black] = game.players.map((player) => `${name}${player}`);
        const rating = ratingOfGame(game.n);
        return [spelled(game, SPELLINGS[spelling]), { White, Black, WhiteElo: rating, BlackElo: rating }];
      });
    const lines = rows.map(([moves, tags]) => [moves.join(' '), ...Object.values(tags)].join('\t'));
    return [
      newFile(`${spelling}.pgn`, rows.map((row) => pgnOf(...row)).join('')),
      newFile(`${spelling}.tsv`, ['moves\twhite\tblack\twhite_elo\tblack_elo', ...lines]),
    ];
  },
);

const NOTHING = { games: [], players: [], positions: [] };
const join = (...all) => Object.fromEntries(Object.keys(NOTHING).map((key) => [key, all.flatMap((one) => one[key])]));

const suite = games.filter(({ n }) => n % 2).flatMap(({ fens }) => fens.slice(14, 28));
const someGames = games.filter(({ n }) => n % 4 === 1);
const TEST_SETS = [
  { path: newFile('suite.fen', suite), ...NOTHING, positions: suite.map(boardOf) },
  {
    path: newFile('held.pgn', someGames.map((game) => pgnOf(spelled(game, SPELLINGS.long))).join('')),
    ...NOTHING,
    games: someGames,
  },
];

/** What the user has been promised of an output: its `rule`, its `testSets`, and what its ancestors `held` out. */
class Chain {
  leaks = [];
  log = [];
  done = [];
  plans = [];
  datasets = [];

  constructor(seed, afterStep) {
    this.random = seededRandom(`chain ${seed}`);
    this.afterStep = afterStep;
  }

  pick = (items) => items[Math.floor(this.random() * items.length)];
  maybe = (chance, items) => (this.random() < chance ? items : []);
  sources = () => [this.pick(exports), this.pick(exports)];
  drawing = () => ['--per-game', 2, '--seed', this.pick([0, 1, 2]), ...this.maybe(0.5, ['--history'])];
  newRule = () => ({
    by: this.pick(['game', 'player']),
    splits: this.pick(['3,1,1', '2,0,1']),
    seed: this.pick([0, 1]),
  });
  flagsOf = ({ by, splits, seed }) => ['--split-by', by, '--splits', splits, '--split-seed', seed];

  /** A refusal is as good as a clean output. */
  async make(step, args, { parents = [], rule = parents[0].rule, exclude = [], isDealtAnew = false }) {
    const path = newPath(args[0] === 'plan' ? 'plan.parquet' : 'out');
    const command = [...args, ...exclude.flatMap((set) => ['--exclude', set.path]), '--output', path];
    const { code } = await run(command, { code: [0, 2] });
    this.log.push(`${code}: ${command.join(' ')}`);
    if (code) return;
    this.done.push(step);
    const samples = samplesIn(path, games);
    const own = samples.filter(({ split }) => split !== 'train');
    const isByPlayer = [rule, ...parents.map((parent) => parent.rule)].some(({ by }) => by === 'player');
    const held = join(...(isDealtAnew ? [] : parents.map((parent) => parent.held)), {
      ...NOTHING,
      games: own.map(({ game }) => game),
      players: isByPlayer ? own.flatMap(({ movers }) => movers) : [],
    });
    const testSets = [...new Set([...parents.flatMap((parent) => parent.testSets), ...exclude])];
    this.leaks.push(...leaksIn(samples, join(held, ...testSets)).map((leak) => `${step}: ${leak}`));
    const made = { path, rule, held, testSets, samples };
    if (args[0] === 'plan') this.plans.push(made);
    else if (!['export', 'tokenize'].includes(step)) {
      this.datasets.push(made);
      this.afterStep?.(path);
    }
    return made;
  }

  /** The user may or may not remember what the parents left out. */
  exclusions(parents) {
    const inherited = this.maybe(
      0.6,
      parents.flatMap(({ testSets }) => testSets),
    );
    return [...new Set([...inherited, ...this.maybe(0.25, [this.pick(TEST_SETS)])])];
  }

  async plan() {
    const rule = this.newRule();
    const exclude = this.maybe(0.6, [this.pick(TEST_SETS)]);
    await this.make('plan', ['plan', ...this.sources(), ...this.drawing(), '--rows', 24, ...this.flagsOf(rule)], {
      rule,
      exclude,
    });
  }

  async testPlan() {
    const rule = { by: 'game', splits: '0,0,1', seed: 0 };
    const set = await this.make('test plan', ['plan', this.pick(exports), '--rows', 24, ...this.flagsOf(rule)], {
      rule,
    });
    const exclude = [{ ...set.held, path: set.path, positions: set.samples.map(({ shown }) => shown[0]) }];
    const own = this.newRule();
    await this.make('exclude', ['plan', ...this.sources(), ...this.drawing(), '--rows', 24, ...this.flagsOf(own)], {
      rule: own,
      exclude,
    });
  }

  async keep() {
    const parents = [this.pick([...this.datasets.slice(-2), this.plans.at(-1)])];
    const flags = this.maybe(0.2, this.flagsOf(this.newRule()));
    const args = ['plan', ...this.sources(), ...this.drawing(), '--keep', parents[0].path, ...flags];
    await this.make('keep', args, { parents, exclude: this.exclusions(parents) });
  }

  async label() {
    const parents = [this.plans.at(-1)];
    await this.make('label', ['--input-plan', parents[0].path, ...QUICK], { parents });
  }

  async merge() {
    const [parents, parts] = [[this.plans.at(-1)], [newPath(), newPath()]];
    for (const [at, part] of parts.entries())
      await run(['--input-plan', parents[0].path, '--part', `${at + 1}/2`, '--output', part, ...QUICK]);
    await this.make('merge', ['merge', ...parts], { parents });
  }

  async select() {
    const parents = [...new Set([this.datasets.at(-1), ...this.maybe(0.4, [this.pick(this.datasets)])])];
    const isDealtAnew = this.random() < 0.3;
    const by = parents.some(({ rule }) => rule.by === 'player') ? 'player' : 'game';
    const rule = isDealtAnew ? { ...this.newRule(), by } : parents[0].rule;
    const flags = [...(isDealtAnew ? this.flagsOf(rule).slice(2) : []), ...this.maybe(0.6, ['--rows', 10])];
    const args = ['select', ...parents.map(({ path }) => path), ...flags, '--workers', 1];
    await this.make(isDealtAnew ? 'deal' : 'select', args, {
      parents,
      rule,
      isDealtAnew,
      exclude: this.exclusions(parents),
    });
  }

  async retarget() {
    const parents = [this.datasets.at(-1)];
    await this.make('retarget', ['retarget', parents[0].path, '--temperature', 0.3, '--workers', 1], { parents });
  }

  async export() {
    const parents = [this.datasets.at(-1)];
    await this.make('export', ['export', parents[0].path, '--vocab', 'lc0', '--workers', 1], { parents });
  }

  /** With a dataset's flags, neither may train on what the other holds out. */
  async tokenize() {
    const dataset = this.datasets.at(-1);
    const args = ['tokenize', ...this.sources(), ...this.flagsOf(dataset.rule), '--workers', 1];
    const tokens = await this.make('tokenize', args, { parents: [dataset], exclude: dataset.testSets });
    if (tokens) this.leaks.push(...leaksIn(dataset.samples, tokens.held).map((leak) => `beside tokens: ${leak}`));
  }

  async walk() {
    await this.pick([this.plan, this.plan, this.testPlan]).call(this);
    await this.label();
    const steps = 'select select select keep keep keep label merge retarget export tokenize plan'.split(' ');
    for (let left = 7; left; left--) await this[this.pick(steps)]();
    return this;
  }
}

const seeds = Array.from({ length: Number(process.env.CHAINS ?? 8) }, (_, seed) => seed);
const done = new Set();

it.each(seeds)('trains on nothing that is held out, in chain %i', async (seed) => {
  const chain = await new Chain(seed).walk();
  expect(chain.leaks, chain.log.join('\n')).toEqual([]);
  for (const step of chain.done) done.add(step);
});

it('has taken every kind of step, and not only been refused', () => {
  expect([...done].sort().join()).toBe('deal,exclude,export,keep,label,merge,plan,retarget,select,test plan,tokenize');
});

it('finds leaks once datasets pass nothing on', async () => {
  const forget = (folder) =>
    editManifest(folder, (manifest) => {
      manifest.holdout = { split_by: 'game', excluded: [] };
    });
  const kinds = new Set();
  for (const seed of seeds) {
    for (const leak of (await new Chain(seed, forget).walk()).leaks) kinds.add(/: (\w+)/.exec(leak)[1]);
    if (kinds.size === 3) break;
  }
  expect([...kinds].sort()).toEqual(['game', 'player', 'position']);
});
