"""The graph, model, targets and explainer of a command."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gxbench.cli._assignments import ASSIGNMENTS, with_settings
from gxbench.cli._execution import add_execution_arguments, execution_options
from gxbench.cli._graph_options import add_graph_arguments, open_graph
from gxbench.cli._user_code import user_object
from gxbench.support.errors import InputError, checked
from gxbench.support.registry import method_names

if TYPE_CHECKING:
    from torch import nn
    from torch_geometric.data import Data, HeteroData
    from torch_geometric.data.storage import NodeStorage

    from gxbench.auditing.inputs import Inputs
    from gxbench.auditing.targets import Targets
    from gxbench.explainers.common.base import Explainer
    from gxbench.tasks.task import Task

DEFAULT_TARGETS = 200
EXPLAINER_HELP = f"{', '.join(method_names('explainer'))}, or FILE.py:NAME for your own"


class Subject(NamedTuple):
    """What a command works on."""

    model: nn.Module
    data: Data | HeteroData
    targets: Targets
    predicted_class: int | None
    task: Task
    seed: int
    edge_fill: dict[str, Any]
    origin: dict[str, str]  # where the graph and the model came from, for the report

    def opened(self, device: str) -> Inputs:
        from gxbench.auditing.inputs import open_inputs

        return open_inputs(self.model, self.data, self.task, self.edge_fill, device)


def add_input_arguments(parser: ArgumentParser, *, graph: bool = True, auto: bool = False) -> None:
    """Add GRAPH, --seed and the model and target options. With `graph=False`, the caller sets `graph`.

    `auto` offers --targets auto.
    """
    if graph:
        parser.add_argument(
            "graph",
            metavar="GRAPH",
            help="syn1 to syn7, cora, citeseer, pubmed, a folder with tables of nodes and edges, "
            "a list of edges, an .npz or .pt file, or a Planetoid folder",
        )
    parser.add_argument(
        "--explainer-setting", **ASSIGNMENTS, help="a hyperparameter of the explainer, such as steps=100"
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
    model.add_argument(
        "--multi-label",
        action=BooleanOptionalAction,
        help="whether each score is a label; default: told from y",
    )
    model.add_argument(
        "--edge-fill", **ASSIGNMENTS, help="the edge data of added edges, such as edge_weight=1"
    )

    targets = parser.add_argument_group("targets")
    targets.add_argument(
        "--targets",
        type=partial(_sample_size, words=("all", "auto") if auto else ("all",)),
        metavar="N",
        help=f"a sample stratified by predicted class, or 'all'; default: {DEFAULT_TARGETS}, "
        "or all of --ids or --mask" + ". 'auto' adds targets until the verdict is decided" * auto,
    )
    if auto:
        targets.add_argument(
            "--max-targets", type=_sample_size, metavar="N", help="the cap of --targets auto; default: 512"
        )
    among = targets.add_mutually_exclusive_group()
    among.add_argument("--ids", nargs="+", metavar="ID", help="only these nodes")
    among.add_argument("--mask", metavar="NAME", help="only the nodes of a mask, such as test_mask")
    targets.add_argument(
        "--predicted-class", metavar="CLASS", help="only nodes predicted as this class, by name or number"
    )
    add_execution_arguments(parser)


def open_subject(arguments: Namespace) -> Subject:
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
    task = Task(output=arguments.output, threshold=arguments.threshold, multi_label=arguments.multi_label)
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
        source = f"from {arguments.model}" + (f" and {arguments.weights}" if arguments.weights else "")
    else:
        model, score = default_model(data, arguments.seed, Executor.of(**execution_options(arguments)))
        source = f"trained by gxbench, since no model was given: {score}"
    size = arguments.targets or (DEFAULT_TARGETS if among is None else "all")
    targets = among if size == "all" else Sample(_cap(arguments) if size == "auto" else int(size), among)
    origin = {"graph": arguments.graph, "model": source}
    return Subject(model, data, targets, predicted_class, task, arguments.seed, _edge_fill(arguments), origin)


def open_explainer(text: str, arguments: Namespace) -> Explainer:
    """A built-in explainer by name, or the object that FILE.py:NAME names."""
    from gxbench.auditing.methods import as_explainer

    given = user_object("--explainer", text) if ":" in text or text.endswith(".py") else text
    return with_settings("--explainer-setting", as_explainer(given), arguments.explainer_setting)


def _cap(arguments: Namespace) -> int:
    from gxbench.report.sequential import DEFAULT_CAP

    return arguments.max_targets or DEFAULT_CAP


def _edge_fill(arguments: Namespace) -> dict[str, Any]:
    return checked("--edge-fill", dict[str, float | list[float]], dict(arguments.edge_fill))


def _sample_size(text: str, words: tuple[str, ...] = ()) -> int | str:
    if text not in words and not (text.isdecimal() and int(text) > 0):
        raise ArgumentTypeError(
            f"give {' or '.join(['a positive number', *map(repr, words)])}, got {text!r}; --ids takes node ids"
        )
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
