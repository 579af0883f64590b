"""What is audited."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.graph.graph import Variants
from gxbench.metrics.clean_results import CleanResults
from gxbench.metrics.faithfulness import FaithfulnessMeter
from gxbench.metrics.scale import Faithfulness
from gxbench.metrics.top_sets import TopSets


@dataclass(frozen=True, eq=False)
class Subject:
    """A model with a fitted explainer, under one seed."""

    predictor: Predictor
    explainer: Explainer
    seed: int

    def explain(self, variants: Variants, labels: Tensor, seed: int) -> Explanations:
        return self.explainer.ranked(self.predictor, self.predictor.scopes(variants), labels, seed)

    def clean(
        self,
        targets: np.ndarray,
        top_sets: TopSets,
        *,
        with_faithfulness: bool,
        levels: Faithfulness | None = None,
    ) -> CleanResults:
        variants = Variants.clean(targets)
        output = self.predictor.plain_output(variants)
        labels = self.predictor.task.labels(output)
        explanations, meter = (
            self.explain(variants, labels, self.seed),
            FaithfulnessMeter(self.predictor, self.seed),
        )
        if levels is not None:
            meter.remember(explanations.scopes, labels, levels)
        faithfulness = meter.measure(explanations, labels) if with_faithfulness else None
        return CleanResults(explanations, output, labels, top_sets, self.seed, faithfulness)

    def meter(self, clean: CleanResults) -> FaithfulnessMeter:
        """A fresh one for each job, so that no result depends on which other jobs have run in this process."""
        meter = FaithfulnessMeter(self.predictor, self.seed)
        if clean.faithfulness is not None:
            meter.remember(clean.explanations.scopes, clean.labels, clean.faithfulness)
        return meter
