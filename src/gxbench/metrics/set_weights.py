"""How far a set of edges carries a prediction, as the model itself says when edges are really removed."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from torch import Tensor

from gxbench.core.ragged import Ragged, offsets
from gxbench.engine.predictor import Predictor
from gxbench.engine.program import Subgraphs
from gxbench.graph.scope import Scopes
from gxbench.support.jit import kernel
from gxbench.support.parallel import runs_within

SIZES = 2 ** np.arange(7)  # people read the head of a ranking, however large the scope
GROUP = 32  # sets that cost no more than one: with their complements, they fill the engine's SIMD lanes
TURNS = 2 * GROUP - 1  # the last lane keeps every edge
LARGE_SCOPE = 2048  # edges, of which any set holds few
_ENTRIES_AT_ONCE = 1 << 21


class SetWeights:
    """The weight g(S) = f(S) - f(scope without S) of sets of each scope's edges.

    The support f(S) is the model's log-odds for the scope's label when, of the scope, only S stays. Sets come in
    groups, group g on the scope `owner[g]`, as an array [the edges of each group's scope in turn, sets].
    Here and in the searches, nodes or feature entries stand in for edges where those are the scopes' items.
    """

    def __init__(
        self, predictor: Predictor, scopes: Scopes, labels: Tensor, subgraphs: Subgraphs | None = None
    ) -> None:
        self.predictor, self.scopes, self.labels = predictor, scopes, labels
        self.items, self.everyone = scopes.items, np.arange(len(scopes))
        self._task, self.subgraphs = predictor.task, subgraphs or predictor.subgraphs(scopes)

    @cached_property
    def sizes(self) -> Ragged:
        """For each scope, those of `SIZES` that are at most half of its edges."""
        levels = Ragged.counting(np.searchsorted(SIZES, self.items.sizes // 2, side="right"))
        return Ragged(SIZES[levels.values], levels.ptr)

    @cached_property
    def places(self) -> Ragged:
        """For each of the `sizes`, the positions of its scope's edges."""
        return self.items.positions(self.sizes.owner)

    def of_scopes(self, rows: np.ndarray) -> "SetWeights":
        """The same for these distinct scopes alone, in rising order."""
        if len(rows) == len(self.scopes):
            return self
        return SetWeights(
            self.predictor, self.predictor.scopes(self.scopes.variants.take(rows)), self.labels[rows]
        )

    def __call__(self, owner: np.ndarray, sets: np.ndarray) -> np.ndarray:
        """[groups, sets]."""
        support = self.support(owner, _with_complements(sets))
        return support[:, : sets.shape[1]] - support[:, sets.shape[1] :]

    def of_few(self, scope: int, listed: np.ndarray, sets: np.ndarray) -> np.ndarray:
        """The weights of `sets` [listed, sets] of one scope, which hold none but its edges at the places `listed`."""
        output = self.subgraphs.shared(*self._sharing_a_row(scope, listed, sets))
        support = self._task.support(output, self.labels[[scope]]).double().numpy()[0]
        return support[: sets.shape[1]] - support[sets.shape[1] :]

    def gains_at(self, scope: int, members: np.ndarray) -> np.ndarray:
        """What each of one scope's edges would add to the weight of the set at these places, by the gradient there."""
        return self._summed_gradient(*self._sharing_a_row(scope, members, np.ones((len(members), 1), bool)))

    @cached_property
    def falls(self) -> np.ndarray:
        """What removing each edge of the only scope would cost, by the gradient."""
        return self._summed_gradient(
            self.everyone, np.ones((1, 1)), np.zeros(len(self.items.values), np.int64)
        )

    def _summed_gradient(self, owner: np.ndarray, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        readout = partial(self._task.support, labels=self.labels[owner])
        return np.nan_to_num(self.subgraphs.summed_gradient(owner, weights, rows, readout))

    def _sharing_a_row(
        self, scope: int, listed: np.ndarray, sets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = np.zeros(self.items.sizes[scope], np.int64)
        rows[listed] = 1 + np.arange(len(listed))
        return np.array([scope]), _with_complements(np.pad(sets, ((1, 0), (0, 0)))), rows

    def support(self, owner: np.ndarray, sets: np.ndarray) -> np.ndarray:
        def evaluate(owner: np.ndarray, sets: np.ndarray) -> np.ndarray:
            return self._task.support(self.subgraphs(owner, sets), self.labels[owner]).double().numpy()

        return self._in_runs(evaluate, owner, sets)

    def left_out(self, turn: np.ndarray) -> np.ndarray:
        """The fall in support when an edge alone is removed, for those whose `turn` is from 0 to `TURNS` - 1; else 0.

        A scope's turns must differ.
        """
        asked, falls = (turn >= 0) & (turn < TURNS), np.zeros(len(turn))
        owner = np.flatnonzero(self.items.count(asked))
        places = self.items.positions(owner)
        removed = np.flatnonzero(asked[places.values])
        group, sample = places.owner[removed], turn[places.values[removed]]
        keep = np.ones((len(places.values), TURNS + 1), bool)
        keep[removed, sample] = False
        support = self.support(owner, keep)
        falls[places.values[removed]] = support[group, TURNS] - support[group, sample]
        return falls

    def slopes(self, weights: np.ndarray) -> np.ndarray:
        """The gradient of the support at each column of edge `weights`, for every scope."""

        def differentiate(owner: np.ndarray, weights: np.ndarray) -> np.ndarray:
            labels = self.labels[owner]
            return self.subgraphs.gradients(owner, weights, lambda output: self._task.support(output, labels))

        return self._in_runs(differentiate, self.everyone, weights)

    def of_heads(self, ranks: np.ndarray) -> np.ndarray:
        """The weights of the first k edges of rankings [edges, rankings], as [`sizes`, rankings]."""
        sizes, count, large = self.sizes, ranks.shape[1], self.items.sizes > LARGE_SCOPE
        weights = np.empty((len(sizes.values), count))
        for scope in np.flatnonzero(large).tolist():
            own = ranks[slice(*self.items.ptr[scope : scope + 2])]
            listed = np.unique(np.flatnonzero(own < SIZES[-1]) // count)
            heads = (own[listed, None] < SIZES[:, None]).reshape(-1, len(SIZES) * count)
            weights[slice(*sizes.ptr[scope : scope + 2])] = self.of_few(scope, listed, heads).reshape(
                -1, count
            )
        for levels in np.unique(sizes.sizes[(sizes.sizes > 0) & ~large]):
            owner = np.flatnonzero((sizes.sizes == levels) & ~large)
            heads = ranks[self.items.positions(owner).values, None] < SIZES[:levels, None]
            found = self(owner, heads.reshape(-1, levels * count))
            weights[sizes.positions(owner).values] = found.reshape(-1, count)
        return weights

    def area(self, ranks: np.ndarray) -> np.ndarray:
        """The mean weight of the heads of one ranking of each scope."""
        return self.mean_over_sizes(self.of_heads(ranks[:, None]))[:, 0]

    def mean_over_sizes(self, weights: np.ndarray) -> np.ndarray:
        """An area for each scope, from a row of `weights` for each of its sizes; 0 if it has none."""
        totals = np.zeros((len(self.sizes), *weights.shape[1:]))
        np.add.at(totals, self.sizes.owner, weights)
        return (totals.T / self.sizes.sizes.clip(min=1)).T

    def _in_runs(self, work: Callable, owner: np.ndarray, columns: np.ndarray) -> np.ndarray:
        if not len(owner):
            return np.empty((0, columns.shape[1]))
        sizes = self.items.sizes[owner]
        if columns.size <= _ENTRIES_AT_ONCE:
            return work(owner, columns)
        ptr, runs = offsets(sizes), runs_within(sizes.tolist(), _ENTRIES_AT_ONCE // columns.shape[1])
        return np.concatenate([work(owner[run], columns[ptr[run.start] : ptr[run.stop]]) for run in runs])


def _with_complements(sets: np.ndarray) -> np.ndarray:
    """Eight booleans a word where they fit, since rows this short are not vectorised."""
    word = np.uint8 if sets.shape[1] % 8 else np.uint64
    all_true = np.ones(8, bool).view(word)[0]
    return _beside_flipped(np.ascontiguousarray(sets).view(word), all_true).view(bool)


@kernel
def _beside_flipped(words: np.ndarray, bits: int) -> np.ndarray:
    width = words.shape[1]
    both = np.empty((len(words), 2 * width), words.dtype)
    for row in range(len(words)):
        for column in range(width):
            both[row, column], both[row, width + column] = words[row, column], words[row, column] ^ bits
    return both
