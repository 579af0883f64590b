"""A randomisation test beside an attack: does the explanation depend on the model at all?"""

import numpy as np

from gxbench.auditing.bench import Bench
from gxbench.explainers.common.base import Explainer
from gxbench.randomisation.base import RandomisationTest
from gxbench.randomisation.cascade import Cascade
from gxbench.randomisation.run import as_test, score_table
from gxbench.support.seeds import derive, uniform

DEFAULT_TEST = "smprt"  # the most reliable in the meta-evaluation: docs/sanity-results.md
MOST_TARGETS = 32  # sMPRT explains each target 50 times per layer
_FEW_ARCS, _UNUSUAL = 1 << 14, 10


def model_check(bench: Bench, unfitted: Explainer, test: str | RandomisationTest) -> np.ndarray:
    """The test's score for a seeded sample of the targets; NaN for the others, and where it has no result."""
    predictor, draws = bench.predictor, uniform(derive(bench.seed, "model check"), bench.targets)
    # Next to a hub, one target could cost as much as the whole audit, so the others go first.
    arcs = predictor.level.walks(predictor.graph, predictor.depth + 1)[bench.targets]
    chosen = np.sort(np.lexsort((draws, arcs > max(_FEW_ARCS, _UNUSUAL * np.median(arcs))))[:MOST_TARGETS])
    cascade = Cascade(bench.predictor, [unfitted], bench.seed, bench.executor)
    cascade.keep_fitted([bench.explainer])
    table = score_table(as_test(test), cascade, bench.targets[chosen])
    scores = np.full(len(bench.targets), np.nan)
    scores[chosen] = table.score.where(table.status == "ok")
    return scores
