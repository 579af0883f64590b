"""Heavier sets of a given size, by swapping edges in and out."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Self

import numpy as np

from gxbench.core.ragged import Ragged
from gxbench.metrics.heads import HEAD
from gxbench.metrics.set_weights import GROUP, SetWeights
from gxbench.support.jit import kernel

_MOST_ROUNDS, _MOST_SWAPPED = 16, 12
_GROWTH = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
_COLUMNS = np.arange(GROUP)
# Whether an edge is in each set of a scan: [is it a member, the set in which it changes sides, set].
_TOGGLED = np.eye(GROUP + 1, GROUP, dtype=bool) ^ np.array([False, True])[:, None, None]


@dataclass(eq=False)
class SetSearch:
    """Sets that are being improved. Only a heavier set ever replaces one."""

    game: SetWeights
    owner: np.ndarray  # per set: its scope
    places: Ragged  # per set: the positions of its scope's edges
    member: np.ndarray  # aligned with `places`
    gain: np.ndarray  # the same: what the edge was last seen, or is guessed, to add to the set's weight
    weight: np.ndarray  # per set

    @classmethod
    def from_heads(cls, game: SetWeights, ranks: np.ndarray, gains: np.ndarray, weights: np.ndarray) -> Self:
        """For each of the game's sizes, the heaviest head of some rankings: `weights` is `of_heads(ranks)`."""
        places = game.places
        chosen = places.values, weights.argmax(1)[places.owner]
        member = ranks[chosen] < game.sizes.values[places.owner]
        return cls(game, game.sizes.owner, places, member, gains[chosen].astype(float), weights.max(1))

    def converge(self) -> Self:
        """Swap until nothing is gained."""
        inside, rows = self.places.count(self.member), np.arange(len(self.owner))
        # Where one group holds every swap, none needs to be preferred.
        many_swaps = inside * (self.places.sizes - inside) > GROUP
        for _ in range(_MOST_ROUNDS):
            self.scan(rows[many_swaps[rows]], GROUP // 2)
            if not len(rows := rows[self.swap(rows)]):
                break
        return self

    def scan(self, rows: np.ndarray, members: int) -> None:
        """Measure the gains of so many of the weakest `members`, and of the most promising other edges."""
        entries, member, order = self._in_order(rows)
        leaving = entries.count(member).clip(max=members)[entries.owner]
        column = np.where(member, np.where(order < leaving, order, GROUP), order + leaving)
        weights = self.game(self.owner[rows], _TOGGLED[member.view(np.uint8), column.clip(max=GROUP)])
        seen = np.flatnonzero(column < GROUP)
        change = weights[entries.owner[seen], column[seen]] - self.weight[rows[entries.owner[seen]]]
        self.gain[entries.values[seen]] = np.where(member[seen], -change, change)

    def swap(self, rows: np.ndarray) -> np.ndarray:
        """Try the most promising swaps on these sets, and make the best. Returns which sets gained."""
        entries, member, order = self._in_order(rows)
        sides = (entries.count(side).clip(max=GROUP)[entries.owner] for side in (member, ~member))
        sets = _moves()[*sides, member.view(np.uint8), order]
        weights = self.game(self.owner[rows], sets)
        gained = weights.max(1) > self.weight[rows] + 1e-6
        changed = np.flatnonzero(gained[entries.owner])
        self.member[entries.values[changed]] = sets[changed, weights.argmax(1)[entries.owner[changed]]]
        self.weight[rows[gained]] = weights.max(1)[gained]
        return gained

    def _in_order(self, rows: np.ndarray) -> tuple[Ragged, np.ndarray, np.ndarray]:
        """Each edge's place among the members from the weakest, or among the others from the most promising."""
        entries = self.places.positions(rows)
        member = self.member[entries.values]
        return entries, member, _places(entries.ptr, member, self.gain[entries.values])


@kernel
def _places(ptr: np.ndarray, member: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """Up to `GROUP`, which all later places share. Keeping two short lists is far cheaper than a sort."""
    places, first, keys = (
        np.full(len(gain), GROUP),
        np.empty((2, GROUP + 1), np.int64),
        np.empty((2, GROUP + 1)),
    )
    for row in range(len(ptr) - 1):
        counts = np.zeros(2, np.int64)
        for entry in range(ptr[row], ptr[row + 1]):
            side = int(member[entry])
            place, key = counts[side], gain[entry] if side else -gain[entry]
            while place and key < keys[side, place - 1]:
                first[side, place], keys[side, place] = first[side, place - 1], keys[side, place - 1]
                place -= 1
            first[side, place], keys[side, place] = entry, key
            counts[side] = min(counts[side] + 1, GROUP)
        for side in range(2):
            for place in range(counts[side]):
                places[first[side, place]] = place
    return places


def grown(game: SetWeights, gain: np.ndarray) -> SetSearch:
    """The sets that a greedy search passes as it adds the edges of the highest gain, of which `gain` is a guess."""
    items, ranks = game.items, np.full(len(gain), HEAD)
    positions = items.positions(game.everyone)
    search = SetSearch(game, game.everyone, positions, ranks < 0, gain.astype(float), np.zeros(len(items)))
    for size in _GROWTH:
        growing = game.sizes.count(game.sizes.values >= size) > 0
        rows = np.flatnonzero(growing)
        search.weight[rows] = game(rows, search.member[growing[items.owner], None])[:, 0]
        search.scan(rows, 0)
        place = items.rank(~search.member, -search.gain)
        entering = ~search.member & (place < size) & growing[items.owner]
        ranks[entering], search.member[entering] = place[entering], True
    return SetSearch.from_heads(game, ranks[:, None], search.gain[:, None], game.of_heads(ranks[:, None]))


@cache
def _moves() -> np.ndarray:
    """Whether an edge is in the set after a move: [members, others, is it a member, its place in order, move].

    A move swaps one edge for another, or the weakest few members for as many of the most promising others.
    """
    moves = np.zeros((GROUP + 1, GROUP + 1, 2, GROUP + 1, GROUP), bool)
    pairs = np.array(sorted(product(range(GROUP), repeat=2), key=lambda pair: (pair[0] + 1) * (pair[1] + 1)))
    for inside, outside in product(range(1, GROUP + 1), repeat=2):
        counts = np.arange(2, min(inside, outside, _MOST_SWAPPED) + 1)
        leaving, entering = pairs[(pairs < (inside, outside)).all(1)][: GROUP - len(counts)].T
        table = moves[inside, outside]
        table[1, leaving, _COLUMNS[: len(leaving)]] = table[0, entering, _COLUMNS[: len(leaving)]] = True
        table[:, :GROUP, GROUP - len(counts) :] = _COLUMNS[:, None] < counts
    moves[:, :, 1] ^= True
    return moves
