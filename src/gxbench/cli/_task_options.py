"""The options that say what a model's output means: one for each field of `Task`."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gxbench.tasks.task import Task

_OPTIONS: dict[str, dict[str, Any]] = {
    "level": {"choices": ["node", "link", "graph"], "help": "what the model predicts for"},
    "output": {"choices": ["logits", "log_probabilities", "probabilities"], "help": "what it returns"},
    "threshold": {"type": float, "metavar": "P", "help": "for a model with one score; default: 0.5"},
    "multi_label": {"action": BooleanOptionalAction, "help": "whether each score is a label of its own"},
    "regression": {"action": BooleanOptionalAction, "help": "whether it predicts a value"},
    "tolerance": {
        "type": float,
        "metavar": "T",
        "help": "how far an edit may move that value; default: a tenth of the outputs' standard deviation",
    },
    "edge_type": {
        "nargs": 3,
        "metavar": ("SOURCE", "RELATION", "DESTINATION"),
        "help": "the links that it predicts in a heterogeneous graph",
    },
    "encoder": {"metavar": "NAME", "help": "the method or submodule of a link model that embeds the nodes"},
    "decoder": {"metavar": "NAME", "help": "the one that scores links, or dot"},
}


def add_task_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "task", "What is not given is told from the model, its outputs and the labels."
    )
    for name, options in _OPTIONS.items():
        group.add_argument("--" + name.replace("_", "-"), **options)


def chosen_task(arguments: Namespace) -> Task:
    from gxbench.tasks.task import Task

    given = {name: value for name in _OPTIONS if (value := getattr(arguments, name)) is not None}
    if arguments.link:
        given.setdefault("level", "link")
    return Task(**given)
