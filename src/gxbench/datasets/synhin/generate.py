"""The generator of "SynHIN: Generating Synthetic Heterogeneous Information Network for Explainable AI"."""

import numpy as np
import torch
from pydantic import Field
from torch_geometric.data import HeteroData

from gxbench.datasets.synhin.features import draw_centres, draw_features
from gxbench.datasets.synhin.growing_graph import GrowingGraph
from gxbench.datasets.synhin.merging import in_cluster_merge, out_cluster_merge
from gxbench.datasets.synhin.pruning import prune
from gxbench.datasets.synhin.reference import Reference, reverse_of
from gxbench.datasets.synhin.subgraphs import build_subgraphs, expected_size
from gxbench.support.errors import InputError
from gxbench.support.seeds import derive
from gxbench.support.settings import Settings

MAX_MOTIFS = 2_000_000
MAX_EDGES = 40_000_000
MAX_VALUES = 2**31  # in features and labels together
TRAIN_SHARE, VALID_SHARE = 0.6, 0.1


class SynHIN(Settings):
    """The generator's settings. `synhin` describes them."""

    motifs: int = Field(default=2000, ge=2, le=MAX_MOTIFS)
    in_cluster: float = Field(default=0.5, ge=0, le=1)
    out_cluster: float = Field(default=0.8, ge=0, le=1)
    centre_distance: float = Field(default=1.0, ge=0, le=1e6)
    motif_width: int = Field(default=3, ge=1, le=100)
    poisson: bool = False
    classes: int | None = Field(default=None, ge=2, le=1000)
    features: int | None = Field(default=None, ge=1, le=1_000_000)
    multi_label: bool | None = None
    seed: int = Field(default=0, ge=0)

    def generate(self, reference: Reference) -> HeteroData:
        classes = self.classes or reference.classes
        features = self.features or reference.features
        multi_label = reference.multi_label if self.multi_label is None else self.multi_label
        self._check(reference, classes, features)

        growing, subgraph = build_subgraphs(reference, self._widths(), classes, self._rng("subgraphs"))
        for name in reference.node_types:
            is_labelled = name == reference.labelled
            if not is_labelled:
                rng = self._rng("in-cluster", name)
                growing.merge(
                    name, in_cluster_merge(growing.cluster[name], subgraph[name], self.in_cluster, rng)
                )
            if multi_label or not is_labelled:
                rng = self._rng("out-cluster", name)
                growing.merge(name, out_cluster_merge(growing.cluster[name], self.out_cluster, rng))
        # Ids in order of construction would give away labels and motifs.
        for name, nodes in growing.cluster.items():
            growing.reorder(name, self._rng("ids", name).permutation(len(nodes)))
        prune(growing, reference, self._rng("pruning"))

        data = HeteroData()
        for name, cluster in growing.cluster.items():
            rng = self._rng("features", name)
            centres = draw_centres(classes, features, self.centre_distance, rng)
            data[name].x = torch.from_numpy(draw_features(cluster, centres, rng))
        _add_labels(data, growing, classes, multi_label)
        _add_splits(data, growing.labelled, self._rng("splits"))
        _add_edges(data, growing)
        return data

    def _rng(self, *purpose: str) -> np.random.Generator:
        """One stream for each step, so that a sweep of one setting leaves the other steps' draws alone."""
        return np.random.default_rng(derive(self.seed, "synhin", *purpose))

    def _widths(self) -> np.ndarray:
        if self.poisson:
            return 1 + self._rng("widths").poisson(self.motif_width - 1, self.motifs)
        return np.full(self.motifs, self.motif_width)

    def _check(self, reference: Reference, classes: int, features: int) -> None:
        if not reference.motif_relations:
            raise InputError(f"no edge joins {reference.labelled} to another node type, so no motif can form")
        if self.motifs < classes:
            raise InputError(f"motifs: {classes} classes need at least {classes}, got {self.motifs}")
        edges = expected_size(reference, self.motifs, self.motif_width)
        if edges > MAX_EDGES:
            raise InputError(
                f"motifs: {self.motifs:,} need about {edges:,.0f} edges; the limit is {MAX_EDGES:,}"
            )
        values = edges * self.in_cluster * features + 2 * self.motifs * (features + classes)
        if values > MAX_VALUES:
            raise InputError(
                f"{self.motifs:,} motifs with {features:,} features need about {values:,.0f} values; "
                f"the limit is {MAX_VALUES:,}"
            )


def _add_labels(data: HeteroData, growing: GrowingGraph, classes: int, multi_label: bool) -> None:
    y = growing.cluster[growing.labelled]
    if multi_label:
        y = np.zeros((len(y), classes), np.float32)
        y[tuple(growing.labels.T)] = 1
    data[growing.labelled].y = torch.from_numpy(y)


def _add_splits(data: HeteroData, labelled: str, rng: np.random.Generator) -> None:
    store = data[labelled]
    rank = torch.from_numpy(rng.permutation(len(store.y)))
    train_end = int(TRAIN_SHARE * len(rank))
    valid_end = train_end + max(1, round(VALID_SHARE * len(rank)))
    store.train_mask = rank < train_end
    store.valid_mask = (train_end <= rank) & (rank < valid_end)
    store.test_mask = valid_end <= rank


def _add_edges(data: HeteroData, growing: GrowingGraph) -> None:
    for edge_type, edges in growing.edges.items():
        truth = growing.truth[edge_type]
        order = np.lexsort((growing.keys(edge_type, truth[:, 2:].T), truth[:, 1], truth[:, 0]))
        data[edge_type].edge_index = torch.from_numpy(np.ascontiguousarray(edges))
        data[edge_type].truth_edges = torch.from_numpy(truth[order])
    for edge_type in growing.edges:
        data[reverse_of(edge_type)].edge_index = data[edge_type].edge_index.flip(0)
