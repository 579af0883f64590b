"""Certificates as the user sees them."""

from collections import defaultdict

import numpy as np
import pandas as pd

from gxbench.auditing.bench import Outcome
from gxbench.auditing.targets import NodeIds


def certificate_rows(outcome: Outcome, ids: NodeIds, only_seed: int | None) -> pd.DataFrame:
    """`only_seed` is that of a random explainer."""
    rows = outcome.targets
    scope = "" if only_seed is None else f"for seed {only_seed} only"
    table = pd.DataFrame(
        {
            "target": rows.target,
            "status": rows.certificate,
            **rows[["worst", "unedited", "tried"]],
            "exact": rows.gap == "",
            "edits": edits_of(outcome, ids),
            **rows.filter(["smiles", "smiles_attacked"]),
            "note": ["; ".join(filter(None, [gap, scope])) for gap in rows.gap],
        }
    )
    return ids.name(table)


def certificate_columns(outcome: Outcome, ids: NodeIds, attacked: np.ndarray | None) -> pd.DataFrame:
    """For an audit's table. They name the edits that break a target which the attack did not."""
    rows = outcome.targets
    edits = rows.get("smiles_attacked", [", ".join(map(_in_words, each)) for each in edits_of(outcome, ids)])
    return pd.DataFrame(
        {
            "certificate": rows.certificate,
            "certificate_worst": rows.worst if attacked is None else np.fmin(rows.worst, attacked),
            "certificate_tried": rows.tried,
            "certificate_edits": np.where((rows.certificate == "broken") & (rows.flips > 0), edits, ""),
        }
    )


def edits_of(outcome: Outcome, ids: NodeIds) -> list[list[tuple]]:
    """Per target, the rows of an audit's `flips`: (u, v, action), and then any types."""
    by_target, named = defaultdict(list), ids.name(outcome.flips).drop(columns="target")
    for target, edit in zip(outcome.flips.target, named.itertuples(index=False, name=None), strict=True):
        by_target[target].append(edit)
    return [by_target[target] for target in outcome.targets.target]


def _in_words(edit: tuple) -> str:
    u, v, action, *types = edit
    return f"{action} {u} – {v}" + (f" ({' '.join(types)})" if types else "")
