"""How much of an explanation survives. `after[i]` is compared with the clean explanation `owner[i]`."""

import numpy as np

from gxbench.core.explanation import Explanations
from gxbench.core.ragged import Ragged
from gxbench.metrics.clean_results import CleanResults


def destroyed(after: Explanations) -> np.ndarray:
    """Explanations that have edges but no longer rank them."""
    return (after.status != "ok") & (after.items.sizes > 0)


def top_set(clean: CleanResults, after: Explanations, k: np.ndarray) -> Ragged:
    """At most the `k` most important edges; none where the explanation is destroyed."""
    first = after.ranks(clean.seed) < np.where(destroyed(after), 0, k)[after.items.owner]
    return after.items.where(first & clean.top_sets.eligible(after))


def cosine(clean: CleanResults, after: Explanations, owner: np.ndarray) -> np.ndarray:
    """Eq. 16 of the GXAttack paper on the two top sets: |A and B| / sqrt(|A| |B|), or 0 if one is empty."""
    top = top_set(clean, after, clean.k[owner])
    common = top.count(clean.top.find(owner[top.owner], top.values) >= 0)
    return common / np.sqrt(clean.k[owner] * top.sizes).clip(min=1)


def cosine_shared(clean: CleanResults, after: Explanations, owner: np.ndarray) -> np.ndarray:
    """The same with both explanations ranked among the edges that both scopes hold; 1 if neither marks one."""
    place = clean.items.find(owner[after.items.owner], after.items.values)
    shared = after.items.where(place >= 0)
    first, second = (
        (shared.rank(ranks[held]) < clean.k[owner][shared.owner]) & clean.top_sets.eligible(each)[held]
        for each, ranks, held in (
            (clean.explanations, clean.ranks, place[place >= 0]),
            (after, after.ranks(clean.seed), place >= 0),
        )
    )
    share = shared.count(first & second) / np.sqrt(shared.count(first) * shared.count(second)).clip(min=1)
    return np.select([destroyed(after), shared.count(first | second) == 0], [0.0, 1.0], share)


def decided_by_ties(clean: CleanResults) -> np.ndarray:
    """Whether the last edge in the top set has the same score as the first one outside it."""
    items, importance = clean.items, clean.explanations.importance
    last_in, first_out = (
        items.sum(np.where(clean.ranks == clean.k[items.owner] - step, importance, 0)) for step in (1, 0)
    )
    return (clean.k < items.sizes) & (last_in == first_out)


COSINES = {"cosine": cosine, "cosine_shared": cosine_shared}
