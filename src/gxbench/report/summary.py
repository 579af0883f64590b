"""An audit's figures as plain values: what summary.json holds."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gxbench.report.certificates import counts_of
from gxbench.report.estimates import Estimate, confidence_of
from gxbench.report.folders import AUDIT_FOLDER
from gxbench.report.measures import means, usable
from gxbench.report.qualifications import beat_the_ceiling
from gxbench.report.verdict import marks, verdict_of

FORMAT_VERSION = 3
_SMALLEST_SCOPES = 8


def summarise(targets: pd.DataFrame, settings: Mapping[str, Any]) -> dict[str, Any]:
    rows, verdict = usable(targets), verdict_of(targets, settings)
    confidence = confidence_of(settings)
    return {
        "format": AUDIT_FOLDER.signature,
        "format_version": FORMAT_VERSION,
        "verdict": {
            "label": verdict.label,
            "reason": verdict.reason,
            "notes": list(verdict.notes),
            "threshold": marks(settings)["attack"],
            "marks": marks(settings),
            "figures": _plain(verdict.figures),
        },
        "counts": {
            "targets": len(targets),
            "usable": len(rows),
            "by_status": targets.status.value_counts().sort_index().to_dict(),
            "nothing_admissible": int((rows.flips == 0).sum()),
            "destroyed": int(rows.destroyed.sum()),
            "failures": (settings.get("failures") or {}).get("count", 0),
            "beat_the_ceiling": beat_the_ceiling(rows, settings) if "ceiling_clean" in rows else None,
            "certificates": counts_of(targets.certificate) if "certificate" in targets else None,
        },
        "decided_by_ties": _number(rows.decided_by_ties.mean()),
        "means": _plain(means(rows, confidence)),
        "by_class": [
            {"class": int(label), "name": class_name(int(label), settings), **_group(group, confidence)}
            for label, group in (rows.groupby("label_clean") if "label_clean" in rows else ())
        ],
        "by_scope_size": [
            {
                "smallest": 1 if most == _SMALLEST_SCOPES else most // 2 + 1,
                "largest": most,
                **_group(group, confidence),
            }
            for most, group in rows.groupby(rows.scope_size.map(_size_band))
        ],
        "settings": plain_settings(settings),
    }


def plain_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings as they come back from a saved audit. Class names may be held in an array."""
    return json.loads(json.dumps(settings, default=lambda value: value.tolist()))


def class_name(label: int, settings: Mapping[str, Any]) -> str:
    names = settings.get("class_names")
    return str(names[label] if names is not None and label < len(names) else label)


def _size_band(size: int) -> int:
    """The next power of two."""
    return max(_SMALLEST_SCOPES, 1 << (int(size) - 1).bit_length())


def _group(rows: pd.DataFrame, confidence: float) -> dict[str, Any]:
    return {"targets": len(rows), "means": _plain(means(rows, confidence))}


def _plain(estimates: Mapping[str, Estimate]) -> dict[str, dict]:
    return {
        name: {"mean": _number(each.mean), "low": _number(each.low), "high": _number(each.high), "n": each.n}
        for name, each in estimates.items()
    }


def _number(value: float | np.floating) -> float | None:
    return round(float(value), 6) + 0.0 if math.isfinite(value) else None
