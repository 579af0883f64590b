"""The graph, model, targets and explainer of a command."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gxbench.cli._execution import add_execution_arguments, execution_options
from gxbench.cli._graph_options import add_graph_arguments, open_graph
from gxbench.cli._user_code import user_object
from gxbench.support.errors import InputError
from gxbench.support.registry import method_names

if TYPE_CHECKING:
    from torch import nn
    from torch_geometric.data import Data, HeteroData
    from torch_geometric.data.storage import NodeStorage

    from gxbench.auditing.targets import Targets
    from gxbench.explainers.common.base import Explainer
    from gxbench.tasks.task import Task

DEFAULT_TARGETS = 200
EXPLAINER_HELP = f"{', '.join(method_names('explainer'))}, or FILE.py:NAME for your own"


class Inputs(NamedTuple):
    model: nn.Module
    data: Data | HeteroData
    targets: Targets
    predicted_class: int | None
    task: Task
    seed: int


def add_input_arguments(parser: ArgumentParser, *, graph: bool = True) -> None:
    """Add GRAPH, --seed and the model and target options. With `graph=False`, the caller sets `graph`."""
    if graph:
        parser.add_argument(
            "graph",
            metavar="GRAPH",
            help="syn1 to syn7, cora, citeseer, pubmed, a folder with tables of nodes and edges, "
            "a list of edges, an .npz or .pt file, or a Planetoid folder",
        )
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")
    add_graph_arguments(parser)

    model = parser.add_argument_group(
        "model", "Without --model, a 2-layer GCN or HGT is trained on the graph."
    )
    model.add_argument(
        "--model",
        metavar="FILE.py:FUNCTION",
        help="or module:function; it takes no argument or the graph, and returns the model",
    )
    model.add_argument(
        "--weights", type=Path, metavar="FILE", help="a state dict or checkpoint for that model"
    )
    model.add_argument(
        "--weights-prefix", metavar="PATH", help="where that file holds the model, such as state_dict.model"
    )
    model.add_argument(
        "--output",
        choices=["logits", "log_probabilities", "probabilities"],
        help="what the model returns; default: told from its values",
    )
    model.add_argument(
        "--threshold", type=float, default=0.5, metavar="P", help="for a model with one score; default: 0.5"
    )

    targets = parser.add_argument_group("targets")
    targets.add_argument(
        "--targets",
        type=_sample_size,
        metavar="N",
        help=f"a sample stratified by predicted class, or 'all'; default: {DEFAULT_TARGETS}, "
        "or all of --ids or --mask",
    )
    among = targets.add_mutually_exclusive_group()
    among.add_argument("--ids", nargs="+", metavar="ID", help="only these nodes")
    among.add_argument("--mask", metavar="NAME", help="only the nodes of a mask, such as test_mask")
    targets.add_argument(
        "--predicted-class", metavar="CLASS", help="only nodes predicted as this class, by name or number"
    )
    add_execution_arguments(parser)


def open_inputs(arguments: Namespace) -> Inputs:
    from gxbench.auditing.targets import NodeIds, Sample
    from gxbench.cli._default_model import default_model, target_nodes
    from gxbench.cli._models import match_precision, user_model
    from gxbench.cli._weights import load_weights
    from gxbench.execution.executor import Executor
    from gxbench.tasks.task import Task

    if arguments.weights and not arguments.model:
        raise InputError(
            "--weights needs --model FILE.py:FUNCTION, which builds the model that they belong to"
        )
    if arguments.weights_prefix is not None and not arguments.weights:
        raise InputError("--weights-prefix needs --weights FILE")
    task = Task(output=arguments.output, threshold=arguments.threshold)
    data = open_graph(arguments)
    nodes = target_nodes(data)
    ids = NodeIds(data.get("node_ids") if nodes is data else None, len(nodes.x))
    among = _mask(nodes, arguments.mask) if arguments.mask else None
    if arguments.ids:
        whole_numbers = ids.index.dtype.kind in "iu"
        among = [_number_or_text(text) if whole_numbers else text for text in arguments.ids]
    predicted_class = _class_number(nodes, arguments.predicted_class)

    if arguments.model:
        model = user_model(arguments.model, data)
        if arguments.weights:
            load_weights(model, arguments.weights, arguments.weights_prefix)
        match_precision(data, model)
    else:
        model = default_model(data, arguments.seed, Executor.of(**execution_options(arguments)))
    size = arguments.targets or (DEFAULT_TARGETS if among is None else "all")
    targets = among if size == "all" else Sample(int(size), among)
    return Inputs(model, data, targets, predicted_class, task, arguments.seed)


def open_explainer(text: str) -> Explainer:
    """A built-in explainer by name, or the object that FILE.py:NAME names."""
    from gxbench.auditing.methods import as_explainer

    return as_explainer(user_object("--explainer", text) if ":" in text or text.endswith(".py") else text)


def _sample_size(text: str) -> int | str:
    if text != "all" and not (text.isdecimal() and int(text) > 0):
        raise ArgumentTypeError(f"give a positive number or 'all', got {text!r}; --ids takes node ids")
    return _number_or_text(text)


def _number_or_text(text: str) -> int | str:
    return int(text) if text.removeprefix("-").isdecimal() else text


def _mask(data: Data | NodeStorage, name: str) -> list:
    masks = sorted(key for key in data.to_dict() if key.endswith("_mask"))
    if name not in masks:
        raise InputError(f"--mask: the graph has no {name!r}; it has {', '.join(masks) or 'no masks'}")
    return data[name].tolist()


def _class_number(data: Data | NodeStorage, text: str | None) -> int | None:
    names = [str(name) for name in data.get("class_names", [])]
    if text is None:
        return None
    if text in names:
        return names.index(text)
    if not text.isdecimal():
        known = f" or one of {', '.join(map(repr, names))}" if names else ""
        raise InputError(f"--predicted-class: give a class number{known}, got {text!r}")
    return int(text)
