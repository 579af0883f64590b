"""Faithfulness and its second opinion, as columns with a row per target."""

import numpy as np
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.metrics.clean_results import CleanResults
from gxbench.metrics.cosine import top_set
from gxbench.metrics.faithfulness import FaithfulnessMeter
from gxbench.metrics.robust_fidelity import robust_fidelity
from gxbench.metrics.scale import EDGES_DO_NOT_MATTER
from gxbench.threats.threat import Threat


def status_under(threat: Threat, clean: CleanResults) -> np.ndarray:
    """A cosine needs only a ranking. Faithfulness also needs edges that matter."""
    status = clean.explanations.status
    if threat.aim != "faithfulness" or clean.faithfulness is None:
        return status
    return np.where(clean.faithfulness.matters | (status == "no edges"), status, EDGES_DO_NOT_MATTER)


def faithfulness_columns(
    predictor: Predictor, meter: FaithfulnessMeter, clean: CleanResults, after: Explanations, labels: Tensor
) -> dict[str, np.ndarray]:
    columns: dict[str, np.ndarray] = {}
    for when, explanations, explained in (
        ("clean", clean.explanations, clean.labels),
        ("attacked", after, labels),
    ):
        found, top = meter.measure(explanations, explained), top_set(clean, explanations, clean.k)
        plus, minus = robust_fidelity(predictor, explanations.scopes, explained, top, clean.seed)
        measures = {
            "faithfulness": found.value,
            **found.columns,
            "robust_fidelity": plus - minus,
            "robust_fidelity_plus": plus,
            "robust_fidelity_minus": minus,
        }
        columns |= {
            f"{name}_{when}": np.where(explanations.failed, np.nan, values)
            for name, values in measures.items()
        }
    return {
        name: np.where(clean.explanations.status == "ok", values, np.nan) for name, values in columns.items()
    }
