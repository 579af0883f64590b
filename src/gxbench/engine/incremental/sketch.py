"""The kinds of nodes and arcs that a model may treat differently, and a tiny graph that holds them all."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gxbench.core.ragged import Ragged
from gxbench.engine.crops.program import GeneralModel
from gxbench.engine.incremental.values import GRAPHS, LINKS, MEMBERS, Domain

_NODES = 5  # of each type
_MOST_CATEGORIES = 64


class Arcs(NamedTuple):
    source: np.ndarray
    sink: np.ndarray
    key: np.ndarray
    column: np.ndarray  # in the user's edge_index, or -1 if the arc is new

    def take(self, rows: np.ndarray) -> "Arcs":
        return Arcs(*(each[rows] for each in self))


@dataclass(frozen=True, eq=False)
class Kinds:
    """An arc's *class* stands for its edge type or category, and for whether it is a self-loop."""

    general: GeneralModel

    def of_model(self, general: GeneralModel) -> "Kinds":
        """For another model on the same graph, without another pass over it."""
        other = Kinds(general)
        vars(other)["examples"] = self.examples
        return other

    @cached_property
    def first_node(self) -> np.ndarray:
        """Per node type, followed by the number of nodes."""
        graph = self.general.graph
        return np.array([0, graph.num_nodes]) if graph.schema is None else graph.schema.first_node

    def type_of(self, nodes: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.first_node, nodes, side="right") - 1

    @cached_property
    def category(self) -> str | None:
        """The attribute by which a model picks arcs, such as `edge_type`."""
        for key, each in self.general.attributes.items():
            values = each.values
            whole_numbers = values.dim() == 1 and not values.is_floating_point()
            if each.per_arc and each.store is None and whole_numbers and self.general.graph.schema is None:
                return key if values.min() >= 0 and values.max() < _MOST_CATEGORIES else None
        return None

    def class_of(self, arcs: Arcs) -> np.ndarray:
        graph, kind = self.general.graph, np.zeros((), np.int64)
        if graph.schema:
            kind = graph.schema.edge_type_of(graph.relation_of(arcs.key), arcs.source)
        elif self.category:
            kind = self.general.attributes[self.category].values.numpy()[arcs.column].astype(np.int64)
        return 2 * kind + (arcs.source == arcs.sink)

    @cached_property
    def examples(self) -> dict[int, Arcs]:
        """An arc of each class that the graph holds or that a flip can add."""
        graph = self.general.graph
        types, relations = np.zeros((1, 2), np.int64), np.zeros(1, np.int64)
        if schema := graph.schema:
            relations = np.array(
                [(schema.relations == each).any(1).argmax() for each in range(len(schema.end_types))]
            )
            types = schema.end_types
        source, sink = self.first_node[types[:, 0]], self.first_node[types[:, 1] + 1] - 1
        own = Arcs(graph.edge_index[0], graph.edge_index[1], graph.column_key, np.arange(len(graph.source)))
        new = Arcs(source, sink, graph.key(source, sink, relations), np.full(len(sink), -1))
        examples = {}
        for arcs in (new, own):
            classes = self.class_of(arcs)
            for each in np.flatnonzero(np.bincount(classes)).tolist():
                examples[each] = arcs.take((classes == each).argmax())
        return examples


class Sketch:
    """Each node gets and sends arcs of every class that fits its type, and their numbers differ.

    Its nodes, arcs and targets are *items*, numbered from 1. `ends` holds the two items that an arc joins.
    """

    def __init__(self, kinds: Kinds) -> None:
        first, graph, level = kinds.first_node, kinds.general.graph, kinds.general.level
        self.nodes = (first[:-1, None] + np.arange(_NODES) % np.diff(first)[:, None].clip(min=1)).ravel()
        self.types = np.arange(len(first) - 1).repeat(_NODES)
        ring = np.stack([np.arange(_NODES), (np.arange(_NODES) + 1) % _NODES])
        links = np.hstack([ring, [[0, 0], [2, 3]], ring[::-1], [[2, 3], [0, 0]]])
        ends, keys, columns, classes = [], [], [], []
        for arc_class, example in kinds.examples.items():
            pairs = ring[[0, 0]] if arc_class % 2 else links
            ends.append(pairs + _NODES * kinds.type_of(np.array(example[:2]))[:, None])
            source, sink = self.nodes[ends[-1]]
            keys += graph.key(source, sink, graph.relation_of(example.key)).tolist()
            columns += [example.column] * pairs.shape[1]
            classes += [arc_class] * pairs.shape[1]
        self.edge_index, self.classes = np.hstack(ends), np.array(classes)
        source, sink = self.nodes[self.edge_index]
        self.arcs = Arcs(source, sink, np.array(keys), np.array(columns))

        self.domains, self.ends = list[Domain](), np.zeros((2, 1), np.int64)
        self.node_items = self._items([Domain(False, each) for each in self.types.tolist()])
        self.arc_items = self._items([Domain(True, each) for each in classes], self.edge_index + 1)
        # `readout_items` are those that the entries of the level's argument stand for, each with an end.
        self.anchors, self.target_items = Ragged.empty(0), self.node_items
        if level.apart:
            self.anchors = Ragged(np.arange(_NODES), np.array([0, 2, _NODES]))
            self.target_items = self._items([GRAPHS] * 2)
            joined = np.stack([self.node_items, self.target_items[self.anchors.owner]])
            self.readout_items = self._items([MEMBERS] * _NODES, joined), np.ones(1, np.int64)
        elif level.argument:
            pairs = ring[:, :3] + _NODES * kinds.type_of(level.anchors(graph, np.array([0])).values)[:, None]
            self.anchors = Ragged(pairs.T.ravel(), 2 * np.arange(4))
            self.target_items = self._items([LINKS] * 3, pairs + 1)
            self.readout_items = self.target_items, np.arange(2)[:, None]

    def _items(self, domains: list[Domain], ends: np.ndarray | int = 0) -> np.ndarray:
        self.domains += domains
        self.ends = np.hstack([self.ends, np.broadcast_to(ends, (2, len(domains)))])
        return np.arange(len(self.domains) - len(domains), len(self.domains)) + 1
