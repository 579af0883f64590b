"""A heterogeneous graph from a file, made ready like any other: one split, and features for every type."""

from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import HeteroData

from gxbench.datasets import labels
from gxbench.datasets.features import constant_feature
from gxbench.datasets.reading import Options, Reading, listed, note
from gxbench.datasets.splits import choose_split
from gxbench.datasets.typed_arrays import check_hetero, node_counts
from gxbench.datasets.validation import MAX_NODES
from gxbench.support.errors import InputError


def read_typed(path: Path, data: HeteroData, options: Options) -> Reading:
    """`data` is changed in place."""
    options.allow_only("a heterogeneous graph, whose types say what is what", "split")
    counts, types, labelled, splits = node_counts(data), [], [], []
    if sum(counts.values()) > MAX_NODES:
        raise InputError(f"the graph has {sum(counts.values()):,} nodes; the limit is {MAX_NODES:,}")
    for name, nodes in counts.items():
        store = data[name]
        types.append(f"{name} ({nodes:,}{'' if 'x' in store else ', with a constant feature'})")
        if "x" not in store:
            store.x = torch.from_numpy(constant_feature(nodes))
        if masks := {key: value for key, value in store.items() if key.endswith("_mask")}:
            chosen, which = choose_split(masks, nodes, options.split)
            store.update(chosen)
            splits.append(listed(list(masks)) + which)
        if "y" in store:
            y = store.y.numpy(force=True)
            classes = labels.from_numbers(y.ravel()) if y.size == len(y) else {"y": y}
            if y.size == len(y) and (classes["y"] % 1 == 0).all():
                store.y = torch.from_numpy(classes["y"].astype(np.int64))
            if "class_names" in classes:
                store.class_names = classes["class_names"].tolist()
            labelled.append(labels.describe(f"y of {name}", classes))
    check_hetero(data)
    roles = {
        "node types": listed(types),
        "edge types": listed(["-".join(names) for names in data.edge_types]),
        "label": listed(labelled) or "none",
        "splits": listed(splits),
    }
    return Reading(data, [note(path, roles)])
