"""F1, and the fidelity of the primary motifs."""

from functools import partial

import numpy as np
import torch
from sklearn.metrics import f1_score
from torch import Tensor, nn
from torch_geometric.data import HeteroData

from gxbench.datasets.synhin.reference import reverse_of
from gxbench.datasets.typed_arrays import labelled_type
from gxbench.support.errors import InputError
from gxbench.support.parallel import one_thread


def f1_scores(logits: Tensor, y: Tensor) -> tuple[float, float]:
    """Micro-F1 and macro-F1. With a row of labels for each node, a positive logit predicts its label.

    A class that is neither present nor predicted scores 0.
    """
    predicted = logits > 0 if y.ndim == 2 else logits.argmax(dim=1)
    score = partial(f1_score, y.long(), predicted.long(), labels=range(logits.shape[1]), zero_division=0)
    return score(average="micro"), score(average="macro")


@torch.no_grad()
def fidelity(model: nn.Module, data: HeteroData, mask: Tensor) -> float:
    """Eq. 3 of SynHIN: |p(label | graph) - p(label | that label's motif alone)|, averaged over a node's own
    labels and then over the nodes in `mask`. Lower means that the motifs account for more."""
    labelled = labelled_type(data)
    motifs, targets, labels, centres = _motif_copies(data, labelled, mask.numpy())

    def probabilities(graph: HeteroData) -> np.ndarray:
        logits = model(graph.x_dict, graph.edge_index_dict).double()
        return (logits.sigmoid() if data[labelled].y.ndim == 2 else logits.softmax(dim=1)).numpy()

    gaps = np.abs(probabilities(data)[targets, labels] - probabilities(motifs)[centres, labels])
    node = np.unique(targets, return_inverse=True)[1]
    return float((np.bincount(node, gaps) / np.bincount(node)).mean())


@torch.no_grad()
def evaluate(model: nn.Module, data: HeteroData) -> dict[str, float]:
    """`micro_f1`, `macro_f1` and `fidelity` on the test nodes."""
    store = data[labelled_type(data)]
    with one_thread():
        logits = model(data.x_dict, data.edge_index_dict)
        micro, macro = f1_scores(logits[store.test_mask], store.y[store.test_mask])
        return {"micro_f1": micro, "macro_f1": macro, "fidelity": fidelity(model, data, store.test_mask)}


def _motif_copies(
    data: HeteroData, labelled: str, mask: np.ndarray
) -> tuple[HeteroData, np.ndarray, np.ndarray, np.ndarray]:
    """A separate copy of the motif of each (target, label); the targets; the labels; the targets' copies."""
    truth = {key: store.truth_edges.numpy() for key, store in data.edge_items() if "truth_edges" in store}
    truth = {key: rows[mask[rows[:, 0]]] for key, rows in truth.items()}
    if not any(len(rows) for rows in truth.values()):
        raise InputError("fidelity needs truth_edges for at least one of the chosen nodes")
    # A copy of a node is a row (target, label, node).
    ends = {name: [np.empty((0, 3), np.int64)] for name in data.node_types}
    for (source, _, destination), rows in truth.items():
        ends[source].append(rows[:, [0, 1, 2]])
        ends[destination].append(rows[:, [0, 1, 3]])
    motifs, copies, ids = HeteroData(), {}, {}
    for name, parts in ends.items():
        copies[name], inverse = np.unique(np.vstack(parts), axis=0, return_inverse=True)
        ids[name] = iter(torch.from_numpy(inverse.ravel()).split([len(part) for part in parts])[1:])
        motifs[name].x = data[name].x[copies[name][:, 2]]
    for key in truth:
        motifs[key].edge_index = torch.stack([next(ids[key[0]]), next(ids[key[2]])])
        motifs[reverse_of(key)].edge_index = motifs[key].edge_index.flip(0)
    targets, labels, nodes = copies[labelled].T
    centres = np.flatnonzero(targets == nodes)
    return motifs, targets[centres], labels[centres], centres
