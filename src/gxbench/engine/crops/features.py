"""The model as a function of the features of scopes' nodes."""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from gxbench.core.ragged import Ragged, offsets
from gxbench.engine.calling.private_model import run
from gxbench.engine.crops.program import GeneralModel, GeneralProgram
from gxbench.engine.program import Readout, Subgraphs
from gxbench.graph.scope import Scopes
from gxbench.graph.spaces import FeatureSpace

# What an entry of weight 0 is: its column's mean, 0, or 1 less than it is, so that gradients are those in x itself.
Origin = Literal["mean", "zero", "unit"]
_ENTRIES_AT_ONCE = 1 << 20


class FeatureProgram:
    """Copies of the scopes `owner`. `general` must take the features as they are, unprojected."""

    def __init__(self, general: GeneralModel, scopes: Scopes, owner: np.ndarray) -> None:
        self._general, variants, nodes = general, scopes.variants.take(owner), scopes.nodes.take(owner)
        program = GeneralProgram(
            general, variants, Ragged.empty(len(owner)), general.probes(variants.targets)
        )
        self._unions, self._rows, done = list(program.unions()), [], 0
        for union in self._unions:
            own = nodes.take(slice(done, done := done + len(union.anchors)))
            # Each copy's nodes begin with its anchors.
            later = union.anchors.values[union.anchors.ptr[1:-1]]
            copy = np.searchsorted(later, np.arange(len(union.nodes)), side="right")
            held, wanted = (
                row * general.graph.num_nodes + ids
                for row, ids in ((copy, union.nodes), (own.owner, own.values))
            )
            order = held.argsort()
            rows = order[np.searchsorted(held, wanted, sorter=order)]
            self._rows.append(torch.from_numpy(rows).to(general.device))
        self.x = general.features.rows(nodes.values)

    def __call__(self, x: Tensor) -> Tensor:
        """Each copy's output when its scope's nodes have these features in place of `self.x`."""
        parts, model = (
            x.to(self._general.device).split([len(rows) for rows in self._rows]),
            self._general.plain,
        )
        outputs = [
            run(model, union.x.index_copy(0, rows, part), union.edge_index, union.arguments)[union.rows]
            for union, rows, part in zip(self._unions, self._rows, parts, strict=True)
        ]
        return torch.cat(outputs).to(x.device) + 0 * x.sum()  # a model need not read its features


def masked_features(general: GeneralModel, scopes: Scopes) -> Callable[[Tensor], Tensor]:
    """The outputs as a function of a factor [items, 1] on each entry, or on each node's row."""
    program, space = FeatureProgram(general, scopes, np.arange(len(scopes))), scopes.space
    index = torch.from_numpy(scopes.item_ends[0] * space.width + space.feature_of(scopes.items.values))
    index, x = index.to(general.device), program.x.to(general.device)
    ones = x.new_ones(len(x) * space.width)
    return lambda masks: program(x * ones.index_copy(0, index, masks[:, 0].to(ones)).view(-1, space.width))


class FeatureSubgraphs(Subgraphs):
    """`Subgraphs` over entries. One of weight w lies that share of the way from its origin to its value."""

    def __init__(self, general: GeneralModel, scopes: Scopes, means: Tensor, origin: Origin) -> None:
        space = scopes.space
        assert isinstance(space, FeatureSpace)
        self._general, self._scopes, self._origin = general, scopes, origin
        self._means, self._types = means, space.type_of(scopes.nodes.values)
        # Per item: its place in its scope's flattened features.
        rows = scopes.nodes.column[scopes.item_ends[0]]
        self._places, self._width = rows * space.width + space.feature_of(scopes.items.values), space.width

    def __call__(self, owner: np.ndarray, keep: np.ndarray) -> Tensor:
        outputs = [
            evaluate(torch.from_numpy(keep[:, part].T.copy())) for part, evaluate in self._parts(owner, keep)
        ]
        return torch.cat(outputs, 2)

    def gradients(self, owner: np.ndarray, weights: np.ndarray, readout: Readout) -> np.ndarray:
        gradients = np.empty(weights.shape)
        for part, evaluate in self._parts(owner, weights):
            given = torch.tensor(weights[:, part].T, dtype=self._means.dtype, requires_grad=True)
            with torch.enable_grad():
                gradients[:, part] = (
                    torch.autograd.grad(readout(evaluate(given)).sum(), given)[0].double().T.numpy()
                )
        return gradients

    def _parts(
        self, owner: np.ndarray, columns: np.ndarray
    ) -> Iterator[tuple[slice, Callable[[Tensor], Tensor]]]:
        """Runs of samples, each with the function from their weights [samples, items] to their outputs."""
        scopes, samples = self._scopes, columns.shape[1]
        items, nodes = scopes.items.positions(owner), scopes.nodes.positions(owner)
        index = torch.from_numpy(self._places[items.values] + offsets(nodes.sizes)[items.owner] * self._width)
        step, programs = max(1, _ENTRIES_AT_ONCE // len(index)), dict[int, FeatureProgram]()
        means = self._means[self._types[nodes.values]] * (self._origin == "mean")

        def evaluate(weights: Tensor) -> Tensor:
            if (count := len(weights)) not in programs:
                programs[count] = FeatureProgram(self._general, scopes, np.tile(owner, count))
            x = programs[count].x.view(count, -1, self._width)
            spans = 1 if self._origin == "unit" else x - means
            lacking = x.new_zeros(count, x[0].numel()).index_copy(1, index, 1 - weights.to(x)).view_as(x)
            output = programs[count]((x - lacking * spans).flatten(0, 1))
            return output.view(count, len(owner), -1).permute(1, 2, 0)

        return ((slice(start, start + step), evaluate) for start in range(0, samples, step))
