"""Which nodes to work on, and the user's names for them."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from gxbench.core.ragged import Ragged, offsets
from gxbench.engine.predictor import Predictor
from gxbench.graph.schema import Schema
from gxbench.support.errors import InputError
from gxbench.support.seeds import derive, uniform


@dataclass(frozen=True)
class Sample:
    """`size` targets, stratified by predicted class, from a mask or a list of ids, or else from all nodes."""

    size: int
    among: Iterable | None = None


Targets = int | Sample | Iterable | Tensor | None


class NodeIds:
    """Translates between rows of `x` and `data.node_ids`, which default to the row numbers."""

    def __init__(self, ids: list | None, nodes: int) -> None:
        self.index = pd.RangeIndex(nodes) if ids is None else pd.Index(ids)

    def select(
        self, targets: Targets, predictor: Predictor, seed: int, predicted_class: int | None = None
    ) -> np.ndarray:
        """Rows for `targets`: None for all nodes, a number for a sample of that size, a mask, or ids."""
        if isinstance(targets, Integral) and not isinstance(targets, bool):
            targets = Sample(int(targets))
        among = targets.among if isinstance(targets, Sample) else targets
        rows = predictor.nodes if among is None else predictor.nodes[self._listed(among)]
        classes = predictor.task.column(predictor.clean_labels).numpy()
        if predicted_class is not None:
            rows = rows[classes[rows] == predicted_class]
            if not len(rows):
                raise InputError(
                    f"predicted_class: the model predicts {predicted_class!r} for none of the targets"
                )
        if isinstance(targets, Sample) and len(rows):
            rows = stratified(rows, classes[rows], targets.size, seed)
        if not len(rows):
            raise InputError("targets: no node is selected")
        return rows

    def names(self, rows: np.ndarray) -> np.ndarray:
        return self.index[rows].to_numpy()

    def name(self, table: pd.DataFrame) -> pd.DataFrame:
        """`table` with the user's ids in its node columns."""
        columns = [column for column in ("target", "u", "v") if column in table]
        return table.assign(**{column: self.names(table[column].to_numpy()) for column in columns})

    def _listed(self, targets: Any) -> np.ndarray:
        values = targets.tolist() if hasattr(targets, "tolist") else targets
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"targets must be a list of ids, a mask or a sample size, got {targets!r}")
        values = [value.item() if hasattr(value, "item") else value for value in values]
        if values and all(isinstance(value, bool) for value in values):
            if len(values) != len(self.index):
                raise InputError(
                    f"targets: a mask needs one entry per node ({len(self.index)}), got {len(values)}"
                )
            return np.flatnonzero(values)
        return self.rows(values)

    def rows(self, values: list) -> np.ndarray:
        """The distinct places of these ids among the nodes that can be targets."""
        rows = self.index.get_indexer(values)
        if (rows < 0).any():
            unknown = values[int(rows.argmin())]
            if isinstance(self.index, pd.RangeIndex):
                raise InputError(
                    f"target {unknown!r} is out of range: the nodes are 0 to {len(self.index) - 1}"
                )
            raise InputError(
                f"target {unknown!r} is not a node id; ids look like {self.index[:1].tolist()[0]!r}"
            )
        return pd.unique(rows)


class TypedIds(NodeIds):
    """In a heterogeneous graph, a node goes by its row within its type. Targets are of the labelled type."""

    def __init__(self, schema: Schema) -> None:
        super().__init__(None, len(schema.nodes_of(schema.labelled)))
        self.schema = schema

    def names(self, rows: np.ndarray) -> np.ndarray:
        return rows - self.schema.first_node[self.schema.type_of(rows)]

    def name(self, table: pd.DataFrame) -> pd.DataFrame:
        """Edges also get their edge type, as `u_type`, `relation` and `v_type`."""
        if "relation" in table:
            schema, (u, v) = self.schema, table[["u", "v"]].to_numpy().T
            forward = schema.relations[table.relation.to_numpy(), 0]
            turned = schema.end_types[forward, 0] != schema.type_of(u)
            u_type, relation, v_type = np.array(schema.edge_types)[forward].T
            table = table.assign(u=np.where(turned, v, u), v=np.where(turned, u, v))
            table = table.drop(columns="relation").assign(u_type=u_type, relation=relation, v_type=v_type)
        return super().name(table)


def stratified(rows: np.ndarray, classes: np.ndarray, size: int, seed: int) -> np.ndarray:
    """As many from each class as the others allow, so that a rare class is not missed."""
    if size < 1:
        raise InputError(f"targets: a sample needs at least 1 node, got {size}")
    by_class = Ragged(rows[np.argsort(classes, kind="stable")], offsets(np.bincount(classes)))
    draws = uniform(derive(seed, "targets"), by_class.values)
    return np.sort(by_class.values[np.lexsort((draws, by_class.rank(draws)))[:size]])
