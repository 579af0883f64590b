"""`synhin`."""

import numpy as np
from torch_geometric.data import HeteroData

from gxbench.datasets.synhin.generate import SynHIN
from gxbench.datasets.synhin.presets import preset
from gxbench.datasets.synhin.reference import Reference
from gxbench.heterogeneous.extraction import extract
from gxbench.support.errors import InputError, checked


def synhin(
    reference: str | HeteroData | Reference,
    *,
    motifs: int = 2000,
    in_cluster: float = 0.5,
    out_cluster: float = 0.8,
    centre_distance: float = 1.0,
    motif_width: int = 3,
    poisson: bool = False,
    classes: int | None = None,
    features: int | None = None,
    multi_label: bool | None = None,
    seed: int = 0,
) -> HeteroData:
    """A synthetic graph with the schema and degrees of `reference`, and a ground truth for each label.

    Args:
        reference: "imdb", "acm", "dblp", or a graph in which one node type has `y`.
        motifs: the number of primary motifs. Each is two labelled nodes with shared neighbours.
        in_cluster: the share of unlabelled nodes that do not merge within their label's cluster.
        out_cluster: the share of nodes that do not merge with a node of another cluster.
        centre_distance: between two clusters' mean features, in standard deviations of the noise.
        motif_width: the shared neighbours of a motif. 3 gives the graphlet G20.
        poisson: draw each motif's width as 1 + Poisson(`motif_width` - 1).
        classes, features, multi_label: by default, those of the reference.

    Returns:
        Every node type has `x`; the labelled one also has `y`, `train_mask`, `valid_mask` and `test_mask`.
        Each relation has `edge_index`, `truth_edges` with rows (target, label, source, destination), and
        a mirror image whose name starts with "rev_".
    """
    given = {name: value for name, value in locals().items() if name in SynHIN.model_fields}
    # A sweep over a NumPy array hands out NumPy scalars.
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in given.items()}
    settings = checked("", SynHIN, plain)
    if isinstance(reference, str):
        reference = preset(reference)
    elif isinstance(reference, HeteroData):
        reference = extract(reference)
    elif not isinstance(reference, Reference):
        raise InputError(f"reference: give a preset's name or a HeteroData, not a {type(reference).__name__}")
    return settings.generate(reference)
