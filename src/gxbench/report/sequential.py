"""Add targets until the verdict is decided."""

from collections.abc import Callable

import pandas as pd

from gxbench.report.audit_report import AuditReport
from gxbench.report.verdict import is_settled

FIRST_LOOK = 32
DEFAULT_CAP = 512


def look_sizes(cap: int) -> list[int]:
    """The numbers of targets at which the verdict is looked at. They double, so there are few to pay for."""
    return [*(FIRST_LOOK << step for step in range(cap.bit_length()) if FIRST_LOOK << step < cap), cap]


def until_decided(
    sample: Callable[[int], list], audit: Callable[[list, bool], AuditReport], cap: int = DEFAULT_CAP
) -> AuditReport:
    """`sample(size)` lists up to that many targets, and a larger sample holds a smaller one.

    `audit(targets, first_look)` gets each target once. The settings record how many looks there could be, and
    every interval is widened for that many.
    """
    first, *later = sizes = look_sizes(len(sample(cap)))
    report = audit(sample(first), True)
    report.settings["sequential"] = {"cap": sizes[-1], "looks": len(sizes)}
    for size in later:
        if is_settled(report.targets, report.settings):
            break
        done = set(report.targets.target)
        report = _joined(report, audit([each for each in sample(size) if each not in done], False))
    return report


def _joined(first: AuditReport, second: AuditReport) -> AuditReport:
    def both(name: str) -> pd.DataFrame:
        return pd.concat([getattr(first, name), getattr(second, name)], ignore_index=True)

    settings, more = dict(first.settings), second.settings
    if "links_in_graph" in settings:
        settings["links_in_graph"] += more["links_in_graph"]
    if failures := more.get("failures"):
        earlier = settings["failures"] or failures | {"count": 0, "targets": 0}
        settings["failures"] = earlier | {
            name: earlier[name] + failures[name] for name in ("count", "targets")
        }
    return AuditReport(both("targets"), both("flips"), both("edges"), settings)
