"""The user's model and graph, checked and opened."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from pydantic import InstanceOf
from torch import Tensor, nn
from torch.utils.data import Dataset
from torch_geometric.data import Batch, Data, HeteroData

from gxbench.auditing.links import with_links
from gxbench.auditing.targets import GraphIds, NodeIds, Targets, TypedIds
from gxbench.datasets.flattening import flatten
from gxbench.datasets.validation import check_data
from gxbench.engine.calling.admission import check_model
from gxbench.engine.calling.call import UserCall, predicts_links
from gxbench.engine.calling.sparse import with_edge_index
from gxbench.engine.devices import Device
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.graph.spaces import SpaceName
from gxbench.graph.truth import Truth
from gxbench.support.errors import InputError, checked
from gxbench.tasks.joining import joined
from gxbench.tasks.task import Task

# One graph, or for a graph-level model a list or dataset of them.
Graphs: TypeAlias = Data | HeteroData | Sequence[Data] | Dataset


class Inputs(NamedTuple):
    predictor: Predictor
    ids: NodeIds
    truth: Truth | None

    def explained_by(self, explainer: Explainer, over: SpaceName | None = None) -> "Inputs":
        """In the space `over`, by default the explainer's first, unless it cannot explain that or this task."""
        predictor = self.predictor.over(checked("over", SpaceName | None, over) or explainer.spaces[0])
        explainer.require(predictor)
        return self._replace(predictor=predictor)


def list_of_graphs(data: Any) -> Sequence[Data]:
    if isinstance(data, Batch):
        return data.to_data_list()
    return data if isinstance(data, Sequence | Dataset) and not isinstance(data, str) else [data]  # type: ignore[return-value]


def open_inputs(
    model: nn.Module,
    data: Graphs,
    task: Task | None = None,
    edge_fill: Mapping[str, float | Tensor] | None = None,
    device: Device = "cpu",
    call: UserCall | None = None,
    targets: Targets = None,
) -> Inputs:
    """`targets` matter only to a link model, since they may be the list of links."""
    check_model(model)
    task = checked("task", InstanceOf[Task] | None, task) or Task()
    many = isinstance(data, Sequence | Dataset) and not isinstance(data, str)
    level = task.level or ("graph" if many else "link" if call is None and predicts_links(model) else "node")
    ids: NodeIds
    if level == "graph":
        data = joined(map(with_edge_index, list_of_graphs(data)))
        check_data(data)
        ids = GraphIds(data.graph_starts)
    elif many:
        raise InputError(f"a {level}-level model is audited on one graph; pass data[0]")
    elif level == "link":
        data, ids = with_links(with_edge_index(data), targets, task.edge_type)
        task = task.model_copy(update={"edge_type": data.readout.edge_type})
    elif isinstance(data := with_edge_index(data), HeteroData):
        data = flatten(data)
        ids = TypedIds(data.schema)
    else:
        check_data(data)
        ids = NodeIds(data.get("node_ids"), len(data.x))
    task = task.model_copy(update={"level": level})
    predictor = Predictor(model, data, task, call=call, edge_fill=edge_fill, device=device)
    explained = predictor.task.column(predictor.clean_labels).numpy() if predictor.task.multi_label else None
    return Inputs(predictor, ids, Truth.of(data, predictor.graph, explained))
