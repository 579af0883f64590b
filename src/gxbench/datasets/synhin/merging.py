"""The two merges. Each works on one node type, and returns the node that each node becomes."""

from fractions import Fraction

import numpy as np

from gxbench.support.jit import kernel


def in_cluster_merge(
    cluster: np.ndarray, subgraph: np.ndarray, threshold: float, rng: np.random.Generator
) -> np.ndarray:
    """Subgraphs join their cluster in turn. A node merges, with probability 1 - `threshold`, into a
    uniformly drawn node that is there already, so that early nodes become hubs.

    No two nodes of one subgraph get the same partner: that would fold its motif.
    """
    into = np.arange(len(cluster))
    for label in np.unique(cluster):
        members = np.flatnonzero(cluster == label)
        members = members[np.argsort(subgraph[members], kind="stable")]
        opens_subgraph = np.diff(subgraph[members], prepend=-1) != 0
        merges, picks = rng.random(len(members)) >= threshold, rng.random(len(members))
        into[members] = _partners(members, opens_subgraph, merges, picks)
    return into


@kernel
def _partners(
    members: np.ndarray, opens_subgraph: np.ndarray, merges: np.ndarray, picks: np.ndarray
) -> np.ndarray:
    partners, pool, size = members.copy(), np.empty_like(members), 0
    free = 0  # pool[:free] came before this subgraph, and is no partner of it yet
    for index in range(len(members)):
        if opens_subgraph[index]:
            free = size
        if merges[index] and free:
            place = int(picks[index] * free)
            free -= 1
            pool[place], pool[free] = pool[free], pool[place]
            partners[index] = pool[free]
        else:
            pool[size] = members[index]
            size += 1
    return partners


def out_cluster_merge(cluster: np.ndarray, threshold: float, rng: np.random.Generator) -> np.ndarray:
    """Join floor((1 - `threshold`) N / 2) disjoint random pairs of nodes from different clusters.

    There are fewer only when all the nodes left over lie in one cluster.
    """
    into = np.arange(len(cluster))
    # As a decimal: in floating point, (1 - 0.9) * 20 / 2 is just under 1.
    wanted = int((1 - Fraction(str(threshold))) * len(cluster) / 2)
    single = into.copy()
    while wanted and len(single) and np.ptp(cluster[single]):
        rng.shuffle(single)
        pairs = single[: len(single) // 2 * 2].reshape(-1, 2)
        accepted = np.flatnonzero(cluster[pairs[:, 0]] != cluster[pairs[:, 1]])[:wanted]
        into[pairs[accepted, 1]] = pairs[accepted, 0]
        single = np.delete(single, np.concatenate([2 * accepted, 2 * accepted + 1]))
        wanted -= len(accepted)
    return into
