"""The user's model, and the graph's numbers in the form that it takes."""

import inspect

import torch
from torch import Tensor, nn
from torch_geometric.data import Data, HeteroData

from gxbench.cli._user_code import blamed_on, user_object
from gxbench.datasets.graph_list import GraphList
from gxbench.support.errors import InputError


def user_model(reference: str, data: Data | HeteroData | GraphList) -> nn.Module:
    factory = user_object("--model", reference)
    if isinstance(factory, nn.Module) or not callable(factory):
        raise InputError(f"--model: {reference} must be a function that returns the model")
    required = [
        parameter.name
        for parameter in inspect.signature(factory).parameters.values()
        if parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    if len(required) > 1:
        raise InputError(
            f"--model: {reference} must take no argument or the graph, but it needs {', '.join(required)}"
        )
    with blamed_on(f"--model {reference}"):
        model = factory(data) if required else factory()
    if not isinstance(model, nn.Module):
        raise InputError(f"--model: {reference} returned a {type(model).__name__}, not a torch.nn.Module")
    return model


def match_precision(data: Data | HeteroData | GraphList, model: nn.Module) -> None:
    """A file does not say what a model takes: floats as wide as its own, or whole numbers to look up."""
    dtypes = [parameter.dtype for parameter in model.parameters() if parameter.is_floating_point()]
    dtype = torch.float64 if torch.float64 in dtypes else [*dtypes, torch.float32][0]
    graphs = data if isinstance(data, GraphList) else [data]
    # The graphs of a list must all get one type.
    alike = isinstance(data, GraphList) and _is_looked_up(torch.cat([graph.x for graph in data]), model)
    for store in (store for graph in graphs for store in graph.stores):
        for name, values in list(store.items()):
            if name == "x" and (alike if graphs is data else _is_looked_up(values, model)):
                store.x = values.long()
            elif name in ("x", "edge_weight") or (
                name != "y" and torch.is_tensor(values) and values.is_floating_point()
            ):
                store[name] = values.to(dtype)


def _is_looked_up(x: Tensor, model: nn.Module) -> bool:
    """Whether the model has a table of embeddings, and x holds integers or whole numbers that no layer fits."""
    tables = [
        module.weight for module in model.modules() if isinstance(module, nn.Embedding | nn.EmbeddingBag)
    ]
    matrices = [
        each
        for each in model.parameters()
        if not nn.parameter.is_lazy(each) and each.dim() == 2 and not any(each is table for table in tables)
    ]
    if not tables or not x.is_floating_point():
        return bool(tables)
    if any(matrix.shape[1] == x[0].numel() for matrix in matrices):
        return False
    return bool((x == x.long()).all()) and bool((x >= 0).all())
