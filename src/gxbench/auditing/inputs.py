"""The user's model and graph, checked and opened."""

from collections.abc import Mapping
from typing import NamedTuple

from torch import Tensor, nn
from torch_geometric.data import Data, HeteroData

from gxbench.auditing.targets import NodeIds, TypedIds
from gxbench.datasets.flattening import flatten
from gxbench.datasets.validation import check_data
from gxbench.engine.calling.call import UserCall
from gxbench.engine.calling.sparse import with_edge_index
from gxbench.engine.devices import Device
from gxbench.engine.predictor import Predictor
from gxbench.graph.truth import Truth
from gxbench.tasks.task import Task


class Inputs(NamedTuple):
    predictor: Predictor
    ids: NodeIds
    truth: Truth | None


def open_inputs(
    model: nn.Module,
    data: Data | HeteroData,
    task: Task | None = None,
    edge_fill: Mapping[str, float | Tensor] | None = None,
    device: Device = "cpu",
    call: UserCall | None = None,
) -> Inputs:
    data = with_edge_index(data)
    if isinstance(data, HeteroData):
        data = flatten(data)
        ids: NodeIds = TypedIds(data.schema)
    else:
        check_data(data)
        ids = NodeIds(data.get("node_ids"), len(data.x))
    predictor = Predictor(model, data, task, call=call, edge_fill=edge_fill, device=device)
    explained = predictor.task.column(predictor.clean_labels).numpy() if predictor.task.multi_label else None
    return Inputs(predictor, ids, Truth.of(data, predictor.graph, explained))
