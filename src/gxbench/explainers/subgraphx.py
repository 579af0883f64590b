"""SubgraphX: Yuan et al., "On Explainability of Graph Neural Networks via Subgraph Explorations", ICML 2021."""

import math
from collections.abc import Generator
from itertools import pairwise

import numpy as np
from pydantic import Field
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.core.ragged import Ragged, offsets
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.common.shapley import SubgraphShapley
from gxbench.graph.scope import Scopes
from gxbench.support.errors import InputError
from gxbench.support.jit import kernel
from gxbench.support.seeds import derive, uniform

MAX_SCOPE_NODES = 5_000  # the search prunes one node a move, so its time grows with their square
Subgraph = bytes  # one byte per scope node: 1 if it belongs


class SubgraphX(Explainer):
    """Monte Carlo tree search for the connected subgraph around the target with the highest Shapley value.

    A move prunes one of the `children` nodes of highest degree, with whatever that cuts off. The best subgraph of
    at most `max_nodes` nodes wins, the smaller on a tie; its nodes score 1 and all others 0.
    A link keeps both its ends, and a graph its largest component.
    """

    reads = "output"
    spaces = ("edges", "nodes")
    stochastic = True
    queries = 16
    regresses = False

    rollouts: int = Field(default=20, ge=1)
    samples: int = Field(default=100, ge=1, le=1_000_000)
    children: int = Field(default=12, ge=2)
    exploration: float = Field(default=10.0, ge=0)
    max_nodes: int = Field(default=5, ge=2)

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        nodes = scopes.nodes
        if (largest := nodes.sizes.max()) > MAX_SCOPE_NODES:
            raise InputError(
                f"subgraphx: a target's scope has {largest:,} nodes, and the limit is {MAX_SCOPE_NODES:,}; "
                "leave out the targets next to hubs"
            )
        shapley = SubgraphShapley(predictor, scopes, labels, self.samples, derive(seed, "shapley"))
        neighbours = Ragged.sets(scopes.ends.flatten(), scopes.ends[::-1].flatten(), len(nodes.values))
        tie_break = uniform(derive(seed, "pruning"), nodes.values)
        roots = [b"\1" * size for size in nodes.sizes.tolist()]
        values: list[dict[Subgraph, float]] = [{} for _ in roots]
        searches = [
            self._search(root, known, scopes.centres) for root, known in zip(roots, values, strict=True)
        ]

        # The searches advance in step, so that each round's new subgraphs are valued in one batch.
        waiting = {row: leaf for row, search in enumerate(searches) if (leaf := next(search))}
        while waiting:
            rows = np.array(list(waiting))
            parents = np.frombuffer(b"".join(waiting.values()), np.bool_)
            pruned, counts = _prune(
                rows,
                parents,
                nodes.ptr,
                neighbours.ptr,
                neighbours.values,
                tie_break,
                self.children,
                scopes.centres,
            )
            pieces = iter(_split(pruned.tobytes(), nodes.sizes[rows].repeat(counts)))
            moves = {
                row: list(dict.fromkeys(next(pieces) for _ in range(count)))
                for row, count in zip(waiting, counts, strict=True)
            }
            new = [
                (row, child)
                for row, children in moves.items()
                for child in children
                if child not in values[row]
            ]
            if new:
                owner = np.array([row for row, _ in new])
                members = np.frombuffer(b"".join(child for _, child in new), np.bool_)
                found = shapley(owner, Ragged(members, offsets(nodes.sizes[owner])))
                for (row, child), value in zip(new, found.tolist(), strict=True):
                    values[row][child] = value
            waiting = {row: leaf for row, children in moves.items() if (leaf := searches[row].send(children))}

        best = b"".join(self._best(root, known) for root, known in zip(roots, values, strict=True))
        return Explanations.of_nodes(scopes, np.frombuffer(best, np.uint8).astype(float))

    def _search(
        self, root: Subgraph, values: dict[Subgraph, float], centres: int
    ) -> Generator[Subgraph | None, list[Subgraph], None]:
        """Yield each subgraph whose moves are needed, to be sent them once they are in `values`; then None."""
        tree: dict[Subgraph, list[list]] = {}  # per move: the child, its value, its visits, its total reward
        for _ in range(self.rollouts):
            subgraph, path = root, []
            while subgraph.count(1) > max(2, centres + 1):
                if subgraph not in tree:
                    moves = [[child, values[child], 0, 0.0] for child in (yield subgraph)]
                    tree[subgraph] = sorted(moves, key=lambda move: -move[1])
                    move = tree[subgraph][0] if moves else None
                elif not tree[subgraph]:
                    move = None
                else:
                    urge = self.exploration * math.sqrt(sum(move[2] for move in tree[subgraph]))
                    move = max(tree[subgraph], key=lambda m: m[3] / max(m[2], 1) + urge * m[1] / (1 + m[2]))
                if move is None:
                    break
                path.append(move)
                subgraph = move[0]
            for move in path:
                move[2] += 1
                move[3] += values[subgraph]
        yield None

    def _best(self, root: Subgraph, values: dict[Subgraph, float]) -> Subgraph:
        small = [subgraph for subgraph in values if subgraph.count(1) <= self.max_nodes]
        return max(small, key=lambda subgraph: (values[subgraph], -subgraph.count(1)), default=root)


def _split(joined: bytes, sizes: np.ndarray) -> list[bytes]:
    return [joined[start:stop] for start, stop in pairwise(offsets(sizes).tolist())]


@kernel
def _prune(
    rows: np.ndarray, parents: np.ndarray, node_ptr: np.ndarray, indptr: np.ndarray, neighbours: np.ndarray,
    tie_break: np.ndarray, limit: int, centres: int,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """Each parent's children, one after another, and how many it has. A child keeps at least one edge."""
    children, counts = np.zeros(len(parents) * limit, np.bool_), np.zeros(len(rows), np.int64)
    read = written = 0
    for index, row in enumerate(rows):
        first, size = node_ptr[row], node_ptr[row + 1] - node_ptr[row]
        parent, priority, stack = parents[read : read + size], np.zeros(size), np.empty(size, np.int64)
        read += size
        for node in range(centres, size):
            if parent[node]:
                priority[node] = tie_break[first + node]
                for arc in range(indptr[first + node], indptr[first + node + 1]):
                    priority[node] += parent[neighbours[arc] - first]
        for _ in range(limit):
            cut = priority.argmax()
            if priority[cut] == 0:
                break
            priority[cut] = 0
            child = children[written : written + size]
            left, found = parent.copy(), 0
            left[cut] = False
            for start in range(1 if centres else size):
                if left[start]:
                    reached = _spread(left, stack, start, max(centres, 1), first, indptr, neighbours)
                    if reached > max(found, centres, 1):
                        child[:], found = False, reached
                        for place in range(reached):
                            child[stack[place]] = True
            if found:
                written += size
                counts[index] += 1
    return children[:written], counts


@kernel
def _spread(
    left: np.ndarray,
    stack: np.ndarray,
    start: int,
    starts: int,
    first: int,
    indptr: np.ndarray,
    neighbours: np.ndarray,
) -> int:
    """Move what is connected to the `starts` nodes from `start` on out of `left` and onto `stack`, and count it."""
    for place in range(starts):
        left[start + place], stack[place] = False, start + place
    visited, found = 0, starts
    while visited < found:
        for arc in range(indptr[first + stack[visited]], indptr[first + stack[visited] + 1]):
            other = neighbours[arc] - first
            if left[other]:
                left[other], stack[found] = False, other
                found += 1
        visited += 1
    return found
