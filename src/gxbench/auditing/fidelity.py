"""Does the explanation say anything about the model? One that ignores it is perfectly stable."""

import numpy as np
import pandas as pd

from gxbench.auditing.bench import Bench
from gxbench.core.ragged import Ragged
from gxbench.execution.checkpoint import Tables
from gxbench.graph.graph import Variants
from gxbench.metrics.clean_results import CleanResults
from gxbench.support.seeds import derive, uniform

CHANCE_DRAWS = 8


def fidelity(bench: Bench) -> pd.DataFrame:
    """Per target, the fall in the predicted class's probability when edges are really removed.

    `fidelity_plus` removes the top set, and higher is better. `fidelity_minus` removes the rest of the scope,
    and lower is better. Their `_chance` columns are means over random top sets.
    """
    predictor = bench.predictor

    def work(batch: slice, clean: CleanResults) -> Tables:
        edges, before = clean.edges, predictor.task.probability(clean.output, clean.labels)

        def fall(removed: Ragged) -> np.ndarray:
            output = predictor.output(Variants(clean.targets, removed))
            return (before - predictor.task.probability(output, clean.labels)).double().numpy()

        def both(ranks: np.ndarray) -> np.ndarray:
            top = ranks < clean.k[edges.owner]
            return np.stack([fall(edges.where(top)), fall(edges.where(~top))])

        keys = clean.targets[edges.owner], edges.values
        draws = [
            edges.rank(uniform(derive(bench.seed, "fidelity", draw), *keys)) for draw in range(CHANCE_DRAWS)
        ]
        values = np.vstack([both(clean.ranks), np.mean([both(ranks) for ranks in draws], axis=0)])
        columns = ["fidelity_plus", "fidelity_minus", "fidelity_plus_chance", "fidelity_minus_chance"]
        return {
            "rows": pd.DataFrame(
                np.where(clean.explanations.status == "ok", values, np.nan).T, columns=columns
            )
        }

    return bench.map(work, "fidelity")["rows"]
