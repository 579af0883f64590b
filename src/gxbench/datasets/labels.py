"""Class numbers from labels as files hold them: numbers, ±1, texts or one-hot rows, with some missing."""

import re
from collections.abc import Callable, Iterable
from unicodedata import normalize

import numpy as np

from gxbench.datasets.table import MISSING
from gxbench.support.errors import InputError

Blame = Callable[[str, str], InputError]  # from a text and what is wrong with it
_DECIMAL = re.compile(r"[+-]?[0-9]+([.,][0-9]*)?([eE][+-]?[0-9]+)?")
_UNLABELLED = MISSING | {"unlabelled", "unlabeled"}


def from_numbers(y: np.ndarray) -> dict[str, np.ndarray]:
    """-1 is unlabelled, as is NaN, unless 1 is the only other value. Rows of 0s and 1s stay multi-label."""
    if y.ndim == 2 and y.shape[1] > 1:
        if not np.isin(y, (0, 1)).all():
            raise InputError(
                f"y must hold one class number per node, or rows of 0s and 1s, got shape {y.shape}"
            )
        return {"y": y.argmax(1)} if (y.sum(1) == 1).all() else {"y": y}
    missing = np.isnan(y)
    if set(np.unique(y[~missing]).tolist()) == {-1, 1}:
        return {"y": np.where(missing, -1, y > 0), "class_names": np.array(["-1", "1"], object)}
    return {"y": np.where(missing, -1, y) if missing.any() else y}


def from_texts(codes: np.ndarray, texts: list[str], blame: Blame) -> dict[str, np.ndarray]:
    """Node i has the label `texts[codes[i]]`. Texts are numbered in sorted order."""
    names = sorted(text for text in texts if text.lower() not in _UNLABELLED)
    numbers = {name: float(name.replace(",", ".")) for name in names if _DECIMAL.fullmatch(name)}
    if all(name.lower() in ("none", "unknown") for name in set(names) - set(numbers)) and (
        numbers or not names
    ):
        for name, number in numbers.items():
            if number < -1 or not number.is_integer():
                raise blame(name, f"label {name!r} is not a class: use 0, 1, 2, ... or text")
        labels = from_numbers(np.array([numbers.get(text, np.nan) for text in texts])[codes])
        return labels if (labels["y"] >= 0).any() else {}
    names = [name for name in names if numbers.get(name) != -1]
    # Python's None, unless it is written like the other classes, as in None, Mild and Severe.
    if not all(name.istitle() for name in names):
        names = [name for name in names if name != "None"]
    check_spellings(names, "labels", "class", blame)
    classes = {name: number for number, name in enumerate(names)}
    return {
        "y": np.array([classes.get(text, -1) for text in texts])[codes],
        "class_names": np.array(names, object),
    }


def check_spellings(names: Iterable[str], what: str, thing: str, blame: Blame) -> None:
    spellings: dict[str, str] = {}
    for name in names:
        if (other := spellings.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)) != name:
            raise blame(name, f"{what} {name!r} and {other!r} look like one {thing} spelt two ways")


def describe(name: str, labels: dict[str, np.ndarray]) -> str:
    if "y" not in labels:
        return f"{name} (empty)"
    y = labels["y"]
    if y.size > len(y):
        return f"{name} ({y.shape[1]} labels a node)"
    classes, unlabelled = len(np.unique(y[y >= 0])), int((y < 0).sum())
    counts = f"{classes:,} class{'es' * (classes != 1)}" + f", {unlabelled:,} unlabelled" * bool(unlabelled)
    return f"{name} ({counts})"
