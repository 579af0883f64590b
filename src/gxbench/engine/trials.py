"""Edited graphs with the plain model's outputs on the whole of them, to which every shortcut is held."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from gxbench.core.ragged import Ragged
from gxbench.engine.calling.admission import MISFITS
from gxbench.engine.calling.private_model import run
from gxbench.engine.crops.program import NO_FLIPS, GeneralModel
from gxbench.graph.crop import crop
from gxbench.graph.graph import Flow, Graph, Variants
from gxbench.graph.scope import Scopes

TRIAL_NODES = 96  # of the made-up graph
_ARCS_A_TRIAL, _FEWEST_PROBES, _MOST_PROBES = 1 << 18, 6, 48
_MOST_REMOVED, _ADDED_AT_A_HUB = 4096, 16
_WEIGHTED_COPIES = 8
_SHARES_REMOVED = (1.0, 0.5, 0.1, 0.9)
_OPPOSITE: dict[Flow, Flow] = {"forward": "backward", "backward": "forward", "both": "both"}


@dataclass(frozen=True, eq=False)
class Trial:
    """Copies of `general`'s graph with `flips`, and the `expected` outputs of each copy's targets, its `probes`."""

    general: GeneralModel
    flips: Ragged
    probes: Ragged
    expected: Tensor

    @classmethod
    def of(
        cls, general: GeneralModel, flips: np.ndarray, probes: np.ndarray, output: Tensor | None = None
    ) -> "Trial":
        """One copy. Every target's `output` on it spares a pass."""
        one_copy, its_probes = (Ragged(values, np.array([0, len(values)])) for values in (flips, probes))
        return cls(
            general, one_copy, its_probes, general.output(flips, probes) if output is None else output[probes]
        )

    @property
    def variants(self) -> Variants:
        """A copy for each probe, as an audit has."""
        return Variants(self.probes.values, self.flips.take(self.probes.owner))

    @property
    def copies(self) -> tuple[Variants, Ragged]:
        """As few copies as can answer for all probes, and the nodes at which a program reads them."""
        if self.general.level.argument:
            return self.variants, self.general.probes(self.probes.values)
        return Variants(self.probes.values[self.probes.ptr[:-1]], self.flips), self.probes

    def as_weights(self) -> tuple[Variants, Ragged, Ragged, Tensor]:
        """The first `copies` as clean graphs with free edges, their probes, and the weights that make the flips."""
        (variants, probes), first = self.copies, slice(_WEIGHTED_COPIES)
        variants, probes = variants.take(first), probes.take(first)
        weights = torch.from_numpy(~self.general.graph.has(variants.flips.values)).to(self.expected)
        return Variants.clean(variants.targets), variants.flips, probes, weights

    def passed_by(self, found: Tensor, leniency: float = 1) -> bool:
        """For the outputs at the first probes."""
        return agree(found, self.expected[: len(found)], leniency * rounding(self.general))


def rounding(general: GeneralModel) -> float:
    """The relative error that another order of summing can make."""
    tensors = (general.features.stored, *general.model.parameters())
    coarsest = max(
        (torch.finfo(each.dtype).eps for each in tensors if each.is_floating_point()), default=1e-7
    )
    if coarsest > 1e-4:
        return 2 * coarsest
    return (2e-5 if coarsest > 1e-10 else 1e-9) * max(1, general.graph.degree.max() ** 0.5 / 16)


def agree(found: Tensor, expected: Tensor, tolerance: float) -> bool:
    """Each row is measured by its own size and the usual one, so that a hub's large output excuses no other."""
    if found.shape != expected.shape:
        return False
    sizes = expected.nan_to_num(0, 0, 0).abs().amax(1, keepdim=True)
    close = (found - expected).abs() <= tolerance * (sizes + sizes.median())
    return bool((close | (found == expected) | (found.isnan() & expected.isnan())).all())


def own_trials(
    general: GeneralModel, clean: Tensor | None, depth: int, *, brief: bool = False
) -> list[Trial]:
    """The user's graph as it is, with edges added, and with parts of scopes removed; `brief`ly, with both at once."""
    graph, random = general.graph, np.random.default_rng(0)
    nodes = _telling_nodes(graph, depth, random)
    general = replace(general, level=general.level.moved_to(graph, nodes))
    probes = general.level.touching(graph, nodes)
    scopes = general.scopes(Variants.clean(probes), depth)
    edits = [_additions(graph, scopes, random), _removals(graph, scopes, random)]
    if brief:
        # Only the thread that sets the model up asks for this, so no copy of it is needed.
        flips = np.union1d(*edits)
        trials = [Trial.of(general, flips, probes, run(general.model, general.x, *general.edited(flips)))]
    else:
        trials = [Trial.of(general, flips, probes) for flips in edits if len(flips)]
    return [Trial.of(general, NO_FLIPS, probes, clean), *trials]


def reported_trials(
    general: GeneralModel,
    clean: Tensor,
    depth: int,
    reported: Variants,
    passes: int,
    exact: Callable[[Variants], Tensor],
) -> list[Trial]:
    """The targets of `reported` on the clean graph, and `passes` edited graphs.

    Those are a sample of `reported`, and the same with a part of the scope removed, as faithfulness has it.
    """
    graph, random = general.graph, np.random.default_rng(0)
    targets = random.permutation(np.unique(reported.targets))
    targets = targets[: _affordable(general.level.walks(graph, depth + 1)[targets], 256)]
    trials = [Trial.of(general, NO_FLIPS, targets, clean)]
    if passes:
        rows = random.permutation(len(reported))
        edited = reported.take(rows[reported.flips.sizes[rows] > 0][: -(-3 * passes // 4)])
        start = reported.take(rows[: max(1, passes // 4)])
        edges = general.scopes(start, depth).edges
        thinned = start.flips.toggled(edges.where(_removed(edges, random)))
        sample = Variants(
            np.concatenate([start.targets, edited.targets]), Ragged.stack([thinned, edited.flips])
        )
        trials.append(Trial(general, sample.flips, Ragged.singletons(sample.targets), exact(sample)))
    return trials


def made_up(general: GeneralModel) -> tuple[GeneralModel, np.ndarray]:
    """The model on a long path with a few chords over some of the user's nodes, and the path's nodes in order.

    The user's own graph could hide how far the model reaches, for example if its components are small,
    until a flip joins two of them.
    """
    graph, random = general.graph, np.random.default_rng(0)
    path = _path(graph, random)
    chords = np.stack([path[3:], path[:-3]])[:, random.random(len(path[3:])) < 0.25]
    arcs = np.hstack([np.stack([path[1:], path[:-1]]), chords])
    if graph.directed:
        arcs = np.hstack([arcs, arcs[::-1, 1::2]])
    keys = graph.possible_key(arcs[0], arcs[1], random.random((arcs.shape[1],)))
    if schema := graph.schema:
        # One edge of every relation, also of those that lead away from the labelled type.
        first, stop = (schema.first_node[schema.end_types[schema.relations[:, 0]] + side] for side in (0, 1))
        held = (first < stop).all(1)
        keys = np.append(keys, graph.key(first[held, 0], stop[held, 1] - 1, np.flatnonzero(held)))
    keys = np.unique(keys[(keys >= 0) & np.not_equal(*graph.ends(keys))])
    edge_index, keys = graph.arcs_of(keys)
    attributes = {
        key: each._replace(values=each.values[random.integers(len(each.values), size=len(keys) + 1)], first=0)
        for key, each in general.attributes.items()
        if each.per_arc
    }
    other = Graph(
        edge_index, graph.num_nodes, directed=graph.directed, schema=schema, relation=graph.relation_of(keys)
    )
    level = general.level.moved_to(graph, path)
    return replace(general, graph=other, attributes={**general.attributes, **attributes}, level=level), path


def probes_on(general: GeneralModel, nodes: np.ndarray) -> np.ndarray:
    return general.level.touching(general.graph, np.unique(nodes))


def extreme_trials(general: GeneralModel, path: np.ndarray) -> list[Trial]:
    """The made-up graph with a clique at its far end, and cut down to its first nodes.

    A threshold hides small changes of a graph-wide figure such as the mean degree, and these make large ones.
    """
    graph, third = general.graph, -(-len(path) // 3)
    u, v = (each.ravel() for each in np.meshgrid(path[-third:], path[-third:]))
    clique = graph.possible_key(u, v, np.zeros(len(u)))
    clique = np.unique(clique[(clique >= 0) & (u != v) & ~graph.has(clique)])
    rest = np.unique(graph.column_key[~np.isin(graph.edge_index, path[:3]).all(0)])
    trials = []
    for flips, near in ((clique, path[:third]), (rest, path[:3])):
        # No audit needs these graphs, so a model may refuse them.
        with suppress(*MISFITS):
            if len(probes := probes_on(general, near)[:_FEWEST_PROBES]):
                trials.append(Trial.of(general, flips, probes))
    return trials


def _path(graph: Graph, random: np.random.Generator) -> np.ndarray:
    if (schema := graph.schema) is None:
        return random.choice(graph.num_nodes, min(graph.num_nodes, TRIAL_NODES), replace=False)
    # A walk against the edge types, which starts again at the labelled type where it cannot go on.
    kinds = [schema.labelled]
    while len(kinds) < 2 * TRIAL_NODES:
        sources = schema.end_types[schema.end_types[:, 1] == kinds[-1], 0]
        kinds.append(random.choice(sources) if len(sources) else schema.labelled)
    first = schema.first_node[kinds]
    return random.integers(first, schema.first_node[np.add(kinds, 1)].clip(min=first + 1))


def _telling_nodes(graph: Graph, depth: int, random: np.random.Generator) -> np.ndarray:
    """Nodes at each distance from the hubs, with self-loops, of the lowest degree, and any others."""
    source, sink = graph.edge_index
    hubs = np.unique([graph.degree.argmax(), np.bincount(source, minlength=1).argmax()])
    none, classified = Ragged.empty(len(hubs)), graph.classified
    around = crop(graph.with_flow(_OPPOSITE[graph.flow]), none, none, Ragged.singletons(hubs), depth + 1)
    # The rim of a crop is where it goes wrong, so those distances come first.
    groups = [around.nodes.values[around.hop == hop] for hop in (depth, depth + 1, *reversed(range(depth)))]
    groups[1:1] = [classified]
    groups += [sink[source == sink], classified[[graph.degree[classified].argmin()]], classified, classified]
    groups = [group[(group >= classified[0]) & (group <= classified[-1])] for group in groups]
    draws = np.stack([random.choice(group, 8) for group in groups if len(group)], 1).ravel()
    nodes = draws[np.sort(np.unique(draws, return_index=True)[1])]
    return nodes[: _affordable(graph.walks(depth + 1)[nodes], _MOST_PROBES)]


def _affordable(arcs: np.ndarray, most: int) -> int:
    """How many of the first probes, with so many `arcs` around them, one trial has room for."""
    count = np.searchsorted(arcs[:most].cumsum(), _ARCS_A_TRIAL)
    return max(int(count), _FEWEST_PROBES)


def _additions(graph: Graph, scopes: Scopes, random: np.random.Generator) -> np.ndarray:
    """New edges at the hub, in both directions, and at a node of each scope."""
    inside = scopes.nodes.values[random.integers(scopes.nodes.ptr[:-1], scopes.nodes.ptr[1:])]
    near = np.concatenate([np.full(2 * _ADDED_AT_A_HUB, graph.degree.argmax()), inside])
    pairs = np.stack([graph.any_partner(near, random.random((len(near),))), near])
    pairs[:, ::2] = pairs[::-1, ::2].copy()
    keys = graph.possible_key(pairs[0], pairs[1], random.random((len(near),)))
    return np.unique(keys[(keys >= 0) & (pairs[0] != pairs[1]) & ~graph.has(keys)])


def _removals(graph: Graph, scopes: Scopes, random: np.random.Generator) -> np.ndarray:
    """Parts of the first scopes, and some self-loops. Half of a small graph stays."""
    edges = scopes.edges
    keys = edges.values[_removed(edges, random)]
    keys = keys[np.sort(np.unique(keys, return_index=True)[1])]
    loops = np.unique(edges.values[np.equal(*graph.ends(edges.values))])[:_MOST_REMOVED:2]
    half = len(graph.source) // (2 if graph.directed else 4)
    return np.union1d(keys[: np.clip(half, 1, _MOST_REMOVED)], loops)


def _removed(edges: Ragged, random: np.random.Generator) -> np.ndarray:
    return random.random(len(edges.values)) < np.resize(_SHARES_REMOVED, len(edges))[edges.owner]
