// Finds leaks in what gen-policy wrote, with none of its code: it knows the true games, and reads the files itself.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { tableFromIPC } from 'apache-arrow';

const { readParquet } = createRequire(import.meta.url)('parquet-wasm/node');
const rowsIn = (file) => tableFromIPC(readParquet(readFileSync(file)).intoIPCStream()).toArray();

export const boardOf = (fen) => fen.split(' ').slice(0, 3).join(' ');

/** Game n has the rating 1000 + n on both sides, so no id is trusted. */
export const ratingOfGame = (n) => 1000 + n;

/** Each row, or each game of a token folder: its split, its true game, its movers, and the positions that it shows. */
export function samplesIn(path, games) {
  const late = (game, plies) => game.fens.slice(20, plies).map(boardOf);
  if (!existsSync(join(path, 'train.bin')) && !existsSync(join(path, 'test.bin'))) {
    const files = path.endsWith('.parquet')
      ? [path]
      : readdirSync(join(path, 'data')).map((name) => join(path, 'data', name));
    return files.flatMap(rowsIn).map(({ fen, split, player_elo, source_ply, history }) => {
      const game = games[player_elo - ratingOfGame(0)];
      const shown = [boardOf(fen), ...(history ? late(game, source_ply) : [])];
      return { split, game, movers: [game.players[source_ply % 2]], shown };
    });
  }
  const vocabulary = JSON.parse(readFileSync(join(path, 'vocab.json'), 'utf8'));
  return ['train', 'validation', 'test']
    .filter((split) => existsSync(join(path, `${split}.bin`)))
    .flatMap((split) => {
      const ids = new Uint16Array(Uint8Array.from(readFileSync(join(path, `${split}.bin`))).buffer);
      const texts = Array.from(ids, (id) => vocabulary[id])
        .join(' ')
        .match(/(?<=<bos> ).*?(?= <eos>)/g);
      return texts.map((text) => {
        const game = games.find(({ ucis }) => ucis.join(' ') === text);
        return { split, game, movers: [], shown: late(game) };
      });
    });
}

/** `held` has the games, players and positions that must not be trained on. */
export function leaksIn(samples, held) {
  return samples
    .filter(({ split }) => split === 'train')
    .flatMap(({ game, shown }) => [
      ...(held.games.includes(game) ? [`game ${game.n}`] : []),
      ...game.players.filter((player) => held.players.includes(player)).map((player) => `player ${player}`),
      ...shown.filter((board) => held.positions.includes(board)).map((board) => `position ${board}`),
    ]);
}
