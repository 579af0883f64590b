"""The figures that attacks try to lower. `after[i]` explains a proposal for the target `owner[i]`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from gxbench.attacks.common.horizons import cut_off, horizons
from gxbench.core.explanation import Explanations
from gxbench.core.ragged import Ragged
from gxbench.graph.graph import Variants
from gxbench.metrics.clean_results import CleanResults
from gxbench.metrics.cosine import COSINES
from gxbench.metrics.faithfulness import FaithfulnessMeter
from gxbench.metrics.large_scopes import is_large
from gxbench.metrics.scale import Faithfulness

_NEAR_THE_CEILING = 0.97


class Scores(NamedTuple):
    """Per proposal; lower is better for the attacker, and infinite if the proposal is not admissible."""

    value: np.ndarray
    lead: np.ndarray  # it guides a search where the value is flat


class Aim(ABC):
    floor: ClassVar[float]
    guesses: ClassVar[bool]  # may `guess` differ from `measure`?

    @property
    @abstractmethod
    def unedited(self) -> np.ndarray:
        """Each target's figure without flips."""

    @abstractmethod
    def measure(self, owner: np.ndarray, after: Explanations) -> np.ndarray: ...

    @abstractmethod
    def guess(self, owner: np.ndarray, after: Explanations) -> Scores:
        """What a search can afford for every candidate."""

    def stand_ins(self, owner: np.ndarray, variants: Variants) -> Variants:
        """The graphs that are explained for a `guess`."""
        return variants

    @property
    def dear(self) -> np.ndarray:
        """Per target: does one `measure` cost as much as very many guesses?"""
        return np.zeros(len(self.unedited), bool)


@dataclass(frozen=True, eq=False)
class CosineAim(Aim):
    floor = 0
    guesses = False

    clean: CleanResults
    name: str

    @property
    def unedited(self) -> np.ndarray:
        return np.ones(len(self.clean.targets))

    def measure(self, owner: np.ndarray, after: Explanations) -> np.ndarray:
        return COSINES[self.name](self.clean, after, owner)

    def guess(self, owner: np.ndarray, after: Explanations) -> Scores:
        clean, items, owners = self.clean, after.items, owner[after.items.owner]
        top = clean.top.find(owners, items.values) >= 0
        counted = (clean.items.find(owners, items.values) >= 0) | (self.name == "cosine")
        lead = _lead(items.where(counted), after.importance[counted], top[counted], clean.k[owner])
        return Scores(self.measure(owner, after), lead)


@dataclass(frozen=True, eq=False)
class FaithfulnessAim(Aim):
    """A graph whose edges do not matter is not admissible."""

    floor = -1
    guesses = True

    clean: CleanResults
    before: Faithfulness
    meter: FaithfulnessMeter

    @property
    def unedited(self) -> np.ndarray:
        return np.nan_to_num(self.before.value, nan=self.floor)

    def measure(self, owner: np.ndarray, after: Explanations) -> np.ndarray:
        return np.nan_to_num(self.meter.measure(after, self.clean.labels[owner]).value, nan=np.inf)

    def guess(self, owner: np.ndarray, after: Explanations) -> Scores:
        # A rough ceiling cannot tell where an explainer that is as good as it falls short.
        found = self.meter.guess(after, self.clean.labels[owner], self.unedited[owner] >= _NEAR_THE_CEILING)
        # It passes the floor only by a margin, so that a search does not stop on a lucky guess.
        value = np.nan_to_num(np.maximum(found.unclipped, 0.5 * found.unclipped - 0.25), nan=np.inf)
        return Scores(value, np.zeros(len(owner)))

    def stand_ins(self, owner: np.ndarray, variants: Variants) -> Variants:
        return cut_off(self.meter.predictor, variants, self._horizons[owner])

    @cached_property
    def dear(self) -> np.ndarray:
        return is_large(self.clean.explanations.scopes)

    @cached_property
    def _horizons(self) -> np.ndarray:
        return horizons(self.meter.predictor, self.clean, self.dear, self.before.ceiling - self.before.chance)


def _lead(items: Ragged, importance: np.ndarray, top: np.ndarray, k: np.ndarray) -> np.ndarray:
    """A soft count, as a share of k, of the top edges that score above the rivals which would have to replace them."""
    importance = np.nan_to_num(importance.astype(float), posinf=0, neginf=0)
    sizes = items.sizes.clip(min=1)
    centred = importance - (items.sum(importance) / sizes)[items.owner]
    scaled = centred / np.sqrt(items.sum(centred**2) / sizes + 1e-300)[items.owner]
    # The weakest top edge falls to the best rival, the next weakest to the second best, and so on.
    place = items.rank(~top, np.where(top, scaled, -scaled))
    in_order = np.empty_like(scaled)
    in_order[items.ptr[items.owner] + place] = scaled
    rival = place + items.count(top)[items.owner]
    contested = top & (rival < items.sizes[items.owner])
    lead = (
        scaled - in_order[np.where(contested, items.ptr[items.owner] + rival, 0)] if len(scaled) else scaled
    )
    return items.sum(np.where(contested, 0.5 + 0.5 * lead / (0.5 + np.abs(lead)), top)) / k.clip(min=1)
