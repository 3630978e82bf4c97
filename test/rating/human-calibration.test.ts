import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readRecord } from '../../src/players/human/record.js';
import { readOnnxFile, withMetadata } from '../../src/players/model/onnx-file.js';
import { FAKE, label, newFile, newPath, ROOT, run, runJson } from '../support/index.js';
import { played } from '../support/played.js';

const BUNDLED = ['--stockfish', 'bundled', '--workers', 1];
/** From a beginner's to an expert's, for White. So few positions need few searches. */
const LINES = [
  'h4 e5 Rh3 d5 Ra3 Bxa3 f3 Bd6 Kf2',
  'e4 e5 Qh5 Nc6 Bc4 g6 Qf3 Nf6 h3',
  'e4 c5 Nf3 d6 d4 cxd4 Nxd4 Nf6 Nc3',
].map((line) => played(line).history);

/** Two bands of 24 players in each held-out split. */
const plan = newFile('club.csv', [
  'fen,split,source_game_id,source_ply,history,played_move,player_elo',
  ...Array.from({ length: 96 }, (_, game) => {
    const [split, place] = [game % 2 ? 'test' : 'validation', game >> 1];
    const line = LINES[place >> 4];
    return [0, 2, 4, 6, 8].map((ply) => {
      const history = line.slice(0, ply);
      return [
        played(history).position.fen,
        split,
        `g${game}`,
        ply,
        history.join(' '),
        line[ply],
        1200 + Math.floor((400 * place) / 48),
      ].join();
    });
  }).flat(),
]);

const own = await label(plan, [...BUNDLED, '--preset', 'bulk']);

const fitting = (folder, fit, output, model = 'human') => [
  'calibrate',
  folder,
  '--model',
  model,
  '--fit',
  fit,
  '--output',
  output,
];

it("puts the model on another site's scale, and keeps its weights", async () => {
  const [folder, output] = [own, newPath('club.onnx')];
  const { stdout, stderr } = await run([...fitting(folder, 'rating', output), '--speeds', 'rapid', '--scale', 'club']);
  expect(stdout).toMatch(/from 1200 to 1600 on the scale club.\nIts scales: club for rapid; lichess-\w+ for/);
  expect(stderr).toMatch(/style error stays that of human/);
  const games = newFile(
    'games.pgn',
    LINES.map((line, at) => `[White "w${at}"]\n\n${line.join(' ')} *\n`),
  );
  const whites = LINES.flatMap((_, at) => ['--player', `w${at}`]);
  const { players } = await runJson(['rate', games, '--model', output, '--workers', 1, ...whites]);
  expect(players.map(({ rating }) => rating)).toEqual([1265, 1400, 1530].map((rating) => expect.closeTo(rating, -2.3)));
  expect(players[0]).toMatchObject({ scale: 'club', range: { min: 1200, max: 1600 } });
  expect(readRecord(await readOnnxFile(output)).bot).toEqual(readRecord(await readOnnxFile('human')).bot);

  const file = await readOnnxFile(output);
  const bot = readRecord(file).bot.slice(0, 2);
  writeFileSync(output, withMetadata(file, file.metadata.set('gen_policy.bot', JSON.stringify(bot))));
  const again = await run([...fitting(folder, 'rating', output), '--speeds', 'blitz,classical']);
  expect(again.stdout).toContain('Its scales: custom for blitz, classical; club for rapid.');
  expect(again.stderr).toMatch(/keeps the bot that was fitted/);
  expect(readRecord(await readOnnxFile(output)).bot).toEqual(bot);

  expect((await run(fitting(folder, 'bot', output), { code: 2 })).stderr).toMatch(/--multipv all/);
  const other = newPath('board.onnx');
  copyFileSync(join(ROOT, 'models/board.onnx'), other);
  expect((await run(fitting(folder, 'rating', other), { code: 2 })).stderr).toMatch(/is another model/);
});

it("searches again where the labels are not its own teacher's", async () => {
  const folder = await label(plan, FAKE);
  const mapOf = async (dataset) =>
    (await runJson([...fitting(dataset, 'rating', newPath('a.onnx')), '--workers', 1])).rating_map;
  expect(await mapOf(folder)).toEqual(await mapOf(own));
  const exporting = ['export', folder, '--vocab', 'lc0', '--with', 'features', '--output', newPath()];
  expect((await run(exporting, { code: 2 })).stderr).toMatch(/an engine other than the bundled one/);
  expect((await run(['calibrate', folder, '--model', 'human'], { code: 2 })).stderr).toMatch(/go together/);
});
