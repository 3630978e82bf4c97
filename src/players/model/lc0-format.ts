// `lc0 leela2onnx` does not record a network's input format, and all formats have one shape. So we go by its behaviour.

import { PlayedGame } from '../../chess/played-game.js';
import { trustedPosition } from '../../chess/position.js';
import { InputError } from '../../errors.js';
import { ENCODINGS } from './encodings.js';

/** Nobody may castle. White is a queen up in the first, and a queen down in the second. */
const FENS = [
  'r3k2r/ppp2ppp/2n2n2/3p4/3P4/2NQ1N2/PPP2PPP/R3K2R w - - 0 12',
  'r3k2r/ppp2ppp/2nq1n2/3p4/3P4/2N2N2/PPP2PPP/R3K2R w - - 0 12',
];
const PLANES = { ownCastling: [104, 105], otherCastling: [106, 107], clock: [109] };
/**
 * Other formats leave planes 106 and 107 empty, so their weights decay. As a share of the effect of planes 104 and 105,
 * theirs is 0.18 to 0.32 in Maia's networks, and that of an empty plane is under 0.001.
 */
const LEAST_OTHER_CASTLING = 0.02;
/** Most of them also count the clock in hundreds of plies. The same share is about 0.02 for one ply, and over 1 for 100. */
const MOST_CLOCK = 0.3;
const CLEAR_VALUE = 0.5;

type Run = (planes: Float32Array) => Promise<{ logits: Float32Array; value: number | undefined }>;

/** The value, and how far the logits move when some planes are filled with 1. */
async function probe(fen: string, run: Run): Promise<Record<keyof typeof PLANES | 'value', number>> {
  const planes = ENCODINGS.lc0.encode(PlayedGame.from(trustedPosition(fen, false)));
  const { logits, value = 0 } = await run(planes);
  async function effectOf(filled: number[]): Promise<number> {
    const changed = await run(planes.map((number, at) => (filled.includes(at >> 6) ? 1 : number)));
    return Math.hypot(...changed.logits.map((logit, at) => logit - (logits[at] as number) || 0));
  }
  const [ownCastling = 0, otherCastling = 0, clock = 0] = await Promise.all(Object.values(PLANES).map(effectOf));
  return { value, ownCastling, otherCastling, clock };
}

export async function refuseOtherLc0Input(name: string, run: Run): Promise<void> {
  const probes = await Promise.all(FENS.map((fen) => probe(fen, run)));
  // An untrained network answers to every plane alike.
  const isTrained = probes.every(({ value }, at) => (at ? -value : value) > CLEAR_VALUE);
  const ignoresCastling = probes.every((one) => one.otherCastling < LEAST_OTHER_CASTLING * one.ownCastling);
  const scalesClock = isTrained && probes.every((one) => one.clock > MOST_CLOCK * one.ownCastling);
  if (!ignoresCastling && !scalesClock) return;
  const cause = ignoresCastling
    ? "it ignores the planes of the opponent's castling rights"
    : 'it takes one ply on the fifty-move clock for many';
  throw new InputError(
    `${name} does not take Lc0's classical input format, the only one that gen-policy makes: ${cause}. ` +
      'Run it in Lc0 itself, as an engine. If `lc0 describenet` says that it is classical, add the metadata of docs/players.md.',
  );
}
