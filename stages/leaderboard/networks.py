"""How each kind of model is built, trained and scored on held-out data."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from sklearn.metrics import roc_auc_score
from torch import nn
from torch_geometric.data import Data, HeteroData

from gxbench.datasets.typed_arrays import labelled_type
from gxbench.heterogeneous import training as heterogeneous
from gxbench.models import families
from gxbench.models.autoencoder import LinkTraining, held_out_auroc
from gxbench.models.classifier import Training, accuracy
from gxbench.models.gine import GineTraining, held_out_score
from gxbench.support.errors import checked
from stages.leaderboard.settings import Task


class Network(NamedTuple):
    untrained: Callable[[Any], nn.Module]  # from the data
    trained: Callable[[Any, int], nn.Module]  # from the data and a seed
    score: Callable[[Any, Any], tuple[str, float]]  # the metric's name and value, from the model and the data


def network_of(name: str, task: Task) -> Network:
    def settings(kind: type) -> Any:
        return checked(f"leaderboard.tasks.{name}.training", kind, task.training)

    if task.model == "gine":
        training = settings(GineTraining)
        return Network(training.untrained, training.fit, lambda model, data: held_out_score(model, data)[:2])
    if task.model == "gae":
        training = settings(LinkTraining)
        return Network(
            training.untrained, training.fit, lambda model, data: ("AUROC", held_out_auroc(model, data))
        )
    if task.model == "hgt":
        training = settings(heterogeneous.Training)
        return Network(partial(training.build, "hgt"), partial(training.fit, "hgt"), _node_score)
    training = settings(Training)
    if task.model == "gcn":
        return Network(training.untrained, training.gcn, _node_score)
    return Network(
        partial(families.untrained, task.model, training),
        partial(families.trained, task.model, training),
        _node_score,
    )


@torch.no_grad()
def _node_score(model: nn.Module, data: Data | HeteroData) -> tuple[str, float]:
    if isinstance(data, HeteroData):
        logits, nodes = model(data.x_dict, data.edge_index_dict), data[labelled_type(data)]
    else:
        logits, nodes = model(data.x, data.edge_index), data
    if logits.shape[1] > 2:
        return "accuracy", accuracy(logits, nodes, nodes.test_mask)
    return "AUROC", float(roc_auc_score(nodes.y[nodes.test_mask], logits[nodes.test_mask].diff()[:, 0]))
