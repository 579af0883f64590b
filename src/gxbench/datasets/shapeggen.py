"""ShapeGGen (Agarwal et al., 2023): clusters grown around copies of a motif, joined by single bridges."""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from gxbench.datasets.truth import ground_truth, labels
from gxbench.support.errors import InputError
from gxbench.support.settings import Settings

Edge = tuple[int, int]

MOTIF_SIZE = 5
MOTIF_EDGES: dict[str, list[Edge]] = {
    "house": [(0, 1), (0, 2), (1, 3), (2, 3), (2, 4), (3, 4)],
    "circle": [(0, 1), (1, 2), (2, 3), (3, 4), (0, 4)],
}
MAX_CLUSTER_SIZE = 100
MAX_EXPECTED_NODES = 200_000
MAX_EXPECTED_BRIDGES = 100_000
# Nodes and bridges drawn over all attempts, so that hopeless settings fail in seconds at any size.
RETRY_WORK = 150_000
MIN_ATTEMPTS, MAX_ATTEMPTS = 2, 500
FEATURE_NOISE = 0.01
TRAIN_SHARE, VALID_SHARE = 0.70, 0.05


class ShapeGGen(Settings):
    """`clusters` copies of `motif`, each padded with leaves to `cluster_size` nodes on average.

    Either cluster of a pair proposes a bridge with probability `connection`. A node's class says
    whether it touches one motif or two.
    """

    motif: Literal["house", "circle"]
    clusters: int = Field(ge=2)
    cluster_size: int = Field(ge=MOTIF_SIZE, le=MAX_CLUSTER_SIZE)
    connection: float = Field(gt=0, le=1)

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self._expected_nodes > MAX_EXPECTED_NODES:
            raise ValueError(
                f"clusters x cluster_size is {self._expected_nodes:,} nodes; "
                f"the limit is {MAX_EXPECTED_NODES:,}"
            )
        if self._expected_bridges > MAX_EXPECTED_BRIDGES:
            raise ValueError(
                f"connection={self.connection} with clusters={self.clusters} gives about "
                f"{self._expected_bridges:,} bridges; the limit is {MAX_EXPECTED_BRIDGES:,}"
            )
        return self

    def generate(self, seed: int) -> dict[str, np.ndarray]:
        """The graph of this seed: `x`, `y`, `edge_index`, `motif`, three masks and the ground truth."""
        if seed < 0:
            raise InputError(f"seed: must be 0 or more, got {seed}")
        structure_rng, feature_rng, split_rng = np.random.default_rng(seed).spawn(3)
        edge_index, motif = self._draw_valid_structure(structure_rng)
        y = labels(edge_index, motif)
        return {
            "x": _draw_features(y, feature_rng),
            "y": y,
            "edge_index": edge_index,
            "motif": motif,
            **_draw_splits(len(y), split_rng),
            **ground_truth(edge_index, motif),
        }

    @property
    def _pair_count(self) -> int:
        return self.clusters * (self.clusters - 1) // 2

    @property
    def _pair_probability(self) -> float:
        return 1 - (1 - self.connection) ** 2

    @property
    def _expected_nodes(self) -> int:
        return self.clusters * self.cluster_size

    @property
    def _expected_bridges(self) -> int:
        return round(self._pair_count * self._pair_probability)

    def _draw_valid_structure(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        affordable = RETRY_WORK // (self._expected_nodes + self._expected_bridges)
        attempts = min(max(affordable, MIN_ATTEMPTS), MAX_ATTEMPTS)
        for _ in range(attempts):
            growing = _GrowingGraph(MOTIF_EDGES[self.motif], rng)
            sizes = MOTIF_SIZE + rng.poisson(self.cluster_size - MOTIF_SIZE, self.clusters)
            clusters = [growing.add_cluster(size) for size in sizes.tolist()]
            for first, second in self._draw_cluster_pairs(rng):
                growing.add_bridge(clusters[first], clusters[second])
            kept = growing.largest_component()
            if growing.has_stray_motif(kept):
                problem = f"held a stray {self.motif} outside the planted ones; lower it"
                continue
            edge_index, motif = growing.subgraph(kept)
            if len(np.unique(labels(edge_index, motif))) == 2:
                return edge_index, motif
            problem = f"had one class only; {'lower' if growing.bridges else 'raise'} it"
        raise InputError(
            f"connection: no valid graph in {attempts} attempts at {self.connection} with "
            f"clusters={self.clusters} and cluster_size={self.cluster_size}. The last one {problem}"
        )

    def _draw_cluster_pairs(self, rng: np.random.Generator) -> list[Edge]:
        """Each pair independently, in random order, without listing the pairs that are left out."""
        count = rng.binomial(self._pair_count, self._pair_probability)
        ranks = rng.choice(self._pair_count, count, replace=False)
        first_rank_of = np.arange(self.clusters).cumsum()
        larger = np.searchsorted(first_rank_of, ranks, side="right")
        return list(zip((ranks - first_rank_of[larger - 1]).tolist(), larger.tolist(), strict=True))


PAPER = {
    "syn1": ShapeGGen(motif="house", clusters=10, cluster_size=6, connection=0.3),
    "syn2": ShapeGGen(motif="house", clusters=50, cluster_size=6, connection=0.06),
    "syn3": ShapeGGen(motif="house", clusters=50, cluster_size=10, connection=0.06),
    "syn4": ShapeGGen(motif="circle", clusters=50, cluster_size=10, connection=0.06),
    "syn5": ShapeGGen(motif="house", clusters=50, cluster_size=10, connection=0.12),
    "syn6": ShapeGGen(motif="house", clusters=50, cluster_size=10, connection=0.20),
    "syn7": ShapeGGen(motif="house", clusters=100, cluster_size=10, connection=0.06),
}


@dataclass(frozen=True)
class _Cluster:
    nodes: range
    edge_ends: list[int]  # each node once per edge, so a uniform pick is proportional to degree


class _GrowingGraph:
    """One attempt at the structure."""

    def __init__(self, motif_edges: list[Edge], rng: np.random.Generator) -> None:
        self.motif_edges = motif_edges
        self.uniform = rng.random
        self.motif: list[int] = []
        self.neighbours: list[set[int]] = []
        self.cluster_degree: list[int] = []
        self.touching_two_motifs: set[int] = set()
        self.bridges: list[Edge] = []
        self.cluster_count = 0

    def add_cluster(self, size: int) -> _Cluster:
        start = len(self.motif)
        nodes = range(start, start + size)
        self.cluster_count += 1
        self.motif += [self.cluster_count] * MOTIF_SIZE + [0] * (size - MOTIF_SIZE)
        self.neighbours += [set() for _ in nodes]
        for u, w in self.motif_edges:
            self._join(start + u, start + w)
        motif_ends = [start + end for edge in self.motif_edges for end in edge]
        leaves = nodes[MOTIF_SIZE:]
        for leaf in leaves:
            motif_ends.append(self._pick(motif_ends))
            self._join(leaf, motif_ends[-1])
        self.cluster_degree += [len(self.neighbours[node]) for node in nodes]
        return _Cluster(nodes, [*motif_ends, *leaves])

    def add_bridge(self, first: _Cluster, second: _Cluster) -> None:
        """Draw (u, w) with weight deg(u) + deg(w) until one lets no node touch three motifs.

        A refused candidate's weight is shared out evenly, so all untried ones carry the same bonus.
        The weights are then a mixture of three simple draws, and need no table of candidates.
        """
        candidates = len(first.nodes) * len(second.nodes)
        first_mass = len(first.edge_ends) * len(second.nodes)
        degree_mass = first_mass + len(second.edge_ends) * len(first.nodes)
        refused: set[Edge] = set()
        bonus = 0.0
        while True:
            part = self.uniform() * (degree_mass + bonus * candidates)
            u = self._pick(first.edge_ends if part < first_mass else first.nodes)
            w = self._pick(second.edge_ends if first_mass <= part < degree_mass else second.nodes)
            if (u, w) in refused:
                continue
            # Two clusters share one bridge at most, so a motif at the far end is always a new one.
            gaining = [node for node, far_end in ((u, w), (w, u)) if self.motif[far_end]]
            if self.touching_two_motifs.isdisjoint(gaining):
                self.touching_two_motifs.update(gaining)
                self.bridges.append((u, w))
                self._join(u, w)
                return
            refused.add((u, w))
            if len(refused) == candidates:
                return
            bonus += (self.cluster_degree[u] + self.cluster_degree[w] + bonus) / (candidates - len(refused))

    def largest_component(self) -> np.ndarray:
        """A mask over the nodes."""
        _, component = connected_components(self._adjacency(), directed=False)
        return component == np.bincount(component).argmax()

    def has_stray_motif(self, kept: np.ndarray) -> bool:
        """Whether the kept nodes induce a copy of the motif that was not planted.

        Both motifs are a 5-cycle, the house with one chord. A cluster's only 5-cycle is its own
        motif, so a stray one runs over a bridge.
        """
        near = self.neighbours
        return any(
            sum(q in near[p] for p, q in combinations((u, a, apex, b, w), 2)) == len(self.motif_edges)
            for u, w in self.bridges
            if kept[u]
            for a in near[u] - {w}
            for b in near[w] - {u, a}
            for apex in near[a] & near[b]
            if apex not in (u, w)
        )

    def subgraph(self, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sorted `edge_index` and the motif ids of the kept nodes, both renumbered."""
        edge_index = np.array(self._adjacency()[kept][:, kept].sorted_indices().nonzero(), dtype=np.int64)
        motif = np.array(self.motif)[kept]
        return edge_index, np.searchsorted(np.union1d(motif, [0]), motif).astype(np.int64)

    def _adjacency(self) -> sparse.csr_array:
        columns = [node for near in self.neighbours for node in near]
        row_starts = np.cumsum([0, *map(len, self.neighbours)])
        shape = (len(self.motif), len(self.motif))
        return sparse.csr_array((np.ones(len(columns), dtype=bool), columns, row_starts), shape=shape)

    def _join(self, u: int, w: int) -> None:
        self.neighbours[u].add(w)
        self.neighbours[w].add(u)

    def _pick(self, nodes: list[int] | range) -> int:
        return nodes[int(self.uniform() * len(nodes))]


def _draw_features(y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[n, 10]: four informative columns and six of noise, a few rows drawn from a random class."""
    from sklearn.datasets import make_classification  # takes a second to import

    nodes = len(y)
    rows, row_class = make_classification(
        n_samples=2 * nodes,
        n_features=10,
        n_informative=4,
        n_redundant=0,
        flip_y=0,
        random_state=int(rng.integers(2**32)),
    )
    rows_by_class = np.stack([rows[row_class == 0], rows[row_class == 1]])
    source_class = np.where(rng.random(nodes) < FEATURE_NOISE, rng.integers(2, size=nodes), y)
    return rows_by_class[source_class, np.arange(nodes)].astype(np.float32)


def _draw_splits(nodes: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    rank = rng.permutation(nodes)
    train_end = round(TRAIN_SHARE * nodes)
    valid_end = train_end + max(1, round(VALID_SHARE * nodes))
    return {
        "train_mask": rank < train_end,
        "valid_mask": (train_end <= rank) & (rank < valid_end),
        "test_mask": valid_end <= rank,
    }
