// How many nodes a search gets. This is apart from the recipe's schema, so that engine threads need not load zod.

export interface Budget {
  nodes: number | null;
  nodes_per_move: number | null;
}

export function nodeBudget({ nodes, nodes_per_move }: Budget, legalMoves: number): number {
  return nodes ?? (nodes_per_move ?? 1) * legalMoves;
}
