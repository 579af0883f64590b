import numpy as np
import pandas as pd
import pytest

from gxbench.report.audit_report import AuditReport

SETTINGS = {
    "explainer": "mine",
    "attack": "gxattack",
    "budget": 3,
    "threat": "paper",
    "aim": "cosine",
    "seed": 0,
    "top_fraction": 0.25,
    "adversarial": True,
    "transferred": False,
    "thorough": True,
    "pass_mark": 0.5,
    "task": {"output": "logits", "threshold": 0.5},
    "hashes": {"graph": "aaa", "weights": "bbb"},
}


@pytest.fixture
def make_report():
    """A report in which each target's path to two helper nodes loses its top edge and gains another."""

    def make(ids=range(40), settings=None, **columns):
        ids = list(ids)
        a, b, c = ("a", "b", "c") if isinstance(ids[0], str) else (9001, 9002, 9003)
        defaults = {
            "status": "ok",
            "label_clean": 0,
            "prob_clean": 0.9,
            "prob_attacked": 0.8,
            "scope_size": 2,
        }
        defaults |= {
            "flips": 2,
            "local_flips": 2,
            "delta_label": 0.0,
            "destroyed": 0.0,
            "decided_by_ties": 0.0,
        }
        for prefix in ("", "local_", "reseeded_"):
            defaults |= {f"{prefix}cosine": 1.0, f"{prefix}cosine_shared": 1.0}
        for when in ("clean", "attacked"):
            defaults |= {f"{name}_{when}": 1.0 for name in ("faithfulness", "area", "ceiling")}
            defaults |= {f"chance_{when}": 0.0, f"robust_fidelity_{when}": 0.25}
        defaults |= {"local_faithfulness": 1.0, "faithfulness_nearest": 0.1, "ignores_weights": 0.0}
        flips = [row for node in ids for row in ((node, a, b, "remove"), (node, node, c, "add"))]
        edges = [
            row
            for node in ids
            for row in (
                (node, node, a, -0.1, False, "clean"),
                (node, a, b, 1 / 3, True, "clean"),
                (node, node, a, -1e-20, False, "attacked"),
                (node, node, c, 0.7, True, "attacked"),
            )
        ]
        return AuditReport(
            targets=pd.DataFrame({"target": ids, **defaults, **columns}),
            flips=pd.DataFrame(flips, columns=["target", "u", "v", "action"]),
            edges=pd.DataFrame(edges, columns=["target", "u", "v", "score", "top", "graph"]).astype(
                {"score": np.float32}
            ),
            settings=SETTINGS | (settings or {}),
        )

    return make
