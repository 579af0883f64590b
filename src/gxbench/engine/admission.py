"""Which models can be audited, and the reason when one cannot."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from gxbench.core.errors import InputError
from gxbench.core.graph import Graph
from gxbench.engine.general import GeneralModel
from gxbench.engine.private_model import accepts, message_passing_layers, run

_ONLY_NODES = "only node classifiers can be audited"


def check_classifier(model: nn.Module, data: Data, graph: Graph) -> None:
    if not isinstance(model, nn.Module):
        raise InputError(f"the model must be a torch.nn.Module, not a {type(model).__name__}")
    if torch.is_tensor(data.y) and data.y.is_floating_point() and bool((data.y.nan_to_num() % 1 != 0).any()):
        raise InputError(f"y is continuous, so this is a regression model; {_ONLY_NODES}")
    if graph.directed and any(layer.flow != "source_to_target" for layer in message_passing_layers(model)):
        raise InputError(
            "on a directed graph, layers must use flow='source_to_target'; flip edge_index instead"
        )


def first_output(whole: GeneralModel) -> Tensor:
    """The model's output on the graph as the user gave it."""
    nodes, features = whole.x.shape
    try:
        with torch.random.fork_rng(devices=[]):
            before = torch.get_rng_state()
            output = run(whole.model, whole.x, *whole.edited())
            if not torch.equal(before, torch.get_rng_state()):
                raise InputError(
                    "the model is random in evaluation mode; give dropout training=self.training"
                )
    except (RuntimeError, IndexError, TypeError, KeyError) as error:
        reason = str(error).splitlines()[0]
        for argument, level in (("'batch'", "graph"), ("'edge_label_index'", "link")):
            if isinstance(error, TypeError) and argument in reason:
                raise InputError(f"this is a {level}-level model; {_ONLY_NODES}") from error
        shape = f"{nodes} nodes and {features} {str(whole.x.dtype).removeprefix('torch.')} features"
        raise InputError(f"the model does not fit this graph of {shape}: {reason}") from error
    if output.dim() != 2 or len(output) != nodes or output.shape[1] == nodes > 100:
        level = "graph" if output.dim() == 0 or len(output) == 1 else "link"
        raise InputError(
            f"the model returns shape {list(output.shape)} for {nodes} nodes, like a {level}-level model; {_ONLY_NODES}"
        )
    return finite(output)


def finite(output: Tensor) -> Tensor:
    if not output.isfinite().all():
        raise InputError("the model's output on the clean graph holds NaN or infinity")
    return output


def edge_data_of(model: nn.Module, data: Data, fills: Mapping[str, float | Tensor]) -> dict[str, Tensor]:
    """The edge data that the model reads, each with its fill as a last row, which column -1 picks."""
    found = {}
    for name in ("edge_weight", "edge_attr"):
        if data.get(name) is not None and accepts(model, name):
            values = data[name].detach().cpu()
            fill = torch.as_tensor(fills.get(name, values.double().mean(0).nan_to_num())).to(values)
            if fill.dim() and fill.shape != values.shape[1:]:
                raise InputError(
                    f"edge_fill: {name} needs shape {list(values.shape[1:])}, got {list(fill.shape)}"
                )
            found[name] = torch.cat([values, fill.expand(1, *values.shape[1:])])
    if unused := sorted(set(fills) - set(found)):
        raise InputError(f"edge_fill: the model reads no {unused[0]} from this graph")
    return found
