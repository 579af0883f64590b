"""A graph from arrays under their usual names: PyG's, OGB's, and those of the heterophilous sets."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch

from gxbench.datasets import labels
from gxbench.datasets.features import CONSTANT, constant_feature
from gxbench.datasets.names import LABELS, key, mask_named, named, usual
from gxbench.datasets.reading import Options, Reading, listed, note
from gxbench.datasets.splits import choose_split
from gxbench.datasets.undirected import rows_without_reverse
from gxbench.datasets.validation import MASKS, MAX_NODES, to_data
from gxbench.support.errors import InputError

_NAMES = {
    "x": ({"x"}, {"nodefeat", "nodefeats", "nodefeatures", "nodeattr", "features", "feats", "feat"}),
    "edge_index": ({"edgeindex"}, {"edges", "edgelist"}),
    "y": ({"y"}, *LABELS),
    "node_ids": ({"nodeids"}, {"nodeid", "ids"}),
    "edge_weight": ({"edgeweight"}, {"edgeweights", "weight", "weights"}),
    "edge_attr": ({"edgeattr"}, {"edgefeat", "edgefeats", "edgefeatures"}),
    "num_nodes": ({"numnodes"}, {"numnodeslist"}),
}
_OPTIONS = {"y": "label", "node_ids": "id", "edge_weight": "edge_weight"}
_AS_NAMED = ("motif", "truth_edges", "truth_nodes", "class_names", "directed")
_NODE_DATA, _EDGE_DATA = ("pos", "batch", "node_type"), ("edge_type",)  # which a model may take by name


def read_arrays(
    path: Path, arrays: Mapping[str, np.ndarray], options: Options, kept: Mapping[str, object] | None = None
) -> Reading:
    """`kept` are further attributes of the graph, as they are."""
    options.allow_only("a file of arrays", "directed", "id", "label", "features", "edge_weight", "split")
    sources = _sources([name for name in arrays if name not in (options.features or ())], options)
    if "edge_index" not in sources:
        raise InputError(f"the graph has no edge_index or edges among {listed(list(arrays))}")
    graph = {role: arrays[name] for role, name in sources.items()}
    graph |= {name: arrays[name] for name in _AS_NAMED if name in arrays}
    graph |= {
        name: array.astype(array.dtype.newbyteorder("="), copy=False)
        for name, array in arrays.items()
        if name in (*_NODE_DATA, *_EDGE_DATA) and array.dtype.kind in "bif"
    }
    graph["directed"] = np.array(options.directed or np.all(graph.get("directed", False)))
    direction = _read_edges(graph, is_list=key(sources["edge_index"]) != "edgeindex")

    features = [named(name, list(arrays), "--features") for name in options.features or ()]
    features = [sources["x"]] if "x" in sources else features
    graph["x"] = _features([arrays[name] for name in features], graph)
    classes = _classes(graph.pop("y")) if "y" in graph else {}
    masks = _mask_sources(
        {name: arrays[name] for name in arrays if name not in (*features, *sources.values())}
    )
    nodes = len(graph["x"])
    by_split = {mask: _as_mask(name, arrays[name], nodes) for mask, name in masks.items()}
    chosen, which = choose_split(by_split, nodes, options.split)

    multi_label = (
        classes.pop("y") if "y" in classes and classes["y"].size > nodes == len(classes["y"]) else None
    )
    data = to_data(classes | graph | chosen)
    if multi_label is not None:
        data.y, classes = torch.tensor(multi_label, dtype=torch.float32), {"y": multi_label}
    others: dict[str, object] = {
        name: torch.tensor(graph[name]) for name in (*_NODE_DATA, *_EDGE_DATA) if name in graph
    }
    used = {*sources.values(), *features, *masks.values(), "num_edges_list"}
    others |= {name: value for name, value in (kept or {}).items() if name not in {*used, *data.keys()}}
    data.update(others)
    as_named = [name for name in arrays if name in _AS_NAMED or name in others]
    roles = {
        "id": sources.get("node_ids", ""),
        "label": labels.describe(sources["y"], classes) if "y" in sources else "none (--label names one)",
        "features": f"{listed(features)} ({data.x.shape[1]} columns)" if features else CONSTANT,
        direction: sources["edge_index"],
        "weight": sources.get("edge_weight", ""),
        "edge features": sources.get("edge_attr", ""),
        "splits": listed(list(masks.values())) + which,
        "as named": listed(as_named),
        "ignored": listed([name for name in arrays if name not in {*used, *as_named}]),
    }
    return Reading(data, [note(path, roles)])


def _sources(names: list[str], options: Options) -> dict[str, str]:
    """For each field of the graph, the array that holds it."""
    sources = {}
    for role, groups in _NAMES.items():
        option = _OPTIONS.get(role, "features")
        flag, given = f"--{option.replace('_', '-')}", getattr(options, option) if role in _OPTIONS else None
        if given == "none" or (role == "x" and options.features):
            continue
        if (
            source := named(given, names, flag)
            if given
            else role
            if role in names
            else usual(groups, names, flag)
        ):
            sources[role] = source
    return sources


def _read_edges(graph: dict[str, np.ndarray], is_list: bool) -> str:
    """An `edge_index` holds arcs. A list of `edges` is undirected, like a table of them."""
    edges = graph["edge_index"]
    if edges.shape[1:] == (2,) and (is_list or len(edges) != 2):
        graph["edge_index"] = edges = edges.T
    weight = graph.get("edge_weight")
    if weight is not None and weight.shape[1:] == (1,):
        graph["edge_weight"] = weight = weight[:, 0]
    if weight is not None and weight.ndim != 1:
        raise InputError(f"edge_weight must hold one number per edge, got shape {list(weight.shape)}")
    if edges.ndim != 2 or len(edges) != 2 or edges.dtype.kind not in "iuf":
        raise InputError(
            f"edge_index must be numbers of shape [2, edges], got {edges.dtype} {list(edges.shape)}"
        )
    if edges.dtype.kind == "f" and not (np.abs(edges) <= MAX_NODES).all():
        raise InputError("edge_index must hold node numbers, but some are missing or huge")
    if not is_list or graph["directed"]:
        return "arcs"
    per_edge = [name for name in ("edge_weight", "edge_attr", *_EDGE_DATA) if name in graph]
    for name in per_edge:
        if graph[name].shape[:1] != edges.shape[1:]:
            raise InputError(
                f"{name} must have one row per edge ({edges.shape[1]:,}), got {list(graph[name].shape)}"
            )
    turned = rows_without_reverse(edges.astype(np.int64), weight, lambda row: f"edge {row}")
    graph["edge_index"] = np.concatenate([edges, edges[::-1, turned]], axis=1)
    graph |= {name: np.concatenate([graph[name], graph[name][turned]]) for name in per_edge}
    return "undirected edges"


def _features(blocks: list[np.ndarray], graph: Mapping[str, np.ndarray]) -> np.ndarray:
    stated = graph.get("num_nodes", np.zeros(0)).ravel()
    if stated.dtype.kind not in "iuf":
        raise InputError(f"the number of nodes must be a number, got {stated.dtype}")
    if len(stated) > 1:
        raise InputError(f"it holds {len(stated):,} graphs; save the one to audit on its own")
    if len({block.shape[:1] for block in blocks}) > 1:
        raise InputError(f"--features: their shapes differ: {[list(block.shape) for block in blocks]}")
    if blocks:
        return blocks[0] if len(blocks) == 1 and blocks[0].ndim > 1 else np.column_stack(blocks)
    lengths = [len(graph[name]) for name in ("y", "node_ids") if name in graph and graph[name].ndim]
    nodes = [*stated, *lengths, graph["edge_index"].max(initial=0) + 1][0]
    if not 0 < nodes <= MAX_NODES:
        raise InputError(f"the graph has {nodes:,} nodes; the limit is {MAX_NODES:,}")
    return constant_feature(int(nodes))


def _classes(y: np.ndarray) -> dict[str, np.ndarray]:
    if y.dtype.kind in "biuf":
        return labels.from_numbers(y)
    texts, codes = np.unique(y.astype(str).ravel(), return_inverse=True)
    return labels.from_texts(codes, texts.tolist(), lambda _, problem: InputError(problem))


def _mask_sources(arrays: Mapping[str, np.ndarray]) -> dict[str, str]:
    """A mask's own name wins over others for it."""
    names = [
        name
        for name in arrays
        if "mask" in key(name) or (arrays[name].dtype.kind in "biu" and arrays[name].ndim)
    ]
    sources = {mask: name for name in reversed(names) if (mask := mask_named(name))}
    sources |= {name: name for name in names if name in MASKS}
    return {mask: sources[mask] for mask in MASKS if mask in sources}


def _as_mask(name: str, values: np.ndarray, nodes: int) -> np.ndarray:
    is_mask = "mask" in name.lower() or values.dtype.kind not in "iu" or nodes in values.shape
    if is_mask or values.ndim != 1:
        # Where both sides have a row for each node, only the plural tells that the splits come first.
        return values.T if values.shape == (nodes, nodes) and name.endswith("s") else values
    if len(outside := values[(values < 0) | (values >= nodes)]):
        raise InputError(f"{name} names node {outside[0]}, but the nodes are 0 to {nodes - 1}")
    return np.isin(np.arange(nodes), values)
