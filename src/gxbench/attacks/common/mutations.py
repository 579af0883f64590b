"""Random changes to sets of flips, drawn where a flip can matter."""

import numpy as np

from gxbench.attacks.common.base import Problem
from gxbench.core.ragged import Ragged
from gxbench.graph.crop import crop
from gxbench.support.seeds import derive, uniform

# Where the new flip comes from, and how often. Tuned on seed 7.
_SHARES = {"scope edge": 3, "scope pair": 4, "far pair": 3, "other set": 2, "similar end": 2}
_SCOPE_EDGES_AT_ONCE = 1 << 18
_LOOKALIKES = 128  # nodes drawn to find a similar one


def mutated(
    problem: Problem, owner: np.ndarray, parents: Ragged, donors: Ragged, size: int, seed: int
) -> tuple[Ragged, np.ndarray]:
    """Each of `parents` with one new flip, in place of an old one if it has `size`; and which came out permitted.

    The new flip removes an edge near the target, or joins the target or a neighbour to a node of the scope or of the
    whole graph. Or it is one of the same row of `donors`, or the old flip with its far end moved to a similar node.
    """
    number = np.arange(len(owner)) - np.searchsorted(owner, owner)
    children, permitted = zip(
        *(
            _mutated(problem, owner[run], number[run], parents.take(run), donors.take(run), size, seed)
            for run in problem.runs(owner, _SCOPE_EDGES_AT_ONCE)
        ),
        strict=True,
    )
    return Ragged.stack(children), np.concatenate(permitted)


def _mutated(
    problem: Problem,
    owner: np.ndarray,
    number: np.ndarray,
    parents: Ragged,
    donors: Ragged,
    size: int,
    seed: int,
) -> tuple[Ragged, np.ndarray]:
    predictor, graph, rows = problem.predictor, problem.predictor.graph, np.arange(len(owner))
    who = problem.targets[owner], number

    def draw(purpose: str) -> np.ndarray:
        return uniform(derive(seed, purpose), *who)

    def pick(pool: Ragged, purpose: str, sizes: np.ndarray | None = None) -> np.ndarray:
        """One of each row's values, or of its first `sizes`; -1 from an empty row."""
        place = pool.ptr[:-1] + (draw(purpose) * (pool.sizes if sizes is None else sizes)).astype(np.int64)
        return np.append(pool.values, -1)[np.where(pool.sizes > 0, place, -1)]

    old = np.where(parents.sizes >= size, pick(parents, "old"), -1)
    kept = parents.where(parents.values != old[parents.owner])
    # The scope without the edges among its outermost nodes, which in a dense graph are nearly all.
    around = crop(
        graph, kept, Ragged.empty(len(owner)), predictor.level.anchors(graph, who[0]), predictor.depth
    )
    nodes, near = around.nodes, around.nodes.count(around.hop <= 1)
    shares = np.cumsum(list(_SHARES.values()))
    kind = np.array(list(_SHARES))[np.searchsorted(shares, draw("kind") * shares[-1])]

    inner = pick(nodes, "inner", np.where(draw("at the target") < 0.5, nodes.count(around.hop == 0), near))
    outer = np.where(
        kind == "scope pair",
        pick(nodes, "outer", np.where(draw("near") < 0.4, near, nodes.sizes)),
        graph.any_partner(inner, draw("far")),
    )
    moved = np.flatnonzero((kind == "similar end") & (old >= 0))
    inner[moved], outer[moved] = _by_nearness(nodes.take(moved), *graph.ends(old[moved]))
    outer[moved] = _similar(problem, outer[moved], derive(seed, "similar"), *(each[moved] for each in who))
    # Mostly arcs toward the target, as messages flow.
    ends = np.where(draw("turn") < 0.25, (inner, outer), (outer, inner))
    reach = (draw("reach") * predictor.depth).astype(np.int64)
    arc_owner = nodes.owner[around.incoming.values]
    close = (around.hop[around.edge_index].min(0) <= reach[arc_owner]) & (kind == "scope edge")[arc_owner]
    new = np.select(
        [kind == "scope edge", kind == "other set"],
        [
            pick(Ragged.sets(around.key[close], arc_owner[close], len(owner)), "edge"),
            pick(donors, "donor"),
        ],
        graph.possible_key(ends[0], ends[1], draw("relation")),
    )
    permitted = problem.referee.permits(owner, new) & (kept.find(rows, new) < 0)
    return kept.union(Ragged.singletons(new).where(permitted)), permitted


def _by_nearness(nodes: Ragged, u: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The end that comes first among the scope's nodes, and the other."""
    first, second = (nodes.sum((nodes.values == end[nodes.owner]) / (1 + nodes.column)) for end in (u, v))
    return np.where(first >= second, u, v), np.where(first >= second, v, u)


def _similar(problem: Problem, nodes: np.ndarray, seed: int, *who: np.ndarray) -> np.ndarray:
    """Of some random other nodes, the closest to each in its profile and in degree."""
    graph, output = problem.predictor.graph, problem.predictor.node_profiles
    drawn = graph.any_partner(
        nodes[:, None], uniform(seed, *(each[:, None] for each in who), np.arange(_LOOKALIKES))
    )
    gaps = (output[drawn] - output[nodes, None]).double().square().sum(2).numpy()
    # Scaled so that a typical node's output is as far off as ten times the degree.
    gaps *= np.log(10) ** 2 / (gaps.mean(1, keepdims=True) + 1e-30)
    gaps += np.log((graph.degree[drawn] + 1) / (graph.degree[nodes, None] + 1)) ** 2
    return drawn[np.arange(len(nodes)), np.where(drawn == nodes[:, None], np.inf, gaps).argmin(1)]
