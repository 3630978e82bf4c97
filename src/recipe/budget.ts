// Apart from the recipe's schema, so that the pool's threads start without loading zod.

export interface Budget {
  nodes: number | null;
  nodes_per_move: number | null;
}

export function nodeBudget({ nodes, nodes_per_move }: Budget, legalMoves: number): number {
  return nodes ?? (nodes_per_move ?? 1) * legalMoves;
}
