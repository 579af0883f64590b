"""What is measured of an explainer on the unedited graphs."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd

from gxbench.auditing.analogue_bench import AnalogueBench
from gxbench.auditing.bench import Bench
from gxbench.auditing.molecule_truths import best_matching
from gxbench.execution.checkpoint import Tables
from gxbench.metrics.accuracy import auroc
from gxbench.metrics.clean_results import CleanResults
from gxbench.metrics.cosine import top_set
from gxbench.metrics.robust_fidelity import robust_fidelity
from stages.leaderboard.counting import evaluations


def clean_tables(bench: Bench, counted: bool) -> Tables:
    """`rows` has one for each target, and `top` one for each edge of its top set. Counting explains once more."""

    def work(batch: slice, clean: CleanResults) -> Tables:
        predictor, scopes, labels = bench.predictor, clean.explanations.scopes, clean.labels
        assert clean.faithfulness is not None
        plus, minus = robust_fidelity(
            predictor, scopes, labels, top_set(clean, clean.explanations, clean.k), bench.seed
        )
        rows = {
            "target": clean.targets,
            "status": clean.explanations.status,
            "label": predictor.task.column(labels).numpy(),
            "faithfulness_clean": clean.faithfulness.value,
            "robust_fidelity": np.where(clean.explanations.status == "ok", plus - minus, 0),
            "auroc": _auroc(bench, clean),
            "evaluations": evaluations(bench.explainer, predictor, scopes, labels, bench.seed)
            if counted
            else np.nan,
        }
        # One seed breaks ties for all models, or equal scores would give different sets.
        top = top_set(replace(clean, seed=0), clean.explanations, clean.k)
        edges = {"target": clean.targets[top.owner], "edge": top.values}
        return {"rows": pd.DataFrame(rows), "top": pd.DataFrame(edges)}

    return bench.map(work, "clean")


def _auroc(bench: Bench, clean: CleanResults) -> np.ndarray | float:
    if bench.truth is None:
        return np.nan
    if isinstance(bench, AnalogueBench) and "truth_matches" in bench.molecules.graphs[int(clean.targets[0])]:
        graphs = bench.molecules.graphs
        return best_matching(
            bench.predictor, clean.explanations, graphs, bench.top_sets, bench.seed
        ).auroc_best.values
    return auroc(clean.explanations, bench.truth.edges.take(clean.targets))


def agreement(models: list[Tables]) -> np.ndarray:
    """[models, targets]: a top set's mean cosine with those of the other models that predict the same class."""
    targets = models[0]["rows"].target
    totals, counts = np.zeros((2, len(models), len(targets)))

    def sizes(edges: pd.DataFrame) -> np.ndarray:
        return edges.target.value_counts().reindex(targets, fill_value=0).to_numpy()

    for (row, own), (_, other) in permutations(enumerate(models), 2):
        same = (own["rows"].label == other["rows"].label).to_numpy()
        common = sizes(own["top"].merge(other["top"]))
        totals[row] += same * common / np.sqrt(sizes(own["top"]) * sizes(other["top"])).clip(min=1)
        counts[row] += same
    return totals / np.where(counts, counts, np.nan)
