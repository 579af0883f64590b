"""Training, validation and test masks, of which a file may hold several sets."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from torch import Tensor

from gxbench.datasets.names import key, mask_named
from gxbench.datasets.reading import listed
from gxbench.datasets.table import MISSING, Table, number
from gxbench.support.errors import InputError

Mask = TypeVar("Mask", np.ndarray, Tensor)
_YES, _NO = {"yes", "y", "t", "x"}, {"no", "n", "f", *MISSING}
_SPLIT_COLUMNS = {"split", "splits", "datasplit"}


def choose_split(masks: Mapping[str, Mask], nodes: int, split: int | None) -> tuple[dict[str, Mask], str]:
    """Each mask's part of one split, and words for which that is. A mask of one row is in every split."""
    chosen, count = dict(masks), 1
    for name, mask in masks.items():
        if mask.ndim == 2:
            by_split = mask.T if len(mask) == nodes else mask
            count = len(by_split)
            chosen[name] = by_split[min(split or 0, count - 1)] if count else mask
            _check_split(split, count)
    _check_split(split, count)
    return chosen, f" (split {split or 0} of 0 to {count - 1}; --split picks another)" * (count > 1)


def _check_split(split: int | None, count: int) -> None:
    if split and split >= count:
        held = f"splits 0 to {count - 1}" if count > 1 else "no more than one split"
        raise InputError(f"--split is {split}, but the file has {held}")


def read_split_columns(
    table: Table, names: list[str], split: int | None, lenient: bool
) -> tuple[dict[str, np.ndarray], list[str], str]:
    """The masks, the columns among `names` that hold them, and their description.

    Unless `lenient`, a column that is named like a split must be one, or it would become a feature.
    """
    found = {name: masks for name in names if (masks := _masks_in(table, name, lenient))}
    if [key(name) for name in found] in (["valid"], ["isvalid"], ["val"], ["dev"]):
        found = {}  # without training or test nodes, it says something else about a node
    sets: dict[str, list[np.ndarray]] = {}
    for masks in found.values():
        for mask, rows in masks.items():
            sets.setdefault(mask, []).append(rows)
    stacked = {mask: np.column_stack(rows) if rows[1:] else rows[0] for mask, rows in sets.items()}
    chosen, which = choose_split(stacked, len(table.frame), split)
    return chosen, list(found), listed(list(found)) + which


def _masks_in(table: Table, name: str, lenient: bool) -> dict[str, np.ndarray]:
    mask, of_splits = mask_named(name), key(name).rstrip("0123456789") in _SPLIT_COLUMNS
    if (
        not mask
        and not of_splits
        and (table.is_numeric(name) or not isinstance(table.frame[name].iloc[0], str | float))
    ):
        return {}
    texts = table.texts(name)
    if mask:
        flags = [
            1 if text.lower() in _YES else 0 if text.lower() in _NO else number(text, ".")
            for text in texts.distinct
        ]
        wrong = [text for text, flag in zip(texts.distinct, flags, strict=True) if flag not in (0, 1)]
        if not wrong:
            return {mask: np.array(flags, bool)[texts.codes]}
        if "mask" not in key(name) and (lenient or key(name) != "train"):
            return {}  # such as a test's score
        expected = "true or false"
    else:
        if len(texts.distinct) > 20 and not of_splits:
            return {}
        parts = np.array([mask_named(text) or "" for text in texts.distinct])
        wrong = [
            text
            for text, part in zip(texts.distinct, parts, strict=True)
            if not part and text.lower() not in {*MISSING, "none", "unused", "unlabelled", "unlabeled"}
        ]
        if not wrong and (of_splits or "train_mask" in parts):
            return {str(part): (parts == part)[texts.codes] for part in sorted(set(parts) - {""})}
        if lenient or not of_splits:
            return {}
        expected = "train, val or test"
    raise table.error(
        texts.first_row(wrong[0]),
        f"{name} must hold {expected}, got {wrong[0]!r}; if it is no split, name the --features",
    )
