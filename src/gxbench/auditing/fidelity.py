"""Does the explanation say anything about the model? One that ignores it is perfectly stable."""

import numpy as np
import pandas as pd

from gxbench.auditing.bench import Bench
from gxbench.execution.checkpoint import Tables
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
        items, scopes = clean.items, clean.explanations.scopes
        draws = (
            uniform(derive(bench.seed, "fidelity", draw), scopes.item_targets, items.values)
            for draw in range(CHANCE_DRAWS)
        )
        top = np.stack([clean.ranks, *map(items.rank, draws)], 1) < clean.k[items.owner, None]
        output = predictor.subgraphs(scopes)(np.arange(len(scopes)), np.hstack([~top, top]))
        before, after = (
            predictor.task.probability(each, clean.labels) for each in (clean.output[..., None], output)
        )
        falls = (before - after).double().numpy().reshape(len(scopes), 2, -1)
        values = np.hstack([falls[..., 0], falls[..., 1:].mean(2)]).T
        columns = ["fidelity_plus", "fidelity_minus", "fidelity_plus_chance", "fidelity_minus_chance"]
        return {
            "rows": pd.DataFrame(
                np.where(clean.explanations.status == "ok", values, np.nan).T, columns=columns
            )
        }

    return bench.map(work, "fidelity")["rows"]
