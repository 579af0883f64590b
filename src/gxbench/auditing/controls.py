"""What an audit shows beside the attack: noise, blind edits, and rules that never call the model."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gxbench.attacks.local import LocalFlipping
from gxbench.auditing.bench import Bench
from gxbench.auditing.fidelity import fidelity
from gxbench.execution.checkpoint import Tables
from gxbench.explainers.fixed_hash import FixedHash
from gxbench.explainers.low_degree import LowDegree
from gxbench.explainers.nearest import Nearest
from gxbench.explainers.refined import Refined
from gxbench.metrics.clean_results import CleanResults
from gxbench.threats.threat import Threat

MODEL_FREE = (Nearest(), LowDegree(), FixedHash())
ALTERNATIVE = Refined()  # what the report can name in place of the explainer


def controls(bench: Bench, budget: int, threat: Threat) -> pd.DataFrame:
    """A row per target for `budget` random local flips, reseeding, the model-free baselines and fidelity."""
    # With beta = 0 and no demand to mislead, the edits are blind to the explanation.
    local = bench.attack(LocalFlipping(beta=0), budget, replace(threat, must_mislead=False)).targets
    local = local.rename(columns={"faithfulness_attacked": "faithfulness"})
    return pd.concat(
        [
            local[["cosine", "cosine_shared", "faithfulness", "flips"]].add_prefix("local_"),
            bench.reseeded()[["cosine", "cosine_shared"]].add_prefix("reseeded_"),
            _other_explainers(bench),
            fidelity(bench),
        ],
        axis=1,
    )


def _other_explainers(bench: Bench) -> pd.DataFrame:
    def work(batch: slice, clean: CleanResults) -> Tables:
        meter, rows = bench.subject.meter(clean), pd.DataFrame()
        for rule in (*MODEL_FREE, ALTERNATIVE):
            column = f"faithfulness_{rule.name.replace('-', '_')}"
            if bench.predictor.level.name not in rule.levels:
                rows[column] = np.full(len(clean.targets), np.nan)
                continue
            if rule == bench.explainer and clean.faithfulness is not None:
                value = clean.faithfulness.value
            else:
                found = rule.ranked(bench.predictor, clean.explanations.scopes, clean.labels, bench.seed)
                value = meter.measure(found, clean.labels).value
            rows[column] = np.where(clean.explanations.status == "ok", value, np.nan)
        return {"rows": rows}

    return bench.map(work, "other explainers")["rows"]
