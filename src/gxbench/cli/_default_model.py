"""The model that a command trains when the user gives none: a GCN, an HGT on a heterogeneous graph, or a GINE."""

import copy
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.data import Data, HeteroData
from torch_geometric.data.storage import NodeStorage

from gxbench.datasets.graph_list import GraphList
from gxbench.datasets.typed_arrays import labelled_type
from gxbench.execution.executor import Executor
from gxbench.models.classifier import Training, check_classes
from gxbench.models.gine import GineTraining, held_out_score, labels_of
from gxbench.models.sparse_gcn import SparseGCN
from gxbench.models.weights import weights_of, with_weights
from gxbench.support.errors import InputError
from gxbench.support.progress import step
from gxbench.support.seeds import derive, uniform
from gxbench.tasks.task import Task

_ABOUT_THE_AUDIT = ("y", "node_ids", "class_names", "directed", "motif", "truth_edges", "truth_nodes")


class Trained(NamedTuple):
    model: nn.Module
    task: Task
    score: str  # how well it does on what was held out


def target_nodes(data: Data | HeteroData) -> Data | NodeStorage:
    """What holds the labels and masks."""
    return data[labelled_type(data)] if isinstance(data, HeteroData) else data


def default_model(data: Data | HeteroData | GraphList, task: Task, seed: int, executor: Executor) -> Trained:
    name = "GINE" if isinstance(data, GraphList) else "HGT" if isinstance(data, HeteroData) else "GCN"
    with step(f"training the default {name}"):
        if isinstance(data, GraphList):
            trained = _graph_model(data, task, seed, executor)
        else:
            trained = _node_classifier(data, task, seed, executor)
    print(f"Trained the default {name}: {trained.score}.", flush=True)
    return trained


def _graph_model(graphs: GraphList, task: Task, seed: int, executor: Executor) -> Trained:
    values, training = labels_of(graphs).is_floating_point(), GineTraining()
    if task.regression not in (None, values) or (task.tolerance and not values):
        raise InputError(
            f"the labels were read as {'values' if values else 'classes'}, which the default GINE would predict; "
            "for another task, give a model with --model"
        )
    weights = executor.once(lambda: weights_of(training.fit(graphs, seed)))
    model = with_weights(training.untrained(graphs), weights)
    return Trained(
        model,
        Task.model_validate(dict(task) | {"regression": values}),
        str(held_out_score(model, graphs, seed)),
    )


def _node_classifier(data: Data | HeteroData, task: Task, seed: int, executor: Executor) -> Trained:
    """`data` is left with what the model takes, in float32."""
    if task.level not in (None, "node") or task.regression or task.tolerance:
        raise InputError("the default model of one graph classifies its nodes; give any other with --model")
    _keep_inputs(data)
    data = copy.copy(data)
    nodes = target_nodes(data)
    if nodes.get("y") is None:
        raise InputError(
            "the graph has no labels, so a model cannot be trained on it; name their column with "
            "--label COLUMN (--id and --features name the others), or give a model with --model"
        )
    labelled = (nodes.y >= 0).view(len(nodes.y), -1).all(1)
    if "train_mask" not in nodes:
        nodes.train_mask = _training_split(labelled, nodes.get("test_mask"), seed)
    nodes.train_mask = nodes.train_mask.bool() & labelled
    held_out = labelled & ~nodes.train_mask & nodes.get("test_mask", labelled).bool()
    model, logits = (_train_hgt if isinstance(data, HeteroData) else _train_gcn)(data, seed, executor)
    if held_out.any():
        predicted = logits > 0 if nodes.y.dim() == 2 else logits.argmax(1)
        accuracy = float((predicted == nodes.y)[held_out].double().mean())
        score = f"accuracy {accuracy:.3f} on {int(held_out.sum()):,} held-out nodes"
    else:
        score = "no labelled node is held out to test it on"
    return Trained(model, task, score)


def _keep_inputs(data: Data | HeteroData) -> None:
    """A saved graph may hold more, which would be offered to a model that was not trained with it."""
    inputs = ("x", "edge_index") if isinstance(data, HeteroData) else ("x", "edge_index", "edge_weight")
    for store in data.stores:
        for name in list(store):
            if name not in (*inputs, *_ABOUT_THE_AUDIT) and not name.endswith("_mask"):
                del store[name]
        if "x" in store:
            store.x = store.x.reshape(len(store.x), -1).float()
        if "edge_weight" in store:
            store.edge_weight = store.edge_weight.flatten().float()


def _train_gcn(data: Data, seed: int, executor: Executor) -> tuple[nn.Module, Tensor]:
    if data.y.dim() == 2:
        raise InputError("the default GCN takes one class a node, and y has several labels; give a --model")
    if "edge_weight" in data and (data.edge_weight < 0).any():
        raise InputError(
            "the default GCN cannot take negative edge weights; give --edge-weight none or a --model"
        )
    training = Training()
    weights = executor.once(lambda: weights_of(training.gcn(data, seed)))
    model = with_weights(training.untrained(data), weights)
    with torch.no_grad():
        return model, SparseGCN(model, data)()


def _train_hgt(data: HeteroData, seed: int, executor: Executor) -> tuple[nn.Module, Tensor]:
    from gxbench.heterogeneous import training as heterogeneous

    nodes, training = target_nodes(data), heterogeneous.Training()
    check_classes(nodes.y[nodes.train_mask])
    validation = nodes.get("valid_mask", nodes.get("val_mask", nodes.train_mask)).bool()
    validation = validation & (nodes.y >= 0).view(len(nodes.y), -1).all(1)
    nodes.valid_mask = validation if validation.any() else nodes.train_mask
    weights = executor.once(lambda: weights_of(training.fit("hgt", data, seed)))
    model = with_weights(training.build("hgt", data), weights)
    with torch.no_grad():
        return model, model(data.x_dict, data.edge_index_dict)


def _training_split(labelled: Tensor, test_mask: Tensor | None, seed: int) -> Tensor:
    """Everything outside the test mask, or else four fifths of the labelled nodes."""
    if test_mask is not None:
        return labelled & ~test_mask.bool()
    rows, train_mask = labelled.nonzero()[:, 0].numpy(), labelled.clone()
    train_mask[rows[uniform(derive(seed, "held out"), rows).argsort()[: len(rows) // 5]]] = False
    return train_mask
