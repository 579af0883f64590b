"""What all adapters share: one call for each explanation, on a crop wherever that gives the whole graph's scores."""

import copy
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import tee
from typing import Any, Literal, Self

import numpy as np
import torch
from torch import Tensor

from gxbench.adapters.trials import trial_graphs
from gxbench.adapters.views import Question, View
from gxbench.core.explanation import Explanations
from gxbench.core.ragged import Ragged
from gxbench.engine.calling.private_model import message_passing_layers
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.common.tolerance import tolerant
from gxbench.graph.graph import Variants
from gxbench.graph.scope import Scopes
from gxbench.support.errors import InputError
from gxbench.support.parallel import one_thread
from gxbench.support.seeds import derive, seeded_globals

Scored = tuple[Literal["arcs", "nodes", "features"], Any]

# Nodes and arcs. Up to this size a pass is mostly Python's overhead, so a crop would gain nothing.
SMALL_GRAPH = 1 << 11
# Passes of the model in one explanation, and the queries of our own that take as many: grad, ig and gnnexplainer.
_QUERIES, _FEWEST_QUERIES = {8: 1024, 64: 512, 256: 64}, 32
_REPORTED_TRIALS = 8


class OutsideExplainer(Explainer):
    """Foreign code may change its arguments and use the global generators, so it gets copies and a seed."""

    stochastic = True
    batched = False

    signed: bool = False  # a negative score speaks against the prediction
    crop: bool = True  # False: always show it the whole graph

    _hops: int | None = None  # of its crops; None for the whole graph
    _passes: float = np.inf  # what one explanation costs, in passes of the model over a small graph

    @property
    def thread_safe(self) -> bool:
        return False

    @property
    def queries(self) -> int:  # type: ignore[override]
        return next((queries for most, queries in _QUERIES.items() if self._passes <= most), _FEWEST_QUERIES)

    @abstractmethod
    def prepared(self, predictor: Predictor, seed: int) -> Self:
        """Ready to `score` under this model, or an error that says why it cannot."""

    @abstractmethod
    def score(self, view: View, label: Tensor) -> Scored:
        """One score for each arc, node or entry of x in `view`. A positive one supports `label`."""

    def answers(self, questions: Iterator[Question], cropped: bool) -> Iterator[Scored]:
        """One after the other, unless an adapter can share work between them."""
        for view, label, seed in questions:
            with seeded_globals(seed):
                found = self.score(view, label)
            yield found

    def crops(self, predictor: Predictor) -> list[int]:
        """The hops to try: what the output needs, the rim's degrees too, and the embeddings of the scope's nodes."""
        general = predictor.general
        if general.reach is None or predictor.level.apart or general.size <= SMALL_GRAPH:
            return []
        return sorted({general.reach.hops + more for more in (0, 1, predictor.depth)})

    def for_trials(self) -> Self:
        """What stands in for it where a crop is tried."""
        return self

    def passes(self, predictor: Predictor, trial: Variants) -> float:
        """How often one explanation runs the model. Unlike a time, it is the same on every machine."""
        model, calls = copy.deepcopy(predictor.model), Counter[int]()
        for number, layer in enumerate(message_passing_layers(model)):
            layer.register_forward_pre_hook(lambda *_, number=number: calls.update([number]))
        counted = predictor.varied(model, labels=predictor.clean_labels)
        with suppress(Exception):
            self._on(counted, trial, self._hops)
            return max(calls.values(), default=1)
        return np.inf

    def fit(self, predictor: Predictor, seed: int) -> Self:
        fitted = self.prepared(predictor, seed).model_copy()
        fitted._hops = None
        if len(trials := trial_graphs(predictor)):
            with one_thread():
                if self.crop:
                    fitted._hops = fitted.for_trials()._smallest_crop(
                        predictor, trials, self.crops(predictor)
                    )
                size = predictor.general.size / (len(predictor.graph.parts) - 1)
                size = 1 if fitted._hops is not None else max(1, size / (4 * SMALL_GRAPH))
                fitted._passes = size * fitted.passes(predictor, trials.take(slice(1)))
        return fitted

    @property
    def crop_hops(self) -> int | None:
        return self._hops

    def without_shortcuts(self) -> Self:
        return self.model_copy(update={"crop": False})

    def holds_on(self, predictor: Predictor, reported: Variants) -> bool:
        """Whether its crops give the whole graph's scores on a sample of these graphs."""
        if self._hops is None:
            return True
        sample = reported.take(np.random.default_rng(0).permutation(len(reported))[:_REPORTED_TRIALS])
        with one_thread():
            return self.for_trials()._smallest_crop(predictor, sample, [self._hops]) is not None

    def _smallest_crop(self, predictor: Predictor, trials: Variants, options: list[int]) -> int | None:
        """The first of the `options` that gives the whole graph's scores on all `trials`."""

        def attempt(rows: list[int], hops: int | None) -> Explanations | None:
            with suppress(Exception):
                return self._on(predictor, trials.take(np.array(rows, np.int64)), hops)
            return None

        def holds(hops: int, count: int) -> bool:
            expected = {row: each for row in range(count) if (each := on_whole_graph(row)) is not None}
            # Scores that are all equal would agree on any crop.
            if count > 1 and not any(each.status[0] == "ok" for each in expected.values()):
                return False
            found = attempt(list(expected), hops)
            return found is not None and all(
                _agree(Ragged(found.scores, found.items.ptr)[place], each.scores, predictor.rounding)
                for place, each in enumerate(expected.values())
            )

        on_whole_graph = cache(lambda row: attempt([row], None))
        return next((hops for hops in options if holds(hops, 1) and holds(hops, len(trials))), None)

    def require_one_node_type(self, predictor: Predictor) -> None:
        if predictor.graph.schema:
            raise InputError(
                f"explainer {self.name} takes one x and one edge_index, so it cannot explain HeteroData"
            )

    @tolerant
    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        if self._hops is not None:
            # Only a failure on the whole graph is the explainer's own.
            with suppress(Exception):
                return self._explain(predictor, scopes, labels, seed, self._hops)
        return self._explain(predictor, scopes, labels, seed, None)

    def _on(self, predictor: Predictor, trial: Variants, hops: int | None) -> Explanations:
        labels = predictor.clean_labels[trial.targets]
        return self._explain(predictor, predictor.scopes(trial), labels, 0, hops)

    @torch.enable_grad()
    def _explain(
        self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int, hops: int | None
    ) -> Explanations:
        def question(row: int) -> Question:
            view = View.of(predictor, scopes.variants.take(slice(row, row + 1)), hops)
            return Question(view, labels[row], derive(seed, "adapter", int(scopes.variants.targets[row])))

        rows = np.flatnonzero(scopes.items.sizes).tolist()
        scores, table = np.zeros(len(scopes.items.values)), None
        asked, answered = tee(map(question, rows))
        for row, (view, *_), (unit, found) in zip(
            rows, answered, self.answers(asked, hops is not None), strict=True
        ):
            found = self._numbers(found, unit, view)
            if unit == "arcs":
                place = scopes.edges.find(np.full(len(found), row), view.keys)
                np.add.at(scores, place[place >= 0], found[place >= 0, 0])
            else:
                table = np.zeros((len(scopes.hop), found.shape[1])) if table is None else table
                table[scopes.nodes.ptr[row] : scopes.nodes.ptr[row + 1]] = found[
                    view.rows_of(scopes.nodes[row])
                ]
        if table is not None:
            return Explanations.of_features(scopes, table, signed=self.signed)
        return Explanations(scopes, scores / scopes.directions(predictor.graph), self.signed)

    def _numbers(self, found: Any, unit: str, view: View) -> np.ndarray:
        """With a row for each arc or node."""
        each, shape = {
            "arcs": ("column of edge_index", [len(view.keys)]),
            "nodes": ("node", [len(view.nodes)]),
            "features": ("entry of x", [len(view.nodes), view.predictor.features.stored.shape[1]]),
        }[unit]
        problem = f"explainer {self.name} must return one score per {each}"
        if not isinstance(found, Tensor | np.ndarray | list | tuple):
            raise InputError(f"{problem}, not a {type(found).__name__}")
        numbers = (
            found.detach().cpu().double().numpy() if isinstance(found, Tensor) else np.asarray(found, float)
        )
        if list(numbers.shape) not in (shape, [*shape, 1]):
            raise InputError(f"{problem} ({' × '.join(map(str, shape))}), got shape {list(numbers.shape)}")
        return numbers.reshape(shape[0], shape[1] if unit == "features" else 1)


def _agree(found: np.ndarray, expected: np.ndarray, rounding: float) -> bool:
    finite = expected[np.isfinite(expected)]
    scale = 8 * np.ptp(finite) + np.abs(finite).max() if len(finite) else 0
    return np.allclose(found, expected, 0, rounding * scale, equal_nan=True)
