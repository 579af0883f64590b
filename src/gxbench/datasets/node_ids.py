"""The ids of a table of nodes, and the rows that a table of edges means by them."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd

from gxbench.datasets.table import Table
from gxbench.support.errors import InputError

# Beside plain integers, what pandas, R and `numpy.savetxt` make of them as floats: 7.0, 1e+05, 7.00e+00.
_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,18})(\.0+)?|-?[0-9](\.[0-9]+)?[eE]\+(0[0-9]|10)")
_PADDED_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")


def as_ids(texts: list[str]) -> pd.Index:
    """Integers if all are, or else texts, so that "007" keeps its zeros."""
    numbers = list(map(_integer, texts))
    return pd.Index(texts, dtype=object) if None in numbers else pd.Index(numbers)


def read_ids(table: Table, name: str) -> pd.Index:
    texts = table.texts(name)
    if "" in texts.distinct:
        raise table.error(texts.first_row(""), "the id is empty")
    ids = as_ids(texts.distinct)[texts.codes]
    if ids.has_duplicates:
        row = int(ids.duplicated().argmax())
        first = table.place_of(int((ids == ids[row]).argmax()))
        raise table.error(row, f"duplicate id {texts.distinct[texts.codes[row]]!r}, first on {first}")
    return ids


def ids_named_by(table: Table, ends: list[str]) -> pd.Index:
    """The nodes of a list of edges, in sorted order. A word among numbers is more likely a slip than a node."""
    texts = {text: end for end in ends for text in table.texts(end).distinct if text}
    if not texts:
        raise InputError("no edges, and no table of nodes")
    words = [text for text in texts if _integer(text) is None and not _PADDED_INTEGER.fullmatch(text)]
    if 0 < 2 * len(words) < len(texts):
        raise table.error(
            table.texts(texts[words[0]]).first_row(words[0]),
            f"{words[0]!r} is no whole number, unlike most ids; correct it, or list the ids in a nodes.csv",
        )
    return as_ids(list(texts)).unique().sort_values()


def rows_of(texts: list[str], ids: pd.Index) -> np.ndarray:
    """-1 for a text that is no id."""
    if len(ids) and not isinstance(ids[0], str):
        numbers = [int(text) if _PADDED_INTEGER.fullmatch(text) else _integer(text) for text in texts]
        return ids.get_indexer(pd.Index(numbers, dtype=object))
    return ids.get_indexer(pd.Index(texts, dtype=object))


def _integer(text: str) -> int | None:
    if not (match := _INTEGER.fullmatch(text)):
        return None
    value = int(match[1] or Decimal(text))
    return value if match[1] or value == Decimal(text) else None
