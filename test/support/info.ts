/** A line of a search, as an engine prints it. */
export const info = (slot, move, score = 'cp 5') =>
  `info depth 3 seldepth 4 multipv ${slot} score ${score} nodes 9 pv ${move}\n`;
