"""Which models can be audited, and the reason when one cannot."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.nn import MessagePassing

from gxbench.engine.calling.private_model import lazy_parameters
from gxbench.engine.general import GeneralModel
from gxbench.support.errors import InputError

# What a model raises when a graph does not suit it.
MISFITS = (RuntimeError, LookupError, TypeError, ValueError, AttributeError, AssertionError)
ONLY_NODES = "only node classifiers can be audited"


def check_classifier(model: nn.Module, data: Data) -> None:
    if not isinstance(model, nn.Module):
        raise InputError(f"the model must be a torch.nn.Module, not a {type(model).__name__}")
    if torch.is_tensor(data.y) and data.y.is_floating_point() and bool((data.y.nan_to_num() % 1 != 0).any()):
        raise InputError(f"y is continuous, so this is a regression model; {ONLY_NODES}")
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


def no_scores(output: Any, first: Tensor | None, nodes: int) -> InputError:
    """For an `output` that holds no tensor with a row of scores per node. `first` is its first tensor."""
    if first is None:
        return InputError(
            f"the model returns a {type(output).__name__}; pick its class scores with call=lambda model, data: ..."
        )
    if first.dim() and len(first) == nodes and not first.is_floating_point():
        return InputError(f"the model returns {first.dtype} labels; it must return the class scores")
    level = "graph" if first.dim() == 0 or len(first) == 1 else "link"
    return InputError(
        f"the model returns shape {list(first.shape)} for {nodes} nodes, like a {level}-level model; {ONLY_NODES}"
    )


def finite(output: Tensor) -> Tensor:
    if not output.isfinite().all():
        raise InputError("the model's output on the clean graph holds NaN or infinity")
    return output
