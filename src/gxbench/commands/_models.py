"""The model that a command works on: the user's, or a GCN trained on the spot."""

import copy
import inspect
import pickle
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from gxbench.commands._user_code import blamed_on, user_object
from gxbench.core.errors import InputError
from gxbench.core.seeds import derive, uniform
from gxbench.execution.executor import Executor
from gxbench.models.classifier import Training, accuracy
from gxbench.models.sparse_gcn import SparseGCN
from gxbench.models.weights import weights_of, with_weights

_SAVE_WEIGHTS = "save the weights alone, with torch.save(model.state_dict(), FILE)"


def default_model(data: Data, seed: int, executor: Executor) -> nn.Module:
    if data.y is None:
        raise InputError("the graph has no labels, so a model cannot be trained on it; give one with --model")
    data, labelled = copy.copy(data), data.y >= 0
    if "train_mask" not in data:
        data.train_mask = _training_split(labelled, data.get("test_mask"), seed)
    training = Training()
    weights = executor.once(lambda: weights_of(training.gcn(data, seed)))
    model = with_weights(training.untrained(data), weights)
    with torch.no_grad():
        logits = SparseGCN(model, data)()
    held_out = labelled & ~data.train_mask & data.get("test_mask", labelled)
    if held_out.any():
        score = f"accuracy {accuracy(logits, data, held_out):.3f} on {int(held_out.sum()):,} held-out nodes"
    else:
        score = "no labelled node is held out to test it on"
    print(f"Trained the default GCN: {score}.", flush=True)
    return model


def _training_split(labelled: Tensor, test_mask: Tensor | None, seed: int) -> Tensor:
    """Everything outside the test mask, or else four fifths of the labelled nodes."""
    if test_mask is not None:
        return labelled & ~test_mask
    rows, train_mask = labelled.nonzero()[:, 0].numpy(), labelled.clone()
    train_mask[rows[uniform(derive(seed, "held out"), rows).argsort()[: len(rows) // 5]]] = False
    return train_mask


def user_model(reference: str, weights: Path | None, data: Data) -> nn.Module:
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
    if weights is not None:
        _load_weights(model, weights)
    return model


def match_precision(data: Data, model: nn.Module) -> None:
    """Graph files are read as float32, which a float64 model would refuse."""
    if any(parameter.dtype == torch.float64 for parameter in model.parameters()):
        data.apply(lambda values: values.double(), "x", "edge_weight", "edge_attr")


def _load_weights(model: nn.Module, path: Path) -> None:
    with path.open("rb") as stream:
        try:
            state = torch.load(stream, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            raise InputError(
                f"--weights: {path} holds more than tensors, as a pickled whole model does, "
                f"and loading it could run code; {_SAVE_WEIGHTS}"
            ) from error
        except Exception as error:  # a damaged file fails in many ways
            raise InputError(
                f"--weights: {path} is damaged or not from torch.save; {_SAVE_WEIGHTS}"
            ) from error
    if not isinstance(state, Mapping) or not all(isinstance(name, str) for name in state):
        raise InputError(f"--weights: {path} holds no state dict; {_SAVE_WEIGHTS}")
    try:
        missing, unexpected = model.load_state_dict(state, strict=False)
    except RuntimeError as error:
        reason = str(error).split("\n\t")[1].strip()
        raise InputError(f"--weights: {path} does not fit the model: {reason}") from error
    problems = [
        f"{problem} {names[0]!r}" + (f" and {len(names) - 1} more" if names[1:] else "")
        for problem, names in (("it lacks", missing), ("the model has no", unexpected))
        if names
    ]
    if problems:
        raise InputError(f"--weights: {path} does not fit the model: {'; '.join(problems)}")
