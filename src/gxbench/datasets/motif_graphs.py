"""The graphs of Ying et al. (GNNExplainer, 2019), from PyG's generators: motifs attached to a base graph.

All features are 1, so a model can only tell a node's class from the structure around it.
"""

import numpy as np

from gxbench.support.seeds import derive, seeded_globals

MOTIFS = 80
TRAIN_SHARE, VALID_SHARE = 0.8, 0.1
# name: PyG's base graph, its settings, PyG's motif, its settings
RECIPES: dict[str, tuple[str, dict, str, dict]] = {
    "ba-shapes": ("ba", {"num_nodes": 300, "num_edges": 5}, "house", {}),
    "tree-cycles": ("tree", {"depth": 8, "undirected": True}, "cycle", {"num_nodes": 6}),
    "tree-grid": ("tree", {"depth": 8, "undirected": True}, "grid", {}),
}


def generate_motif_graph(name: str, seed: int) -> dict[str, np.ndarray]:
    """A motif node's ground truth is its motif's edges; other nodes have none."""
    from torch_geometric.datasets import ExplainerDataset  # slow to import, and only needed here

    base, base_settings, motif_kind, motif_settings = RECIPES[name]
    with seeded_globals(derive(seed, name)):
        graph = ExplainerDataset(base, motif_kind, MOTIFS, 1, base_settings, motif_settings)[0]
    inside, edge_index = graph.node_mask.numpy() > 0, graph.edge_index.numpy()
    size = inside.sum() // MOTIFS
    motif = np.where(inside, (inside.cumsum() - 1) // size + 1, 0)
    u, v = edge_index[:, (graph.edge_mask.numpy() > 0) & (edge_index[0] < edge_index[1])]
    members = np.flatnonzero(inside).reshape(MOTIFS, size)[motif[u] - 1]
    place = np.random.default_rng(derive(seed, name, "splits")).permutation(len(motif)) / len(motif)
    return {
        "x": np.ones((len(motif), 1), np.float32),
        # A house has three roles. In the trees, the question is only whether a node is in a motif.
        "y": graph.y.numpy() if motif_kind == "house" else inside.astype(np.int64),
        "edge_index": edge_index,
        "motif": motif,
        "train_mask": place < TRAIN_SHARE,
        "valid_mask": (place >= TRAIN_SHARE) & (place < TRAIN_SHARE + VALID_SHARE),
        "test_mask": place >= TRAIN_SHARE + VALID_SHARE,
        "truth_edges": np.stack([members.ravel(), u.repeat(size), v.repeat(size)], axis=1),
    }
