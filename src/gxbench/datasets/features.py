"""Node features from a table's columns: numbers as they are, lists spread out, and categories one-hot."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from gxbench.datasets import npz
from gxbench.datasets.labels import check_spellings
from gxbench.datasets.reading import listed
from gxbench.datasets.table import MISSING, Table, Texts
from gxbench.support.errors import InputError

MAX_CATEGORIES = 1000
CONSTANT = "none, so a constant 1"
_FEW_TEXTS = 10  # up to so many, texts that all differ may still be categories
_REMEDY = "choose the columns with --features and --categorical"
# Generous, so that a column of numbers with a unit or a slip is refused and not taken for categories.
_LIKE_A_NUMBER = re.compile(
    r"(?i:true|false)|[\W_]*\d[\d.,'\s]*([eE][+-]?\d+)?([^\w+]*|\s[^\d\s]{1,4})|\[.*\d.*\]"
)
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}([T ].*)?")


class Features(NamedTuple):
    x: np.ndarray
    columns: list[str]
    description: str


def constant_feature(nodes: int) -> np.ndarray:
    return np.ones((nodes, 1), np.float32)


def read_features(table: Table, names: list[str], categorical: Collection[str], chosen: bool) -> Features:
    """In the order of `names`. Unless the user has `chosen` them, texts that are no categories are left out."""
    kinds = {name: "categories" if name in categorical else _kind(table, name) for name in names}
    names = [name for name in names if chosen or kinds[name] != "other"]
    numeric = [name for name in names if kinds[name] == "numbers"]
    numbers = table.numbers(numeric, _REMEDY)
    if len(numeric) == len(names):
        x = numbers if names else constant_feature(len(table.frame))
        return Features(x, names, listed(names) or CONSTANT)
    blocks, described = dict(zip(numeric, numbers.T[:, :, None], strict=True)), []
    for name in names:
        if kinds[name] == "numbers":
            described.append(name)
        elif kinds[name] == "lists":
            blocks[name] = _spread(table, name)
            described.append(f"{name} ({blocks[name].shape[1]} numbers)")
        else:
            blocks[name] = _one_hot(table, name, asked=name in categorical)
            described.append(f"{name} (one-hot, {blocks[name].shape[1]} columns)")
    return Features(np.hstack([blocks[name] for name in names], dtype=np.float32), names, listed(described))


def are_names(texts: Texts) -> bool:
    """Whether nearly every row has a text of its own."""
    filled = np.array([text.lower() not in MISSING for text in texts.distinct])
    return filled.sum() > max(_FEW_TEXTS, 0.9 * filled[texts.codes].sum())


def is_numbers(table: Table, name: str) -> bool:
    return _kind(table, name) == "numbers"


def _kind(table: Table, name: str) -> str:
    if table.is_numeric(name):
        return "other" if table.frame[name].isna().all() else "numbers"
    if any(isinstance(cell, np.ndarray) for cell in table.frame[name].dropna().iloc[:1]):
        return "lists"
    texts = table.texts(name)
    filled = [text for text in texts.distinct if text.lower() not in MISSING]
    if all(map(_DATE.fullmatch, filled)):
        return "other"
    counts = dict(zip(texts.distinct, np.bincount(texts.codes).tolist(), strict=True))
    if 2 * sum(counts[text] for text in filled if _LIKE_A_NUMBER.fullmatch(text)) >= sum(
        counts[text] for text in filled
    ):
        return "numbers"
    return "other" if len(texts.distinct) == 1 or are_names(texts) else "categories"


def _spread(table: Table, name: str) -> np.ndarray:
    try:
        return np.stack(table.frame[name].tolist()).astype(np.float32).reshape(len(table.frame), -1)
    except (TypeError, ValueError) as error:
        raise InputError(f"column {name!r} needs lists of numbers of one length; {_REMEDY}") from error


def _one_hot(table: Table, name: str, asked: bool) -> np.ndarray:
    """A column for each category, in sorted order. A missing value has none of them."""
    texts = table.texts(name)
    categories = sorted(text for text in texts.distinct if text.lower() not in MISSING)
    if len(categories) > MAX_CATEGORIES:
        raise InputError(
            f"column {name!r} has {len(categories):,} categories, and the limit is {MAX_CATEGORIES:,}; {_REMEDY}"
        )
    npz.check_bytes(4 * len(categories) * len(texts.codes), table.path)
    if not asked:
        check_spellings(
            categories,
            f"in column {name!r},",
            "category",
            lambda text, problem: table.error(
                texts.first_row(text), f"{problem}; if not, give --categorical"
            ),
        )
    elif all(re.fullmatch(r"-?\d+(\.\d+)?", text) for text in categories):
        categories.sort(key=float)
    return (np.array(texts.distinct, object)[:, None] == np.array(categories, object))[texts.codes]
