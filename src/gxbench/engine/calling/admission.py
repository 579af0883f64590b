"""Which models can be audited, and the reason when one cannot."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing

from gxbench.engine.calling.private_model import lazy_parameters
from gxbench.engine.crops.program import GeneralModel
from gxbench.support.errors import InputError

# What a model raises when a graph does not suit it.
MISFITS = (RuntimeError, LookupError, TypeError, ValueError, AttributeError, AssertionError)
AS_LINKS = "pass task=Task(level='link')"
AS_GRAPHS = "pass a list of graphs, or task=Task(level='graph')"


def check_model(model: nn.Module) -> None:
    if not isinstance(model, nn.Module):
        raise InputError(f"the model must be a torch.nn.Module, not a {type(model).__name__}")
    # A scripted part without message passing hides nothing that has to be hooked.
    if any(
        isinstance(module, torch.jit.ScriptModule) and (module is model or hasattr(module, "aggr_module"))
        for module in model.modules()
    ):
        raise InputError(
            "TorchScript hides the model's layers; build the Python model and give it the weights with "
            "model.load_state_dict(scripted.state_dict())"
        )


def first_run(model: nn.Module, run: Callable[[], Any]) -> Any:
    """What `run` returns, unless it made up weights or drew random numbers."""
    lazy = len(lazy_parameters(model))
    with torch.random.fork_rng(devices=[]):
        before = torch.get_rng_state()
        output = run()
        if len(lazy_parameters(model)) < lazy:
            raise InputError(
                "the model has lazy layers that have never run, so it has no weights yet; "
                "run it once on the graph, and then load or train its weights"
            )
        if not torch.equal(before, torch.get_rng_state()):
            raise InputError("the model is random in evaluation mode; give dropout training=self.training")
    return output


@contextmanager
def refusing_misfits(general: GeneralModel, call: str | None = None) -> Iterator[None]:
    """For runs on the user's graph. A `call` is shown where the model may want other arguments."""
    try:
        yield
    except InputError:
        raise
    except MISFITS as error:
        nodes, features = general.x.shape
        shape = f"{nodes} nodes and {features} {str(general.x.dtype).removeprefix('torch.')} features"
        advice = (
            f"; if it needs other arguments, change {call}"
            if call and not isinstance(error, RuntimeError)
            else ""
        )
        raise InputError(f"the model does not fit this graph of {shape}: {reason(error)}{advice}") from error


@contextmanager
def refusing_edits() -> Iterator[None]:
    """For runs on edited graphs."""
    try:
        yield
    except InputError:
        raise
    except MISFITS as error:
        raise InputError(f"the model cannot run on an edited graph: {reason(error)}") from error


def reason(error: Exception) -> str:
    """In one line, with the message-passing layer that raised it."""
    owners = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__)]
    layers = [type(owner).__name__ for owner in owners if isinstance(owner, MessagePassing)]
    text = (str(error).strip() or type(error).__name__).splitlines()[0]
    return f"in {layers[-1]}, {text}" if layers else text


def no_scores(output: Any, first: Tensor | None, count: int, level: str) -> InputError:
    """For an `output` with no tensor that has a row of scores for each of `count` targets. `first` is its first."""
    if first is None:
        return InputError(
            f"the model returns a {type(output).__name__}; pick its class scores with call=lambda model, data: ..."
        )
    if first.dim() and len(first) == count and not first.is_floating_point():
        return InputError(f"the model returns {first.dtype} labels; it must return the class scores")
    advice = {
        "node": f"like a graph-level model; {AS_GRAPHS}"
        if first.dim() == 0 or len(first) == 1
        else f"like a link-level model; {AS_LINKS}",
        "link": "but must return a row for each column of edge_label_index",
        "graph": "but must pool its nodes into one row; for a node-level model, pass one graph and not a list",
    }
    return InputError(f"the model returns shape {list(first.shape)} for {count} {level}(s), {advice[level]}")


def finite(output: Tensor) -> Tensor:
    if not output.isfinite().all():
        raise InputError("the model's output on the clean graph holds NaN or infinity")
    return output
