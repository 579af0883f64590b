"""The graph, model, targets and explainer of a command."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gxbench.cli._assignments import ASSIGNMENTS, with_settings
from gxbench.cli._execution import add_execution_arguments, execution_options
from gxbench.cli._graph_options import add_graph_arguments, open_graph
from gxbench.cli._target_options import add_target_arguments, chosen_class, chosen_targets
from gxbench.cli._task_options import add_task_arguments, chosen_task
from gxbench.cli._user_code import user_object
from gxbench.support.errors import InputError, checked
from gxbench.support.registry import method_names

if TYPE_CHECKING:
    from torch import nn

    from gxbench.auditing.inputs import Graphs, Inputs
    from gxbench.auditing.targets import Targets
    from gxbench.explainers.common.base import Explainer
    from gxbench.graph.spaces import SpaceName
    from gxbench.tasks.task import Task

EXPLAINER_HELP = f"{', '.join(method_names('explainer'))}, or FILE.py:NAME for your own"


class CommandInputs(NamedTuple):
    """What a command works on."""

    model: nn.Module
    data: Graphs
    targets: Targets
    predicted_class: int | None
    task: Task
    seed: int
    over: SpaceName | None
    edge_fill: dict[str, Any]
    origin: dict[str, str]  # where the graph and the model came from, for the report

    def opened(self, device: str) -> Inputs:
        from gxbench.auditing.inputs import open_inputs

        return open_inputs(self.model, self.data, self.task, self.edge_fill, device, targets=self.targets)


def add_input_arguments(parser: ArgumentParser, *, graph: bool = True, auto: bool = False) -> None:
    """Add GRAPH, --seed and the model and target options. With `graph=False`, the caller sets `graph`.

    `auto` offers --targets auto.
    """
    if graph:
        parser.add_argument(
            "graph",
            metavar="GRAPH",
            help="syn1 to syn7, cora, citeseer, pubmed, a folder with tables of nodes and edges, "
            "a list of edges, an .npz or .pt file, or a Planetoid folder. Many graphs: a table of SMILES, "
            "a TU folder, or a name such as esol or benzene",
        )
    parser.add_argument(
        "--explainer-setting", **ASSIGNMENTS, help="a hyperparameter of the explainer, such as steps=100"
    )
    parser.add_argument(
        "--over",
        choices=["edges", "nodes", "features"],
        help="what the explainer scores; default: its first choice",
    )
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")
    add_graph_arguments(parser)

    model = parser.add_argument_group(
        "model", "Without --model, a GCN or HGT is trained on a graph, and a GINE on many."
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
        "--edge-fill", **ASSIGNMENTS, help="the edge data of added edges, such as edge_weight=1"
    )

    add_task_arguments(parser)
    add_target_arguments(parser, auto=auto)
    add_execution_arguments(parser)


def read_inputs(arguments: Namespace) -> CommandInputs:
    from gxbench.cli._default_model import default_model
    from gxbench.cli._models import match_precision, user_model
    from gxbench.cli._weights import load_weights
    from gxbench.execution.executor import Executor

    if arguments.weights and not arguments.model:
        raise InputError(
            "--weights needs --model FILE.py:FUNCTION, which builds the model that they belong to"
        )
    if arguments.weights_prefix is not None and not arguments.weights:
        raise InputError("--weights-prefix needs --weights FILE")
    task, data = chosen_task(arguments), open_graph(arguments)
    targets, predicted_class = chosen_targets(arguments, data), chosen_class(arguments, data)
    edge_fill = checked("--edge-fill", dict[str, float | list[float]], dict(arguments.edge_fill))
    if arguments.model:
        model = user_model(arguments.model, data)
        if arguments.weights:
            load_weights(model, arguments.weights, arguments.weights_prefix)
        match_precision(data, model)
        source = f"from {arguments.model}" + (f" and {arguments.weights}" if arguments.weights else "")
    else:
        model, task, score = default_model(
            data, task, arguments.seed, Executor.of(**execution_options(arguments))
        )
        source = f"trained by gxbench, since no model was given: {score}"
    origin = {"graph": arguments.graph, "model": source}
    return CommandInputs(
        model, data, targets, predicted_class, task, arguments.seed, arguments.over, edge_fill, origin
    )


def open_explainer(text: str, arguments: Namespace) -> Explainer:
    """A built-in explainer by name, or the object that FILE.py:NAME names."""
    from gxbench.auditing.methods import as_explainer

    given = user_object("--explainer", text) if ":" in text or text.endswith(".py") else text
    return with_settings("--explainer-setting", as_explainer(given), arguments.explainer_setting)
