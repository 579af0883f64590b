"""What each entry of each tensor stands for, while a model runs on a tiny graph.

A tensor's *shadow* has its shape and shares memory as it does, so views and writes in place need no care. It holds
a code for each entry: a value, an *item* (a node or an arc; 0 for none) and a column. Value 0 marks an entry that is
*known* without the features. An index of an arc is such an entry, and its column says which end it names.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gxbench.engine.incremental.values import Domain, Value, Values

ITEM, VALUE = 1 << 24, 1 << 40  # the places in a code


class Untraceable(Exception):
    """The model does something that no formula over rows describes."""


def require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise Untraceable(otherwise)


def item_of(codes: np.ndarray) -> np.ndarray:
    return codes % VALUE // ITEM


class Shadows:
    def __init__(self, domains: Sequence[Domain]) -> None:
        """`domains` are those of the items from 1 on."""
        self.values, self.domains = Values(), list(dict.fromkeys(domains))
        self.domain_of = np.array([-1, *map(self.domains.index, domains)])
        self._numbered: list[Any] = [None]
        # Holding on to each tensor keeps its memory from being used again.
        self._storages: dict[int, tuple[Tensor, np.ndarray]] = {}

    def follows(self, tensor: Any) -> bool:
        dense = isinstance(tensor, Tensor) and tensor.layout == torch.strided
        return dense and tensor.untyped_storage()._cdata in self._storages

    def varies(self, tensor: Any) -> bool:
        """Whether it has entries that are not known."""
        return self.follows(tensor) and bool((self[tensor] >= VALUE).any())

    def __getitem__(self, tensor: Tensor) -> np.ndarray:
        if not self.follows(tensor) or not tensor.numel():
            return np.zeros(tensor.shape, np.int64)
        first, codes = self._storages[tensor.untyped_storage()._cdata]
        require(first.element_size() == tensor.element_size(), "it reads memory as another dtype")
        strides = [8 * each for each in tensor.stride()]
        return np.ndarray(tensor.shape, np.int64, codes, 8 * tensor.storage_offset(), strides)

    def __setitem__(self, tensor: Tensor, codes: np.ndarray | int) -> None:
        if not self.follows(tensor):
            storage = tensor.untyped_storage()
            self._storages[storage._cdata] = (
                tensor,
                np.zeros(storage.nbytes() // tensor.element_size(), np.int64),
            )
        self[tensor][...] = codes

    def codes(self, value: Value, items: np.ndarray, width: int | None = None) -> np.ndarray:
        """[items, width], where a value of width 1 may be repeated."""
        if value not in self._numbered:
            self._numbered.append(value)
        columns = np.arange(width or value.width) % value.width
        return self._numbered.index(value) * VALUE + items[:, None] * ITEM + columns

    def value(self, code: int) -> Value:
        return self._numbered[code // VALUE]

    def within(self, domain: Domain, items: Any) -> np.ndarray:
        return np.array([each == domain for each in (*self.domains, None)])[self.domain_of[items]]

    def by_domain(self, items: np.ndarray) -> Iterator[tuple[Domain, np.ndarray]]:
        """For each domain among the flat `items`, the places [its items, entries of each]."""
        domains = self.domain_of[items]
        for number in np.flatnonzero(np.bincount(domains + 1)[1:]).tolist():
            places = np.flatnonzero(domains == number)
            counts = np.bincount(items[places])
            counts = counts[counts > 0]
            require((counts == counts[0]).all(), "nodes or arcs of one kind get rows of different widths")
            yield self.domains[number], places[items[places].argsort(kind="stable")].reshape(len(counts), -1)

    def decoded(self, codes: np.ndarray, numbers: Tensor, *, repeatable: bool = False) -> Value:
        """The value whose rows are these `numbers`; if it is `repeatable` and all columns are one, just that."""
        known, items = codes < VALUE, item_of(codes)
        require((known | (items == np.where(known, 0, items).max(1, keepdims=True))).all(), "it mixes rows")
        codes = np.where(known, 0, codes - items * ITEM)
        require((codes == codes[0]).all(), "it treats nodes or arcs of one kind differently")
        codes, known = codes[0], known[0]
        parts, places = [], np.zeros(len(codes), np.int64)
        if known.any():
            rows = numbers[:, torch.from_numpy(known)]
            require((rows == rows[0]).all(), "it reads something by a node's or an arc's place")
            parts.append(self.values.constant(rows[0]))
            places[known] = np.arange(known.sum()) % parts[0].width
        for number in dict.fromkeys((codes[~known] // VALUE).tolist()):
            own = codes // VALUE == number
            places[own] = codes[own] % ITEM + sum(part.width for part in parts)
            parts.append(self._numbered[number])
        return self.values.columns(
            parts, places[:1] if repeatable and (places == places[0]).all() else places
        )
