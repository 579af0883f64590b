"""Enhanced MPRT, or efficient MPRT: Hedström et al., "Sanity Checks Revisited", 2023."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import entr

from gxbench.core.ragged import Ragged, offsets
from gxbench.engine.predictor import Predictor
from gxbench.randomisation import vectors
from gxbench.randomisation.base import Measured, RandomisationTest
from gxbench.randomisation.cascade import Cascade, Order, Step
from gxbench.randomisation.complexity import evenness, histogram_entropy, share_entropy
from gxbench.randomisation.pools import Pools


class EnhancedMPRT(RandomisationTest):
    """The rise in complexity, (H(all random) - H(trained)) / H(trained).

    H is the entropy of a histogram of the scores. One scope cannot fill 100 bins, so the histogram holds the
    scores of a fixed pool of `pool` nodes, the target among them. `rise_per_output_rise` is the score
    divided by the same rise in the pool's entropy of the model's output.
    """

    name = "emprt"

    order: Order = "bottom-up"  # of the curve; the score needs only its ends
    pool: int = Field(default=16, ge=1)
    bins: int = Field(default=100, ge=2, le=1_000_000)
    complexity: Literal["histogram", "shares", "evenness"] = "histogram"
    scores: Literal["signed", "absolute", "normalised"] = "signed"

    @property
    def higher_is_better(self) -> bool:
        return True

    def score(self, cascade: Cascade, rows: np.ndarray) -> Measured:
        trained, *_, random = cascade.steps(self.order)
        status, by_step = self._measure(cascade, rows, [trained, random])
        # A confident model's output entropy can be so near 0 that its rise is infinite, and a share of that is 0.
        with np.errstate(over="ignore"):
            rise, output_rise = (
                vectors.ratio(after - before, before)
                for before, after in (by_step["value"], by_step["output_entropy"])
            )
        columns = {
            "score": rise,
            "collapsed": by_step["collapsed"][1].astype(float),
            "rise_per_output_rise": vectors.ratio(rise, output_rise),
            "saturated": by_step["saturated"][0],
        }
        return Measured(status, columns)

    def curve(self, cascade: Cascade, rows: np.ndarray) -> Measured:
        return self._measure(cascade, rows, cascade.steps(self.order))

    def _measure(self, cascade: Cascade, rows: np.ndarray, steps: Sequence[Step]) -> Measured:
        alone = Pools.around(rows, cascade.predictor, self.pool, cascade.seed)
        pools = alone.repeated(len(cascade.explainers))
        status = vectors.status_for_tests(cascade.explain(steps[0], alone.members))
        usable = status == "ok"

        def at(step: Step) -> dict[str, np.ndarray]:
            scopes = vectors.zeroed_unless_finite(cascade.explain(step, alone.members))
            values = self._prepared(scopes).values[usable[scopes.owner]]
            pooled = Ragged(values, offsets(pools.total(scopes.sizes * usable).astype(np.int64)))
            value = self._complexity(pooled)
            uncertainty = output_entropy(cascade.model(step), pools.members)
            return {
                "value": pools.at_targets(value),
                "output_entropy": pools.at_targets(pools.total(uncertainty * usable)),
                "collapsed": vectors.constant(scopes)[pools.place],
                "saturated": pools.at_targets(np.isclose(value, np.log(pooled.sizes.clip(min=1)))),
            }

        found = [at(step) for step in steps]
        status = status[pools.place]
        status = np.where((status == "ok") & (found[0]["value"] == 0), "zero complexity", status)
        return Measured(
            status, {name: np.stack([each[name] for each in found]) * (status == "ok") for name in found[0]}
        )

    def _prepared(self, scopes: Ragged) -> Ragged:
        if self.scores == "signed":
            return scopes
        return vectors.absolute(scopes) if self.scores == "absolute" else vectors.normalised(scopes)

    def _complexity(self, pooled: Ragged) -> np.ndarray:
        if self.complexity == "histogram":
            return histogram_entropy(pooled, self.bins)
        return share_entropy(pooled) if self.complexity == "shares" else evenness(pooled)


def output_entropy(predictor: Predictor, rows: np.ndarray) -> np.ndarray:
    output, labels = predictor.clean_output[rows].double(), predictor.clean_labels[rows]
    return entr(predictor.task.distribution(output, labels).numpy()).sum(1)
