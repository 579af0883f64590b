"""Which targets to work on, and the user's names for them."""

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
from gxbench.tasks.link_level import LinkLevel


@dataclass(frozen=True)
class Sample:
    """`size` targets, stratified by predicted class, from a mask or a list of ids, or else from all nodes."""

    size: int
    among: Iterable | None = None


@dataclass(frozen=True)
class Auto(Sample):
    """For an audit: as few of that sample as decide the verdict."""


Targets = int | Sample | Iterable | Tensor | None


class NodeIds:
    """Translates between rows of `x` and `data.node_ids`, which default to the row numbers."""

    unit = "node"

    def __init__(self, ids: list | None, nodes: int) -> None:
        self.index = pd.RangeIndex(nodes) if ids is None else pd.Index(ids)

    def select(
        self, targets: Targets, predictor: Predictor, seed: int, predicted_class: int | None = None
    ) -> np.ndarray:
        """Rows for `targets`: None for all nodes, a number for a sample of that size, a mask, or ids."""
        if isinstance(targets, Integral) and not isinstance(targets, bool):
            targets = Sample(int(targets))
        among = targets.among if isinstance(targets, Sample) else targets
        rows = predictor.targets if among is None else predictor.targets[self._listed(among)]
        classes = predictor.task.column(predictor.clean_labels).numpy()
        if predicted_class is not None:
            if predictor.task.regression:
                raise InputError("predicted_class: a regression model predicts no class")
            rows = rows[classes[rows] == predicted_class]
            if not len(rows):
                raise InputError(
                    f"predicted_class: the model predicts {predicted_class!r} for none of the targets"
                )
        if isinstance(targets, Sample) and len(rows):
            rows = stratified(rows, classes[rows], targets.size, seed)
        if not len(rows):
            raise InputError(f"targets: no {self.unit} is selected")
        return rows

    def names(self, rows: np.ndarray) -> np.ndarray:
        return self.index[rows].to_numpy()

    def target_names(self, targets: np.ndarray) -> np.ndarray:
        return self.names(targets)

    def name(self, table: pd.DataFrame) -> pd.DataFrame:
        """`table` with the user's ids in its target and node columns."""
        naming = {"target": self.target_names} | dict.fromkeys(("u", "v", "node"), self.names)
        return table.assign(
            **{column: names(table[column].to_numpy()) for column, names in naming.items() if column in table}
        )

    def describe(self, predictor: Predictor, targets: np.ndarray) -> dict[str, Any]:
        """What an audit's settings say of these targets."""
        return {}

    def _listed(self, targets: Any) -> np.ndarray:
        values = targets.tolist() if hasattr(targets, "tolist") else targets
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"targets must be a list of ids, a mask or a sample size, got {targets!r}")
        values = [value.item() if hasattr(value, "item") else value for value in values]
        if values and all(isinstance(value, bool) for value in values):
            if len(values) != len(self.index):
                raise InputError(
                    f"targets: a mask needs one entry per {self.unit} ({len(self.index)}), got {len(values)}"
                )
            return np.flatnonzero(values)
        return self.rows(values)

    def rows(self, values: list) -> np.ndarray:
        """The distinct places of these ids among the nodes that can be targets."""
        return pd.unique(self.places(values))

    def places(self, values: list) -> np.ndarray:
        values = [value.item() if hasattr(value, "item") else value for value in values]
        rows = self.index.get_indexer(values)
        if (rows < 0).any():
            unknown = values[int(rows.argmin())]
            if isinstance(self.index, pd.RangeIndex):
                raise InputError(
                    f"target {unknown!r} is out of range: the {self.unit}s are 0 to {len(self.index) - 1}"
                )
            raise InputError(
                f"target {unknown!r} is not a node id; ids look like {self.index[:1].tolist()[0]!r}"
            )
        return rows


class TypedIds(NodeIds):
    """In a heterogeneous graph, a node goes by its row within its type. Targets are of the labelled type."""

    def __init__(self, schema: Schema) -> None:
        super().__init__(None, len(schema.nodes_of(schema.labelled)))
        self.schema = schema

    def names(self, rows: np.ndarray) -> np.ndarray:
        return rows - self.schema.first_node[self.schema.type_of(rows)]

    def name(self, table: pd.DataFrame) -> pd.DataFrame:
        """Edges also get their edge type, as `u_type`, `relation` and `v_type`, and nodes their `node_type`."""
        if "relation" in table:
            schema, (u, v) = self.schema, table[["u", "v"]].to_numpy().T
            forward = schema.relations[table.relation.to_numpy(), 0]
            turned = schema.end_types[forward, 0] != schema.type_of(u)
            u_type, relation, v_type = np.array(schema.edge_types)[forward].T
            table = table.assign(u=np.where(turned, v, u), v=np.where(turned, u, v))
            table = table.drop(columns="relation").assign(u_type=u_type, relation=relation, v_type=v_type)
        if "node" in table:
            table = table.assign(
                node_type=np.array(self.schema.node_types)[self.schema.type_of(table.node.to_numpy())]
            )
        return super().name(table)


class GraphIds(NodeIds):
    """A graph goes by its place in the list, and a node by its row within its graph."""

    unit = "graph"

    def __init__(self, starts: np.ndarray) -> None:
        super().__init__(None, len(starts) - 1)
        self.starts = starts

    def names(self, rows: np.ndarray) -> np.ndarray:
        return rows - self.starts[np.searchsorted(self.starts, rows, side="right") - 1]

    def target_names(self, targets: np.ndarray) -> np.ndarray:
        return targets

    def describe(self, predictor: Predictor, targets: np.ndarray) -> dict[str, Any]:
        return {"graphs": len(self.index)}


class LinkIds(NodeIds):
    """A link goes by its place in the list. If that was `chosen` by the user's targets, they select all of it."""

    unit = "link"

    def __init__(self, nodes: NodeIds, level: LinkLevel, *, chosen: bool) -> None:
        super().__init__(None, len(level.links) - level.sampled)
        self.nodes, self.level, self.chosen = nodes, level, chosen

    def names(self, rows: np.ndarray) -> np.ndarray:
        return self.nodes.names(rows)

    def target_names(self, targets: np.ndarray) -> np.ndarray:
        return targets - self.level.sampled

    def name(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table about the targets themselves also gets their `source` and `destination`."""
        targets, named = table.target.to_numpy(), self.nodes.name(table.drop(columns="target"))
        columns = {"target": self.target_names(targets)}
        if "status" in table:
            columns |= zip(
                ("source", "destination"), map(self.names, self.level.links[targets].T), strict=True
            )
        return pd.concat([pd.DataFrame(columns, table.index), named], axis=1)

    def describe(self, predictor: Predictor, targets: np.ndarray) -> dict[str, Any]:
        return {"links_in_graph": int(self.level.in_graph(predictor.graph, targets).sum())}

    def _listed(self, targets: Any) -> np.ndarray:
        return np.arange(len(self.index)) if self.chosen else super()._listed(targets)


def stratified(rows: np.ndarray, classes: np.ndarray, size: int, seed: int) -> np.ndarray:
    """As many from each class as the others allow, so that a rare class is not missed."""
    if size < 1:
        raise InputError(f"targets: a sample needs at least 1 target, got {size}")
    by_class = Ragged(rows[np.argsort(classes, kind="stable")], offsets(np.bincount(classes)))
    draws = uniform(derive(seed, "targets"), by_class.values)
    return np.sort(by_class.values[np.lexsort((draws, by_class.rank(draws)))[:size]])
