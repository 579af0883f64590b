"""A model's formulas, from one run on a tiny graph with edge weights and masks."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from gxbench.engine.incremental.recording import Recorder
from gxbench.engine.incremental.shadows import ITEM, VALUE, Shadows, Untraceable, item_of, require
from gxbench.engine.incremental.simplifying import Simplifier
from gxbench.engine.incremental.sketch import Kinds, Sketch
from gxbench.engine.incremental.values import MASKS, READOUTS, REDUCTIONS, WEIGHTS, Value, in_order
from gxbench.engine.relaxation import RelaxedModel

ByType = tuple[Value, ...]  # one for each node type; for links or graphs, just one


@dataclass(frozen=True, eq=False)
class Formulas:
    output: ByType
    alone: ByType  # the same, for less work where it is read at one target only
    layers: list[ByType | None]  # what each message-passing layer returns
    last_hidden: ByType | None  # what the last one gets
    category: str | None  # as in `Kinds`
    classes: frozenset[int]  # of the arcs that the model was shown
    _hops: dict[tuple[Value, ...], dict[Value, int]] = field(default_factory=dict)

    @cached_property
    def stored(self) -> set[Value]:
        """The values whose clean rows are worth keeping: any other costs a few operations on those."""
        roots = [
            value
            for each in (self.output, self.alone, *self.layers, self.last_hidden)
            for value in each or ()
        ]
        everything = in_order(roots)
        sent = (value.args[0] for value in everything if value.op in ("source", "sink"))
        wanted = (*roots, *sent, *(value for value in everything if value.op in REDUCTIONS))
        return {value for value in wanted if value.domain not in READOUTS}

    @cached_property
    def has_hidden_gradient(self) -> bool:
        """PyTorch shares a maximum's gradient among equal terms in its own way, and a ReLU's zeros are all equal."""
        maxima = any(
            each.op == "amax" and each.args[0].function != "detach" for each in in_order(self.output)
        )
        return len(self.last_hidden or ()) == 1 and not maxima

    def layer(self, number: int) -> ByType | None:
        return self.layers[number] if -len(self.layers) <= number < len(self.layers) else None

    def hops(self, roots: tuple[Value, ...]) -> dict[Value, int]:
        """How far from a node the rows of each value are needed for its `roots`, in the order of computing."""
        if roots not in self._hops:
            hops = dict.fromkeys(in_order(roots), 0)
            for value in reversed(hops):
                for each in value.args:
                    hops[each] = max(
                        hops[each], hops[value] + (value.op == "source" and value.domain not in READOUTS)
                    )
            self._hops[roots] = hops
        return self._hops[roots]


def formulas_of(kinds: Kinds) -> Formulas:
    """Raises `Untraceable`, or whatever the model does on a graph that does not suit it."""
    general, sketch = kinds.general, Sketch(kinds)
    shadows, node_items, arc_items = Shadows(sketch.domains), sketch.node_items, sketch.arc_items

    def given(name: str, rows: Tensor, items: np.ndarray) -> Tensor:
        require(rows.element_size() > 2 or not rows.is_floating_point(), "it has half precision")
        rows, codes = rows.clone(), np.zeros((len(items), rows.numel() // len(items)), np.int64)
        for domain, places in shadows.by_domain(items):
            value = shadows.values.make("input", (), codes.shape[1], name, domain, rows.dtype)
            codes[places[:, 0]] = shadows.codes(value, items[places[:, 0]])
        shadows[rows] = codes.reshape(rows.shape)
        return rows

    edge_index = torch.from_numpy(sketch.edge_index)
    shadows[edge_index] = arc_items * ITEM + np.arange(2)[:, None]
    arguments = general.arguments(sketch.nodes, sketch.edge_index[0], *sketch.arcs[2:])
    if readout := general.level.argument:
        arguments |= general.readout(np.zeros(len(sketch.anchors), np.int64), sketch.anchors)
        shadows[arguments[readout]] = sketch.readout_items[0] * ITEM + sketch.readout_items[1]
    for key, each in general.attributes.items():
        items, numbers = (arc_items, sketch.classes // 2) if each.per_arc else (node_items, sketch.types)
        if each.store is not None and (schema := general.graph.schema):
            names: Sequence = schema.edge_types if each.per_arc else schema.node_types
            items = items[numbers == names.index(each.store)]
        if key != kinds.category:
            arguments[key] = given(key, arguments[key], sketch.target_items if each.per_graph else items)
    x = given("x", general.features.stored[sketch.nodes], node_items)
    dtype = next((each.dtype for each in (x, *general.model.parameters()) if each.is_floating_point()), None)
    weights, masks = (
        given(name, torch.ones(len(arc_items), dtype=dtype), arc_items) for name in (WEIGHTS, MASKS)
    )

    relaxed = RelaxedModel(copy.deepcopy(general.model))
    symmetric = not general.graph.directed and all(each < 2 for each in kinds.examples)
    with torch.enable_grad(), Recorder(shadows, sketch.ends, symmetric):
        output, layers = relaxed(x, edge_index, arguments, weights, masks)

    def by_type(rows: Tensor, items: np.ndarray = node_items) -> ByType:
        require(torch.is_tensor(rows) and len(rows) == len(items), "a result has no row for each target")
        codes, rows = shadows[rows].reshape(len(items), -1), rows.reshape(len(items), -1)
        require(((codes < VALUE) | (item_of(codes) == items[:, None])).all(), "a target gets another's row")
        return tuple(
            shadows.decoded(codes[own[:, 0]], rows[own[:, 0]]) for _, own in shadows.by_domain(items)
        )

    def if_any(rows: Tensor) -> ByType | None:
        with suppress(Untraceable):
            return by_type(rows)
        return None

    found = [
        by_type(output, sketch.target_items),
        if_any(layers[-1][0]) if layers else None,
        *(if_any(each) for _, each in layers),
    ]
    simplifier = Simplifier()
    new = simplifier.simplified((value for each in found for value in each or ()), found[1] or ())
    roots = [each and tuple(new[value] for value in each) for each in found]
    assert roots[0]
    inward = new if general.level.apart else simplifier.simplified(found[0] or (), inward=True)
    alone = tuple(inward[value] for value in found[0] or ())
    return Formulas(roots[0], alone, roots[2:], roots[1], kinds.category, frozenset(kinds.examples))
