"""The model parameter randomisation test: Adebayo et al., "Sanity Checks for Saliency Maps", NeurIPS 2018."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from gxbench.core.ragged import Ragged
from gxbench.randomisation.base import Measured, RandomisationTest
from gxbench.randomisation.cascade import Cascade, Order
from gxbench.randomisation.explaining import Smoothing
from gxbench.randomisation.similarity import SIMILARITIES
from gxbench.randomisation.vectors import absolute, constant, status_for_tests, zeroed_unless_finite


class MPRT(RandomisationTest):
    """The similarity of the absolute scores to the trained model's, averaged over the randomised steps."""

    name = "mprt"

    order: Order = "top-down"
    similarity: Literal["spearman", "pearson", "mse"] = "spearman"

    @property
    def higher_is_better(self) -> bool:
        return self.similarity == "mse"

    @property
    def smoothing(self) -> Smoothing | None:
        return None

    def score(self, cascade: Cascade, rows: np.ndarray) -> Measured:
        return self.summarise(self.curve(cascade, rows))

    def curve(self, cascade: Cascade, rows: np.ndarray) -> Measured:
        return self.compare(
            [cascade.explain(step, rows, self.smoothing) for step in cascade.steps(self.order)]
        )

    def compare(self, explanations: Sequence[Ragged]) -> Measured:
        """Each step's explanations against the first's."""
        status = status_for_tests(explanations[0])
        magnitudes = [absolute(zeroed_unless_finite(vectors)) for vectors in explanations]
        values = np.stack([SIMILARITIES[self.similarity](magnitudes[0], each) for each in magnitudes])
        unchanged = 0 if self.similarity == "mse" else 1
        collapsed = np.stack([constant(each) for each in magnitudes]) & (status == "ok")
        return Measured(
            status, {"value": np.where(status == "ok", values, unchanged), "collapsed": collapsed}
        )

    def summarise(self, curve: Measured) -> Measured:
        """The layer average, without the trained model's own step."""
        score, collapsed = (curve.columns[name][1:].mean(0) for name in ("value", "collapsed"))
        return Measured(curve.status, {"score": score, "collapsed": collapsed})
