"""A model's weights from a state dict, or from a checkpoint that holds one among other things."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor, nn

from gxbench.datasets.pickles import Record
from gxbench.datasets.torch_files import read_torch_file
from gxbench.support.errors import InputError

_SAVE_WEIGHTS = "save the weights alone, with torch.save(model.state_dict(), FILE)"
_COMPILED = "_orig_mod."
# What training keeps beside a model, and no prediction depends on.
_BOOKKEEPING = re.compile(
    r"(^|[._])(loss(es)?|criterion|metrics?|acc|accuracy|auc|auroc|f1|(pos|class)_weights?|hyper_parameters|"
    r"hparams|callbacks|optim[a-z]*)([._]|$)"
)


class Entry(NamedTuple):
    holder: str  # the path of the dictionary that it is in
    value: Any


def load_weights(model: nn.Module, path: Path, prefix: str | None = None) -> None:
    """All of the model's weights and no others, from those whose dotted paths start with `prefix`."""
    try:
        saved = read_torch_file(path)
    except InputError as error:
        raise InputError(f"--weights: {error}; {_SAVE_WEIGHTS}") from error
    entries = dict(_entries(saved)) if isinstance(saved, Mapping) else {}
    if not entries:
        held = (
            "a pickled whole model, and loading it could run code"
            if isinstance(saved, Record)
            else "no state dict"
        )
        raise InputError(f"--weights: {path} holds {held}; {_SAVE_WEIGHTS}")

    own_names = {name.replace(_COMPILED, ""): name for name in model.state_dict()}
    start = _find_prefix(entries, own_names, path) if prefix is None else f"{prefix.rstrip('.')}.".lstrip(".")
    inside = {name.removeprefix(start): entry for name, entry in entries.items() if name.startswith(start)}
    holders = {entry.holder for name, entry in inside.items() if name in own_names}
    # A layer that was trained with the model and is left out would make it another model.
    spare = [
        name
        for name, entry in (entries if prefix is None else {start + n: e for n, e in inside.items()}).items()
        if not (name.startswith(start) and name.removeprefix(start) in own_names)
        and (entry.holder in holders or name.endswith(("weight", "bias")))
        and not _BOOKKEEPING.search(name)
    ]
    state = {own_names[name]: entry.value for name, entry in inside.items() if name in own_names}
    try:
        missing, _ = model.load_state_dict(state, strict=False)
    except RuntimeError as error:
        reason = str(error).split("\n\t")[1].strip()
        raise InputError(f"--weights: {path} does not fit the model: {reason}") from error
    problems = [
        f"{problem} {names[0]!r}" + (f" and {len(names) - 1} more" if names[1:] else "")
        for problem, names in (("it lacks", missing), ("the model has no", spare))
        if names
    ]
    if problems:
        outside = start and not missing and not any(name.startswith(start) for name in spare)
        remedy = f"; if the model is {start!r} alone, give --weights-prefix {start}" if outside else ""
        raise InputError(f"--weights: {path} does not fit the model: {'; '.join(problems)}{remedy}")
    if start:
        print(f"Read {path.name}: weights = {start}*", flush=True)


def _entries(saved: Mapping, holder: str = "", above: tuple[int, ...] = ()) -> Iterator[tuple[str, Entry]]:
    """Every tensor and extra state by its dotted path, through nested dictionaries."""
    for key, value in saved.items():
        name = f"{holder}{key}".replace(_COMPILED, "")
        if isinstance(value, Tensor) or name.endswith("_extra_state"):
            yield name, Entry(holder, value)
        elif isinstance(value, Mapping) and id(value) not in above:
            yield from _entries(value, f"{name}.", (*above, id(saved)))


def _find_prefix(entries: Mapping[str, Entry], own_names: Mapping[str, str], path: Path) -> str:
    """The one under which most of the model's names are found."""
    matches = Counter(
        name[: dot.end()]
        for name in entries
        for dot in re.finditer(r"^|\.", name)
        if name[dot.end() :] in own_names and not _BOOKKEEPING.search(name[: dot.end()])
    )
    best = [prefix for prefix, count in matches.items() if count == max(matches.values())]
    if len(best) > 1 and matches[best[0]] == len(own_names):
        raise InputError(
            f"--weights: {path} holds weights for the model under both {best[0]!r} and {best[1]!r}; "
            "choose with --weights-prefix"
        )
    return best[0] if best else ""
