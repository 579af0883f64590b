"""The two merges. Each works on one node type, and returns the node that each node becomes."""

from fractions import Fraction

import numpy as np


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
        pool: list[int] = []
        partners = []
        free = 0  # pool[:free] came before this subgraph, and is no partner of it yet
        for node, opens, wants_partner, pick in zip(
            members.tolist(), opens_subgraph.tolist(), merges.tolist(), picks.tolist(), strict=True
        ):
            if opens:
                free = len(pool)
            if wants_partner and free:
                place = int(pick * free)
                free -= 1
                pool[place], pool[free] = pool[free], pool[place]
                partners.append(pool[free])
            else:
                pool.append(node)
                partners.append(node)
        into[members] = partners
    return into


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
