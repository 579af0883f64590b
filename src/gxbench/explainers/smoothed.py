"""A defence: smoothing over randomly edited graphs, as SmoothGrad (Smilkov et al., 2017) does over noisy inputs."""

from typing import Self

import numpy as np
from pydantic import Field, SerializeAsAny, field_validator
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.core.ragged import Ragged
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.common.tolerance import tolerant
from gxbench.graph.graph import Variants
from gxbench.graph.scope import Scopes
from gxbench.graph.spaces import SpaceName
from gxbench.support.registry import method_class
from gxbench.support.seeds import derive, uniform


class Smoothed(Explainer):
    """An edge's mean score under `explainer`, over those of `samples` edited graphs in which it is in the scope.

    The first graph is unedited. In each other, a scope edge is removed with probability `remove`, and a scope
    node is joined to a random node with probability `add`. Attacks query this wrapper, so they know the defence.
    """

    stochastic = True
    queries = 128

    explainer: SerializeAsAny[Explainer] = Field(default="pgexplainer", validate_default=True)  # type: ignore[assignment]
    samples: int = Field(default=20, ge=1, le=10_000)
    remove: float = Field(default=0.1, ge=0, le=1)
    add: float = Field(default=0.1, ge=0, le=1)

    @field_validator("explainer", mode="before")
    @classmethod
    def _by_name(cls, value: object) -> object:
        return method_class("explainer", value, Explainer)() if isinstance(value, str) else value  # type: ignore[type-abstract]

    @property
    def name(self) -> str:
        return f"smoothed {self.explainer.name}"

    @property
    def spaces(self) -> tuple[SpaceName, ...]:  # type: ignore[override]
        return self.explainer.spaces

    @property
    def thread_safe(self) -> bool:
        return self.explainer.thread_safe

    def require(self, predictor: Predictor) -> None:
        self.explainer.require(predictor)

    def fit(self, predictor: Predictor, seed: int) -> Self:
        return self.model_copy(update={"explainer": self.explainer.fit(predictor, seed)})

    @tolerant
    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        first = self.explainer.ranked(predictor, scopes, labels, seed)
        totals, counts = first.scores.astype(float), np.ones(len(first.scores))
        for sample in range(1, self.samples):
            stream = derive(seed, "smoothing", sample)
            found = self.explainer.explain(
                predictor, predictor.scopes(self._edit(predictor, scopes, stream)), labels, stream
            )
            place = scopes.items.find(found.items.owner, found.items.values)
            totals[place[place >= 0]] += found.scores[place >= 0]
            counts[place[place >= 0]] += 1
        return Explanations(scopes, totals / counts, first.signed, by_magnitude=first.by_magnitude)

    def _edit(self, predictor: Predictor, scopes: Scopes, seed: int) -> Variants:
        graph, nodes, flips = predictor.graph, scopes.nodes, scopes.variants.flips
        removed = scopes.edges.where(uniform(seed, scopes.edge_targets, scopes.edges.values) < self.remove)
        keys = scopes.variants.targets[nodes.owner], nodes.values
        partners, draws = (
            graph.any_partner(nodes.values, uniform(derive(seed, "partner"), *keys)),
            uniform(derive(seed, "add"), *keys),
        )
        pairs = Ragged(graph.possible_key(partners, nodes.values, draws), nodes.ptr)
        absent = graph.has(pairs.values) == flips.holds(pairs)
        possible = (pairs.values >= 0) & (partners != nodes.values)
        possible &= ~predictor.level.forbids(graph, keys[0], partners, nodes.values)
        edits = removed.union(pairs.where((draws < self.add) & absent & possible))
        # An edit of an edge that is already flipped undoes that flip.
        return Variants(scopes.variants.targets, flips.toggled(edits))
